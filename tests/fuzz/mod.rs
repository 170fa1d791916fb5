//! A seeded, structure-aware fuzzer for the parsers that shim has of its own.
//!
//! Under plain `cargo test` each target runs its first few seeds. For a real run, name a target and a time:
//! `SHIM_FUZZ_SECONDS=120 cargo test --test fuzz -- --nocapture json::`. `SHIM_FUZZ_SEED` is the first seed.
//! A failure prints its seed and its input, shrunk. Keep that input as a test in `finds`.

mod dialects;
mod engine;
mod finds;
mod hook;
mod json;
mod mutate;
mod runs;
mod text;
mod traffic;
mod wire;
