//! Processes that outlive a run with its proxy in their variables: a dev server, a tmux server, a daemon.

use std::fs;

use serde::{Deserialize, Serialize};

pub struct Survivor {
    pub name: String,
    /// It hides its variables, and seems to have been started beside the run and not by it. It keeps the
    /// relay alive in case that is wrong, but no report blames the run for it.
    pub is_doubtful: bool,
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

    /// What a run leaves behind is adopted by init or by a service manager, outside the session. A process
    /// that still hangs under an older one of its session was most likely started by that one.
    #[cfg(target_os = "linux")]
    fn has_older_starter(&self, run: Birth) -> bool {
        const INIT: u32 = 1;
        std::iter::successors(Self::read(self.parent), |process| Self::read(process.parent))
            .find(|ancestor| ancestor.birth < run)
            .is_some_and(|elder| elder.session == self.session && elder.birth.id != INIT)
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
            return Some(Survivor { name: Process::read(id)?.name, is_doubtful: false });
        }
        // A program that sets its own title writes over the list that the system shows.
        if variables.is_empty() || variables.contains(&b'=') {
            return None;
        }
        let process =
            Process::read(id).filter(|found| Some(found.session) == session && found.birth > run)?;
        Some(Survivor { is_doubtful: process.has_older_starter(run), name: process.name })
    })
}

/// Each other process of ours whose environment holds `token`. Windows does not tell.
#[cfg(not(target_os = "linux"))]
pub fn holding(token: &str, _run: Birth) -> impl Iterator<Item = Survivor> {
    let mut ps = std::process::Command::new("/bin/ps");
    let listing = ps.args(["-Exww", "-o", "pid=,ucomm=,command="]).env_clear().output();
    let listing = listing.map(|listing| listing.stdout).unwrap_or_default();
    let own = std::process::id().to_string();
    let survivor = |line: &str| {
        let mut fields = line.split_whitespace();
        let (id, name) = (fields.next()?, fields.next()?.to_owned());
        (id != own && line.contains(token)).then_some(Survivor { name, is_doubtful: false })
    };
    Vec::from_iter(String::from_utf8_lossy(&listing).lines().filter_map(survivor)).into_iter()
}
