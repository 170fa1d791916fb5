//! Processes that outlive a run with its proxy in their variables: a dev server, a tmux server, a daemon.

/// The name of each other process of ours whose environment holds `token`, or that hides its environment
/// and is a younger one of the session of the `run` with this process id.
#[cfg(target_os = "linux")]
pub fn holding(token: &str, run: u32) -> impl Iterator<Item = String> {
    use std::fs;

    use nix::unistd::{Pid, getsid};
    let own = std::process::id();
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    ids.filter(move |&id| id != own).filter_map(move |id| {
        let variables = fs::read(format!("/proc/{id}/environ")).ok()?;
        // A program that sets its own title writes over the list that the system shows.
        let is_overwritten = !variables.is_empty() && !variables.contains(&b'=');
        let may_hold = is_overwritten && getsid(Some(Pid::from_raw(id as i32))) == getsid(None) && id > run;
        if !may_hold && memchr::memmem::find(&variables, token.as_bytes()).is_none() {
            return None;
        }
        Some(fs::read_to_string(format!("/proc/{id}/comm")).ok()?.trim_end().to_owned())
    })
}

/// The name of each other process of ours whose environment holds `token`. Windows does not tell.
#[cfg(not(target_os = "linux"))]
pub fn holding(token: &str, _run: u32) -> impl Iterator<Item = String> {
    let mut ps = std::process::Command::new("/bin/ps");
    let listing = ps.args(["-Exww", "-o", "pid=,ucomm=,command="]).env_clear().output();
    let listing = listing.map(|listing| listing.stdout).unwrap_or_default();
    let own = std::process::id().to_string();
    let name = |line: &str| {
        let mut fields = line.split_whitespace();
        (fields.next()? != own && line.contains(token)).then_some(fields.next()?.to_owned())
    };
    Vec::from_iter(String::from_utf8_lossy(&listing).lines().filter_map(name)).into_iter()
}
