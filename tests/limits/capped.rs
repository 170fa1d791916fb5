//! The binary under `ulimit`.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use crate::support::sandbox::{Ran, SHIM, Sandbox, run};

/// Heap and stacks. It counts what is reserved, so it stands well above what shim really touches.
pub const MEGABYTES: usize = 512;
/// Of CPU, in a debug build. It is there to end a runaway, not to measure speed.
const SECONDS: usize = 120;

impl Sandbox {
    pub fn capped(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("sh");
        let script = format!(r#"ulimit -d {} && ulimit -t {SECONDS} && exec "$@""#, MEGABYTES << 10);
        command.args(["-c", &script, "sh", SHIM]).args(arguments);
        command
    }

    pub fn run_capped(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        run(&mut self.capped(arguments), input.as_ref())
    }

    /// A file of zeros, four times the cap. It takes no disk.
    pub fn huge(&self, name: &str) -> PathBuf {
        let path = self.write(name, "");
        File::options().write(true).open(&path).unwrap().set_len(4 * (MEGABYTES << 20) as u64).unwrap();
        path
    }
}

/// Exit code 2, and a message that has `cause` in it, however it was wrapped.
#[track_caller]
pub fn assert_refused(ran: &Ran, cause: &str) {
    let message = ran.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(ran.code == 2 && message.starts_with("FAIL") && message.contains(cause), "{ran:?}");
}

#[test]
fn the_cap_stops_a_program_that_holds_a_huge_file() {
    let sandbox = Sandbox::new();
    let capped = sandbox.capped(&[]);
    let block = format!("bs={}M", 2 * MEGABYTES);
    let mut command = sandbox.command("sh");
    command.args(capped.get_args().take(3)).args(["dd", "if=/dev/null", "of=/dev/null", &block]);
    assert!(run(&mut command, b"").stderr.contains("memory"));
}
