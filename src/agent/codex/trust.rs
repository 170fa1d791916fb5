//! Codex runs only the hooks that its user has reviewed, and skips the rest silently.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::hook::layout::Handler;

pub fn is_trusted(settings: &Value, hook_file: &Path, handler: &Handler) -> bool {
    let event = snake_case(handler.event);
    [hook_file, &hook_file.canonicalize().unwrap_or_default()].iter().any(|path| {
        let key =
            format!("{}:{event}:{}:{}", path.display(), handler.index, handler.inner.unwrap_or_default());
        let record = &settings["hooks"]["state"][key];
        record["trusted_hash"] == hash(&event, handler.value) && record["enabled"] != false
    })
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
