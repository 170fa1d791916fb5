//! Codex runs only the hooks that its user has reviewed, and skips the rest without a word.
//! shim reads that record and never writes it: the review is the user's.

use std::path::Path;

use serde_json::{Value, json};

use super::entries::{Handler, handlers};
use super::layout::{Layout, Scope};
use super::switches::settings_in;
use crate::agent::Client;
use crate::environment::Environment;

/// The events whose entry in `hook_file` Codex would skip.
pub fn untrusted_events(hook_file: &Path, environment: &Environment) -> Vec<String> {
    let settings = |path: &Path| {
        settings_in(path, &crate::files::read_text(path).unwrap_or_default()).unwrap_or_default()
    };
    let config = settings(
        &Layout::new(Client::Codex, Scope::User, environment.cwd(), environment).folder.join("config.toml"),
    );
    let spellings = [hook_file.to_owned(), hook_file.canonicalize().unwrap_or_default()];
    let is_trusted = |handler: &Handler| {
        let event = snake_case(handler.event);
        spellings.iter().any(|path| {
            let key =
                format!("{}:{event}:{}:{}", path.display(), handler.index, handler.inner.unwrap_or_default());
            let record = &config["hooks"]["state"][key];
            record["trusted_hash"] == hash(&event, handler.value) && record["enabled"] != false
        })
    };
    let root = settings(hook_file);
    let skipped = handlers(&root).into_iter().filter(|handler| handler.is_ours() && !is_trusted(handler));
    skipped.map(|handler| handler.event.to_owned()).collect()
}

/// As Codex 0.177.4 computes it: over JSON with its keys sorted and its defaults filled in.
fn hash(event: &str, handler: &Value) -> String {
    let filled = json!({ "async": false, "command": handler["command"], "timeout": handler["timeout"], "type": "command" });
    let identity = json!({ "event_name": event, "hooks": [filled] }).to_string();
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, identity.as_bytes());
    digest.as_ref().iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

fn snake_case(name: &str) -> String {
    let broken =
        name.char_indices().flat_map(|(at, c)| [(at > 0 && c.is_uppercase()).then_some('_'), Some(c)]);
    broken.flatten().collect::<String>().to_lowercase()
}
