//! Files that hold credentials, known by their names and places.

use std::path::{Path, PathBuf};

use crate::hook::shell::among;

/// Files and folders under the home folder that hold credentials.
const HOME_SECRETS: &str = ".ssh .aws .gnupg .azure .kube/config .docker/config.json .config/gcloud \
    .config/gh/hosts.yml .netrc .npmrc .pypirc .pgpass .git-credentials .cargo/credentials.toml \
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .local/share/opencode/auth.json \
    Library/Keychains";
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/gshadow /etc/sudoers /etc/sudoers.d /etc/ssl/private";
pub fn is_sensitive(path: &Path, home: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_public = name.ends_with(".pub") || among(&name, "known_hosts") || path.ends_with(".ssh/config");
    let in_home = HOME_SECRETS.split_ascii_whitespace().map(|secret| home.join(secret));
    let mut places = in_home.chain(SYSTEM_SECRETS.split(' ').map(PathBuf::from));
    !is_public && (is_named_for_credentials(path) || places.any(|place| path.starts_with(place)))
}

pub fn is_template(name: &str) -> bool {
    name.split('.').any(|part| among(part, "example sample template dist defaults schema"))
}

pub fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let named_so = among(&name, ".env* .envrc") || name.starts_with(".env.") || name.ends_with(".env");
    named_so && !is_template(&name) && !path.is_dir()
}

/// Whether a file's name says that it holds credentials.
pub fn is_named_for_credentials(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let is_key = among(&extension, "key p12 pfx jks keystore ppk tfstate")
        || extension == "pem" && name.contains("key");
    let is_known =
        among(&name, "id_rsa id_dsa id_ecdsa id_ed25519 .netrc .pgpass .git-credentials credentials.json");
    is_dotenv(path) || (is_key || is_known) && !is_template(&name)
}
