//! The detector, the settings, and the commands that run them on text and files.

mod cases;
mod config;
mod keys;
mod paths;
mod policy;
mod properties;
mod stdin;
mod values;
