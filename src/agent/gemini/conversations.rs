//! Gemini CLI 0.72.0 has a file for each conversation in `tmp/PROJECT/chats/`, with the id in its first line.
//! Its requests carry no id in a header, but it writes to that file just before it sends one.

use std::path::Path;

use jiff::Timestamp;

use super::AGENT;
use crate::agent::conversations::{Conversations, Kept, files, in_first_line};
use crate::environment::Environment;
use crate::files::read_small;

/// The file that names a project's folder holds one path.
const MAX_ROOT_BYTES: u64 = 8 << 10;

pub const CONVERSATIONS: Conversations = Conversations {
    list: |environment, since| Ok(chats(environment, since, |_| true)),
    model_called: r#""type":"gemini""#,
    current: Some(|environment, since| {
        let is_here = |project: &Path| {
            let root = read_small(&project.join(".project_root"), MAX_ROOT_BYTES);
            root.is_some_and(|root| Path::new(root.trim()) == environment.cwd())
        };
        chats(environment, since, is_here).into_iter().max_by_key(|kept| kept.written).map(|kept| kept.id)
    }),
};

fn chats(environment: &Environment, since: Timestamp, is_wanted: impl Fn(&Path) -> bool) -> Vec<Kept> {
    let projects = std::fs::read_dir((AGENT.home)(environment).join("tmp")).into_iter().flatten().flatten();
    let projects = projects.map(|entry| entry.path()).filter(|project| is_wanted(project));
    projects.flat_map(|project| files(&project.join("chats"), 1, since, id)).collect()
}

/// Older versions write one JSON document over many lines, which then goes by its name.
fn id(path: &Path) -> Option<String> {
    let name = path.file_stem()?.to_str().filter(|name| name.starts_with("session-"))?;
    Some(
        in_first_line(path, |line| line.get("sessionId").text().map(String::from))
            .unwrap_or_else(|| name.into()),
    )
}
