//! The detector over streams, files and repositories.

pub mod dotenv;
