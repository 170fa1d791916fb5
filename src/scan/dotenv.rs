//! The credentials that a project keeps in its .env files.

use std::path::Path;

use crate::detect::{Detector, Entities, Known};

/// The credentials in `folder`'s .env files, for [`Detector::with_known`].
pub fn credentials(folder: &Path) -> Vec<Known> {
    let text = crate::files::read_text(&folder.join(".env")).unwrap_or_default();
    let detector = Detector::new(Entities::CREDENTIALS);
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs
        .filter(|(name, value)| !detector.scan_under(name, value.as_bytes()).is_empty())
        .map(|(name, value)| Known { name: name.to_owned(), value: value.to_owned() })
        .collect()
}
