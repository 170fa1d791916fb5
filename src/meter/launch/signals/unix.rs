//! Signals on Unix.

use std::convert::Infallible;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::task::Poll;

use rustix::process::{Pid, Signal, kill_process};
use tokio::signal::unix::{self, SignalKind};

pub struct Signals {
    relayed: Vec<(Signal, unix::Signal)>,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let ignored = ignored_at_start();
        // A handler would not survive into the child, where `nohup` means the signal to stay ignored.
        let catch = |signal: Signal| {
            (ignored >> (signal.as_raw() - 1) & 1 == 0)
                .then(|| unix::signal(SignalKind::from_raw(signal.as_raw())))
                .transpose()
        };
        // The terminal has already sent these two to the child. tokio goes on catching them once dropped.
        catch(Signal::INT)?;
        catch(Signal::QUIT)?;
        // A limit on file size then fails a write, where it would have killed the proxy.
        catch(Signal::XFSZ)?;
        let mut relayed = Vec::new();
        for signal in [Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2] {
            relayed.extend(catch(signal)?.map(|stream| (signal, stream)));
        }
        Ok(Self { relayed })
    }

    /// Passes on the signals that are sent to us alone.
    pub async fn relay(&mut self, child: Option<u32>) -> Infallible {
        std::future::poll_fn(|context| {
            for (signal, stream) in &mut self.relayed {
                while stream.poll_recv(context) == Poll::Ready(Some(())) {
                    send(child, *signal);
                }
            }
            Poll::Pending
        })
        .await
    }
}

/// A bit for each signal that we were started ignoring. Only Linux says so without `unsafe`.
fn ignored_at_start() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok())
        .unwrap_or(0)
}

fn send(child: Option<u32>, signal: Signal) -> bool {
    child.and_then(|id| Pid::from_raw(id as i32)).is_some_and(|pid| kill_process(pid, signal).is_ok())
}

/// False if the child could not be asked.
pub fn ask_to_stop(child: Option<u32>) -> bool {
    send(child, Signal::TERM)
}

pub fn that_ended(status: ExitStatus) -> Option<i32> {
    status.signal()
}
