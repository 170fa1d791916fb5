//! What the mock saw and billed: the truth against which tests hold shim's report.

use std::sync::Arc;

use super::{Part, Prompt, Request};

#[derive(Default)]
pub struct Journal {
    pub requests: Vec<Arc<Request>>,
    pub calls: Vec<Arc<Call>>,
    pub tunnels: Vec<Tunnel>,
}

/// One CONNECT.
#[derive(Debug, Clone)]
pub struct Tunnel {
    /// `host:port`
    pub target: String,
    /// `user:password`
    pub credentials: Option<String>,
}

pub struct Call {
    pub prompt: Prompt,
    /// The id of the response.
    pub id: String,
    pub said: Vec<Part>,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Usage {
    pub uncached: u64,
    pub cache_read: u64,
    /// All writes, whatever their lifetime.
    pub cache_write: u64,
    pub cache_write_1h: u64,
    /// Reasoning included.
    pub output: u64,
}

impl Usage {
    pub fn input(&self) -> u64 {
        self.uncached + self.cache_read + self.cache_write
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, each| Self {
            uncached: sum.uncached + each.uncached,
            cache_read: sum.cache_read + each.cache_read,
            cache_write: sum.cache_write + each.cache_write,
            cache_write_1h: sum.cache_write_1h + each.cache_write_1h,
            output: sum.output + each.output,
        })
    }
}
