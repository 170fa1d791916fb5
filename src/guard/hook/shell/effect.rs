//! What a step does to files, as far as its program's name tells.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::wrapper::{self, Inner};
use super::{Step, UNKNOWN, among, glob, resolve};
use crate::guard::hook::write::patch;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Its content is printed.
    Show,
    /// Its content is copied or sent elsewhere.
    Copy,
    Write,
    /// It is deleted, with everything below it.
    Remove,
    /// A program that is not known here got it as an argument.
    Unknown,
}

/// The path may be a glob pattern.
pub struct Effect {
    pub access: Access,
    pub path: PathBuf,
}

/// They print the files that they are given.
const VIEWERS: &str = "cat bat batcat less more head tail nl tac od xxd hexdump strings base64 cut sort uniq \
    paste column fold rev diff comm get-content Get-Content gc";
/// They print files too, but their first operand is a pattern or a program.
const FILTERS: &str = "grep egrep fgrep rg ag ack sed awk gawk jq yq";
/// They neither print nor change a file.
const INERT: &str = "echo printf ls ll tree stat file wc du df test [ cd pushd popd pwd which type command \
    whereis realpath readlink dirname basename md5sum sha1sum sha256sum shasum cmp true false : export local \
    declare readonly unset set sleep tr date source . read";
/// What they run is a step of its own.
const DELEGATES: &str = "sudo doas env time nohup nice timeout xargs exec eval npx";
/// They judge or pack the files that they are given, and change them only when asked to.
const CHECKERS: &str = "shellcheck shfmt eslint prettier stylelint yamllint jsonlint markdownlint actionlint \
    codespell typos cloc tokei zip";
const CHECKING_WORDS: &str = "--check --dry-run check lint validate";
const REWRITING_OPTIONS: &str = "-w --write --fix --write-changes -m --move";
/// `find` tests whose matches cannot be known without running it.
const NARROWING_TESTS: &str = "-empty -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -regex -iregex \
    -perm -user -group -xtype";
/// A folder of more files than this is not a template.
const MAX_EXPANDED: usize = 1_000;
const REMOVERS: &str = "rm rmdir unlink shred trash trash-put del Remove-Item";
const WRITERS: &str = "tee touch truncate chmod chown chattr sponge Set-Content Add-Content Out-File";
const COPIERS: &str = "cp install ln rsync scp mv Copy-Item Move-Item";

impl Step {
    pub fn effects(&self) -> Vec<Effect> {
        let written = self.writes.iter().map(String::as_str).chain(self.outputs());
        let redirected = written.filter(|path| !path.starts_with("/dev/"));
        let reading = if self.is(VIEWERS) || self.is(FILTERS) || self.is("tr tee") {
            Access::Show
        } else {
            Access::Copy
        };
        let named = self.named_files().into_iter();
        let all = named
            .chain(redirected.map(|path| (Access::Write, path.to_owned())))
            .chain(self.reads.iter().map(|path| (reading, path.clone())));
        all.map(|(access, path)| Effect { access, path: resolve(&self.cwd, path) }).collect()
    }

    /// Whether the step leaves every file as it was.
    pub fn only_reads(&self) -> bool {
        let known = self.is(VIEWERS) || self.is(FILTERS) || self.is(INERT) || self.program.is_empty();
        let looks = self.is("git") && among(self.verb(), "grep log show diff blame status");
        let delegates = self.is(DELEGATES) && self.runs_another();
        (known || looks || delegates)
            && self.effects().iter().all(|effect| matches!(effect.access, Access::Show | Access::Copy))
    }

    fn runs_another(&self) -> bool {
        matches!(wrapper::inner(self), Inner::Command { .. })
    }

    fn only_checks(&self) -> bool {
        let packs = self.is("tar")
            && self.args.first().is_some_and(|mode| mode.trim_start_matches('-').starts_with('c'));
        (self.is(CHECKERS) || self.has(CHECKING_WORDS) || packs) && !self.has(REWRITING_OPTIONS)
    }

    /// The files that a printing program writes without a redirection.
    fn outputs(&self) -> Vec<&str> {
        let words = self.args.iter();
        match self.program.as_str() {
            "sort" | "base64" | "tree" => {
                let attached = words.filter_map(|arg| arg.strip_prefix("-o")).filter(|path| !path.is_empty());
                self.values("-o -uo --output").chain(attached).collect()
            }
            "awk" | "gawk" => words.flat_map(|program| written_by_awk(program)).collect(),
            "sed" => words.filter_map(|script| written_by_sed(script)).collect(),
            _ => Vec::new(),
        }
    }

    fn named_files(&self) -> Vec<(Access, String)> {
        let each =
            |access, skipped| self.operands().skip(skipped).map(|path| (access, path.to_owned())).collect();
        match self.program.as_str() {
            "find" if self.has("-delete") => {
                self.found_by_find().into_iter().map(|path| (Access::Remove, path)).collect()
            }
            "git" => self.named_by_git(),
            "apply_patch" => {
                let texts = self.args.iter().chain([&self.input]);
                texts
                    .flat_map(|text| patch::files(text))
                    .map(|(access, path)| (access, path.to_owned()))
                    .collect()
            }
            "json.tool" if self.operands().count() == 1 => each(Access::Show, 0),
            "awk" | "gawk" if self.has("inplace") => {
                self.filtered().map(|path| (Access::Write, path.clone())).collect()
            }
            "dd" => {
                let read = self.values("if").map(|path| (Access::Copy, path.to_owned()));
                read.chain(self.values("of").map(|path| (Access::Write, path.to_owned()))).collect()
            }
            "sed" | "yq" | "perl" if self.has_letter("i") || self.has("--in-place --inplace") => {
                each(Access::Write, 1)
            }
            "chmod" if self.operands().next().is_some_and(|mode| among(mode, "+x u+x a+x ug+x")) => {
                Vec::new()
            }
            // A script is not changed by being run.
            "bash" | "sh" | "zsh" | "dash" if self.operands().count() == 1 && !self.has_letter("c") => {
                Vec::new()
            }
            "grep" | "rg" if self.has_letter("qlLc") => Vec::new(),
            _ if self.is(INERT) || self.is(DELEGATES) || self.is("find shim") => Vec::new(),
            _ if self.is(VIEWERS) => each(Access::Show, 0),
            _ if self.is(FILTERS) => self.filtered().map(|path| (Access::Show, path.clone())).collect(),
            _ if self.is(REMOVERS) => each(Access::Remove, 0),
            _ if self.is(WRITERS) => each(Access::Write, 0),
            _ if self.is(COPIERS) => self.named_by_copy(),
            _ if self.only_checks() || self.runs_another() => Vec::new(),
            _ => self.args.iter().filter_map(|arg| argument_of_unknown(arg)).collect(),
        }
    }

    /// The operands after the pattern, leaving out the values of options.
    fn filtered(&self) -> impl Iterator<Item = &String> {
        // Options with one value, those with two, and those that give the pattern.
        let (one, two, pattern) = match self.program.as_str() {
            "jq" | "yq" => ("--indent -L", "--arg --argjson --slurpfile --rawfile", "-f --from-file"),
            "sed" => ("", "", "-e -f --expression --file"),
            "awk" | "gawk" => ("-F -v -i", "", "-f --file"),
            _ => (
                "-A -B -C -m -g -t -T --glob --iglob --type --type-not --include --exclude --exclude-dir \
                 --context --after-context --before-context --max-count --max-depth",
                "",
                "-e -f --regexp --file",
            ),
        };
        let mut values_left = 0;
        let operands = self.args.iter().filter(move |arg| {
            if values_left > 0 {
                values_left -= 1;
                return false;
            }
            values_left =
                if among(arg, two) { 2 } else { usize::from(among(arg, one) || among(arg, pattern)) };
            !arg.starts_with('-')
        });
        operands.skip(usize::from(!self.has(pattern)))
    }

    fn named_by_git(&self) -> Vec<(Access, String)> {
        let access = match self.verb() {
            "rm" | "mv" if !self.has("--cached") => Access::Remove,
            "restore" if self.has("--staged -S") && !self.has("--worktree") && !self.has_letter("W") => {
                return Vec::new();
            }
            "restore" | "checkout" => Access::Write,
            "show" | "diff" | "blame" => Access::Show,
            _ => return Vec::new(),
        };
        let paths = self.after_verb().iter().filter(|arg| !arg.starts_with('-'));
        paths.map(|path| (access, path.rsplit(':').next().unwrap_or(path).to_owned())).collect()
    }

    fn named_by_copy(&self) -> Vec<(Access, String)> {
        let identities: Vec<_> = self.values("-i -e").filter(|_| self.is("scp rsync")).collect();
        let mut sources: Vec<_> = self.operands().filter(|path| !identities.contains(path)).collect();
        let Some(target) = self.values("-t --target-directory").next().or_else(|| sources.pop()) else {
            return Vec::new();
        };
        sources.retain(|source| *source != target);
        let into_folder = target.ends_with('/') || resolve(&self.cwd, target).is_dir();
        let taken = if self.is("mv Move-Item") { Access::Remove } else { Access::Copy };
        let mut named = Vec::new();
        for source in sources {
            named.push((taken, source.to_owned()));
            let mut names = if into_folder { names_of(&self.cwd, source) } else { Vec::new() };
            if names.is_empty() {
                names.push(OsString::new());
            }
            let copies = names.iter().map(|name| Path::new(target).join(name));
            named.extend(copies.map(|copy| (Access::Write, copy.to_string_lossy().into_owned())));
        }
        named
    }

    /// Patterns for what `find` would list.
    pub(super) fn found_by_find(&self) -> Vec<String> {
        let mut roots: Vec<_> =
            self.args.iter().take_while(|arg| !arg.starts_with(['-', '(', '!'])).cloned().collect();
        if roots.is_empty() {
            roots.push(".".into());
        }
        let mut names: Vec<_> = self.values("-name -iname -path").map(str::to_owned).collect();
        if names.is_empty() {
            if !self.has(NARROWING_TESTS) {
                return roots;
            }
            names.push(UNKNOWN.into());
        }
        roots.iter().flat_map(|root| names.iter().map(move |name| format!("{root}/**/{name}"))).collect()
    }
}

/// The names of the files that `source` stands for, with a pattern in its last part expanded.
fn names_of(cwd: &Path, source: &str) -> Vec<OsString> {
    let Some(name) = Path::new(source).file_name() else { return Vec::new() };
    let Some(pattern) = glob(Path::new(name)) else { return vec![name.to_owned()] };
    let entries = resolve(cwd, source).parent().and_then(|folder| folder.read_dir().ok());
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
    names
        .filter(|found| pattern.is_match(found) && (is_hidden(name) || !is_hidden(found)))
        .take(MAX_EXPANDED)
        .collect()
}

/// What follows `>` or `|` after a `print`, outside its strings. A name that is computed is unknown.
fn written_by_awk(program: &str) -> Vec<&str> {
    const COMPUTED: &str = "\u{fffd}";
    let mut written = Vec::from_iter(program.contains("system(").then_some(COMPUTED));
    let (mut quoted, mut escaped, mut printing) = (false, false, false);
    for (at, letter) in program.char_indices() {
        match letter {
            '"' if !escaped => quoted = !quoted,
            _ if quoted => {}
            'p' if program[at..].starts_with("print") => printing = true,
            ';' | '}' | '\n' => printing = false,
            '>' | '|' if printing => {
                let name = program[at..].trim_start_matches(['>', ' ']).strip_prefix('"');
                written.push(name.and_then(|name| name.split('"').next()).unwrap_or(COMPUTED));
                printing = false;
            }
            _ => {}
        }
        escaped = letter == '\\' && !escaped;
    }
    written
}

/// The file of a `w` command or flag.
fn written_by_sed(script: &str) -> Option<&str> {
    let after = |start| Some(script.split_once(start)?.1);
    script
        .strip_prefix("w ")
        .or_else(|| ["/w ", "/gw ", ";w ", "; w "].into_iter().find_map(after))
        .map(str::trim)
}

/// `@file` is how curl and similar programs take a file to send.
fn argument_of_unknown(arg: &str) -> Option<(Access, String)> {
    let value = arg.split_once('=').map_or(arg, |(_, value)| value);
    match value.strip_prefix('@') {
        Some(sent) => Some((Access::Copy, sent.to_owned())),
        None if value.starts_with('-') || value.is_empty() || value.contains('\n') => None,
        None => Some((Access::Unknown, value.to_owned())),
    }
}
