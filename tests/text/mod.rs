//! The detector, the settings, and the commands that run them on text and files.

mod cases;
mod config;
mod files;
mod key_lines;
mod keys;
mod paths;
mod policy;
mod properties;
mod staged;
mod stdin;
mod tables;
mod values;
