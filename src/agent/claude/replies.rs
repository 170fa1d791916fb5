//! Which lines of a transcript belong to one reply. A reply has a line for each block, and a fork copies
//! them all. The message's id is not enough to go by, since some relays give every reply the same one.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64;

use crate::json::Value;

/// More replies than ever have their lines interleaved in one file.
const MAX_OPEN_REPLIES: usize = 64;

#[derive(Default)]
pub struct Replies {
    /// The latest first.
    open: VecDeque<Reply>,
}

struct Reply {
    message_id: u64,
    key: u64,
    /// A hash of its usage. `None` while the client says that it is still arriving.
    final_usage: Option<u64>,
    /// A tool's result has come since. That can be before the reply's last block.
    is_answered: bool,
}

impl Replies {
    /// A key that the lines of this reply share, also with their copies in other files.
    pub fn identify(&mut self, line: Value<'_>) -> u64 {
        let message = line.get("message");
        let message_id = message.get("id").or(line.get("uuid")).raw();
        if let Some(request_id) = line.get("requestId").text().filter(|id| !id.is_empty()) {
            return xxh3_64(&[message_id, request_id.as_bytes()].concat());
        }
        let (id, usage) = (xxh3_64(message_id), xxh3_64(message.get("usage").raw()));
        let place = self.open.iter().position(|reply| reply.message_id == id);
        let earlier = place.and_then(|place| self.open.remove(place));
        let goes_on =
            |reply: &Reply| !reply.is_answered || reply.final_usage.is_none_or(|last| last == usage);
        let key = earlier.filter(goes_on).map_or_else(
            || {
                let first_line = line.get("forkedFrom").get("messageUuid").or(line.get("uuid"));
                xxh3_64(&[message_id, first_line.or(line.get("timestamp")).raw()].concat())
            },
            |reply| reply.key,
        );
        let final_usage = (message.get("stop_reason").raw() != b"null").then_some(usage);
        self.open.push_front(Reply { message_id: id, key, final_usage, is_answered: false });
        self.open.truncate(MAX_OPEN_REPLIES);
        key
    }

    pub fn note_user_line(&mut self, line: Value<'_>) {
        let is_flagged = |flag| line.get(flag).bool() == Some(true);
        let is_typed = line.get("message").get("content").escaped().is_some()
            && !is_flagged("isMeta")
            && !is_flagged("isSidechain");
        if is_typed {
            self.open.clear();
        }
        self.open.iter_mut().for_each(|reply| reply.is_answered = true);
    }
}
