//! Files that hold credentials, known by their names and places.

use std::path::{Path, PathBuf};

use crate::agent::credential_files;
use crate::environment::Environment;
use crate::guard::hook::shell::{among, resolve};
use crate::project::dotenv::{is_dotenv, is_template};

/// Files and folders under the home folder that hold credentials, besides the agents' own.
const HOME_SECRETS: &str = ".ssh .aws .gnupg .azure .kube/config .docker/config.json .config/gcloud \
    .config/gh/hosts.yml .netrc .npmrc .pypirc .pgpass .git-credentials .cargo/credentials.toml \
    Library/Keychains";
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/gshadow /etc/sudoers /etc/sudoers.d /etc/ssl/private";

pub fn is_sensitive(path: &Path, environment: &Environment) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_public = name.ends_with(".pub") || among(&name, "known_hosts") || path.ends_with(".ssh/config");
    let in_home = HOME_SECRETS.split_ascii_whitespace().map(|secret| environment.home().join(secret));
    let of_system = SYSTEM_SECRETS.split(' ').map(PathBuf::from);
    let of_agents = credential_files(environment).into_iter().map(|file| resolve(environment.cwd(), file));
    let mut places = in_home.chain(of_system).chain(of_agents);
    !is_public
        && (credential_likelihood(path).is_some_and(|likelihood| likelihood != Likelihood::Sometimes)
            || places.any(|place| path.starts_with(place)))
}

/// How often a file of some name holds credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likelihood {
    Always,
    /// Unless it was committed on purpose, as a .env file of harmless defaults is.
    Usually,
    Sometimes,
}

/// What a file's name says. Any part of it counts, since backups and formats add extensions.
pub fn credential_likelihood(path: &Path) -> Option<Likelihood> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_extension = |known| name.split('.').skip(1).any(|part| among(part, known));
    let has_word = |known| name.split(['.', '-', '_', ' ']).any(|word| among(word, known));
    let is_key = among(extension, "p12 pfx jks keystore ppk")
        || among(&name, "id_rsa id_dsa id_ecdsa id_ed25519 .netrc .pgpass .git-credentials");
    if is_template(&name) {
        None
    } else if is_key || has_extension("tfstate") {
        Some(Likelihood::Always)
    } else if is_dotenv(path)
        || extension == "key"
        || extension == "pem" && name.contains("key")
        || name == "credentials.json"
    {
        Some(Likelihood::Usually)
    } else {
        let sometimes = has_extension("env pem key p8 p12 pfx tfvars npmrc pypirc netrc")
            || has_word("credentials creds secret secrets kubeconfig adminsdk")
            || name.replace(['-', '_'], "").contains("serviceaccount");
        sometimes.then_some(Likelihood::Sometimes)
    }
}
