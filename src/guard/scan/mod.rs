//! The detector over streams, files and repositories.

mod file;
mod git;
mod report;
pub mod sarif;
pub mod staged;
pub mod stream;
mod suppression;
pub mod tree;

pub use file::Scanner;
pub use report::{Hit, ScanReport, Skip};
