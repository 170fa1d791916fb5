//! The command to watch, and which client it starts: by name, by path, or through a launcher.

use std::ffi::OsString;
use std::path::Path;

use super::Client;

/// Words that may stand before a client's name.
const LAUNCHERS: [&str; 16] = [
    "npx",
    "bunx",
    "pnpx",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "node",
    "exec",
    "dlx",
    "x",
    "env",
    "nice",
    "nohup",
    "time",
    "caffeinate",
];
/// A launcher's flags that take the next word.
const VALUED_FLAGS: [&str; 5] = ["-p", "--package", "--prefix", "--registry", "--cache"];

/// Has no `Debug`: arguments hold prompts.
#[derive(Clone)]
pub struct CommandLine {
    pub words: Vec<OsString>,
    pub client: Option<Client>,
    /// Where the client's own arguments begin.
    pub(super) start: usize,
}

impl CommandLine {
    pub fn new(words: Vec<OsString>) -> Self {
        let mut index = 0;
        while let Some(word) = words.get(index).map(|word| word.to_string_lossy()) {
            index += 1;
            if let Some(client) = named(&word) {
                // `npm exec PACKAGE -- ARGUMENTS`
                let start =
                    index + usize::from(index > 1 && words.get(index).is_some_and(|next| next == "--"));
                return Self { words, client: Some(client), start };
            }
            let belongs_to_launcher = index > 1 && (word.starts_with('-') || word.contains('='));
            if !belongs_to_launcher && !LAUNCHERS.contains(&&*stem(&word)) {
                break;
            }
            index += usize::from(VALUED_FLAGS.contains(&&*word));
        }
        Self { start: words.len().min(1), words, client: None }
    }

    /// A command that is known to start `client`, perhaps through a wrapper that we do not know.
    pub fn of_client(client: Client, words: Vec<OsString>) -> Self {
        let mut command = Self::new(words);
        let is_its_path =
            |word: &OsString| Path::new(word).is_absolute() && named(&word.to_string_lossy()) == Some(client);
        if command.client.is_none() && command.words.get(1).is_some_and(is_its_path) {
            command.start = 2;
        }
        Self { client: Some(client), ..command }
    }

    /// Whether it starts the client through an adapter, which takes none of the client's flags.
    pub fn is_through_adapter(&self) -> bool {
        let launcher = self.client.and_then(|client| client.agent().launcher.as_ref());
        let is_adapter = |word: &OsString| {
            let name = stem(&word.to_string_lossy());
            launcher.is_some_and(|launcher| {
                launcher.adapters.iter().any(|adapter| name.split('@').next() == Some(adapter))
            })
        };
        let is_flag = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
        let programs = if LAUNCHERS.contains(&&*self.program()) { 2 } else { 1 };
        self.words.iter().filter(|word| !is_flag(word)).take(programs).any(is_adapter)
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.to_string_lossy().replace("${", "$").contains(text))
    }

    /// Each `NAME=VALUE` after a leading `env`, with the index of its word.
    pub(super) fn assignments(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        let words = self.words.iter().enumerate().skip(1).filter(|_| self.program() == "env");
        words.map_while(|(index, word)| {
            word.to_str()?.split_once('=').map(|(name, value)| (index, name, value))
        })
    }

    /// This command, less any assignment that would undo one of `variables`.
    pub fn yielding_to(&self, variables: &[(&str, String)]) -> Self {
        let mut words = self.words.clone();
        let undoing =
            self.assignments().filter(|(_, name, _)| variables.iter().any(|(ours, _)| ours == name));
        for (index, ..) in Vec::from_iter(undoing).into_iter().rev() {
            words.remove(index);
        }
        match self.client {
            Some(client) => Self::of_client(client, words),
            None => Self::new(words),
        }
    }

    /// The program's name alone.
    pub fn program(&self) -> String {
        self.words.first().map(|word| stem(&word.to_string_lossy())).unwrap_or_default()
    }

    /// The client's arguments, up to a `--`, after which none is a flag.
    pub(super) fn arguments(&self) -> impl Iterator<Item = &str> {
        self.words[self.start..]
            .iter()
            .map(|word| word.to_str().unwrap_or_default())
            .take_while(|word| *word != "--")
    }

    pub(super) fn has_flag(&self, names: &[&str]) -> bool {
        self.arguments().any(|word| names.contains(&word.split_once('=').map_or(word, |(name, _)| name)))
    }

    /// Each value given to the flag `name`, as `name VALUE` or `name=VALUE`, and the index of the word that holds it.
    pub(super) fn values_of<'a>(&'a self, name: &str) -> Vec<(usize, &'a str)> {
        let arguments: Vec<_> = self.arguments().collect();
        let value = |(index, word): (usize, &&'a str)| match word.strip_prefix(name)? {
            "" => Some((self.start + index + 1, *arguments.get(index + 1)?)),
            joined => Some((self.start + index, joined.strip_prefix('=')?)),
        };
        arguments.iter().enumerate().filter_map(value).collect()
    }
}

fn stem(word: &str) -> String {
    Path::new(word).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn named(word: &str) -> Option<Client> {
    let path = word.replace('\\', "/");
    let is_client = |client: &Client| {
        let Some(package) = client.agent().package else { return false };
        let is_program = Path::new(word).extension().is_none_or(|end| end == "exe" || end == "cmd")
            && stem(word) == client.id();
        let is_package =
            path.strip_prefix(package).is_some_and(|version| version.is_empty() || version.starts_with('@'));
        let is_installed = path.contains(&format!("node_modules/{package}"))
            || path.contains(&format!("/{}/versions/", client.id()));
        is_program || is_package || is_installed
    };
    Client::ALL.iter().copied().find(is_client)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> (Option<Client>, String) {
        let command = CommandLine::new(line.split(' ').map(Into::into).collect());
        (command.client, command.arguments().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_client_is_known_by_path_or_through_a_launcher() {
        assert_eq!(read("/opt/bin/claude -p codex"), (Some(Client::Claude), "-p codex".into()));
        assert_eq!(read("npx -y @openai/codex@latest resume"), (Some(Client::Codex), "resume".into()));
        assert_eq!(read("npx -p @google/gemini-cli gemini -m x"), (Some(Client::Gemini), "-m x".into()));
        assert_eq!(read("npm exec opencode-ai -- run"), (Some(Client::OpenCode), "run".into()));
        assert_eq!(
            read("env A=1 node x/node_modules/@github/copilot/index.js"),
            (Some(Client::Copilot), String::new())
        );
    }

    #[test]
    fn a_proxy_given_through_env_is_read_and_then_gives_way_to_ours() {
        let command =
            CommandLine::new(["env", "A=1", "HTTPS_PROXY=theirs", "claude", "B=2"].map(Into::into).into());
        assert_eq!(command.assignments().collect::<Vec<_>>(), [(1, "A", "1"), (2, "HTTPS_PROXY", "theirs")]);
        assert_eq!(
            command.yielding_to(&[("HTTPS_PROXY", String::new())]).words,
            ["env", "A=1", "claude", "B=2"]
        );
    }

    #[test]
    fn a_command_that_only_mentions_a_client_is_not_one() {
        for line in ["echo claude", "python claude.py", "node codex.js", "./claude.sh", "npx other codex"] {
            assert_eq!(read(line).0, None, "{line}");
        }
    }
}
