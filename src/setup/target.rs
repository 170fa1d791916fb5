//! What `install`, `revert` and `status` act on, and the program that the installed thing calls.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::generated::GeneratedFiles;
use super::git::{self, Repository};
use super::{Hooks, Plan, Scope, State};
use crate::agent::HookedAgent;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};

#[derive(Clone, Copy)]
pub enum Target {
    Client(HookedAgent),
    Git,
    Github,
    Skill,
}

impl ValueEnum for Target {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Target>> = LazyLock::new(|| {
            let clients = HookedAgent::all().map(Target::Client);
            clients.chain([Target::Git, Target::Github, Target::Skill]).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.id()))
    }
}

/// A target as it stands on this machine.
pub enum Place<'a> {
    Hooks(Hooks<'a>),
    Git(Repository),
    Files(GeneratedFiles),
}

impl Target {
    pub fn id(self) -> &'static str {
        match self {
            Self::Client(client) => client.id(),
            Self::Git => "git",
            Self::Github => "github",
            Self::Skill => "skill",
        }
    }

    /// Completes "… is installed".
    pub fn title(self) -> String {
        match self {
            Self::Client(client) => format!("shim for {}", client.title()),
            Self::Git => "shim's pre-commit hook".into(),
            Self::Github => "shim's workflow".into(),
            Self::Skill => "shim's skill".into(),
        }
    }

    pub fn place(self, project: bool, environment: &Environment) -> Result<Place<'_>> {
        if project && matches!(self, Self::Client(_) | Self::Skill) && is_at_home(environment) {
            return Err(Failure::new(
                Code::NotAProject,
                "Here the project is your home folder, whose files hold for your whole account.",
                "Run this inside a project, or leave out --project.",
            ));
        }
        let scope = if project { Scope::Project } else { Scope::User };
        Ok(match self {
            Self::Client(client) => Place::Hooks(Hooks::new(client, scope, environment)),
            Self::Git => Place::Git(Repository::around(environment.cwd())?),
            Self::Github => {
                Place::Files(GeneratedFiles::workflow(&Repository::around(environment.cwd())?.root))
            }
            Self::Skill => Place::Files(GeneratedFiles::skill(scope, environment)),
        })
    }
}

fn is_at_home(environment: &Environment) -> bool {
    let project = crate::project::root(environment.cwd());
    project
        .canonicalize()
        .is_ok_and(|project| environment.home().canonicalize().is_ok_and(|home| home == project))
}

impl Place<'_> {
    /// Whether the installed file may be committed for other people.
    pub fn is_shared(&self) -> Result<bool> {
        match self {
            Self::Hooks(hooks) => Ok(hooks.scope == Scope::Project),
            Self::Git(repository) => repository.shares_hook(),
            Self::Files(_) => Ok(false),
        }
    }

    pub fn install(&self, program: &str) -> Result<Plan> {
        match self {
            Self::Hooks(hooks) => hooks.install(program),
            Self::Git(repository) => repository.install_hook(program),
            Self::Files(files) => files.install(),
        }
    }

    pub fn revert(&self) -> Result<Plan> {
        match self {
            Self::Hooks(hooks) => hooks.revert(),
            Self::Git(repository) => repository.revert_hook(),
            Self::Files(files) => files.revert(),
        }
    }

    pub fn state(&self) -> Result<State> {
        let is_installed = match self {
            Self::Hooks(hooks) => match hooks.inspect()?.state {
                State::Absent => hooks.marketplace_plugin().is_some(),
                state => return Ok(state),
            },
            Self::Git(repository) => git::runs_shim(&repository.hook()?),
            Self::Files(files) => files.is_installed()?,
        };
        Ok(if is_installed { State::Installed } else { State::Absent })
    }

    /// What a person must know before agreeing to a change here.
    pub fn caution(&self) -> Option<&'static str> {
        matches!(self, Self::Git(repository) if repository.hook_is_global()).then_some(
            "Your global core.hooksPath gives every repository this hook. To change only this one, first run `git config core.hooksPath .git/hooks`.",
        )
    }

    pub fn path(&self) -> Result<PathBuf> {
        match self {
            Self::Hooks(hooks) => Ok(hooks.target()),
            Self::Git(repository) => repository.hook(),
            Self::Files(files) => Ok(files.paths[0].clone()),
        }
    }
}

/// This binary.
pub struct Program {
    /// By its name on PATH where that leads here: a package manager's link outlives an upgrade.
    pub path: PathBuf,
    pub is_on_path: bool,
}

impl Program {
    pub fn current(environment: &Environment) -> Result<Self> {
        let own = std::env::current_exe()
            .map_err(|cause| Failure::file(Code::ExecutableNotFound, "find", Path::new("shim"), &cause))?;
        let linked = which::which_in("shim", environment.var("PATH"), environment.cwd()).ok();
        let linked =
            linked.filter(|path| path.is_absolute() && path.canonicalize().ok() == own.canonicalize().ok());
        Ok(Self { is_on_path: linked.is_some(), path: linked.unwrap_or(own) })
    }

    /// How a file names it. One that is `shared` with other people must not hold this machine's path.
    pub fn name(&self, shared: bool) -> String {
        if shared && self.is_on_path {
            return "shim".into();
        }
        // Every shell on Windows takes forward slashes, and only some take backslashes.
        self.path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}
