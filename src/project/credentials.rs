//! The credentials that are known before any text is read: those in the project's .env files, and those in
//! the environment that shim was started with. They live in memory only.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::dotenv;
use crate::detect::Known;
use crate::environment::Environment;

/// Has no `Debug`: it holds the value.
#[derive(Clone)]
pub struct Credential {
    pub known: Known,
    /// The .env file that sets it. `None` for one that only the environment has.
    pub file: Option<PathBuf>,
}

/// The distinct credentials in the .env files around `folders`, and in the variables that are not `ignored`.
pub(super) fn all(folders: &[PathBuf], environment: &Environment, ignored: &[&str]) -> Vec<Credential> {
    let mut credentials = dotenv::credentials(folders);
    credentials.extend(in_environment(environment, ignored).map(|known| Credential { known, file: None }));
    let mut seen = HashSet::new();
    credentials.retain(|credential| seen.insert(credential.known.value.clone()));
    credentials
}

/// Terminals and CI systems put random ids in the environment, so unlike in a .env file a random value is
/// not enough.
fn in_environment(environment: &Environment, ignored: &[&str]) -> impl Iterator<Item = Known> {
    // `PWD` and `SSH_AUTH_SOCK` have the names of credentials, and every prompt holds the first.
    let is_path = |value: &str| Path::new(value).is_absolute() && Path::new(value).exists();
    let variables = environment.variables().filter(move |(name, value)| {
        !ignored.contains(name) && !matches!(*name, "PWD" | "OLDPWD") && !is_path(value)
    });
    variables.flat_map(|(name, value)| Known::named_in_variable(name, value))
}
