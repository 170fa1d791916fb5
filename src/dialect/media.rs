//! How many tokens an image or a document takes, which has little to do with its bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use xxhash_rust::xxh3::Xxh3;

use crate::record::Sizing;

/// A JPEG's size can stand behind its thumbnails and colour profile. A multiple of 4.
pub const HEADER_CHARACTERS: usize = 256 << 10;
/// The guess for an image that we cannot see, and for one page of a document.
const UNSEEN_TOKENS: u32 = 1_500;
/// What follows is the width, the height and the hash of media that was not kept.
const STAND_IN: &str = "shim-media:";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum MediaRule {
    /// A token for each square of `side` pixels, after scaling down to fit the two limits.
    Patches {
        side: u32,
        max_edge: u32,
        max_tokens: u32,
    },
    /// The same for every image.
    Flat(u32),
    Document,
}

impl MediaRule {
    pub fn weigh(self, media: &Media) -> (u32, Sizing) {
        match (self, media.size.map(|(width, height)| (width as f64, height as f64))) {
            (Self::Flat(tokens), _) => (tokens, Sizing::Fixed),
            (Self::Patches { side, max_edge, max_tokens }, Some((width, height))) => {
                let side = f64::from(side);
                let fits_edge = f64::from(max_edge) / width.max(height);
                let fits_tokens = (f64::from(max_tokens) * side * side / (width * height)).sqrt();
                let scale = fits_edge.min(fits_tokens).min(1.0);
                let patches = (width * scale / side).ceil() * (height * scale / side).ceil();
                ((patches as u32).min(max_tokens), Sizing::Fixed)
            }
            _ => (UNSEEN_TOKENS, Sizing::Opaque),
        }
    }
}

/// What is known of an image or a document, whether a request still holds it or only its stand-in.
pub struct Media {
    size: Option<(usize, usize)>,
    pub hash: u128,
}

impl Media {
    /// `data` is a JSON string as it stands on the wire, without its quotes.
    pub fn of(data: &[u8]) -> Self {
        Self::of_stand_in(data).unwrap_or_else(|| {
            let mut digest = Digest::beginning_with(data);
            digest.add(data);
            Self { size: digest.size, hash: digest.hasher.digest128() }
        })
    }

    fn of_stand_in(data: &[u8]) -> Option<Self> {
        let mut fields = str::from_utf8(data.strip_prefix(STAND_IN.as_bytes())?).ok()?.split(':');
        let size = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self { size: (size != (0, 0)).then_some(size), hash: fields.next()?.parse().ok()? })
    }
}

/// Media that is taken in piece by piece.
pub struct Digest {
    size: Option<(usize, usize)>,
    hasher: Xxh3,
}

impl Digest {
    /// Reads the size from `start`, which must then be added like the rest.
    pub fn beginning_with(start: &[u8]) -> Self {
        let size =
            decoded_start(start, HEADER_CHARACTERS).and_then(|header| imagesize::blob_size(&header).ok());
        let size =
            size.map(|size| (size.width, size.height)).filter(|&(width, height)| width > 0 && height > 0);
        Self { size, hasher: Xxh3::new() }
    }

    pub fn add(&mut self, data: &[u8]) {
        self.hasher.update(data);
    }

    pub fn stand_in(&self) -> String {
        let (width, height) = self.size.unwrap_or_default();
        format!("{STAND_IN}{width}:{height}:{}", self.hasher.digest128())
    }
}

/// Whether `data` is base64 of something other than text, in which the detector would find nothing.
pub fn is_binary(data: &[u8]) -> bool {
    decoded_start(data, 512).is_some_and(|start| {
        let is_text = match str::from_utf8(&start) {
            Ok(text) => !text.contains('\0'),
            Err(error) => error.error_len().is_none(),
        };
        !is_text || start.starts_with(b"%PDF")
    })
}

/// What a document of plain text says.
pub fn text_of(data: &str) -> Option<String> {
    if is_binary(data.as_bytes()) {
        return None;
    }
    String::from_utf8(decoded_start(data.as_bytes(), usize::MAX)?).ok()
}

/// The bytes of the first `characters` of base64 or of a data URL.
fn decoded_start(data: &[u8], characters: usize) -> Option<Vec<u8>> {
    let start = crate::json::unescape(&data[..data.len().min(characters)]);
    let base64 =
        start.strip_prefix("data:").and_then(|url| url.split_once(',')).map_or(&*start, |(_, rest)| rest);
    // The cut may have fallen inside an escape.
    let base64 = base64.split('\\').next()?.as_bytes();
    BASE64_STANDARD.decode(&base64[..base64.len() / 4 * 4]).ok()
}
