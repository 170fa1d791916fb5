//! The command that a hook's entry holds, in the language of the shell that will run it.

use super::quoted;

/// PowerShell takes a quoted word for a string, unless `&` says to run it.
const CALL_OPERATOR: &str = "& '";

pub fn line(program: &str, client: &str, is_powershell: bool) -> String {
    let mut word = quoted(program);
    if is_powershell && word != program {
        word = format!("{CALL_OPERATOR}{}'", program.replace('\'', "''"));
    }
    format!("{word} hook {client}")
}

pub fn words(line: &str) -> Vec<String> {
    match line.strip_prefix(CALL_OPERATOR).and_then(|rest| rest.rsplit_once('\'')) {
        Some((program, rest)) => [program.replace("''", "'")].into_iter().chain(words(rest)).collect(),
        None => shlex::split(line).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_with_a_space_is_quoted_for_each_shell_and_read_back() {
        let program = "C:/Users/Ada O'Neil/shim.exe";
        assert_eq!(line(program, "gemini", true), "& 'C:/Users/Ada O''Neil/shim.exe' hook gemini");
        assert_eq!(line("C:/bin/shim.exe", "gemini", true), "C:/bin/shim.exe hook gemini");
        for is_powershell in [true, false] {
            assert_eq!(words(&line(program, "gemini", is_powershell)), [program, "hook", "gemini"]);
        }
    }
}
