//! Signals on Unix. The child gets each one once, and our parent sees us stop and end as the child does.

use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::signal::unix::{self, SignalKind};

const RELAYED: [Signal; 6] =
    [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2];
/// Time for a signal to reach the rest of a group, or for a service manager to send it to each process.
const SPREAD: Duration = Duration::from_millis(20);
const WITNESS_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Signals {
    relayed: Vec<(Signal, unix::Signal)>,
    children: unix::Signal,
    witness: Witness,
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
        // A limit on file size then fails a write, where it would have killed the proxy.
        catch(Signal::XFSZ)?;
        let mut relayed = Vec::new();
        for signal in RELAYED {
            relayed.extend(catch(signal)?.map(|stream| (signal, stream)));
        }
        Ok(Self { relayed, children: unix::signal(SignalKind::child())?, witness: Witness::start() })
    }

    /// Passes on the signals that were sent to us alone, and stops when the child does.
    pub async fn relay(&mut self, child: Option<u32>) -> Infallible {
        let Some(child) = pid(child) else { return std::future::pending().await };
        loop {
            let mut received = Vec::new();
            std::future::poll_fn(|context| {
                self.collect(&mut received, context);
                let has_news = self.children.poll_recv(context).is_ready() || !received.is_empty();
                if has_news { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
            tokio::time::sleep(SPREAD).await;
            let went_to_group = self.witness.has_died().await;
            if went_to_group {
                self.witness = Witness::start();
            }
            self.collect(&mut received, &mut Context::from_waker(Waker::noop()));
            if !went_to_group || !is_in_our_group(child) {
                for signal in received {
                    let _ = kill_process(child, signal);
                }
            }
            stop_with(child);
        }
    }

    fn collect(&mut self, received: &mut Vec<Signal>, context: &mut Context<'_>) {
        for (signal, stream) in &mut self.relayed {
            while stream.poll_recv(context) == Poll::Ready(Some(())) {
                received.push(*signal);
            }
        }
    }
}

/// A signal does not say whether it was sent to our whole process group, the child included, or to us
/// alone. So an idle `cat` stands in the group with us: if it dies, the group was signalled.
struct Witness(Option<Child>);

impl Witness {
    fn start() -> Self {
        let mut cat = Command::new("cat");
        cat.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).current_dir("/");
        let cat = cat.spawn().ok();
        // Ctrl-\ must not leave a core file of ours behind.
        #[cfg(target_os = "linux")]
        if let Some(cat) = pid(cat.as_ref().and_then(Child::id)) {
            let _ = process::prlimit(Some(cat), Resource::Core, NO_CORE);
        }
        Self(cat)
    }

    /// It cannot echo a byte without first taking any signal that is pending.
    async fn has_died(&mut self) -> bool {
        let Some(Child { stdin: Some(input), stdout: Some(output), .. }) = &mut self.0 else { return false };
        let echo = async {
            input.write_u8(b'\n').await?;
            output.read_u8().await
        };
        matches!(tokio::time::timeout(WITNESS_TIMEOUT, echo).await, Ok(Err(_)))
    }
}

fn is_in_our_group(child: Pid) -> bool {
    use nix::unistd::{Pid, getpgid, getpgrp};
    getpgid(Some(Pid::from_raw(child.as_raw_pid()))) == Ok(getpgrp())
}

/// If the child has stopped, stops us too, so that the shell gets its prompt. It goes on when we do.
fn stop_with(child: Pid) {
    let status = process::waitid(WaitId::Pid(child), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
    let signal = status.ok().flatten().and_then(|status| Signal::from_named_raw(status.stopping_signal()?));
    // With no terminal, SIGSTOP comes from a tool that will continue the child, and would leave us stopped.
    let Some(signal) = signal.filter(|&signal| signal != Signal::STOP || io::stdin().is_terminal()) else {
        return;
    };
    let _ = signal_hook::low_level::raise(signal.as_raw());
    let _ = kill_process(child, Signal::CONT);
}

const NO_CORE: Rlimit = Rlimit { current: Some(0), maximum: Some(0) };

/// Ends us by `signal`. A shell stops a loop only if its command died of the interrupt, not if it exited.
pub fn end_by(signal: i32) {
    // Our memory holds the traffic, and the fault was not ours.
    let _ = process::setrlimit(Resource::Core, NO_CORE);
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// A bit for each signal that we were started ignoring. Only Linux says so without `unsafe`.
fn ignored_at_start() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok())
        .unwrap_or(0)
}

fn pid(id: Option<u32>) -> Option<Pid> {
    Pid::from_raw(id?.try_into().ok()?)
}

/// False if the child could not be asked.
pub fn ask_to_stop(child: Option<u32>) -> bool {
    pid(child).is_some_and(|child| kill_process(child, Signal::TERM).is_ok())
}

pub fn that_ended(status: ExitStatus) -> Option<i32> {
    status.signal()
}
