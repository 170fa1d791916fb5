//! The changes that `shim advise` makes to an agent's settings, and its record of them. It knows nothing of
//! why a change is made: each carries a `Note` of the caller's.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::keys;
use super::plan::{Plan, Step, read};
use super::setting::{self, Made};
use super::tracking::{self, Exclusion};
use crate::agent::Client;
use crate::agent::fixes::{Destination, Fixes, Setting};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::terminal::shown;

const FORMAT: u32 = 1;
/// Several times all the changes that there are.
const KEPT_UNDONE: usize = 100;

/// Whether `settings`, or stricter ones, are in force in the project in that folder. A file that does not parse
/// is named when it is to be changed.
pub fn hold(client: Client, project: &Path, settings: &[Setting], environment: &Environment) -> bool {
    let Some(fixes) = client.agent().fixes else { return false };
    let (home, draft) = ((client.agent().home)(environment), &mut Draft::default());
    let projects = fixes.team_file.into_iter().chain(fixes.project_file).map(|file| project.join(file));
    let files = Vec::from_iter(fixes.user_files.iter().map(|file| home.join(file)).chain(projects));
    settings.iter().all(|one| {
        let values = files.iter().filter_map(|file| setting::value_at(draft, file, &one.key).ok());
        let mut values = values.filter(|value| !value.is_null());
        // Lists are joined, and of other values the last wins.
        if one.is_item {
            values.any(|value| one.is_met_by(&value))
        } else {
            values.last().is_some_and(|value| one.is_met_by(&value))
        }
    })
}

/// Where `settings` would go: for the user, or for the project in that folder.
pub fn destination(
    client: Client,
    fixes: &Fixes,
    project: Option<&Path>,
    settings: &[Setting],
    environment: &Environment,
) -> Destination {
    let home = (client.agent().home)(environment);
    let users = fixes.user_files.iter().map(|file| home.join(file)).rfind(|file| file.exists());
    let users = users.unwrap_or_else(|| home.join(fixes.user_files[0]));
    let path = project.zip(fixes.project_file).map_or(users, |(project, file)| project.join(file));
    let (shown, draft) = (shown(&path, environment), &mut Draft::default());
    let lacks_table = |one: &Setting| {
        let table = setting::value_at(draft, &path, &one.key[..one.key.len() - 1]);
        one.needs_its_table && table.is_ok_and(|table| table.is_null())
    };
    let reason = if project.is_some() && fixes.project_file.is_none() {
        "it would hold for your other projects too"
    } else if project.is_some_and(|project| !project.is_dir()) {
        "shim cannot find the project's folder"
    } else if settings.iter().any(lacks_table) {
        "it is set up in another file"
    } else if let Some(reason) = tracking::objection(&path, environment.home()) {
        reason
    } else {
        return Destination::File { path, shown };
    };
    Destination::ByHand { shown, reason }
}

#[derive(Serialize, Deserialize)]
struct Stored<Note> {
    v: u32,
    /// In the order in which they were applied.
    changes: Vec<Change<Note>>,
    /// The folders that had to be made for a file.
    folders: Vec<PathBuf>,
    exclusions: Vec<Exclusion>,
    /// The last changes to be taken back, and when.
    undone: Vec<(Timestamp, Note)>,
}

#[derive(Serialize, Deserialize)]
struct Change<Note> {
    note: Note,
    made: Vec<Made>,
}

pub struct Applied<Note> {
    path: PathBuf,
    home: PathBuf,
    text: Option<String>,
    stored: Stored<Note>,
}

impl<Note: Serialize + DeserializeOwned> Applied<Note> {
    pub fn load(environment: &Environment) -> Result<Self> {
        let path = environment.state_dir().join("advice.json");
        let text = read(&path)?;
        let stored = match text.as_deref().map(serde_json::from_str::<Stored<Note>>) {
            None => Stored {
                v: FORMAT,
                changes: Vec::new(),
                folders: Vec::new(),
                exclusions: Vec::new(),
                undone: Vec::new(),
            },
            Some(Ok(stored)) if stored.v == FORMAT => stored,
            Some(_) => {
                let error = format!(
                    "{}, the record of applied advice, is damaged or from a newer shim.",
                    path.display()
                );
                let fix = "Update shim, or remove the file. The settings then stay as they are.";
                return Err(Failure::new(Code::RecordsUnreadable, error, fix));
            }
        };
        Ok(Self { path, home: environment.home().to_owned(), text, stored })
    }

    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        self.stored.changes.iter().map(|change| &change.note)
    }

    pub fn undone(&self) -> &[(Timestamp, Note)] {
        &self.stored.undone
    }

    pub fn plan_to_apply<'a>(
        mut self,
        changes: impl IntoIterator<Item = (Note, &'a Fixes, &'a Path, &'a [Setting])>,
    ) -> Result<Plan> {
        let mut draft = Draft::default();
        for (note, fixes, file, settings) in changes {
            if fixes.needs_plain_json {
                keys::require_plain(&mut draft, file)?;
            }
            // One person's settings for a project are not to be committed with it.
            if fixes.project_file.is_some_and(|name| file.ends_with(name)) && draft.text(file)?.is_none() {
                self.stored.exclusions.extend(Exclusion::add(&mut draft, file)?);
            }
            let made: Result<Vec<_>> =
                settings.iter().map(|one| setting::make(&mut draft, file, one)).collect();
            self.stored.changes.push(Change { note, made: made?.into_iter().flatten().collect() });
            let missing = file.ancestors().skip(1).take_while(|folder| !folder.exists());
            self.stored.folders.extend(missing.map(Path::to_owned));
        }
        self.plan(draft)
    }

    /// All that shim did to a file is undone, and what stays is done again. So the file comes back to the
    /// same bytes in whatever order its changes are undone.
    pub fn plan_to_undo(mut self, goes: impl Fn(&Note) -> bool) -> Result<Plan> {
        let undone = self.stored.changes.iter().filter(|change| goes(&change.note));
        let files: Vec<_> = undone.flat_map(|change| &change.made).map(|made| made.file.clone()).collect();
        if let Some((file, reason)) =
            files.iter().find_map(|file| Some((file, tracking::objection(file, &self.home)?)))
        {
            let error = format!("shim does not change {} now: {reason}.", file.display());
            return Err(Failure::new(Code::ClientSettingsConflict, error, "Take the setting out by hand."));
        }
        let mut draft = Draft::default();
        for change in self.stored.changes.iter_mut().rev() {
            for index in (0..change.made.len()).rev() {
                if files.contains(&change.made[index].file) && !change.made[index].undo(&mut draft)? {
                    change.made.remove(index);
                }
            }
        }
        let gone = self.stored.changes.extract_if(.., |change| goes(&change.note));
        self.stored.undone.extend(gone.map(|change| (Timestamp::now(), change.note)));
        self.stored.undone.drain(..self.stored.undone.len().saturating_sub(KEPT_UNDONE));
        let kept = self.stored.changes.iter_mut().flat_map(|change| &mut change.made);
        for made in kept.filter(|made| files.contains(&made.file)) {
            if let Some(again) = setting::make(&mut draft, &made.file, &made.setting)? {
                *made = again;
            }
        }
        let edited =
            Vec::from_iter(self.stored.changes.iter().flat_map(|change| &change.made).map(|made| &made.file));
        for exclusion in self.stored.exclusions.extract_if(.., |exclusion| !edited.contains(&&exclusion.file))
        {
            exclusion.undo(&mut draft)?;
        }
        let remove_if_empty = self.stored.folders.clone();
        if self.stored.changes.is_empty() {
            self.stored.folders.clear();
        }
        Ok(Plan { remove_if_empty, ..self.plan(draft)? })
    }

    fn plan(self, draft: Draft) -> Result<Plan> {
        let unwritable = |cause| {
            Failure::file(Code::RecordsUnwritable, "write", &self.path, &std::io::Error::other(cause))
        };
        let is_needed = self.stored.changes.len() + self.stored.undone.len() > 0;
        let after = is_needed.then(|| serde_json::to_string(&self.stored)).transpose();
        let receipts = Vec::from_iter(Step::write(&self.path, self.text.clone(), after.map_err(unwritable)?));
        Ok(Plan { receipts, ..Plan::of(draft.steps()) })
    }
}
