//! A request's JSON as it arrives. Once it outgrows [`KEPT_WHOLE`], each image or document in it is
//! hashed and measured as it passes, and only a short stand-in is kept.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Error, MAX_MESSAGE};
use crate::dialect::media::{self, Digest};

/// Up to this size a body is kept as it is, which is faster than searching it for media.
pub const KEPT_WHOLE: usize = 2 << 20;
/// The search for media runs each time that this much has been added.
const BATCH: usize = 512 << 10;
/// Smaller data stays, since it may be a key and not a picture.
const LEAST_MEDIA: usize = 8 << 10;
/// More than the longest match of [`MEDIA_KEY`], which may lie across two batches.
const KEY_LENGTH: usize = 64;

/// The keys under which the APIs carry base64, up to the quote that opens their value.
static MEDIA_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"(data|url|image_url|file_data|bytes)"\s{0,16}:\s{0,16}""#)
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Body {
    kept: Vec<u8>,
    /// `None` while the body is kept whole.
    search: Option<Search>,
}

#[derive(Default)]
struct Search {
    /// What stands before this position is final.
    position: usize,
    added_since_last: usize,
    /// The media that is passing at `position`.
    passing: Option<Box<Digest>>,
}

impl Body {
    /// `expected` spares the buffer from growing by steps.
    pub fn expecting(expected: usize) -> Self {
        if expected > KEPT_WHOLE {
            Self { kept: Vec::new(), search: Some(Search::default()) }
        } else {
            Self { kept: Vec::with_capacity(expected), search: None }
        }
    }

    /// The room that is set aside for a body that is kept whole.
    pub fn reserved(&self) -> usize {
        self.kept.capacity().min(KEPT_WHOLE)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.kept
    }

    /// Fails once what is not media is too large.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.search.is_none() && self.kept.len() + bytes.len() > KEPT_WHOLE {
            self.search = Some(Search::default());
            let earlier = std::mem::take(&mut self.kept);
            self.push(&earlier)?;
        }
        let Some(search) = &mut self.search else {
            self.kept.extend_from_slice(bytes);
            return Ok(());
        };
        for piece in bytes.chunks(BATCH) {
            self.kept.extend_from_slice(piece);
            search.added_since_last += piece.len();
            if search.added_since_last >= BATCH {
                search.take_media_out(&mut self.kept);
            }
            if search.position > MAX_MESSAGE {
                return Err(Error::TooLarge);
            }
        }
        Ok(())
    }

    /// Must follow the last [`Self::push`].
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(search) = &mut self.search {
            search.take_media_out(&mut self.kept);
        }
        if self.kept.len() > MAX_MESSAGE { Err(Error::TooLarge) } else { Ok(()) }
    }
}

impl Search {
    fn take_media_out(&mut self, kept: &mut Vec<u8>) {
        self.added_since_last = 0;
        while let Some(mut digest) = self.passing.take().or_else(|| self.next_media(kept)) {
            let (length, has_ended) = base64_length(&kept[self.position..]);
            let range = self.position..self.position + length;
            digest.add(&kept[range.clone()]);
            if !has_ended {
                kept.drain(range);
                self.passing = Some(digest);
                return;
            }
            kept.splice(range, digest.stand_in().into_bytes());
        }
    }

    /// Moves on to the start of the next media whose header has all arrived.
    fn next_media(&mut self, kept: &[u8]) -> Option<Box<Digest>> {
        while let Some(key) = MEDIA_KEY.find_at(kept, self.position) {
            let (length, has_ended) = base64_length(&kept[key.end()..]);
            if !has_ended && length < media::HEADER_CHARACTERS {
                self.position = key.start();
                return None;
            }
            self.position = key.end();
            let value = &kept[key.end()..][..length];
            if length >= LEAST_MEDIA && media::is_binary(value) {
                return Some(Box::new(Digest::beginning_with(value)));
            }
        }
        self.position = self.position.max(kept.len().saturating_sub(KEY_LENGTH));
        None
    }
}

/// How far a string can still be base64, and whether that is known to be all. Words or lines that follow
/// it in the same string are kept, and so are scanned.
fn base64_length(text: &[u8]) -> (usize, bool) {
    for at in memchr::memchr3_iter(b'"', b' ', b'\\', text) {
        match text[at..] {
            [b'\\'] => return (at, false),
            // Some encoders escape each slash, and .NET's each plus sign.
            [b'\\', b'/' | b'u', ..] => {}
            _ => return (at, true),
        }
    }
    (text.len(), false)
}
