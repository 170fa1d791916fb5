//! Text to findings. No I/O and no policy.
