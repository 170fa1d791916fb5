//! One client's hooks in one scope: what is installed, and the plans that install and revert them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::entries::{EntryEditor, Owner, Receipt, handlers, owner};
use super::layout::{AgentFolder, MARK, PROGRAM_LINE, Scope};
use super::plan::{Plan, Step, read};
use super::switches::{plugin_enabled_in, read_settings};
use crate::agent::HookedAgent;
use crate::agent::hook::layout::{Handler, Review};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};

const RECEIPT_FORMAT: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Absent,
    Installed,
    /// Something of shim's is there, but not what `shim install` writes today.
    Outdated,
    /// The program that the hooks call is gone.
    Broken,
}

pub struct Installed {
    pub state: State,
    /// As the entries name it.
    pub program: Option<String>,
    pub legacy: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredReceipt {
    v: u32,
    #[serde(flatten)]
    receipt: Receipt,
}

pub struct Hooks<'a> {
    pub scope: Scope,
    pub folder: AgentFolder,
    environment: &'a Environment,
}

impl<'a> Hooks<'a> {
    pub fn new(agent: HookedAgent, scope: Scope, environment: &'a Environment) -> Self {
        Self { scope, folder: AgentFolder::new(agent, scope, environment.cwd(), environment), environment }
    }

    /// The user's, and the project's unless the project is the home folder.
    pub fn in_force(agent: HookedAgent, environment: &'a Environment) -> Vec<Self> {
        let mut both =
            Vec::from([Scope::User, Scope::Project].map(|scope| Self::new(agent, scope, environment)));
        both.dedup_by_key(|hooks| hooks.target());
        both
    }

    /// The file that matters most.
    pub fn target(&self) -> PathBuf {
        self.folder.hook_file().or_else(|| self.folder.plugin_place()).unwrap_or_default()
    }

    /// The name of a marketplace plugin of shim's that is enabled here.
    pub fn marketplace_plugin(&self) -> Option<String> {
        self.folder.switch_files().iter().find_map(|file| plugin_enabled_in(file))
    }

    /// The events whose entry the agent would skip, because the user has not reviewed it.
    pub fn unreviewed_events(&self, review: &Review) -> Vec<String> {
        let home = (self.folder.agent.client.agent().home)(self.environment);
        let settings = read_settings(&home.join(review.file)).unwrap_or_default();
        let file = self.target();
        let root = read_settings(&file).unwrap_or_default();
        let ours = handlers(&root).into_iter().filter(Handler::is_ours);
        ours.filter(|handler| !(review.is_trusted)(&settings, &file, handler))
            .map(|handler| handler.event.to_owned())
            .collect()
    }

    /// The text, or the list of texts, at a JSON pointer in each of the agent's settings files here.
    pub fn texts_at(&self, pointer: &str) -> Vec<String> {
        let settings = self.folder.switch_files().into_iter().filter_map(|file| read_settings(&file));
        let values = settings.filter_map(|root| root.pointer(pointer).cloned());
        let items = values.flat_map(|value| value.as_array().cloned().unwrap_or(vec![value]));
        items.filter_map(|item| item.as_str().map(str::to_owned)).collect()
    }

    pub fn has_plugin_files(&self) -> bool {
        self.folder.plugin_files("").iter().all(|(path, _)| path.is_file())
    }

    pub fn inspect(&self) -> Result<Installed> {
        let root =
            self.folder.hook_file().map(|path| self.parse(&path).map(|(file, _)| file.root())).transpose()?;
        let owners: Vec<_> = root.iter().flat_map(handlers).map(|handler| owner(handler.value)).collect();
        let legacy = owners.contains(&Owner::Legacy);
        let in_entries = owners
            .into_iter()
            .find_map(|owner| if let Owner::Shim(program) = owner { Some(program) } else { None });
        let program = in_entries.or_else(|| self.program_in_code());
        let state = match &program {
            None if legacy => State::Outdated,
            None => State::Absent,
            Some(program) if self.locate(program).is_none() => State::Broken,
            Some(program) if self.install(program)?.steps.is_empty() => State::Installed,
            Some(_) => State::Outdated,
        };
        Ok(Installed { state, program, legacy })
    }

    /// The file that a client would run for `program`.
    pub fn locate(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.environment.var("PATH"), self.environment.cwd()).ok()
    }

    pub fn install(&self, program: &str) -> Result<Plan> {
        let mut plan = Plan::default();
        if let Some(code) = self.foreign_plugin_code()? {
            let error = format!("{} is not shim's own file.", code.display());
            return Err(Failure::new(
                Code::ClientSettingsConflict,
                error,
                "Move it away, then run the command again.",
            ));
        }
        for (path, text) in self.folder.plugin_files(program) {
            // git may have checked a project's copy out with other line endings.
            let before = read(&path)?;
            if before.as_ref().is_none_or(|before| !before.lines().eq(text.lines())) {
                plan.steps.extend(Step::write(&path, before, Some(text)));
            }
        }
        if let Some(hook_file) = &self.folder.agent.hooks.layout.hook_file {
            let path = self.folder.path.join(hook_file.path);
            let (file, before) = self.parse(&path)?;
            let was_there = note_owners(&file, &mut plan);
            let is_powershell = cfg!(windows) && hook_file.uses_powershell;
            let command = super::hook_command::line(program, self.folder.agent.id(), is_powershell);
            let (after, receipt) = file.with_entries(|event| (hook_file.entry)(event, &command));
            if !was_there {
                let stored =
                    (receipt != Receipt::default()).then_some(StoredReceipt { v: RECEIPT_FORMAT, receipt });
                self.set_receipt(
                    &path,
                    stored.and_then(|stored| serde_json::to_string(&stored).ok()),
                    &mut plan,
                )?;
            }
            plan.steps.extend(Step::write(&path, before, Some(after)));
        }
        if let Some(path) = self.folder.legacy_file() {
            self.remove_entries(&path, &mut plan)?;
        }
        Ok(plan)
    }

    pub fn revert(&self) -> Result<Plan> {
        // A client may insist on its own folder, but a project should be left as it was found.
        let top = if self.scope == Scope::User {
            &self.folder.path
        } else {
            crate::project::root(self.environment.cwd())
        };
        let mut plan = Plan { remove_empty_below: Some(top.to_owned()), ..Plan::default() };
        for path in self.folder.hook_file().into_iter().chain(self.folder.legacy_file()) {
            self.remove_entries(&path, &mut plan)?;
        }
        if self.foreign_plugin_code()?.is_none() {
            for (path, _) in self.folder.plugin_files("") {
                plan.steps.extend(Step::write(&path, read(&path)?, None));
            }
        }
        Ok(plan)
    }

    /// The path of the plugin's code, if a file is there that shim did not write.
    fn foreign_plugin_code(&self) -> Result<Option<PathBuf>> {
        let Some((code, _)) = self.folder.plugin_files("").into_iter().next() else { return Ok(None) };
        Ok(read(&code)?.is_some_and(|text| !text.starts_with(MARK)).then_some(code))
    }

    fn remove_entries(&self, path: &Path, plan: &mut Plan) -> Result<()> {
        let (file, before) = self.parse(path)?;
        note_owners(&file, plan);
        let stored = read(&self.receipt_path(path))?
            .and_then(|text| serde_json::from_str::<StoredReceipt>(&text).ok());
        let receipt = stored.filter(|stored| stored.v == RECEIPT_FORMAT).map(|stored| stored.receipt);
        plan.steps.extend(Step::write(path, before, file.without_entries(&receipt.unwrap_or_default())));
        self.set_receipt(path, None, plan)
    }

    fn parse(&self, path: &Path) -> Result<(EntryEditor, Option<String>)> {
        let text = read(path)?;
        Ok((EntryEditor::parse(self.folder.agent, path, text.as_deref())?, text))
    }

    fn program_in_code(&self) -> Option<String> {
        let code = read(&self.folder.plugin_files("").first()?.0).ok()??;
        let literal = code.lines().find_map(|line| line.strip_prefix(PROGRAM_LINE)?.strip_suffix(';'))?;
        serde_json::from_str(literal).ok()
    }

    fn receipt_path(&self, path: &Path) -> PathBuf {
        let name = xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
        self.environment.state_dir().join(format!("installs/{name:016x}.json"))
    }

    fn set_receipt(&self, path: &Path, text: Option<String>, plan: &mut Plan) -> Result<()> {
        let path = self.receipt_path(path);
        plan.receipts.extend(Step::write(&path, read(&path)?, text));
        Ok(())
    }
}

/// Notes whose hooks the file holds, and says whether any is shim's.
fn note_owners(file: &EntryEditor, plan: &mut Plan) -> bool {
    let root = file.root();
    let all = handlers(&root);
    plan.preserved_hooks += all.iter().filter(|handler| !handler.is_ours()).count();
    plan.replaced_legacy |= all.iter().any(|handler| owner(handler.value) == Owner::Legacy);
    all.iter().any(|handler| handler.is_ours())
}
