//! Walks brush's syntax tree, following `cd` and plain variables as far as they can be known.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use brush_parser::ParserOptions;
use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
    IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, Pipeline, RedirectList, SimpleCommand,
};
use brush_parser::word::{self, Parameter, ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource};

use super::wrapper::{self, Inner};
use super::{Script, Step, UNKNOWN, resolve};
use crate::environment::Environment;

/// The parser recurses, and a stack overflow cannot be caught. Longer commands are read word by word.
const MAX_TOKENS: usize = 5_000;
/// Likewise for the tokenizer, which recurses at each `$(` and `${`.
const MAX_EXPANSIONS: usize = 1_000;
/// How deep substitutions, wrappers and `bash -c` are followed.
const MAX_DEPTH: usize = 16;
/// Past this many steps a loop's body is read once, not once for each value.
const MAX_UNROLLED_STEPS: usize = 500;
/// The longest path that Linux takes. Without a limit, `a=$a$a` doubles at each turn.
const MAX_VARIABLE_BYTES: usize = 4096;

pub fn script(command: &str, cwd: &Path, environment: &Environment) -> Script {
    let mut walker = Walker {
        environment,
        options: ParserOptions::default(),
        script: Script::default(),
        cwd: cwd.to_owned(),
        variables: HashMap::new(),
        fed_by: 0..0,
        depth: 0,
    };
    walker.text(command);
    walker.script
}

struct Walker<'a> {
    environment: &'a Environment,
    options: ParserOptions,
    script: Script,
    cwd: PathBuf,
    variables: HashMap<String, String>,
    fed_by: Range<usize>,
    depth: usize,
}

impl Walker<'_> {
    fn text(&mut self, text: &str) {
        let expansions = text.matches("$(").count() + text.matches("${").count() + text.matches("$[").count();
        let program = (expansions <= MAX_EXPANSIONS)
            .then(|| brush_parser::uncached_tokenize_str(text, &self.options.tokenizer_options()).ok())
            .flatten()
            .filter(|tokens| tokens.len() <= MAX_TOKENS)
            .and_then(|tokens| brush_parser::parse_tokens(&tokens, &self.options).ok());
        match program {
            Some(program) => program.complete_commands.iter().for_each(|list| self.list(list)),
            None => self.word_by_word(text),
        }
    }

    /// For PowerShell, zsh and broken commands. A shell runs the lines before a syntax error.
    fn word_by_word(&mut self, text: &str) {
        self.script.opaque = true;
        let home = self.environment.home().to_string_lossy().into_owned();
        let expand = |word: &str| {
            let word = word.replace(['"', '\''], "");
            let below_home = word.strip_prefix('~').or_else(|| word.strip_prefix("$HOME"));
            below_home.map_or_else(|| word.clone(), |rest| format!("{home}{rest}"))
        };
        for part in text.split(['\n', ';', '|', '&', '(', ')', '`']) {
            let mut sides = part.split('>');
            let words = sides.next().unwrap_or_default().split_whitespace();
            let words = words.skip_while(|word| super::among(word, "if then else elif while until do { !"));
            let writes = sides.filter_map(|side| side.split_whitespace().next()).map(expand).collect();
            self.run(words.map(expand).collect(), Step { writes, ..Step::default() });
        }
    }

    fn nested(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.script.opaque = true;
            return;
        }
        self.depth += 1;
        self.subshell(walk);
        self.depth -= 1;
    }

    fn subshell(&mut self, walk: impl FnOnce(&mut Self)) {
        let cwd = self.cwd.clone();
        walk(self);
        self.cwd = cwd;
    }

    fn list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            self.pipeline(&item.0.first);
            for AndOr::And(pipeline) | AndOr::Or(pipeline) in &item.0.additional {
                self.pipeline(pipeline);
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        let (outer, start) = (self.fed_by.clone(), self.script.steps.len());
        for command in &pipeline.seq {
            self.command(command);
            self.fed_by = start..self.script.steps.len();
        }
        self.fed_by = outer;
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => self.compound(compound, redirects.as_ref()),
            Command::Function(function) => self.compound(&function.body.0, function.body.1.as_ref()),
            Command::ExtendedTest(test, redirects) => {
                self.test(&test.expr);
                self.redirects(redirects.as_ref());
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, redirects: Option<&RedirectList>) {
        self.redirects(redirects);
        match compound {
            CompoundCommand::Arithmetic(arithmetic) => drop(self.word(&arithmetic.expr.value)),
            CompoundCommand::ArithmeticForClause(clause) => self.list(&clause.body.list),
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.subshell(|walker| walker.list(&subshell.list)),
            CompoundCommand::ForClause(clause) => {
                let values: Vec<_> =
                    clause.values.iter().flatten().map(|word| self.word(&word.value)).collect();
                for value in if values.is_empty() { vec![UNKNOWN.to_string()] } else { values } {
                    self.set(&clause.variable_name, &value);
                    self.list(&clause.body.list);
                    if self.script.steps.len() > MAX_UNROLLED_STEPS {
                        break;
                    }
                }
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value.value);
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).for_each(|list| self.list(list));
            }
            CompoundCommand::IfClause(clause) => {
                let others = clause.elses.iter().flatten();
                let others = others.flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).for_each(|list| self.list(list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
        }
    }

    /// A test runs nothing but the substitutions in its words.
    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left);
                self.test(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => drop(self.word(&word.value)),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.word(&left.value);
                self.word(&right.value);
            }
        }
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>) {
        let Some(redirects) = redirects else { return };
        let mut step = Step::default();
        redirects.0.iter().for_each(|redirect| self.redirect(redirect, &mut step));
        self.run(Vec::new(), step);
    }

    fn redirect(&mut self, redirect: &IoRedirect, step: &mut Step) {
        match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => {}
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, inner)) => {
                self.subshell(|walker| walker.list(&inner.list));
            }
            IoRedirect::File(
                _,
                kind,
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word),
            ) => {
                let path = self.word(&word.value);
                let is_descriptor = path.chars().all(|c| c.is_ascii_digit() || c == '-');
                match kind {
                    IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput => step.reads.push(path),
                    IoFileRedirectKind::DuplicateOutput if is_descriptor => {}
                    _ => step.writes.push(path),
                }
            }
            IoRedirect::OutputAndError(word, _) => step.writes.push(self.word(&word.value)),
            IoRedirect::HereString(_, word) => step.input = self.word(&word.value),
            IoRedirect::HereDocument(_, here) => {
                let expands = here.requires_expansion && here.doc.value.contains(['$', '`']);
                step.input = match expands.then(|| word::parse_heredoc(&here.doc.value, &self.options)) {
                    Some(Ok(pieces)) => self.pieces(&pieces),
                    _ => here.doc.value.clone(),
                };
            }
        }
    }

    fn simple(&mut self, simple: &SimpleCommand) {
        let (mut step, mut words, mut assignments) = (Step::default(), Vec::new(), Vec::new());
        let first_substitution = self.script.steps.len();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut step, &mut assignments);
        }
        if let Some(name) = &simple.word_or_name {
            let expanded = self.word(&name.value);
            if name.value.starts_with('$') {
                words.extend(expanded.split_whitespace().map(str::to_owned));
            } else {
                words.push(expanded);
            }
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut step, &mut words);
        }
        let declared = words.first().is_some_and(|name| super::among(name, "export local declare readonly"));
        let lasting = if declared { &words[1..] } else { &assignments[..] };
        if declared || words.is_empty() {
            lasting
                .iter()
                .filter_map(|word| word.split_once('='))
                .for_each(|(name, value)| self.set(name, value));
        }
        step.variables = lasting.iter().filter_map(|word| Some(word.split_once('=')?.0.to_owned())).collect();
        step.substitutions = first_substitution..self.script.steps.len();
        self.run(words, step);
    }

    fn item(&mut self, item: &Item, step: &mut Step, words: &mut Vec<String>) {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, step),
            Item::Word(word) => words.push(self.word(&word.value)),
            // A tilde expands after the `=` too.
            Item::AssignmentWord(_, word) => {
                let (name, value) = word.value.split_once('=').unwrap_or_default();
                words.push(format!("{name}={}", self.word(value)));
            }
            Item::ProcessSubstitution(_, inner) => {
                self.subshell(|walker| walker.list(&inner.list));
                words.push(UNKNOWN.into());
            }
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        let value = if value.len() > MAX_VARIABLE_BYTES { UNKNOWN.to_string() } else { value.to_owned() };
        self.variables.insert(name.to_owned(), value);
    }

    /// Adds the step that `words` make, and then whatever it runs in turn.
    fn run(&mut self, mut words: Vec<String>, mut step: Step) {
        if !words.is_empty() {
            let path = words.remove(0);
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
            step.program = name.strip_suffix(".exe").unwrap_or(name).to_owned();
        }
        (step.args, step.cwd, step.fed_by) = (words, self.cwd.clone(), self.fed_by.clone());
        if step.input.is_empty()
            && let Some(source) = self.script.steps[self.fed_by.clone()].last()
        {
            let echoed = source.is("echo printf").then(|| source.operands().collect::<Vec<_>>().join(" "));
            step.input =
                echoed.or_else(|| source.is("cat").then(|| source.input.clone())).unwrap_or_default();
        }
        if step.is("cd pushd") {
            let target = step.operands().next().map_or(self.environment.home(), Path::new);
            self.cwd = resolve(&self.cwd, target);
        }
        self.script.opaque |= step.program.contains(UNKNOWN) || wrapper::runs_inline_code(&step);
        let inner = wrapper::inner(&step);
        let inherited = Step {
            input: step.input.clone(),
            reads: step.reads.clone(),
            substitutions: step.substitutions.clone(),
            ..Step::default()
        };
        self.script.steps.push(step);
        match inner {
            Inner::Nothing => {}
            Inner::Script(text) => self.nested(|walker| walker.text(&text)),
            Inner::Command { words, variables } => {
                self.nested(|walker| walker.run(words, Step { variables, ..inherited }));
            }
        }
    }

    fn word(&mut self, raw: &str) -> String {
        if !raw.contains(['$', '`', '"', '\'', '\\', '~']) {
            return raw.to_owned();
        }
        word::parse(raw, &self.options).map_or_else(|_| raw.to_owned(), |pieces| self.pieces(&pieces))
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource]) -> String {
        pieces.iter().map(|piece| self.piece(&piece.piece).unwrap_or_else(|| UNKNOWN.to_string())).collect()
    }

    fn piece(&mut self, piece: &WordPiece) -> Option<String> {
        match piece {
            WordPiece::Text(text) | WordPiece::SingleQuotedText(text) | WordPiece::AnsiCQuotedText(text) => {
                Some(text.clone())
            }
            WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                Some(self.pieces(inner))
            }
            WordPiece::EscapeSequence(escape) => Some(escape.strip_prefix('\\').unwrap_or(escape).to_owned()),
            WordPiece::TildeExpansion(TildeExpr::Home) => self.variable("HOME"),
            WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                parameter: Parameter::Named(name),
                ..
            }) => self.variable(name),
            WordPiece::ParameterExpansion(ParameterExpr::UseDefaultValues {
                parameter: Parameter::Named(name),
                default_value,
                ..
            }) => {
                let mut default = None;
                self.nested(|walker| default = default_value.as_ref().map(|value| walker.word(value)));
                self.variable(name).or(default)
            }
            WordPiece::CommandSubstitution(text) | WordPiece::BackquotedCommandSubstitution(text) => {
                let before = self.script.steps.len();
                self.nested(|walker| walker.text(text));
                self.output_of(self.script.steps.get(before..)?.last()?)
            }
            _ => None,
        }
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned().or_else(|| match name {
            "HOME" => Some(self.environment.home().to_string_lossy().into_owned()),
            "PWD" => Some(self.cwd.to_string_lossy().into_owned()),
            _ => self.environment.var(name).map(str::to_owned),
        })
    }

    /// The output of the few programs that commands use to compute a path.
    fn output_of(&self, step: &Step) -> Option<String> {
        let path = match step.program.as_str() {
            "pwd" => step.cwd.clone(),
            "echo" => return Some(step.args.join(" ")),
            "which" | "command" => {
                let name = step.operands().next()?;
                which::which_in(name, self.environment.var("PATH"), &step.cwd).unwrap_or_else(|_| name.into())
            }
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }
}
