//! The project that an agent works in: its root, its policies, its .env files, and the detector and
//! scrubber that follow from them. `watch`, the hooks, `scan` and `audit` all ask here.

pub mod branch;
mod credentials;
pub mod dotenv;
pub mod variables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use credentials::Credential;

use crate::detect::{Detector, Entities, Known};
use crate::environment::Environment;
use crate::failure::Failure;
use crate::files;
use crate::label::Scrubber;
use crate::settings::Settings;

/// The name of a project's policy file.
pub const POLICY_FILE: &str = "shim.toml";

/// The files in which git names another folder hold one path.
const MAX_POINTER_BYTES: u64 = 8 << 10;

#[derive(Default)]
pub struct Project {
    /// The user's settings, with the project's policies applied.
    pub settings: Settings,
    /// Why a policy was left out. The user's settings hold all the same, or a repository could
    /// loosen them by shipping a broken file.
    pub policy_failure: Option<Failure>,
    /// Where the agent works. Relative paths start here.
    pub folder: PathBuf,
    home: PathBuf,
    /// The folders from which policies and .env files are looked for.
    starts: Vec<PathBuf>,
    environment: Environment,
    /// The variables in which agents keep tokens of their own making.
    own_tokens: Vec<&'static str>,
    /// Read when first needed, since many hook events scan nothing.
    credentials: OnceLock<Vec<Credential>>,
}

impl Project {
    /// The project around `folder`, under `settings` and whatever is stricter in its policies.
    pub fn open(settings: Settings, folder: &Path, environment: &Environment) -> Self {
        Self::open_from(settings, folder, folder, environment)
    }

    /// The same, for an agent that began in `first_folder` and may have left it. What applies in either
    /// folder holds, so that a `cd` cannot shed a policy.
    pub fn open_from(
        settings: Settings,
        folder: &Path,
        first_folder: &Path,
        environment: &Environment,
    ) -> Self {
        let mut project = Self::bare(settings, folder, environment.home());
        project.starts = vec![folder.to_owned(), first_folder.to_owned()];
        project.starts.dedup();
        project.environment = environment.clone();
        let policies: BTreeSet<_> = project.starts.iter().flat_map(|start| policies(start)).collect();
        for policy in policies.iter().rev() {
            if let Err(failure) = project.settings.tighten(policy) {
                project.policy_failure = Some(failure);
            }
        }
        project
    }

    /// `settings` as they are: no policy, no .env file and no variable is read.
    pub fn bare(settings: Settings, folder: &Path, home: &Path) -> Self {
        Self { settings, folder: folder.to_owned(), home: home.to_owned(), ..Self::default() }
    }

    /// What these variables hold is no finding. See `Agent::own_tokens`.
    pub fn with_own_tokens(self, own_tokens: Vec<&'static str>) -> Self {
        Self { own_tokens, credentials: OnceLock::new(), ..self }
    }

    pub fn detector(&self) -> Detector {
        self.detector_for(&[])
    }

    /// As [`Settings::detector_for`], and it also knows [`Self::credentials`] by value.
    pub fn detector_for(&self, names: &[&str]) -> Detector {
        self.settings
            .detector_for(names)
            .with_root(root(&self.folder))
            .with_known(self.known())
            .with_exempt_variables(&self.own_tokens)
    }

    /// It finds credentials even where the settings turn them off, since labels are stored.
    pub fn scrubber(&self) -> Scrubber {
        let entities = self
            .settings
            .entities
            .values()
            .fold(self.settings.enabled_entities, |all, more| all.union(*more));
        let detector = Detector::new(entities.union(Entities::CREDENTIALS))
            .with_custom(self.settings.custom.clone())
            .with_known(self.known());
        Scrubber::new(detector, &self.folder, &self.home)
    }

    /// Where the agent is, where it began, and the top of each repository around those.
    pub fn folders(&self) -> Vec<PathBuf> {
        let mut folders = self.starts.clone();
        for root in self.starts.iter().flat_map(|start| repository_roots(start)) {
            // A repository of dotfiles does not make one project of everything in the home folder.
            if !self.home.starts_with(root) && !folders.iter().any(|known| known == root) {
                folders.push(root.to_owned());
            }
        }
        folders
    }

    pub fn env_files(&self) -> Vec<PathBuf> {
        self.folders().iter().flat_map(|folder| dotenv::env_files(folder)).collect()
    }

    /// As [`main_folder`].
    pub fn main_folder(&self) -> PathBuf {
        main_folder(&self.folder, &self.home)
    }

    /// Those in the project's .env files and in the environment.
    pub fn credentials(&self) -> &[Credential] {
        self.credentials
            .get_or_init(|| credentials::all(&self.folders(), &self.environment, &self.own_tokens))
    }

    fn known(&self) -> impl Iterator<Item = Known> {
        self.credentials().iter().map(|credential| credential.known.clone())
    }
}

/// The top of each git working tree that holds `folder`, the innermost first.
fn repository_roots(folder: &Path) -> impl Iterator<Item = &Path> {
    folder.ancestors().filter(|folder| folder.join(".git").exists())
}

pub fn repository_root(folder: &Path) -> Option<&Path> {
    repository_roots(folder).next()
}

/// The top of the repository that holds `folder`, or `folder` itself outside one.
pub fn root(folder: &Path) -> &Path {
    repository_root(folder).unwrap_or(folder)
}

/// The folder that names the project around `folder`: the top of its repository's main working tree, which
/// every subfolder and worktree shares. Outside a repository it is `folder` itself.
pub fn main_folder(folder: &Path, home: &Path) -> PathBuf {
    // A repository of dotfiles does not make one project of everything in the home folder.
    match repository_root(folder).filter(|root| folder.is_absolute() && !home.starts_with(root)) {
        Some(root) => main_working_tree(root).unwrap_or_else(|| root.to_owned()),
        None => folder.to_owned(),
    }
}

/// For a linked worktree, the working tree or bare repository that it was added to. A submodule has no
/// `commondir`, and is a project of its own.
fn main_working_tree(worktree: &Path) -> Option<PathBuf> {
    let own = linked_git_folder(worktree)?;
    let mut common =
        files::resolve(&own, files::read_small(&own.join("commondir"), MAX_POINTER_BYTES)?.trim());
    if common.ends_with(".git") {
        common.pop();
    }
    Some(common)
}

/// Where git keeps the files of a linked worktree or a submodule.
fn linked_git_folder(worktree: &Path) -> Option<PathBuf> {
    let pointer = files::read_small(&worktree.join(".git"), MAX_POINTER_BYTES)?;
    Some(files::resolve(worktree, pointer.strip_prefix("gitdir:")?.trim()))
}

/// The nearest policy in `folder` or above it, without leaving its repository.
pub fn nearest_policy(folder: &Path) -> Option<PathBuf> {
    policies_up_to(folder, repository_root(folder)).next()
}

/// Every policy from `folder` up to the outermost repository, so that a repository cloned inside a
/// project cannot hide the project's policy with one of its own.
fn policies(folder: &Path) -> Vec<PathBuf> {
    match repository_roots(folder).last() {
        Some(outermost) => policies_up_to(folder, Some(outermost)).collect(),
        None => Vec::from_iter(policies_up_to(folder, None).next()),
    }
}

fn policies_up_to(folder: &Path, top: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let folders = folder.ancestors().take_while(move |above| top.is_none_or(|top| above.starts_with(top)));
    folders.map(|above| above.join(POLICY_FILE)).filter(|path| path.exists())
}
