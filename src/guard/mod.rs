//! The guard: hooks that mask secrets inside an agent, and scans of files and repositories.

pub mod doctor;
pub mod hook;
pub mod scan;
