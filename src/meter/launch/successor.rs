//! Hands a run's port and the lock on its folder to a process that goes on after it, as its standard streams.

use std::fs::File;
use std::io;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// In a process group of its own, it gets nothing from the terminal, and holds none of our caller's pipes.
pub fn start(command: &mut Command, port: TcpListener, lock: File) -> io::Result<()> {
    command.stdin(OwnedFd::from(port)).stdout(lock).stderr(Stdio::null());
    command.current_dir("/").process_group(0).spawn().map(drop)
}

/// In the successor, the port that it was handed.
pub fn inherited_port() -> io::Result<TcpListener> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}
