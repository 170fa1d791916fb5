//! The filter between a client's event and its answer, and its policy.
