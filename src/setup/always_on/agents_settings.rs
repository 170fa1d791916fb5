//! The keys in an agent's own settings: the wrapper of its background service, and its status line.

use std::path::PathBuf;

use serde_json::json;

use super::{Edits, clients};
use crate::agent::Client;
use crate::agent::launcher::Launcher;
use crate::agent::service::{ShimsWrapper, words_of};
use crate::failure::{Code, Failure, Result};
use crate::setup::{keys, quoted};

const COMMAND: &str = "command";
/// Without this key the line is drawn only after a reply, when the last request may not yet be inspected.
const REFRESH: &str = "refreshInterval";
const REFRESH_SECONDS: u64 = 5;
/// Ends a command that runs the user's own line, if the interval beside it is not theirs.
const ADDED_REFRESH: &str = " # shim added refreshInterval";

pub(super) fn edit(client: Client, launcher: &Launcher, edits: &mut Edits) -> Result<()> {
    let (shim, gates) = (edits.scripts.shim, edits.scripts.gates);
    if let Some(service) = client.agent().routing.service.as_ref().filter(|_| cfg!(unix)) {
        let (file, key) = (path(client, service.wrapper_file, edits), service.wrapper_key);
        let theirs = match &keys::settings(&mut edits.draft, &file)?[key] {
            serde_json::Value::Null => Some(Vec::new()),
            value => value.as_str().and_then(words_of),
        };
        let theirs = theirs.ok_or_else(|| {
            let error = format!("{}, `{key}`: expected a command.", file.display());
            Failure::new(Code::ClientSettingsInvalid, error, "Correct it, then run the command again.")
        })?;
        let wrapper = ShimsWrapper {
            shim: shim.to_owned(),
            client: client.id().to_owned(),
            options: gates.options(),
            is_required: gates.any(),
            theirs,
        };
        edits.set(&file, &[key], wrapper.to_json())?;
    }
    if let Some(line) = launcher.status_line.as_ref().filter(|_| edits.receipt.choice.status_line) {
        let file = path(client, line.file, edits);
        let settings = keys::settings(&mut edits.draft, &file)?;
        match settings[line.key][COMMAND].as_str() {
            Some(theirs) if settings[line.key][REFRESH].is_null() => {
                edits.set(&file, &[line.key, COMMAND], status_command(shim, Some(theirs)) + ADDED_REFRESH)?;
                edits.set(&file, &[line.key, REFRESH], REFRESH_SECONDS)?;
            }
            Some(theirs) => edits.set(&file, &[line.key, COMMAND], status_command(shim, Some(theirs)))?,
            None => edits.set(
                &file,
                &[line.key],
                json!({ "type": COMMAND, COMMAND: status_command(shim, None), REFRESH: REFRESH_SECONDS }),
            )?,
        }
    }
    Ok(())
}

/// Undoes what no receipt accounts for, such as settings that came from another machine.
pub(super) fn remove_leftovers(edits: &mut Edits) -> Result<()> {
    for (client, launcher) in clients() {
        if let Some(service) = &client.agent().routing.service {
            let (file, key) = (path(client, service.wrapper_file, edits), service.wrapper_key);
            let settings = keys::settings(&mut edits.draft, &file).unwrap_or_default();
            let words = settings[key].as_str().and_then(words_of).unwrap_or_default();
            match ShimsWrapper::parse(&words).map(|wrapper| wrapper.theirs) {
                Some(theirs) if theirs.is_empty() => keys::remove(&mut edits.draft, &file, &[key])?,
                Some(theirs) => {
                    drop(keys::set(&mut edits.draft, &file, &[key], json!(theirs).to_string().into())?)
                }
                None => {}
            }
        }
        if let Some(line) = &launcher.status_line {
            let file = path(client, line.file, edits);
            let settings = keys::settings(&mut edits.draft, &file).unwrap_or_default();
            let command = settings[line.key][COMMAND].as_str().unwrap_or_default();
            let unmarked = command.strip_suffix(ADDED_REFRESH);
            if unmarked.is_some() && settings[line.key][REFRESH] == REFRESH_SECONDS {
                keys::remove(&mut edits.draft, &file, &[line.key, REFRESH])?;
            }
            let command = unmarked.unwrap_or(command);
            let words = shlex::split(command).unwrap_or_default();
            let Some(shim) = words.get(3) else { continue };
            let theirs = words.iter().skip_while(|word| *word != "--after").nth(1).map(String::as_str);
            match theirs {
                _ if command != status_command(shim, theirs) => {}
                Some(theirs) => {
                    drop(keys::set(&mut edits.draft, &file, &[line.key, COMMAND], theirs.into())?)
                }
                None => keys::remove(&mut edits.draft, &file, &[line.key])?,
            }
        }
    }
    Ok(())
}

/// Without shim, the user's own line is still shown.
fn status_command(shim: &str, theirs: Option<&str>) -> String {
    let shim = quoted(shim);
    let rest = theirs.map(quoted).map(|theirs| format!(" --after {theirs} ; else eval {theirs}"));
    format!("if [ -x {shim} ]; then {shim} statusline{} ; fi", rest.unwrap_or_default())
}

fn path(client: Client, file: &str, edits: &Edits) -> PathBuf {
    (client.agent().home)(edits.environment).join(file)
}
