//! A snapshot of the process's variables and folders. `cli` takes it once and hands it down,
//! so nothing below reads global state and tests can make their own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Set under watch. It tells shim's hooks to keep their counts for the report.
pub const UNDER_WATCH: &str = "SHIM_WATCH";

/// Under watch, the id of the run, for `shim report`. It is empty if the run is not saved.
pub const RUN_ID: &str = "SHIM_RUN_ID";

/// Has no `Debug`: variables hold credentials.
#[derive(Clone, Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    home: PathBuf,
    cwd: PathBuf,
}

impl Environment {
    pub fn current() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let home = std::env::home_dir().unwrap_or_default();
        Self::new(variables, home, std::env::current_dir().unwrap_or_default())
    }

    pub fn new(variables: impl IntoIterator<Item = (String, String)>, home: PathBuf, cwd: PathBuf) -> Self {
        Self { variables: BTreeMap::new(), home, cwd }.with(variables)
    }

    /// This environment with `variables` laid over it.
    pub fn with(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.variables.extend(variables.into_iter().map(|(name, value)| (key(&name), value)));
        self
    }

    pub fn in_folder(self, cwd: &Path) -> Self {
        Self { cwd: cwd.to_owned(), ..self }
    }

    /// A variable's value. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(&key(name)).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Each variable's name and value.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// The folder that `variable` names, or else `default` under the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.var(variable).map_or_else(|| self.home.join(default), |path| self.cwd.join(path))
    }

    /// Where the user's settings and prices live.
    pub fn config_dir(&self) -> PathBuf {
        self.base("XDG_CONFIG_HOME", "APPDATA", ".config").join("shim")
    }

    /// Where records and keys live.
    pub fn state_dir(&self) -> PathBuf {
        self.base("XDG_STATE_HOME", "LOCALAPPDATA", ".local/state").join("shim")
    }

    /// Where `shim enable` keeps its scripts.
    pub fn scripts_dir(&self) -> PathBuf {
        self.base("XDG_DATA_HOME", "APPDATA", ".local/share").join("shim")
    }

    /// The folder of scripts that have the agents' own names, and that shells put first on PATH.
    pub fn launchers_dir(&self) -> PathBuf {
        self.scripts_dir().join("bin")
    }

    /// PATH as it would be without `shim enable`.
    pub fn path_without_launchers(&self) -> String {
        let launchers = self.launchers_dir();
        let folders = std::env::split_paths(self.var("PATH").unwrap_or_default());
        let path = std::env::join_paths(folders.filter(|folder| *folder != launchers));
        path.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The XDG specification says to ignore a relative path.
    fn base(&self, xdg: &str, windows: &str, default: &str) -> PathBuf {
        let named = self.var(xdg).or_else(|| self.var(windows).filter(|_| cfg!(windows)));
        named.map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or_else(|| self.home.join(default))
    }
}

/// Windows compares variable names without case.
fn key(name: &str) -> String {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.to_owned() }
}
