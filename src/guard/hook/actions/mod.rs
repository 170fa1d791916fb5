//! The action guard: calls that are risky whatever text they carry. It goes by names and options,
//! so it is a heuristic, not a sandbox.

mod commands;
mod paths;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::project::dotenv::{is_dotenv, is_template};
use commands::{changes_database, changes_privileges, installs_package, uploads};
use paths::is_sensitive;
pub use paths::{Likelihood, credential_likelihood};

use super::shell::{Access, Effect, Script, Step, real};
use crate::environment::Environment;
use crate::settings::{ActionGuard, Profile};

/// Its name stands in the summary and in the `allow` list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Risk {
    #[strum(serialize = "deny-list")]
    Denied,
    EnvDump,
    SensitivePath,
    RecursiveRemoval,
    DatabaseChange,
    PrivilegeChange,
    Upload,
    PackageInstall,
    OpaqueCommand,
}

impl Risk {
    /// Completes "This call …".
    pub fn description(self) -> &'static str {
        match self {
            Self::Denied => "matches the action guard's deny list",
            Self::EnvDump => "prints a .env file (`shim keys FILE` lists its names without their values)",
            Self::SensitivePath => "reads or writes a file that holds credentials",
            Self::RecursiveRemoval => "removes a folder tree that is not inside the project",
            Self::DatabaseChange => "changes a database directly",
            Self::PrivilegeChange => "changes privileges or the system's setup",
            Self::Upload => "sends data to another host",
            Self::PackageInstall => "installs a package that the project does not declare",
            Self::OpaqueCommand => "runs code that cannot be read as plain commands",
        }
    }

    /// The deny list holds under every profile but `off`: whoever wrote an entry meant it.
    pub fn is_refused(self, profile: Profile) -> bool {
        self == Self::Denied || profile >= Profile::Recommended
    }
}

pub struct ActionChecker<'a> {
    rules: &'a ActionGuard,
    project: PathBuf,
    environment: &'a Environment,
}

impl<'a> ActionChecker<'a> {
    pub fn new(rules: &'a ActionGuard, cwd: &Path, environment: &'a Environment) -> Self {
        let project = crate::project::root(cwd).to_owned();
        Self { rules, project, environment }
    }

    /// The risks of a command, and of the files that a tool names.
    pub fn risks(&self, script: &Script, files: &[Effect]) -> BTreeSet<Risk> {
        let mut risks = BTreeSet::new();
        if self.rules.profile == Profile::Off {
            return risks;
        }
        risks.extend(files.iter().filter_map(|effect| self.of_file(effect, false)));
        let mut all_allowed = true;
        for step in &script.steps {
            let line = step.line();
            if listed(&self.rules.deny, &line) {
                risks.insert(Risk::Denied);
            }
            let allowed = listed(&self.rules.allow, &line);
            all_allowed &= allowed;
            let effects = if is_housekeeping(step) { Vec::new() } else { step.effects() };
            let found = effects
                .iter()
                .filter_map(|effect| self.of_file(effect, true))
                .chain(self.of_step(step, script));
            risks.extend(found.filter(|risk| !allowed || *risk == Risk::Denied));
        }
        if script.opaque && !all_allowed && self.rules.profile == Profile::Strict {
            risks.insert(Risk::OpaqueCommand);
        }
        risks.retain(|risk| {
            *risk == Risk::Denied || !self.rules.allow.iter().any(|entry| *entry == risk.to_string())
        });
        risks
    }

    fn of_file(&self, effect: &Effect, by_command: bool) -> Option<Risk> {
        let path = &effect.path;
        let below_home =
            path.strip_prefix(self.environment.home()).ok().map(|rest| Path::new("~").join(rest));
        let spellings = [Some(path.as_path()), path.strip_prefix(&self.project).ok(), below_home.as_deref()];
        let on = |list| spellings.iter().flatten().any(|spelling| listed(list, &spelling.to_string_lossy()));
        if effect.access == Access::Unknown {
            None
        } else if on(&self.rules.deny) {
            Some(Risk::Denied)
        } else if on(&self.rules.allow) {
            None
        } else if by_command && effect.access == Access::Show && is_dotenv(path) {
            Some(Risk::EnvDump)
        } else {
            is_sensitive(path, self.environment).then_some(Risk::SensitivePath)
        }
    }

    fn of_step(&self, step: &Step, script: &Script) -> Option<Risk> {
        let download =
            |steps: &Range<usize>| script.steps[steps.clone()].iter().any(|source| source.is("curl wget"));
        let runs_a_download = step.runs_its_input() && download(&step.fed_by)
            || step.runs_its_substitution() && download(&step.substitutions);
        let checks = [
            (self.removes_outside(step), Risk::RecursiveRemoval),
            (changes_database(step), Risk::DatabaseChange),
            (changes_privileges(step), Risk::PrivilegeChange),
            (uploads(step), Risk::Upload),
            (installs_package(step) || runs_a_download, Risk::PackageInstall),
        ];
        checks.into_iter().find_map(|(found, risk)| found.then_some(risk))
    }

    /// Removing a temporary folder is fine, unless the command reaches it by `..`. A path that begins
    /// with an unknown value cannot be judged.
    fn removes_outside(&self, step: &Step) -> bool {
        let recursive =
            step.is("rm") && (step.has_letter("rR") || step.has("--recursive")) || step.is("find");
        let scratch = ["/tmp", "/var/tmp"].into_iter().chain(self.environment.var("TMPDIR"));
        let climbs = step.operands().any(|operand| operand.starts_with(".."));
        let scratch: Vec<_> = scratch.map(|folder| real(Path::new(folder))).collect();
        let (project, home) = (&self.project, self.environment.home());
        let is_outside = |path: &Path| {
            let (path, project, home) = (real(path), real(project), real(home));
            let below = |folder: &Path| path.starts_with(folder) && path != folder;
            let in_scratch = !climbs
                && scratch.iter().any(|folder| below(folder) && (!below(&home) || folder.starts_with(&home)));
            let is_vital = project.starts_with(&path) && step.is("rm") || home.starts_with(&path);
            is_vital || !(path.starts_with(&project) || in_scratch)
        };
        let removed = step.effects().into_iter().filter(|effect| effect.access == Access::Remove);
        recursive && removed.into_iter().any(|effect| is_outside(&effect.path))
    }
}

/// Whether `text` matches an entry in which `*` stands for anything. An entry also matches the
/// command with more arguments, and the folder with everything in it.
fn listed(entries: &[String], text: &str) -> bool {
    entries.iter().any(|entry| {
        let mut parts = entry.trim().split('*');
        let after_first = parts.next().and_then(|first| text.strip_prefix(first));
        let last = parts.next_back();
        let rest =
            after_first.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)));
        let at_boundary = |rest: &str| rest.is_empty() || rest.starts_with([' ', '/']);
        rest.is_some_and(|rest| match last {
            Some(last) => rest.match_indices(last).any(|(at, _)| at_boundary(&rest[at + last.len()..])),
            None => at_boundary(rest) || entry.ends_with('/'),
        })
    })
}

/// Setting a credential file up, as `cp .env.example .env` does, shows nothing of it. Nor does shim.
fn is_housekeeping(step: &Step) -> bool {
    let copies_a_template =
        step.is("cp") && step.operands().count() == 2 && step.operands().next().is_some_and(is_template);
    step.writes.is_empty() && (copies_a_template || step.is("chmod chown touch shim"))
}
