//! How many tokens an image or a document takes, which has little to do with its bytes.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::record::Sizing;

/// A JPEG's size can stand behind its thumbnails and colour profile. A multiple of 4.
const HEADER_CHARACTERS: usize = 256 << 10;
/// The guess for an image that we cannot see, and for one page of a document.
const UNSEEN_TOKENS: u32 = 1_500;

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
    pub fn weigh(self, data: &str) -> (u32, Sizing) {
        match (self, dimensions(data)) {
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

fn dimensions(data: &str) -> Option<(f64, f64)> {
    let base64 = data
        .strip_prefix("data:")
        .and_then(|url| url.split_once(','))
        .map_or(data, |(_, base64)| base64)
        .as_bytes();
    let header = BASE64_STANDARD.decode(&base64[..base64.len().min(HEADER_CHARACTERS)]).ok()?;
    let size = imagesize::blob_size(&header).ok().filter(|size| size.width > 0 && size.height > 0)?;
    Some((size.width as f64, size.height as f64))
}
