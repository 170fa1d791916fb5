//! Console events on Windows. The console sends each to the child as well, so none is passed on.

use std::convert::Infallible;
use std::io;
use std::process::ExitStatus;

use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// The events are caught for as long as this lives.
pub struct Signals {
    _caught: (CtrlC, CtrlBreak),
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { _caught: (ctrl_c()?, ctrl_break()?) })
    }

    pub async fn relay(&mut self, _child: Option<u32>) -> Infallible {
        std::future::pending().await
    }
}

/// Windows has no way to ask.
pub fn ask_to_stop(_child: Option<u32>) -> bool {
    false
}

pub fn that_ended(_: ExitStatus) -> Option<i32> {
    None
}

/// No process ends by a signal there.
pub fn end_by(_signal: i32) {}
