//! The detector over streams, files and repositories.
