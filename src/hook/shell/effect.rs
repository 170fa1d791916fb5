//! What a step does to files, as far as its program's name tells.

use std::path::{Path, PathBuf};

use super::{Step, among, resolve};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Its content is printed.
    Show,
    /// Its content is copied or sent elsewhere.
    Copy,
    Write,
    /// It goes, with everything below it.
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
const REMOVERS: &str = "rm rmdir unlink shred trash trash-put del Remove-Item";
const WRITERS: &str = "tee touch truncate chmod chown chattr sponge Set-Content Add-Content Out-File";
const COPIERS: &str = "cp install ln rsync scp mv Copy-Item Move-Item";

impl Step {
    pub fn effects(&self) -> Vec<Effect> {
        let redirected = self.writes.iter().filter(|path| !path.starts_with("/dev/"));
        let reading = if self.is(VIEWERS) || self.is(FILTERS) || self.is("tr tee") {
            Access::Show
        } else {
            Access::Copy
        };
        let named = self.named_files().into_iter();
        let all = named
            .chain(redirected.map(|path| (Access::Write, path.clone())))
            .chain(self.reads.iter().map(|path| (reading, path.clone())));
        all.map(|(access, path)| Effect { access, path: resolve(&self.cwd, path) }).collect()
    }

    /// Whether the step leaves every file as it was.
    pub fn only_reads(&self) -> bool {
        let known = self.is(VIEWERS) || self.is(FILTERS) || self.is(INERT) || self.program.is_empty();
        let looks = self.is("git") && among(self.verb(), "grep log show diff blame status");
        (known || looks)
            && self.effects().iter().all(|effect| matches!(effect.access, Access::Show | Access::Copy))
    }

    fn named_files(&self) -> Vec<(Access, String)> {
        let each =
            |access, skipped| self.operands().skip(skipped).map(|path| (access, path.to_owned())).collect();
        match self.program.as_str() {
            "find" if self.has("-delete") => {
                self.found_by_find().into_iter().map(|path| (Access::Remove, path)).collect()
            }
            "git" => self.named_by_git(),
            "dd" => {
                let read = self.values("if").map(|path| (Access::Copy, path.to_owned()));
                read.chain(self.values("of").map(|path| (Access::Write, path.to_owned()))).collect()
            }
            "sed" | "yq" | "perl" if self.has_letter("i") || self.has("--in-place --inplace") => {
                each(Access::Write, 1)
            }
            "grep" | "rg" if self.has_letter("qlLc") => Vec::new(),
            _ if self.is(INERT) || self.is(DELEGATES) || self.is("find shim") => Vec::new(),
            _ if self.is(VIEWERS) => each(Access::Show, 0),
            _ if self.is(FILTERS) => self.filtered().map(|path| (Access::Show, path.clone())).collect(),
            _ if self.is(REMOVERS) => each(Access::Remove, 0),
            _ if self.is(WRITERS) => each(Access::Write, 0),
            _ if self.is(COPIERS) => self.named_by_copy(),
            _ => self.args.iter().filter_map(|arg| argument_of_unknown(arg)).collect(),
        }
    }

    /// The operands after the pattern, leaving out the values of options.
    fn filtered(&self) -> impl Iterator<Item = &String> {
        let valued = if self.is("jq yq sed") {
            "--indent"
        } else {
            "-A -B -C -m -g -t --glob --type --include --exclude"
        };
        let is_operand = move |(at, arg): &(usize, &String)| {
            !arg.starts_with('-') && (*at == 0 || !among(&self.args[at - 1], valued))
        };
        self.args.iter().enumerate().filter(is_operand).map(|(_, arg)| arg).skip(1)
    }

    fn named_by_git(&self) -> Vec<(Access, String)> {
        let access = match self.verb() {
            "rm" | "mv" if !self.has("--cached") => Access::Remove,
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
            let name = Path::new(source).file_name().filter(|_| into_folder).unwrap_or_default();
            named.push((taken, source.to_owned()));
            named.push((Access::Write, Path::new(target).join(name).to_string_lossy().into_owned()));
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
        let names: Vec<_> = self.values("-name -iname -path").collect();
        if names.is_empty() {
            return roots;
        }
        roots.iter().flat_map(|root| names.iter().map(move |name| format!("{root}/**/{name}"))).collect()
    }
}

/// `@file` is how curl and its kin take a file to send.
fn argument_of_unknown(arg: &str) -> Option<(Access, String)> {
    let value = arg.split_once('=').map_or(arg, |(_, value)| value);
    match value.strip_prefix('@') {
        Some(sent) => Some((Access::Copy, sent.to_owned())),
        None if value.starts_with('-') || value.is_empty() || value.contains('\n') => None,
        None => Some((Access::Unknown, value.to_owned())),
    }
}
