//! The scripts that stand before an agent. They look for the agent each time that they run, so that they
//! outlast its updates, and they start it themselves if shim is gone.

use std::path::{Path, PathBuf};

use super::{Edits, Gates};
use crate::agent::Client;
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::quoted;

const HEADING: &str = "#!/bin/sh\n# Written by `shim enable`, and removed by `shim disable`.\n";
/// Opens the line that names, as JSON, the user's program which a wrapper runs.
const WRAPS: &str = "# It stands before ";

pub(super) struct Scripts<'a> {
    pub shim: &'a str,
    pub gates: Gates,
    pub environment: &'a Environment,
}

/// The folder of the scripts that are given the program to run, by an editor or an alias.
pub(super) fn wrappers_dir(environment: &Environment) -> PathBuf {
    environment.scripts_dir().join("wrappers")
}

/// The folder of the scripts that the shells read as they start.
pub(super) fn shells_dir(environment: &Environment) -> PathBuf {
    environment.scripts_dir().join("shells")
}

pub(super) fn folders(environment: &Environment) -> [PathBuf; 3] {
    [environment.launchers_dir(), wrappers_dir(environment), shells_dir(environment)]
}

/// The scripts that are there now. A file of someone else's is not among them.
pub(super) fn existing(environment: &Environment) -> Vec<PathBuf> {
    let entries = folders(environment).into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let is_ours = |path: &PathBuf| {
        crate::files::read_small(path, 1 << 16)
            .is_some_and(|text| text.contains("# Written by `shim enable`"))
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(is_ours).collect();
    paths.sort();
    paths
}

/// The user's program that the wrapper at `path` runs.
pub(super) fn wrapped_by(path: &Path) -> Option<String> {
    let text = crate::files::read_text(path).ok()?;
    serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(WRAPS))?).ok()
}

/// The names by which the client can be started on this machine.
pub(super) fn installed_programs(client: Client, environment: &Environment) -> Vec<&'static str> {
    let Some(launcher) = &client.agent().launcher else { return Vec::new() };
    let path = environment.path_without_launchers();
    let is_aliased = launcher.aliased_program.is_some_and(|program| program(environment).is_file());
    let is_installed = |name: &&str| {
        *name == client.id() && is_aliased || which::which_in(name, Some(&path), environment.cwd()).is_ok()
    };
    [client.id()].into_iter().chain(launcher.adapters.iter().copied()).filter(is_installed).collect()
}

pub(super) fn launcher_path(name: &str, environment: &Environment) -> PathBuf {
    environment.launchers_dir().join(name).with_extension(if cfg!(windows) { "ps1" } else { "" })
}

/// A program that is not installed gets no launcher, or it would look installed. One that has a launcher
/// keeps it, since a version manager may only have put it out of sight.
pub(super) fn write_launchers(client: Client, edits: &mut Edits) -> Result<()> {
    let (scripts, environment) = (&edits.scripts, edits.environment);
    let installed = installed_programs(client, environment);
    let adapters = client.agent().launcher.iter().flat_map(|launcher| launcher.adapters);
    for &name in [client.id()].iter().chain(adapters) {
        let path = launcher_path(name, environment);
        if installed.contains(&name) || path.exists() {
            let text = if cfg!(windows) {
                scripts.for_windows(client, name)
            } else {
                scripts.launcher(client, name)
            };
            edits.draft.write_script(&path, text)?;
        }
    }
    if cfg!(unix) {
        edits
            .draft
            .write_script(&wrappers_dir(environment).join(client.id()), scripts.wrapper(client, None))?;
    }
    Ok(())
}

/// `template` with each `@NAME@` replaced. What is put in is not looked at again.
pub(super) fn filled(template: &str, values: &[(&str, String)]) -> String {
    let marks = aho_corasick::AhoCorasick::new(values.iter().map(|(name, _)| format!("@{name}@")));
    let values: Vec<_> = values.iter().map(|(_, value)| value).collect();
    marks.expect("a few short names make an automaton").replace_all(&template.replace("\r\n", "\n"), &values)
}

pub(super) fn quoted_path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

pub(super) fn quoted_for_powershell(text: &str) -> String {
    // It takes curly quotes for straight ones.
    let doubled = text.chars().flat_map(|c| std::iter::repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c))));
    format!("'{}'", doubled.collect::<String>())
}

impl Scripts<'_> {
    /// Runs the program of this name that the shell would have found.
    fn launcher(&self, client: Client, name: &str) -> String {
        let aliased = client.agent().launcher.as_ref().and_then(|launcher| launcher.aliased_program);
        let aliased = aliased.filter(|_| name == client.id()).map(|program| program(self.environment));
        let values = [
            ("NAME", name.to_owned()),
            ("LAUNCHERS", quoted_path(&self.environment.launchers_dir())),
            ("ALIASED", quoted_path(&aliased.unwrap_or_default())),
        ];
        self.script(client, &filled(include_str!("../templates/launcher.sh"), &values))
    }

    /// Runs its arguments, behind `theirs` if the user had a program in this place.
    pub fn wrapper(&self, client: Client, theirs: Option<&str>) -> String {
        let body = theirs.map(|theirs| {
            let program = match theirs.strip_prefix("~/") {
                Some(rest) => quoted_path(&self.environment.home().join(rest)),
                None => quoted(theirs),
            };
            format!("{WRAPS}{}\nset -- {program} \"$@\"\n", serde_json::Value::from(theirs))
        });
        self.script(client, &body.unwrap_or_default())
    }

    /// Runs the `program` of the newest version of an extension, whose folders begin with `extension`.
    pub fn replacement(&self, client: Client, extension: &Path, program: &str) -> String {
        let values = [
            ("NAME", client.id().to_owned()),
            ("EXTENSION", quoted_path(extension)),
            ("PROGRAM", program.to_owned()),
        ];
        self.script(client, &filled(include_str!("../templates/extension.sh"), &values))
    }

    /// `body` leaves the command to run in the script's arguments.
    fn script(&self, client: Client, body: &str) -> String {
        let (shim, launch) = (quoted(self.shim), self.launch(client));
        let without_shim = if self.gates.any() {
            format!("printf '%s\\n' {} >&2\nexit 2", quoted(&self.refusal(client)))
        } else {
            "exec \"$@\"".to_owned()
        };
        format!(
            "{HEADING}{body}if [ -x {shim} ] && [ -s {shim} ]; then exec {shim} {launch} -- \"$@\"; fi\n{without_shim}\n"
        )
    }

    fn for_windows(&self, client: Client, name: &str) -> String {
        let refusal = if self.gates.any() { self.refusal(client) } else { String::new() };
        let values = [
            ("NAME", name.to_owned()),
            ("SHIM", quoted_for_powershell(self.shim)),
            ("LAUNCH", Vec::from_iter(self.launch(client).split(' ').map(quoted_for_powershell)).join(", ")),
            ("REFUSAL", quoted_for_powershell(&refusal)),
        ];
        // Without the mark, Windows PowerShell reads a script in the system's code page.
        format!("\u{feff}{}", filled(include_str!("../templates/launcher.ps1"), &values))
    }

    fn launch(&self, client: Client) -> String {
        [vec!["launch".to_owned(), client.id().to_owned()], self.gates.options()].concat().join(" ")
    }

    fn refusal(&self, client: Client) -> String {
        format!(
            "shim: {} was not started, since {} is gone and its gate cannot hold. Install shim again, then run shim enable or shim disable.",
            client.title(),
            self.shim,
        )
    }
}
