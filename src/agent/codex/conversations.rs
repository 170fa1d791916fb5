//! Codex 0.177.4 has a file for each thread, named `rollout-TIME-ID.jsonl`, in a folder for the day that it began.

use std::path::Path;

use super::AGENT;
use crate::agent::conversations::{Conversations, files, in_first_line, jsonl_stem};

const UUID_LENGTH: usize = 36;

pub const CONVERSATIONS: Conversations = Conversations {
    list: |environment, since| {
        let home = (AGENT.home)(environment);
        let folders = [("sessions", 4), ("archived_sessions", 1)];
        Ok(folders
            .into_iter()
            .flat_map(|(folder, depth)| files(&home.join(folder), depth, since, id))
            .collect())
    },
    model_called: r#""type":"turn_context""#,
    current: None,
};

/// A subagent's thread names the conversation that it serves in its first line.
fn id(path: &Path) -> Option<String> {
    let name = jsonl_stem(path)?.strip_prefix("rollout-")?;
    in_first_line(path, |line| line.get("payload").get("session_id").text().map(String::from))
        .or_else(|| name.get(name.len().saturating_sub(UUID_LENGTH)..).map(String::from))
}
