//! The meter: one run of a command behind the proxy, from its bytes to its record.

pub mod demo;
pub mod hosts;
pub mod inspect;
pub mod launch;
pub mod otlp;
pub mod proxy;
#[cfg(unix)]
pub mod relay;
pub mod tap;
pub mod watch;
pub mod wire;
