//! Whole files that shim writes and people may go on to edit: the workflow and the skill.
//! A checksum in the last line shows whether they did, so that no edit is ever lost.

use std::path::{Path, PathBuf};

use super::layout::{AgentFolder, Scope};
use super::plan::{Plan, Step, read};
use crate::agent::HookedAgent;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};

const CHECKSUM_PREFIX: &str = "Written by `shim install`, checksum ";

pub struct GeneratedFiles {
    pub paths: Vec<PathBuf>,
    text: String,
    top: PathBuf,
}

impl GeneratedFiles {
    pub fn workflow(repository: &Path) -> Self {
        let body = include_str!("templates/workflow.yml").replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        let text = format!("{body}# {CHECKSUM_PREFIX}{}\n", checksum(&body));
        Self { paths: vec![repository.join(".github/workflows/shim.yml")], text, top: repository.to_owned() }
    }

    pub fn skill(scope: Scope, environment: &Environment) -> Self {
        let cwd = environment.cwd();
        let top = if scope == Scope::User { environment.home() } else { crate::project::root(cwd) };
        let own_folders = HookedAgent::all()
            .filter(|agent| agent.hooks.layout.has_own_skills)
            .map(|agent| AgentFolder::new(agent, scope, cwd, environment).path);
        let paths = own_folders
            .chain([top.join(".agents")])
            .map(|folder| folder.join("skills/shim/SKILL.md"))
            .collect();
        let body = include_str!("templates/skill.md");
        Self {
            paths,
            text: format!("{body}<!-- {CHECKSUM_PREFIX}{} -->\n", checksum(body)),
            top: top.to_owned(),
        }
    }

    pub fn install(&self) -> Result<Plan> {
        self.plan(Some(&self.text))
    }

    pub fn revert(&self) -> Result<Plan> {
        self.plan(None)
    }

    pub fn is_installed(&self) -> Result<bool> {
        self.paths.iter().try_fold(true, |all, path| {
            Ok(all && read(path)?.is_some_and(|text| text.contains(CHECKSUM_PREFIX)))
        })
    }

    fn plan(&self, text: Option<&str>) -> Result<Plan> {
        let mut plan = Plan { remove_empty_below: Some(self.top.clone()), ..Plan::default() };
        let mut seen = Vec::new();
        for path in &self.paths {
            // People link one client's skills folder to another's.
            let folder = path.ancestors().nth(2).and_then(|folder| folder.canonicalize().ok());
            if folder.is_some() && seen.contains(&folder) {
                continue;
            }
            seen.push(folder);
            let before = read(path)?;
            if before.as_deref().is_some_and(|before| !is_intact(before)) {
                let error = format!(
                    "{} holds text that shim did not write, so it was left as it is.",
                    path.display()
                );
                return Err(Failure::new(Code::FileEdited, error, "Move or delete it yourself."));
            }
            plan.steps.extend(Step::write(path, before, text.map(str::to_owned)));
        }
        Ok(plan)
    }
}

fn is_intact(text: &str) -> bool {
    let (body, last) = text.split_at(text.trim_end().rfind('\n').map_or(0, |end| end + 1));
    last.contains(&format!("{CHECKSUM_PREFIX}{}", checksum(body)))
}

/// git may change the line endings.
fn checksum(body: &str) -> String {
    format!("{:08x}", crc32fast::hash(body.replace('\r', "").as_bytes()))
}
