//! `shim audit`, on transcripts written here and on those that the real clients write.

mod bad_input;
#[cfg(feature = "real-clients")]
mod real;
mod spend;
mod transcripts;
mod values;
