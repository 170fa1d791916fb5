//! What a shell command line shows about its output: the programs that print it, or the one file that it is.
//! The answers are stored, so an argument must never pass for a program. Where the syntax leaves any
//! doubt, reading stops.

use std::iter::Peekable;
use std::path::PathBuf;
use std::str::Chars;

/// Programs that do nothing but print a file. Codex has no other way to read one.
const PRINTERS: [&str; 5] = ["cat", "head", "tail", "nl", "sed"];
/// Commands that prepare for another, or print only a separator.
const QUIET: &str = "cd pushd popd export unset set source . echo printf true false : exit sleep test [";
/// Words after which a line's first word need not be a program.
const KEYWORDS: &str = "if for while until case select function { [[ !";
/// Far more than a command has before its first here-document. It bounds the memory that its words take.
const MAX_BYTES: usize = 16 << 10;
const SHELLS: [&str; 3] = ["sh", "bash", "zsh"];

/// A program that runs the command in its arguments. Flags are separated by spaces.
struct Wrapper {
    name: &'static str,
    plain_flags: &'static str,
    valued_flags: &'static str,
    /// How many words stand between its flags and the command.
    operands: usize,
}

const WRAPPERS: [Wrapper; 8] = [
    Wrapper { name: "sudo", plain_flags: "-E -H -n", valued_flags: "-u -g", operands: 0 },
    Wrapper { name: "env", plain_flags: "-i", valued_flags: "-u", operands: 0 },
    Wrapper {
        name: "timeout",
        plain_flags: "--foreground --preserve-status",
        valued_flags: "-k -s",
        operands: 1,
    },
    Wrapper { name: "nice", plain_flags: "", valued_flags: "-n", operands: 0 },
    Wrapper { name: "time", plain_flags: "-p -v", valued_flags: "", operands: 0 },
    Wrapper { name: "nohup", plain_flags: "", valued_flags: "", operands: 0 },
    Wrapper { name: "command", plain_flags: "", valued_flags: "", operands: 0 },
    Wrapper { name: "exec", plain_flags: "", valued_flags: "", operands: 0 },
];

/// Has no `Debug`: it holds arguments.
#[derive(Default)]
struct Command {
    words: Vec<String>,
    /// It reads the output of the command before it.
    is_piped: bool,
}

#[derive(Default)]
pub(super) struct Script {
    commands: Vec<Command>,
    /// It redirects input or output, or goes on in syntax that is not read.
    is_intricate: bool,
    /// Reading stopped before the end, so more programs may follow.
    is_cut: bool,
}

impl Script {
    pub fn parse(line: &str) -> Self {
        let script = Lexer::read(line);
        match &script.commands[..] {
            [Command { words, .. }] => match &words[..] {
                [shell, flag, inner] if SHELLS.contains(&file_name(shell)) && is_in("-c -lc", flag) => {
                    let inner = Lexer::read(inner);
                    let is_cut = inner.is_cut || script.is_cut;
                    Self { is_intricate: inner.is_intricate || script.is_intricate, is_cut, ..inner }
                }
                _ => script,
            },
            _ => script,
        }
    }

    /// The program at the head of each pipeline. `None` if one of them cannot be told.
    pub fn programs(&self) -> Option<Vec<&str>> {
        if self.is_cut {
            return None;
        }
        let mut programs = Vec::new();
        for command in self.commands.iter().filter(|command| !command.is_piped) {
            let Some(word) = unwrapped(&command.words).first() else { continue };
            if is_in(QUIET, word) {
                continue;
            }
            let name = file_name(word);
            if is_in(KEYWORDS, word) || !super::markers::is_name(name) {
                return None;
            }
            programs.push(name);
        }
        Some(programs)
    }

    /// The one file of which it prints all or some lines, if it does nothing else.
    pub fn printed_file(&self) -> Option<String> {
        if self.is_intricate {
            return None;
        }
        let (mut folder, mut printed) = (PathBuf::new(), None);
        for command in &self.commands {
            let (program, arguments) = unwrapped(&command.words).split_first()?;
            if arguments.iter().any(|word| word.contains(['$', '*', '?', '{'])) {
                return None;
            }
            if program == "cd" {
                let [target] = arguments else { return None };
                folder.push(target);
                continue;
            }
            match (&files_given(program, arguments)?[..], command.is_piped) {
                ([], true) => {}
                ([file], false) => {
                    let path = folder.join(file);
                    if *printed.get_or_insert_with(|| path.clone()) != path {
                        return None;
                    }
                }
                _ => return None,
            }
        }
        printed.map(|path| path.to_string_lossy().into_owned())
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// An empty one does not count: a space may have slipped in before its value.
fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, value)| {
        !name.is_empty()
            && !value.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    })
}

/// `words` from the program on. A wrapper with a flag that is not listed stands as the program itself,
/// since the next word may be that flag's value.
fn unwrapped(mut words: &[String]) -> &[String] {
    while let Some((first, rest)) = words.split_first() {
        let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.name == file_name(first));
        match wrapper.and_then(|wrapper| wrapper.command(rest)) {
            _ if is_assignment(first) => words = rest,
            Some(command) => words = command,
            None => break,
        }
    }
    words
}

impl Wrapper {
    fn command<'a>(&self, mut words: &'a [String]) -> Option<&'a [String]> {
        while let Some(flag) = words.first().filter(|word| word.starts_with('-')) {
            let length = match flag {
                _ if is_in(self.valued_flags, flag) => 2,
                _ if is_in(self.plain_flags, flag) || flag == "--" => 1,
                _ => return None,
            };
            words = words.get(length..)?;
        }
        words.get(self.operands..).filter(|command| !command.is_empty())
    }
}

/// The files among a printer's arguments. `None` if the command does more than print.
fn files_given<'a>(program: &str, arguments: &'a [String]) -> Option<Vec<&'a String>> {
    let is_line_range = |word: &str| {
        let is_range = |range: &str| {
            range.trim_end_matches('p').bytes().all(|byte| byte.is_ascii_digit() || b",+".contains(&byte))
        };
        word.split(';').all(|range| is_range(range.trim()))
    };
    // Only `nl` has flags whose value is free text.
    if program == "nl" && arguments.iter().any(|word| word.starts_with('-') && word.len() == 2) {
        return None;
    }
    let files = match arguments {
        [quiet, range, files @ ..] if program == "sed" && quiet == "-n" && is_line_range(range) => {
            return Some(files.iter().collect());
        }
        _ => arguments.iter().filter(|word| !word.starts_with('-') && !is_line_range(word)),
    };
    (program != "sed" && PRINTERS.contains(&program)).then(|| files.collect())
}

struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    script: Script,
    command: Command,
    word: Option<String>,
    /// The word that is being read, or the next, is where a redirection leads.
    is_target: bool,
}

impl Lexer<'_> {
    fn read(line: &str) -> Script {
        let (script, command) = Default::default();
        let start = &line[..line.floor_char_boundary(MAX_BYTES)];
        let mut lexer =
            Lexer { rest: start.chars().peekable(), script, command, word: None, is_target: false };
        if lexer.read_all().is_none() || start.len() < line.len() {
            lexer.word = None;
            (lexer.script.is_intricate, lexer.script.is_cut) = (true, true);
        }
        lexer.end_command();
        lexer.script
    }

    /// `None` at a substitution, a here-document or an open quote.
    fn read_all(&mut self) -> Option<()> {
        while let Some(letter) = self.rest.next() {
            match letter {
                ' ' | '\t' | '\r' => self.end_word(),
                '&' if self.rest.peek() == Some(&'>') => self.end_word(),
                '\n' | ';' | '&' | ')' => self.end_command(),
                '|' => {
                    self.end_command();
                    self.command.is_piped = self.rest.next_if_eq(&'|').is_none();
                }
                '#' if self.word.is_none() => while self.rest.next_if(|&next| next != '\n').is_some() {},
                '(' => {
                    let opens_subshell = self.word.is_none() && self.command.words.is_empty();
                    if !opens_subshell || self.rest.peek() == Some(&'(') {
                        return None;
                    }
                }
                '<' | '>' => self.redirect(letter)?,
                '\'' | '"' => self.quoted(letter)?,
                '\\' => match self.rest.next()? {
                    '\n' => {}
                    // It was meant to join two lines, so the next begins with an argument.
                    ' ' | '\t' | '\r'
                        if self.rest.clone().find(|next| !" \t\r".contains(*next)) == Some('\n') =>
                    {
                        return None;
                    }
                    escaped => self.word.get_or_insert_default().push(escaped),
                },
                '$' if self.rest.peek() == Some(&'\'') => return None,
                _ => self.push(letter)?,
            }
        }
        Some(())
    }

    fn push(&mut self, letter: char) -> Option<()> {
        let is_expansion = letter == '$' && self.rest.peek() == Some(&'{');
        let mut inside = self.rest.clone().skip(1).skip_while(|&next| next.is_alphanumeric() || next == '_');
        if letter == '`'
            || letter == '$' && matches!(self.rest.peek(), Some('(' | '['))
            || is_expansion && inside.next() != Some('}')
        {
            return None;
        }
        self.word.get_or_insert_default().push(letter);
        Some(())
    }

    fn quoted(&mut self, quote: char) -> Option<()> {
        self.word.get_or_insert_default();
        loop {
            match self.rest.next()? {
                letter if letter == quote => return Some(()),
                letter if quote == '\'' => self.word.as_mut()?.push(letter),
                '\\' => self.word.as_mut()?.push(self.rest.next()?),
                letter => self.push(letter)?,
            }
        }
    }

    fn redirect(&mut self, arrow: char) -> Option<()> {
        let descriptor = self.word.take_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
        self.script.is_intricate |= descriptor.as_deref() != Some("2");
        self.end_word();
        if arrow == '<' && self.rest.peek() == Some(&'<') {
            return None;
        }
        self.rest.next_if(|next| matches!(next, '>' | '&' | '|'));
        self.is_target = true;
        (self.rest.peek() != Some(&'(')).then_some(())
    }

    fn end_word(&mut self) {
        if let Some(word) = self.word.take()
            && !std::mem::take(&mut self.is_target)
        {
            self.command.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        if !self.command.words.is_empty() {
            self.script.commands.push(std::mem::take(&mut self.command));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_found_past_what_prepares_for_it_and_is_never_an_argument() {
        for (line, expected) in [
            ("cd 'my app' && CI=1 sudo -u ada timeout -k 5 60 .venv/bin/pytest -x 2>&1 | tail", "pytest"),
            ("(cd a; make) >log; git status # and; more", "make git"),
            ("bash -lc 'git log'", "git"),
            (">out git \\\n log \"a; b\" |\n less", "git"),
            ("git commit -m \"$(cat <<'END'\nprivate\nEND\n)\"", ""),
            ("python3 - <<END\nprivate\nEND\npytest", ""),
            ("sudo -p private ls", "sudo"),
            ("env | sort", "env"),
            ("ls ${A:-x; private}", ""),
            ("ls 'open\nprivate", ""),
            ("PGPASSWORD= private psql", ""),
            ("mysql -p \\ \n private app", ""),
            ("./run=1 private", ""),
            ("A=(private words)", ""),
            ("A=$(echo private) ls", ""),
            ("case $A in\nprivate) ls;; esac", ""),
            ("$TOOL private", ""),
            ("'private words'", ""),
        ] {
            assert_eq!(Script::parse(line).programs().unwrap_or_default().join(" "), expected, "{line}");
        }
    }

    #[test]
    fn a_file_is_followed_through_cd_and_filters_that_only_pick_lines() {
        for (line, expected) in [
            ("nl -ba src/a.rs | sed -n '1,80p;90,99p'", Some("src/a.rs")),
            ("cd src && head -n 5 a.rs 2>/dev/null; tail -5 a.rs", Some("src/a.rs")),
            ("nl -s private", None),
            ("cat a; cat b", None),
            ("cat a > b", None),
            ("cat a | sed s/x/y/", None),
            ("cd $A && cat a", None),
        ] {
            assert_eq!(Script::parse(line).printed_file().as_deref(), expected, "{line}");
        }
    }
}
