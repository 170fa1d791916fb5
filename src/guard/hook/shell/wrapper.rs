//! Programs that run another program, or code that stands in their arguments.

use super::{Step, UNKNOWN, among};

pub const SHELLS: &str = "sh bash zsh dash ksh fish pwsh powershell";

pub enum Inner {
    Nothing,
    Script(String),
    Command { words: Vec<String>, variables: Vec<String> },
}

/// A program that runs the rest of its arguments.
struct Wrapper {
    programs: &'static str,
    /// The subcommands that do so, if it has subcommands.
    verbs: &'static str,
    /// Its options that take a value.
    valued: &'static str,
    /// How many operands of its own come first.
    operands: usize,
}

const fn wrapper(
    programs: &'static str,
    verbs: &'static str,
    valued: &'static str,
    operands: usize,
) -> Wrapper {
    Wrapper { programs, verbs, valued, operands }
}

const WRAPPERS: [Wrapper; 11] = [
    wrapper("sudo doas pkexec", "", "-u -g -h -p -C -D --user", 0),
    wrapper("env", "", "-u -C --unset --chdir", 0),
    wrapper("command builtin exec nohup time setsid stdbuf busybox caffeinate", "", "-a -o", 0),
    wrapper("nice ionice watch", "", "-n -c", 0),
    wrapper("timeout flock", "", "-s -k -w --signal", 1),
    wrapper("xargs", "", "-I -n -P -L -d -a -s -E", 0),
    wrapper("npx bunx uvx", "", "-p --package --from --with", 0),
    wrapper("uv poetry pipenv pipx pdm", "run", "--with --python --project --env-file", 0),
    wrapper("bundle pnpm npm yarn", "exec", "", 0),
    wrapper("docker podman docker-compose", "exec", "-u -e -w --user --env --workdir", 1),
    wrapper("kubectl", "exec", "-n -c --namespace --container", 1),
];

pub fn inner(step: &Step) -> Inner {
    if step.is(SHELLS) || step.is("su") {
        let flag =
            step.args.iter().position(|arg| is_code_flag(arg, "c") || arg.eq_ignore_ascii_case("-command"));
        return match flag.and_then(|at| step.args[at + 1..].iter().find(|arg| *arg != "--")) {
            Some(code) => Inner::Script(code.clone()),
            None if step.operands().next().is_none() => Inner::Script(step.input.clone()),
            None => Inner::Nothing,
        };
    }
    let words = match step.program.as_str() {
        "eval" => return Inner::Script(step.args.join(" ")),
        "command" if step.args.first().is_some_and(|arg| among(arg, "-v -V")) => return Inner::Nothing,
        "find" => executed_by_find(step),
        // What `shim watch` runs is a client, with its own options.
        "shim" if step.verb() == "watch" => {
            step.args.iter().skip_while(|arg| *arg != "--").skip(1).cloned().collect()
        }
        program if is_python(program) && step.args.first().is_some_and(|arg| arg == "-m") => {
            step.args[1..].to_vec()
        }
        _ => WRAPPERS.iter().find_map(|wrapper| wrapper.rest(step)).unwrap_or_default(),
    };
    let assigned = words.iter().map_while(|word| Some(word.split_once('=')?.0.to_owned()));
    let variables: Vec<_> = assigned.collect();
    let words = words[variables.len()..].to_vec();
    if words.is_empty() { Inner::Nothing } else { Inner::Command { words, variables } }
}

impl Wrapper {
    fn rest(&self, step: &Step) -> Option<Vec<String>> {
        if !step.is(self.programs) {
            return None;
        }
        let start = match self.verbs {
            "" => 0,
            // The verb may follow one other, as in `docker compose exec`.
            verbs => step.args.iter().take(2).position(|arg| among(arg, verbs))? + 1,
        };
        let (mut rest, mut own) = (&step.args[start..], self.operands);
        while let Some(first) = rest.first().filter(|first| first.starts_with('-') || own > 0) {
            own -= usize::from(!first.starts_with('-'));
            rest = rest.get(1 + usize::from(among(first, self.valued))..)?;
        }
        let mut words = rest.to_vec();
        if step.is("xargs") && !rest.is_empty() {
            words.extend(step.input.split_whitespace().map(str::to_owned));
            words.extend((step.input.is_empty() && !step.has_letter("I")).then(|| UNKNOWN.into()));
        }
        Some(words)
    }
}

fn executed_by_find(step: &Step) -> Vec<String> {
    let found = step.found_by_find();
    let words = step.args.iter().skip_while(|arg| !among(arg, "-exec -execdir -ok")).skip(1);
    let words = words.take_while(|arg| !among(arg, "; +"));
    words.flat_map(|word| if word == "{}" { found.clone() } else { vec![word.clone()] }).collect()
}

fn is_python(program: &str) -> bool {
    program
        .strip_prefix("python")
        .is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// A short option, or a cluster of them, that holds one of `letters`.
fn is_code_flag(arg: &str, letters: &str) -> bool {
    arg.strip_prefix('-').is_some_and(|rest| {
        rest.chars().all(|c| c.is_ascii_alphabetic())
            && rest.len() <= 4
            && rest.contains(|c| letters.contains(c))
    })
}

/// Whether the step runs code from its arguments or its standard input, not from a file.
pub fn runs_inline_code(step: &Step) -> bool {
    let letters = match step.program.as_str() {
        "eval" => return true,
        "deno" => return step.verb() == "eval",
        "node" | "bun" => "ep",
        "perl" | "ruby" | "osascript" | "lua" => "eE",
        "php" => "r",
        program if is_python(program) || among(program, SHELLS) => "c",
        _ => return false,
    };
    let mut options = step.args.iter().take_while(|arg| arg.starts_with('-'));
    let from_input = step.operands().next().is_none() || step.args.first().is_some_and(|arg| arg == "-");
    options.any(|arg| is_code_flag(arg, letters) || among(&arg.to_lowercase(), "--eval --print -command"))
        || from_input && !(step.input.is_empty() && step.fed_by.is_empty())
}

impl Step {
    /// The code that it hands to an interpreter which is not a shell, and so cannot be parsed.
    pub fn foreign_code(&self) -> Option<String> {
        let foreign = runs_inline_code(self) && !self.is(SHELLS) && !self.is("eval");
        foreign.then(|| format!("{} {}", self.args.join(" "), self.input))
    }

    /// Whether it is a shell that runs what its substitutions print.
    pub fn runs_its_substitution(&self) -> bool {
        let is_computed = self.operands().next().is_some_and(|code| code.trim_start().starts_with(UNKNOWN));
        self.runs_its_input() || is_computed && (self.is(SHELLS) || self.is("eval source ."))
    }

    /// Whether it is a shell that runs what is piped into it.
    pub fn runs_its_input(&self) -> bool {
        self.is(SHELLS) && (self.operands().next().is_none() || self.has("-s"))
    }
}
