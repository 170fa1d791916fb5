//! A shell command as the programs that it would run. It executes nothing and knows no policy.

mod effect;
mod parse;
mod wrapper;

use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

pub use effect::{Access, Effect};

use crate::environment::Environment;
pub use crate::files::resolve;

/// Stands in a word for what only running the command would tell.
pub const UNKNOWN: char = '\u{fffd}';

#[derive(Default)]
pub struct Script {
    pub steps: Vec<Step>,
    /// It hands code to an interpreter, computes a program's name, or could not be parsed.
    pub opaque: bool,
}

/// One program with its words expanded. A wrapper such as `sudo` is a step, and so is what it runs.
#[derive(Clone, Default)]
pub struct Step {
    /// Without its folder. Empty for a bare assignment or redirection.
    pub program: String,
    pub args: Vec<String>,
    /// The names of the variables that are set for it.
    pub variables: Vec<String>,
    pub cwd: PathBuf,
    /// The files behind `<`.
    pub reads: Vec<String>,
    /// The files behind `>`, `>>` and the like.
    pub writes: Vec<String>,
    /// Standard input, where the command spells it out.
    pub input: String,
    /// The steps before it in its pipeline.
    pub fed_by: Range<usize>,
    /// The steps of the `$(…)` and `<(…)` in its words.
    pub substitutions: Range<usize>,
}

impl Script {
    pub fn parse(command: &str, cwd: &Path, environment: &Environment) -> Self {
        parse::script(command, cwd, environment)
    }

    pub fn effects(&self) -> impl Iterator<Item = Effect> {
        self.steps.iter().flat_map(Step::effects)
    }
}

impl Step {
    /// Whether the program is one of `names`, which are separated by spaces.
    pub fn is(&self, names: &str) -> bool {
        among(&self.program, names)
    }

    /// The arguments that are not options.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-') && !arg.is_empty())
    }

    /// The first operand, such as `commit` in `git -C app commit`.
    pub fn verb(&self) -> &str {
        let takes_value = |arg: &str| among(arg, "-C -c --prefix --filter --cwd --dir --profile --region");
        let mut args = self.args.iter();
        while let Some(arg) = args.next() {
            if takes_value(arg) {
                args.next();
            } else if !arg.starts_with(['-', '+']) {
                return arg;
            }
        }
        ""
    }

    /// The arguments after [`Self::verb`].
    pub fn after_verb(&self) -> &[String] {
        let verb = self.verb();
        self.args.iter().position(|arg| arg == verb).map_or(&[], |at| &self.args[at + 1..])
    }

    /// Whether one of the `options` is given, alone or with `=`.
    pub fn has(&self, options: &str) -> bool {
        self.args.iter().any(|arg| among(arg.split('=').next().unwrap_or(arg), options))
    }

    /// Whether one of the short options `letters` is given, also in a cluster such as `-rf`.
    pub fn has_letter(&self, letters: &str) -> bool {
        let clusters = self.args.iter().filter_map(|arg| arg.strip_prefix('-'));
        clusters
            .flat_map(|rest| rest.chars().take_while(char::is_ascii_alphanumeric))
            .any(|c| letters.contains(c))
    }

    /// The values that follow any of `options`.
    pub fn values<'a>(&'a self, options: &'a str) -> impl Iterator<Item = &'a str> {
        self.args.iter().enumerate().filter_map(move |(at, arg)| match arg.split_once('=') {
            Some((name, value)) if among(name, options) => Some(value),
            _ if among(arg, options) => self.args.get(at + 1).map(String::as_str),
            _ => None,
        })
    }

    /// The program and its arguments, with one space between them.
    pub fn line(&self) -> String {
        self.args.iter().fold(self.program.clone(), |line, arg| line + " " + arg)
    }
}

/// Whether `word` is one of the `words`, which are separated by white space.
pub fn among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}

/// `path` as a pattern, if it is one.
pub fn glob(path: &Path) -> Option<GlobMatcher> {
    let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[', '{']))?;
    Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
}

/// `path` with the links in its existing part followed.
pub fn real(path: &Path) -> PathBuf {
    let followed = |above: &Path| {
        let below = path.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(below.components()).collect())
    };
    path.ancestors().find_map(followed).unwrap_or_else(|| path.to_owned())
}
