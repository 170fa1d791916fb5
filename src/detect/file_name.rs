//! What a file's path says of its content: that it is one credential, a store of keys, or a test.

use std::ffi::OsStr;
use std::path::Path;

use super::words::{WordList, words_backwards};

/// Whether a file of this name holds private keys in a binary form that no rule can read.
pub fn is_key_store(path: &Path) -> bool {
    static TYPES: WordList = WordList::new("p12 pfx pkcs12 jks jceks bks keystore ppk keytab kdbx");
    let name = name_of(path).to_ascii_lowercase();
    // A trust store holds only certificates, and every Android project has the same debug key.
    let is_public = name.contains("trust") || name.contains("cacerts") || name == "debug.keystore";
    name.rsplit_once('.').is_some_and(|(_, extension)| TYPES.has(extension.as_bytes())) && !is_public
}

/// Whether `path` is the code or the data of a test. The folders that it shares with `root` say nothing,
/// so that a project kept under `~/test` is not all tests.
pub(super) fn is_test(path: &Path, root: &Path) -> bool {
    static FOLDERS: WordList =
        WordList::new("test tests __tests__ __mocks__ spec specs fixtures __fixtures__ testdata testing e2e");
    static NAMES: WordList = WordList::new("test tests spec conftest");
    static CODE: WordList = WordList::new(
        "py js mjs cjs jsx ts tsx rb go rs java kt scala groovy cs php swift dart ex exs c cc cpp pl lua feature",
    );
    static DATA: WordList = WordList::new("json html xml snap sql");
    let Some((stem, extension)) = name_of(path).rsplit_once('.') else { return false };
    let shared = path.iter().zip(root).take_while(|(own, other)| own == other).count();
    let mut folders = path.parent().into_iter().flatten().skip(shared).map(OsStr::as_encoded_bytes);
    let words = || words_backwards(stem.as_bytes());
    let is_named_so = words().next().into_iter().chain(words().last()).any(|word| NAMES.has(word));
    // Settings for a test run may well be those of a real service, so .env, YAML and INI files never count.
    match extension.as_bytes() {
        code if CODE.has(code) => is_named_so || folders.any(|folder| FOLDERS.has(folder)),
        data => DATA.has(data) && folders.any(|folder| FOLDERS.has(folder)),
    }
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
