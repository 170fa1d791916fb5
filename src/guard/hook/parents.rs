//! The command lines of the processes that started this one. No event says how the client was started.

/// The client, and a shell that it may have run the hook in.
const GENERATIONS: usize = 2;

pub fn command_lines() -> Vec<Vec<String>> {
    let own = process(&std::process::id().to_string());
    let line = std::iter::successors(own, |(parent, _)| process(parent));
    line.skip(1).take(GENERATIONS).map(|(_, words)| words).collect()
}

/// The id of its parent, and its words.
#[cfg(target_os = "linux")]
fn process(id: &str) -> Option<(String, Vec<String>)> {
    let read = |name| std::fs::read_to_string(format!("/proc/{id}/{name}")).ok();
    let parent = read("status")?.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned();
    Some((parent, read("cmdline")?.split_terminator('\0').map(str::to_owned).collect()))
}

/// The id of its parent, and its words. `ps` shows no quotes, and Windows has no `ps`.
#[cfg(not(target_os = "linux"))]
fn process(id: &str) -> Option<(String, Vec<String>)> {
    let listed =
        std::process::Command::new("/bin/ps").args(["-ww", "-o", "ppid=,args=", "-p", id]).output().ok()?;
    let line = String::from_utf8_lossy(&listed.stdout);
    let mut words = line.split_whitespace().map(str::to_owned);
    Some((words.next()?, words.collect()))
}
