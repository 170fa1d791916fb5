//! The texts that a client sends to its model past every hook: instruction files, the definitions of
//! subagents, and a system prompt on its command line. They can only be read ahead of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::tool::named_path;
use crate::agent::HookedAgent;
use crate::detect::Finding;
use crate::environment::Environment;
use crate::files;
use crate::project::{self, Project};
use crate::setup::Hooks;
use crate::terminal::shown;

/// Clients cut or refuse an instruction file long before this.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Bounds a folder of definitions, and a chain of imports.
const MAX_FILES: usize = 1_000;

/// Where the first credential stands in each such text, as in `AGENTS.md, line 3`.
pub fn places_of_credentials(
    agent: HookedAgent,
    project: &Project,
    command_lines: &[Vec<String>],
    environment: &Environment,
) -> Vec<String> {
    let detector = project.detector();
    let first_line = |text: &str, path: Option<&Path>| {
        let counts = |finding: &Finding| {
            finding.entity.is_credential()
                && !project.settings.allows(&detector, finding, text.as_bytes(), path)
        };
        let finding = detector.scan(text.as_bytes()).into_iter().find(counts)?;
        Some(1 + text[..finding.span.start].matches('\n').count())
    };
    let (mut places, mut paths) = (Vec::new(), files_loaded(agent, project, environment));
    for (option, value) in command_lines.iter().flat_map(|words| options(words, agent.hooks.unseen.options)) {
        places.extend(first_line(value, None).map(|_| format!("the text of {option}")));
        paths.push(project.folder.join(value));
    }
    let mut read = BTreeSet::new();
    while let Some(path) = paths.pop().filter(|_| read.len() < MAX_FILES) {
        let Some(text) = files::read_small(&path, MAX_FILE_BYTES) else { continue };
        if !read.insert(path.canonicalize().unwrap_or(path.clone())) {
            continue;
        }
        let place = |line| format!("{}, line {line}", shown(&path, environment));
        places.extend(first_line(&text, Some(&path)).map(place));
        if agent.hooks.unseen.has_imports {
            let imports = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
            let folder = path.parent().unwrap_or(&path);
            paths.extend(imports.map(|name| named_path(name, folder, environment.home())));
        }
    }
    places.sort();
    places.dedup();
    places
}

fn files_loaded(agent: HookedAgent, project: &Project, environment: &Environment) -> Vec<PathBuf> {
    let unseen = &agent.hooks.unseen;
    let renamed = unseen.named_by.map(|pointer| {
        Vec::from_iter(Hooks::in_force(agent, environment).iter().flat_map(|hooks| hooks.texts_at(pointer)))
    });
    let renamed = renamed.unwrap_or_default();
    let with_renamed =
        |names: &'static [&str]| names.iter().copied().chain(renamed.iter().map(String::as_str));
    let top = project::root(&project.folder);
    let folders = project.folder.ancestors().take_while(|folder| folder.starts_with(top)).map(Path::to_owned);
    let folders: BTreeSet<_> = folders.chain(project.folders()).collect();
    let home = (agent.client.agent().home)(environment);
    let in_project =
        folders.iter().flat_map(|folder| with_renamed(unseen.in_project).map(|name| folder.join(name)));
    in_project.chain(with_renamed(unseen.in_home).map(|name| home.join(name))).flat_map(files_at).collect()
}

/// The file at `path`, or the definitions in the folder there.
fn files_at(path: PathBuf) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path];
    }
    let entries = ignore::WalkBuilder::new(path).standard_filters(false).follow_links(true).build();
    let paths = entries.flatten().take(MAX_FILES).map(ignore::DirEntry::into_path);
    paths
        .filter(|path| path.extension().is_some_and(|kind| kind == "md" || kind == "mdc" || kind == "toml"))
        .collect()
}

/// Each of `names` that is among `words`, with its value.
fn options<'a>(words: &'a [String], names: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    words.iter().enumerate().filter_map(|(index, word)| {
        let given = word.split_once('=').or_else(|| Some((word, words.get(index + 1)?)))?;
        names.contains(&given.0).then_some(given)
    })
}
