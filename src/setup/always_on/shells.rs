//! The shells' start-up files. Each gets one line, which reads a script of ours if that is there.

use std::collections::BTreeSet;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::scripts::{filled, launcher_path, quoted_for_powershell, shells_dir, wrappers_dir};
use super::{Edits, clients};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::setup::block::Block;
use crate::setup::quoted;

/// bash reads the first of these that is there, and not `.bashrc`, as a login shell.
const BASH_LOGIN_FILES: [&str; 3] = [".bash_profile", ".bash_login", ".profile"];
const POWERSHELL_PROFILE: &str = "Microsoft.PowerShell_profile.ps1";

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
#[strum(serialize_all = "lowercase")]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    #[strum(serialize = "PowerShell")]
    PowerShell,
}

impl Shell {
    /// Those that are on this machine. On Windows the launchers are for PowerShell alone.
    pub fn installed(environment: &Environment) -> BTreeSet<Self> {
        if cfg!(windows) {
            return [Self::PowerShell].into();
        }
        let is_installed =
            |shell: &Self| shell.is_login_shell(environment) || shell.locate(environment).is_some();
        Self::value_variants().iter().copied().filter(is_installed).collect()
    }

    fn program(self) -> String {
        if self == Self::PowerShell { "pwsh".to_owned() } else { self.to_string() }
    }

    fn locate(self, environment: &Environment) -> Option<PathBuf> {
        which::which_in(self.program(), environment.var("PATH"), environment.cwd()).ok()
    }

    fn is_login_shell(self, environment: &Environment) -> bool {
        environment.var("SHELL").is_some_and(|shell| Path::new(shell).ends_with(self.program()))
    }

    fn start_up_files(self, environment: &Environment) -> Vec<PathBuf> {
        let (home, config) = (environment.home(), environment.folder("XDG_CONFIG_HOME", ".config"));
        match self {
            Self::Bash => {
                let login =
                    BASH_LOGIN_FILES.map(|name| home.join(name)).into_iter().find(|file| file.exists());
                let login = login.or_else(|| self.is_login_shell(environment).then(|| home.join(".profile")));
                let reads_bashrc = |file: &PathBuf| {
                    let text = crate::files::read_text(file).unwrap_or_default();
                    text.lines().any(|line| line.contains(".bashrc") && !line.trim_start().starts_with('#'))
                };
                [home.join(".bashrc")].into_iter().chain(login.filter(|file| !reads_bashrc(file))).collect()
            }
            Self::Zsh => vec![zsh_folder(environment).join(".zshrc")],
            Self::Fish => vec![config.join("fish/config.fish")],
            Self::PowerShell if cfg!(windows) => {
                let synced = environment.var("OneDrive").map(|folder| Path::new(folder).join("Documents"));
                let documents =
                    synced.filter(|folder| folder.exists()).unwrap_or_else(|| home.join("Documents"));
                // Windows PowerShell runs no script by default, and would complain of a new profile at each start.
                let old = Some(documents.join("WindowsPowerShell").join(POWERSHELL_PROFILE))
                    .filter(|file| file.exists());
                [documents.join("PowerShell").join(POWERSHELL_PROFILE)].into_iter().chain(old).collect()
            }
            Self::PowerShell => vec![config.join("powershell").join(POWERSHELL_PROFILE)],
        }
    }

    /// The name and the template of the script that it reads.
    fn script(self) -> (&'static str, &'static str) {
        match self {
            Self::Bash | Self::Zsh => ("init.sh", include_str!("../templates/init.sh")),
            Self::Fish => ("init.fish", include_str!("../templates/init.fish")),
            // Without the mark, Windows PowerShell reads a script in the system's code page.
            Self::PowerShell => ("init.ps1", concat!("\u{feff}", include_str!("../templates/init.ps1"))),
        }
    }

    fn quoted(self, path: &Path) -> String {
        let text = path.to_string_lossy();
        match self {
            Self::Bash | Self::Zsh => quoted(&text),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
            Self::PowerShell => quoted_for_powershell(&text),
        }
    }

    /// It goes by `$HOME` where it can, since start-up files travel between machines. It ends in a comment,
    /// which takes the carriage return if the file's lines have one.
    fn line(self, script: &Path, environment: &Environment) -> String {
        let is_plain = |rest: &&str| rest.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
        let in_home = script.strip_prefix(environment.home()).ok().and_then(Path::to_str).filter(is_plain);
        let script = in_home.map_or_else(|| self.quoted(script), |rest| format!("\"$HOME/{rest}\""));
        let command = match self {
            Self::Bash | Self::Zsh => format!("if [ -r {script} ]; then . {script}; fi"),
            Self::Fish => format!("if test -r {script}; source {script}; end"),
            Self::PowerShell => format!("if (Test-Path -LiteralPath {script}) {{ . {script} }}"),
        };
        format!("{command} # shim disable removes this.")
    }

    /// Has the shell read `text` and run none of it. After an open quote or an `if` with no end, the block
    /// would never run. PowerShell is too slow to ask.
    fn finds_fault_in(self, text: &str, environment: &Environment) -> io::Result<bool> {
        let options: &[&str] = match self {
            Self::Bash => &["-O", "extglob", "-n"],
            Self::Zsh => &["-f", "-n"],
            Self::Fish => &["--no-config", "-n"],
            Self::PowerShell => return Ok(false),
        };
        let Some(program) = self.locate(environment) else { return Ok(false) };
        // fish makes folders in the home folder whenever it starts.
        let (home, mut input) = (tempfile::tempdir()?, tempfile::tempfile()?);
        input.write_all(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").as_bytes())?;
        input.rewind()?;
        let ran =
            Command::new(program).args(options).env_clear().env("HOME", home.path()).stdin(input).output()?;
        let said = String::from_utf8_lossy(&ran.stderr);
        Ok(match self {
            // It also fails on a sum or a redirection that it cannot work out without running the file.
            Self::Zsh => said.contains("parse error") || said.contains("unmatched"),
            _ => !ran.status.success() || said.contains("here-document"),
        })
    }
}

/// `.zshenv` often sets ZDOTDIR without exporting it, so only zsh itself can say.
fn zsh_folder(environment: &Environment) -> PathBuf {
    let from_zsh = || {
        let zshenv = crate::files::read_text(&environment.home().join(".zshenv")).ok()?;
        let zsh = Shell::Zsh.locate(environment).filter(|_| zshenv.contains("ZDOTDIR"))?;
        let ran = Command::new(zsh).args(["-c", r#"printf '\n%s' "$ZDOTDIR""#]).output().ok()?;
        Some(PathBuf::from(String::from_utf8(ran.stdout).ok()?.rsplit('\n').next()?))
            .filter(|path| path.is_absolute())
    };
    environment
        .var("ZDOTDIR")
        .map(PathBuf::from)
        .or_else(from_zsh)
        .unwrap_or_else(|| environment.home().to_owned())
}

/// Puts the block in the files of the chosen shells, or with no client chosen takes it out of all.
pub(super) fn edit(old: &[Block], edits: &mut Edits) -> Result<()> {
    let environment = edits.environment;
    if edits.receipt.choice.clients.is_empty() {
        old.iter().try_for_each(|block| block.take_out(&mut edits.draft))?;
        for file in Shell::value_variants().iter().flat_map(|shell| shell.start_up_files(environment)) {
            // A file that is not in the receipt is no reason to fail.
            let _ = Block::in_file(&file).take_out(&mut edits.draft);
        }
        return Ok(());
    }
    edits.receipt.blocks = old.to_vec();
    for shell in edits.receipt.choice.shells.clone() {
        let line = shell.line(&write_script(shell, edits)?, environment);
        for file in shell.start_up_files(environment) {
            let blocks = &mut edits.receipt.blocks;
            let index = blocks.iter().position(|block| block.file == file).unwrap_or_else(|| {
                blocks.push(Block::in_file(&file));
                blocks.len() - 1
            });
            if !blocks[index].is_there(&mut edits.draft)?
                && let Some(text) = edits.draft.text(&file)?
                && (text.contains('\0') || shell.finds_fault_in(text, environment).unwrap_or(false))
            {
                return Err(Failure::new(
                    Code::ClientSettingsInvalid,
                    format!("{shell} cannot read {} to its end.", file.display()),
                    format!(
                        "The file was left as it is. `{shell} -n` on it shows the fault: correct that, or choose other shells with --shell."
                    ),
                ));
            }
            blocks[index].put(&mut edits.draft, &line)?;
        }
    }
    Ok(())
}

fn write_script(shell: Shell, edits: &mut Edits) -> Result<PathBuf> {
    let environment = edits.environment;
    let chosen =
        clients().map(|(client, _)| client).filter(|client| edits.receipt.choice.clients.contains(client));
    let ids: Vec<_> = chosen.map(|client| client.id()).collect();
    let mut programs = Vec::new();
    for id in &ids {
        programs.extend(edits.draft.text(&launcher_path(id, environment))?.is_some().then_some(*id));
    }
    let launchers = shell.quoted(&environment.launchers_dir());
    let values = [
        ("QUOTED_LAUNCHERS", quoted(&launchers)),
        ("LAUNCHERS", launchers),
        ("WRAPPERS", shell.quoted(&wrappers_dir(environment))),
        ("CLIENTS", ids.join(" ")),
        ("PROGRAMS", programs.join(" ")),
    ];
    let (name, template) = shell.script();
    let path = shells_dir(environment).join(name);
    *edits.draft.text(&path)? = Some(filled(template, &values));
    Ok(path)
}
