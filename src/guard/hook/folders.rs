//! The folders whose .env files and policy hold for an event. An agent's `cd` must not lose them.

use std::path::{Path, PathBuf};

use crate::environment::Environment;

/// Where clients tell a command hook the folder in which they were started.
const PROJECT_VARIABLES: [&str; 3] = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"];

/// `cwd`, the folder where the conversation began, and the top of each repository around them.
pub fn around(cwd: &Path, first: Option<PathBuf>, environment: &Environment) -> Vec<PathBuf> {
    let named = PROJECT_VARIABLES.iter().find_map(|name| environment.var(name)).map(PathBuf::from);
    let mut folders = vec![cwd.to_owned()];
    folders.extend(named.or(first).filter(|start| start != cwd));
    for start in folders.clone() {
        // A repository of dotfiles does not make one project of everything in the home folder.
        for above in start.ancestors().skip(1).take_while(|above| !environment.home().starts_with(above)) {
            if !folders.iter().any(|known| known == above) && above.join(".git").exists() {
                folders.push(above.to_owned());
            }
        }
    }
    folders
}
