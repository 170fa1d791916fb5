//! The ways in which an agent gets started, for `shim enable` to stand in each.

use std::path::PathBuf;

use crate::environment::Environment;

pub struct Launcher {
    /// The programs, beside the one with the agent's own name, that run it for an editor over ACP.
    pub adapters: &'static [&'static str],
    /// Where an installer may put its program and leave an alias, with nothing on PATH.
    pub aliased_program: Option<fn(&Environment) -> PathBuf>,
    pub extension: Option<Extension>,
    pub status_line: Option<StatusLine>,
}

impl Launcher {
    /// For an agent that is started by its name and in no other way.
    pub const BY_NAME: Self =
        Self { adapters: &[], aliased_program: None, extension: None, status_line: None };
}

/// The agent's extension for VS Code and the editors made from it.
pub struct Extension {
    /// Its folder has this name, and then a dash and its version.
    pub id: &'static str,
    /// The editor's setting that names one executable.
    pub setting: &'static str,
    /// If that executable runs in place of the extension's own program: the pattern of that program's
    /// path in the extension's folder. Otherwise it is given the program as its first argument.
    pub replaces: Option<&'static str>,
    /// A setting without which a wrapper changes what the agent may do.
    pub needs_setting: Option<&'static str>,
}

/// The object in the agent's settings whose `command` prints a line under its prompt.
pub struct StatusLine {
    /// In the agent's home folder.
    pub file: &'static str,
    pub key: &'static str,
}
