//! The detector, the settings, and the commands that run them on text and files.

#[path = "../support/fakes.rs"]
mod fakes;
#[path = "../support/sandbox.rs"]
mod sandbox;

mod cases;
mod config;
mod keys;
mod paths;
mod policy;
mod properties;
mod stdin;
mod values;
