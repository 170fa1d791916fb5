//! The shell commands in a script of code mode, where the model writes JavaScript that calls the tools.

use std::collections::BTreeSet;

/// More commands than a model puts in one script. It bounds the list of files in a call's entry.
const MAX_COMMANDS: usize = 32;

/// Each command, in order. `None` if the script calls any other tool, or computes a command.
pub fn commands(script: &str) -> Option<Vec<String>> {
    let mut commands = Vec::new();
    let mut rest = script;
    while let Some((_, call)) = rest.split_once("tools.") {
        let (before, after) = call.strip_prefix("exec_command(")?.split_once("cmd")?;
        let value = after.trim_start_matches(['"', '\'']).trim_start().strip_prefix(':')?;
        let (command, after) = string_literal(value.trim_start())?;
        let is_whole_value = after.trim_start().starts_with([',', '}']);
        if before.contains(')') || !is_whole_value || commands.len() == MAX_COMMANDS {
            return None;
        }
        commands.push(command);
        rest = after;
    }
    Some(commands)
}

/// The names of the tools that it calls, each once.
pub fn tools(script: &str) -> Vec<String> {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let called = script.split("tools.").skip(1).filter_map(|call| call.split_once('(')).map(|(name, _)| name);
    let names: BTreeSet<_> = called.filter(|name| !name.is_empty() && name.chars().all(is_in_name)).collect();
    names.into_iter().take(MAX_COMMANDS).map(str::to_owned).collect()
}

/// The value of the literal with which `text` begins, and what follows it.
fn string_literal(text: &str) -> Option<(String, &str)> {
    let mut letters = text.chars();
    let quote = letters.next().filter(|quote| matches!(quote, '"' | '\'' | '`'))?;
    let mut value = String::new();
    loop {
        match letters.next()? {
            letter if letter == quote => return Some((value, letters.as_str())),
            '$' if quote == '`' && letters.as_str().starts_with('{') => return None,
            '\\' => value.push(match letters.next()? {
                'n' => '\n',
                't' => '\t',
                letter if letter.is_ascii_punctuation() => letter,
                _ => return None,
            }),
            letter => value.push(letter),
        }
    }
}
