//! Processes that outlive a run with its proxy in their variables: a dev server, a tmux server, a daemon.

use std::cell::LazyCell;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

pub struct Survivor {
    name: String,
    /// If it hides its variables, the nearest of its ancestors that is no younger than the run.
    elder: Option<u32>,
}

/// The names of the processes that this one's run has left behind. Of those that hide their variables, they
/// are the ones under the process that adopts our orphans. Any other was started beside the run.
pub fn left_behind(token: &str) -> impl Iterator<Item = String> {
    let adopter = LazyCell::new(adopter);
    holding(token, Birth::own())
        .filter(move |found| found.elder.is_none_or(|elder| adopter.is_none_or(|adopter| adopter == elder)))
        .map(|found| found.name)
}

/// Any ancestor can have asked to adopt orphans, and Linux does not tell which did. So this makes one.
fn adopter() -> Option<u32> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "exec 3<&0; read -r _ <&3 & echo $!"]).env_clear();
    let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    // The orphan lives until this is closed.
    let _input = shell.stdin.take();
    shell.wait().ok()?;
    let orphan = BufReader::new(shell.stdout?).lines().next()?.ok()?;
    Some(Process::read(orphan.parse().ok()?)?.parent)
}

/// Orders processes by age. The id alone would not, since ids wrap around.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Birth {
    ticks_after_boot: u64,
    id: u32,
}

impl Birth {
    pub fn own() -> Self {
        Process::read(std::process::id()).map(|own| own.birth).unwrap_or_default()
    }
}

/// What Linux tells of a process.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
struct Process {
    name: String,
    parent: u32,
    session: u32,
    birth: Birth,
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        // By its number in proc(5), where the name is the second.
        let field = |number: usize| rest.split(' ').nth(number - 3);
        Some(Self {
            name: name.to_owned(),
            parent: field(4)?.parse().ok()?,
            session: field(6)?.parse().ok()?,
            birth: Birth { ticks_after_boot: field(22)?.parse().ok()?, id },
        })
    }
}

/// Each other process of ours whose environment holds `token`, or that hides its environment and began in
/// our session after the `run` did.
#[cfg(target_os = "linux")]
pub fn holding(token: &str, run: Birth) -> impl Iterator<Item = Survivor> {
    let own = std::process::id();
    let session = Process::read(own).map(|own| own.session);
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    ids.filter(move |&id| id != own).filter_map(move |id| {
        let variables = fs::read(format!("/proc/{id}/environ")).ok()?;
        if memchr::memmem::find(&variables, token.as_bytes()).is_some() {
            return Some(Survivor { name: Process::read(id)?.name, elder: None });
        }
        // A program that sets its own title writes over the list that the system shows.
        if variables.is_empty() || variables.contains(&b'=') {
            return None;
        }
        let process =
            Process::read(id).filter(|found| Some(found.session) == session && found.birth > run)?;
        let elder = std::iter::successors(Process::read(process.parent), |next| Process::read(next.parent))
            .find(|ancestor| ancestor.birth <= run);
        Some(Survivor { name: process.name, elder: elder.map(|elder| elder.birth.id) })
    })
}

/// Each other process of ours whose environment holds `token`. Windows does not tell.
#[cfg(not(target_os = "linux"))]
pub fn holding(token: &str, _run: Birth) -> impl Iterator<Item = Survivor> {
    let mut ps = Command::new("/bin/ps");
    let listing = ps.args(["-Exww", "-o", "pid=,ucomm=,command="]).env_clear().output();
    let listing = listing.map(|listing| listing.stdout).unwrap_or_default();
    let own = std::process::id().to_string();
    let survivor = |line: &str| {
        let mut fields = line.split_whitespace();
        let (id, name) = (fields.next()?, fields.next()?.to_owned());
        (id != own && line.contains(token)).then_some(Survivor { name, elder: None })
    };
    Vec::from_iter(String::from_utf8_lossy(&listing).lines().filter_map(survivor)).into_iter()
}
