//! OpenCode 1.19.5 keeps its conversations in one SQLite database. A subagent's has a parent.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};

use crate::agent::conversations::{Conversations, Kept};

pub const CONVERSATIONS: Conversations = Conversations {
    list: |environment, since| {
        let folder = environment.folder("XDG_DATA_HOME", ".local/share").join("opencode");
        let path = folder.join(environment.var("OPENCODE_DB").unwrap_or("opencode.db"));
        if !path.is_file() {
            return Ok(Vec::new());
        }
        read(&path, since).map_err(|cause| format!("Could not read {}: {cause}.", path.display()))
    },
    model_called: "",
    current: None,
};

fn read(path: &Path, since: Timestamp) -> rusqlite::Result<Vec<Kept>> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut query = database
        .prepare("SELECT id, time_updated FROM session WHERE parent_id IS NULL AND time_updated >= ?")?;
    let rows = query.query_map([since.as_millisecond()], |row| {
        Ok(Kept {
            id: row.get(0)?,
            written: Timestamp::from_millisecond(row.get(1)?).unwrap_or(since),
            file: None,
        })
    });
    rows?.collect()
}
