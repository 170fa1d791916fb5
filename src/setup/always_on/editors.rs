//! The editors' settings that name the program with which an agent is started.

use std::path::Path;

use serde_json::Value;

use super::Edits;
use super::scripts::wrappers_dir;
use crate::agent::editors::{self, AGENT_SERVERS, Editor, StartsAgents, UNSYNCED_SETTINGS};
use crate::agent::launcher::{Extension, Launcher};
use crate::agent::{Client, CommandLine};
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::draft::Draft;
use crate::setup::keys;

/// Whether any editor starts `client`.
pub(super) fn have(client: Client, environment: &Environment) -> bool {
    let Some(launcher) = &client.agent().launcher else { return false };
    editors::all(environment).iter().any(|editor| match &editor.starts_agents {
        StartsAgents::ByExtension(folder) => installed_extension(launcher, folder).is_some(),
        StartsAgents::ByCommand => keys::settings(&mut Draft::default(), &editor.settings)
            .is_ok_and(|settings| !servers(client, launcher, &settings).is_empty()),
    })
}

pub(super) fn wrap(client: Client, launcher: &Launcher, edits: &mut Edits) -> Result<()> {
    for editor in editors::all(edits.environment) {
        let is_wrapped = match &editor.starts_agents {
            StartsAgents::ByExtension(folder) => match installed_extension(launcher, folder) {
                Some(extension) => wrap_extension(client, extension, folder, &editor, edits)?,
                None => false,
            },
            StartsAgents::ByCommand => wrap_servers(client, launcher, &editor, edits)?,
        };
        if is_wrapped {
            edits.receipt.editors.push(format!("{} in {}", client.title(), editor.title));
        }
    }
    Ok(())
}

fn wrap_extension(
    client: Client,
    extension: &Extension,
    folder: &Path,
    editor: &Editor,
    edits: &mut Edits,
) -> Result<bool> {
    let settings = keys::settings(&mut edits.draft, &editor.settings)?;
    let theirs = settings[extension.setting].as_str().filter(|theirs| !theirs.is_empty());
    if let Some(needed) =
        extension.needs_setting.filter(|needed| theirs.is_none() && settings[needed].is_null())
    {
        edits.warnings.push(format!(
            "{} in {} is left unwatched, since a wrapper would change the permission mode in which it starts. Choose one in the editor's setting {needed}, then run shim enable again.",
            client.title(),
            editor.title,
        ));
        return Ok(false);
    }
    let script = match (theirs, extension.replaces) {
        (None, Some(program)) => edits.scripts.replacement(client, &folder.join(extension.id), program),
        _ => edits.scripts.wrapper(client, theirs),
    };
    let path = write_wrapper(client, editor, "", script, edits)?;
    edits.set(&editor.settings, &[extension.setting], path)?;
    // On another machine the script is not there, and the extension would not start.
    let mut unsynced = keys::settings(&mut edits.draft, &editor.settings)?[UNSYNCED_SETTINGS]
        .as_array()
        .cloned()
        .unwrap_or_default();
    if !unsynced.contains(&extension.setting.into()) {
        unsynced.push(extension.setting.into());
        edits.set(&editor.settings, &[UNSYNCED_SETTINGS], unsynced)?;
    }
    Ok(true)
}

/// Only an entry's `command` changes, so its arguments stay the user's to edit.
fn wrap_servers(client: Client, launcher: &Launcher, editor: &Editor, edits: &mut Edits) -> Result<bool> {
    let servers = servers(client, launcher, &keys::settings(&mut edits.draft, &editor.settings)?);
    for (name, command) in &servers {
        let path = write_wrapper(client, editor, name, edits.scripts.wrapper(client, Some(command)), edits)?;
        edits.set(&editor.settings, &[AGENT_SERVERS, name, "command"], path)?;
    }
    Ok(!servers.is_empty())
}

/// The name and the program of each entry that starts `client`.
fn servers(client: Client, launcher: &Launcher, settings: &Value) -> Vec<(String, String)> {
    let server = |(name, entry): (&String, &Value)| {
        let command = entry["command"].as_str()?;
        let arguments = entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let words = CommandLine::new([command].into_iter().chain(arguments).map(Into::into).collect());
        let is_client =
            words.client == Some(client) || launcher.adapters.iter().any(|name| words.mentions(name));
        is_client.then(|| (name.clone(), command.to_owned()))
    };
    settings[AGENT_SERVERS].as_object().into_iter().flatten().filter_map(server).collect()
}

/// Gives the script's path. Its name says whose it is, and stays the same from one plan to the next.
fn write_wrapper(
    client: Client,
    editor: &Editor,
    entry: &str,
    script: String,
    edits: &mut Edits,
) -> Result<String> {
    let place = xxhash_rust::xxh3::xxh3_64(format!("{}/{entry}", editor.title).as_bytes()) as u32;
    let path = wrappers_dir(edits.environment).join(format!("{}-{place:08x}", client.id()));
    edits.draft.write_script(&path, script)?;
    Ok(path.to_string_lossy().into_owned())
}

fn installed_extension<'a>(launcher: &'a Launcher, folder: &Path) -> Option<&'a Extension> {
    let extension = launcher.extension.as_ref()?;
    let is_its_folder = |name: &str| {
        let version = name.strip_prefix(extension.id).and_then(|rest| rest.strip_prefix('-'));
        version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut entries = std::fs::read_dir(folder).ok()?.flatten();
    entries.any(|entry| is_its_folder(&entry.file_name().to_string_lossy())).then_some(extension)
}

/// Undoes each setting that names a wrapper of ours and that no receipt accounts for, such as an entry
/// which the user has renamed. The wrapper says what it stood before.
pub(super) fn remove_leftovers(edits: &mut Edits) -> Result<()> {
    let wrappers = wrappers_dir(edits.environment);
    for editor in editors::all(edits.environment) {
        let settings = keys::settings(&mut edits.draft, &editor.settings).unwrap_or_default();
        let extensions = super::clients().filter_map(|(_, launcher)| launcher.extension.as_ref());
        let by_extension =
            extensions.map(|extension| (vec![extension.setting], &settings[extension.setting]));
        let entries = settings[AGENT_SERVERS].as_object().into_iter().flatten();
        let by_command =
            entries.map(|(name, entry)| (vec![AGENT_SERVERS, name, "command"], &entry["command"]));
        for (key, value) in by_extension.chain(by_command) {
            let Some(script) = value.as_str().map(Path::new).filter(|path| path.starts_with(&wrappers))
            else {
                continue;
            };
            match super::scripts::wrapped_by(script) {
                Some(theirs) => drop(keys::set(&mut edits.draft, &editor.settings, &key, theirs.into())?),
                None if key[0] == AGENT_SERVERS => edits.warnings.push(format!(
                    "In {}, the command of {} is a script of shim's that is gone. Put the agent's own there.",
                    editor.settings.display(),
                    key[1],
                )),
                None => keys::remove(&mut edits.draft, &editor.settings, &key)?,
            }
        }
    }
    Ok(())
}
