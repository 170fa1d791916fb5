//! The detector over streams, files and repositories.

pub mod dotenv;
mod file;
mod outcome;
pub mod sarif;
pub mod staged;
pub mod stream;
mod suppression;
pub mod tree;
pub mod variables;

pub use file::Scanner;
pub use outcome::{Located, Outcome, Skip};
