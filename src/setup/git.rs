//! A git repository: its pre-commit hook, the files that it would pick up, and its ignore file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::plan::{Plan, Step, read};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};

const BEGIN: &str = "# >>> shim: `shim revert git` removes these lines\n";
const END: &str = "# <<< shim\n";
/// It tells a file that shim made from one that held nothing but `#!/bin/sh`.
const CREATED: &str = "# shim made this file.\n";
const SHEBANG: &str = "#!/bin/sh\n";
/// The name that a hook gets when lines cannot be added to it.
const SET_ASIDE: &str = "pre-commit.before-shim";

pub struct Repository {
    pub root: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self> {
        Ok(Self {
            root: git(folder, &["rev-parse", "--show-toplevel"])?.trim_end_matches(['\r', '\n']).into(),
        })
    }

    /// git knows about `core.hooksPath` and worktrees.
    pub fn hook(&self) -> Result<PathBuf> {
        let folder = git(&self.root, &["rev-parse", "--git-path", "hooks"])?;
        Ok(self.root.join(folder.trim_end_matches(['\r', '\n'])).join("pre-commit"))
    }

    /// Whether the hook lies in the working tree, where it may be committed for others.
    pub fn shares_hook(&self) -> Result<bool> {
        let hook = self.hook()?;
        // People link `.git/hooks` to a folder that is committed.
        let folder = hook.parent().and_then(|folder| folder.canonicalize().ok());
        let real = folder.zip(self.root.canonicalize().ok());
        let (place, root) = real.unwrap_or_else(|| (hook, self.root.clone()));
        Ok(place.strip_prefix(root).is_ok_and(|inside| !inside.starts_with(".git")))
    }

    /// Whether the account's or the system's `core.hooksPath` gives all repositories this one hook.
    pub fn hook_is_global(&self) -> bool {
        let setting = git(&self.root, &["config", "--show-scope", "--type=path", "--get", "core.hooksPath"]);
        setting.unwrap_or_default().split_once('\t').is_some_and(|(scope, path)| {
            matches!(scope, "global" | "system") && Path::new(path).is_absolute()
        })
    }

    /// A shell script gets shim's lines at its top, since hook managers go by the name that they are run
    /// under. Any other hook is set aside, and run after the scan. So is a link, whose file is not shim's to change.
    pub fn install_hook(&self, program: &str) -> Result<Plan> {
        let path = self.hook()?;
        let scan = format!("{BEGIN}{} scan --staged || exit $?\n", super::quoted(program));
        let chained =
            format!("if [ -x \"${{0%/*}}/{SET_ASIDE}\" ]; then exec \"${{0%/*}}/{SET_ASIDE}\" \"$@\"; fi\n");
        let created =
            |text| Step::Write { path: path.clone(), before: None, after: Some(text), executable: true };
        if path.symlink_metadata().is_err() {
            return Ok(Plan::of([created(format!("{SHEBANG}{scan}{CREATED}{END}"))]));
        }
        let script = read(&path).ok().flatten().filter(|text| is_shell_script(text) && is_executable(&path));
        if path.is_symlink() && runs_shim(&path) {
            return Ok(Plan::default());
        }
        let goes_by_name = |text: &String| text.contains("basename") || text.contains("${0##");
        if path.is_symlink() && script.as_ref().is_some_and(goes_by_name) {
            let error = format!(
                "{} links to a script that may go by its name, so it cannot be renamed.",
                path.display()
            );
            return Err(Failure::new(
                Code::FileEdited,
                error,
                "Call `shim scan --staged` from that script yourself.",
            ));
        }
        let (Some(before), false) = (script, path.is_symlink()) else {
            let to = path.with_file_name(SET_ASIDE);
            if to.symlink_metadata().is_ok() {
                let error = format!("{} is in the way.", to.display());
                return Err(Failure::new(
                    Code::FileEdited,
                    error,
                    "Move or delete it, then run the command again.",
                ));
            }
            return Ok(Plan::of([
                Step::Rename { from: path.clone(), to },
                created(format!("{SHEBANG}{scan}{CREATED}{chained}{END}")),
            ]));
        };
        let mut after = without_block(&before);
        let kept: String = [CREATED, &chained].into_iter().filter(|line| before.contains(line)).collect();
        let top = if after.starts_with("#!") { after.find('\n').map_or(0, |end| end + 1) } else { 0 };
        after.insert_str(top, &format!("{scan}{kept}{END}"));
        Ok(Plan::of(Step::write(&path, Some(before), Some(after))))
    }

    pub fn revert_hook(&self) -> Result<Plan> {
        let path = self.hook()?;
        if !runs_shim(&path) {
            return Ok(Plan::default());
        }
        let before = read(&path)?;
        let was_created = before.as_deref().is_some_and(|text| text.contains(CREATED));
        let after = before.as_deref().map(without_block).filter(|rest| !was_created || rest != SHEBANG);
        let aside = path.with_file_name(SET_ASIDE);
        let has_aside = aside.symlink_metadata().is_ok();
        if has_aside && after.is_some() {
            let error =
                format!("{} has changed, so {SET_ASIDE} cannot take its place again.", path.display());
            return Err(Failure::new(
                Code::FileEdited,
                error,
                "Merge the two files yourself, leaving out shim's lines.",
            ));
        }
        let restored = has_aside.then(|| Step::Rename { from: aside, to: path.clone() });
        Ok(Plan::of(Step::write(&path, before, after).into_iter().chain(restored)))
    }

    /// What the index holds, relative to the root.
    pub fn tracked(&self) -> Result<Vec<String>> {
        self.listed(&["--cached"])
    }

    /// What `git add .` would add.
    pub fn unignored(&self) -> Result<Vec<String>> {
        self.listed(&["--others", "--exclude-standard"])
    }

    /// What the index holds although it is ignored.
    pub fn tracked_yet_ignored(&self) -> Result<Vec<String>> {
        self.listed(&["--cached", "--ignored", "--exclude-standard"])
    }

    fn listed(&self, options: &[&str]) -> Result<Vec<String>> {
        let names = git(&self.root, &[&["ls-files", "-z"], options].concat())?;
        Ok(names.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Appends a line to `.gitignore` for each of `files`.
    pub fn ignore(&self, files: &[&str]) -> Result<Plan> {
        if files.is_empty() {
            return Ok(Plan::default());
        }
        let path = self.root.join(".gitignore");
        let before = read(&path)?;
        let mut after = before.clone().unwrap_or_default();
        let newline = if after.contains("\r\n") { "\r\n" } else { "\n" };
        if !after.is_empty() && !after.ends_with('\n') {
            after.push_str(newline);
        }
        for file in files {
            let escaped = file.chars().flat_map(|c| match c {
                '\\' | '*' | '?' | '[' | ' ' => [Some('\\'), Some(c)],
                // A pattern cannot hold a line break.
                c => [None, Some(if c.is_control() { '?' } else { c })],
            });
            after.extend(['/'].into_iter().chain(escaped.flatten()).chain(newline.chars()));
        }
        Ok(Plan::of(Step::write(&path, before, Some(after))))
    }
}

/// Where the pre-commit hook of the working tree at `root` may be. Asking git would double the
/// time of a tool call's hook, so this reads git's files, without following their includes.
pub(super) fn possible_hooks(root: &Path, environment: &Environment) -> Vec<PathBuf> {
    let text = |path: &Path| read(path).ok().flatten().unwrap_or_default();
    let linked = text(&root.join(".git"));
    let own = root.join(linked.strip_prefix("gitdir:").map_or(".git", str::trim));
    let common = own.join(text(&own.join("commondir")).trim());
    let home = environment.home();
    let global =
        [home.join(".gitconfig"), environment.folder("XDG_CONFIG_HOME", ".config").join("git/config")];
    let mut folders = vec![common.join("hooks")];
    for file in [common.join("config"), own.join("config.worktree")].iter().chain(&global) {
        for (key, value) in text(file).lines().filter_map(|line| line.split_once('=')) {
            if key.trim().eq_ignore_ascii_case("hooksPath") {
                let value = value.trim().trim_matches('"');
                folders
                    .push(value.strip_prefix("~/").map_or_else(|| root.join(value), |rest| home.join(rest)));
            }
        }
    }
    folders.into_iter().map(|folder| folder.join("pre-commit")).collect()
}

pub fn runs_shim(hook: &Path) -> bool {
    read(hook).ok().flatten().is_some_and(|text| text.contains(BEGIN))
}

fn without_block(text: &str) -> String {
    let parts = text.split_once(BEGIN).and_then(|(before, rest)| Some([before, rest.split_once(END)?.1]));
    parts.map_or_else(|| text.to_owned(), |parts| parts.concat())
}

/// git runs a file with no `#!` through the shell.
fn is_shell_script(text: &str) -> bool {
    let is_shell =
        |word: &str| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "dash" | "zsh" | "ksh"));
    match text.strip_prefix("#!") {
        Some(rest) => rest.split_once('\n').is_some_and(|(first, _)| first.split(' ').any(is_shell)),
        None => !text.contains('\0'),
    }
}

/// On Windows git runs any file.
fn is_executable(path: &Path) -> bool {
    cfg!(windows) || which::which_in(path, None::<&OsStr>, path).is_ok()
}

pub(super) fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let ran = Command::new("git").args(arguments).current_dir(folder).output().map_err(|cause| {
        Failure::new(
            Code::GitUnavailable,
            format!("Could not run git: {cause}."),
            "Install git, or put it on PATH.",
        )
    })?;
    if !ran.status.success() {
        let said = String::from_utf8_lossy(&ran.stderr);
        let error =
            format!("git cannot work in {} ({}).", folder.display(), said.lines().next().unwrap_or_default());
        return Err(Failure::new(Code::NotARepository, error, "Run this inside a git repository."));
    }
    Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
}
