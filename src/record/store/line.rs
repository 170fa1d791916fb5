//! One entry as one line, with the version of its format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::failure::{Code, Failure, Result};
use crate::record::{Entry, Run};

/// Version 2 added entries and gaps, and changed nothing that version 1 has.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Line<E> {
    v: u32,
    entry: E,
}

#[derive(Deserialize)]
struct Version {
    v: u32,
}

pub fn write(entry: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(&Line { v: FORMAT, entry }).expect("an entry is plain data");
    line.push(b'\n');
    line
}

pub fn read<E: DeserializeOwned>(line: &str) -> Option<E> {
    serde_json::from_str::<Line<E>>(line)
        .ok()
        .filter(|line| (1..=FORMAT).contains(&line.v))
        .map(|line| line.entry)
}

pub fn is_newer(line: &str) -> bool {
    serde_json::from_str::<Version>(line).is_ok_and(|line| line.v > FORMAT)
}

pub(super) fn read_run(id: &str, bytes: &[u8]) -> Result<Run> {
    let (entries, unreadable) = read_entries(id, bytes)?;
    Ok(Run::new(id.to_owned(), entries, unreadable))
}

/// A line that cannot be read is skipped and counted.
pub(super) fn read_entries(id: &str, bytes: &[u8]) -> Result<(Vec<Entry>, u64)> {
    let (mut entries, mut unreadable) = (Vec::new(), 0);
    let text = encoding_rs::UTF_8.decode(bytes).0;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        match read(line) {
            Some(entry) => entries.push(entry),
            _ if is_newer(line) => {
                return Err(Failure::new(
                    Code::RecordsTooNew,
                    format!("Run {id} was written by a newer shim."),
                    "Upgrade shim to read it.",
                ));
            }
            _ => unreadable += 1,
        }
    }
    Ok((entries, unreadable))
}
