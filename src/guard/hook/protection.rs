//! Self-protection: an agent may not turn shim off, by a command or by changing a file.

use std::path::{Path, PathBuf};

use super::shell::{Access, Effect, Script, Step, among, glob, real};
use super::tool::text_on_disk;
use crate::agent::hook::event::Tool;
use crate::environment::Environment;
use crate::setup::{self, Ownership};

/// These give a hook other settings.
const SETTINGS_VARIABLES: [&str; 2] = ["SHIM_CONFIG", "XDG_CONFIG_HOME"];

/// Why a call would turn shim off. It completes "This call …".
pub fn threat(
    tool: &Tool,
    script: &Script,
    files: &[Effect],
    folders: &[PathBuf],
    environment: &Environment,
) -> Option<String> {
    if script.steps.iter().any(|step| turns_off(step, script)) {
        return Some("would turn shim off or change its settings".into());
    }
    let by_command: Vec<_> = script.effects().collect();
    let changing = |effect: &&Effect| !matches!(effect.access, Access::Show | Access::Copy);
    let changes: Vec<_> = files.iter().chain(&by_command).filter(changing).map(ChangedPath::new).collect();
    let code: String = script.steps.iter().filter_map(Step::foreign_code).collect();
    if changes.is_empty() && code.is_empty() {
        return None;
    }
    folders.iter().flat_map(|folder| setup::guarded_paths(folder, environment)).find_map(
        |(path, ownership)| {
            let spellings = [real(&path), path.clone()];
            let change = changes.iter().find(|change| change.reaches(&spellings));
            if change.is_none() && !is_named_in(&code, &path, environment) {
                return None;
            }
            let is_edit =
                change.is_some_and(|change| change.access == Access::Write) && script.steps.is_empty();
            let harmful = ownership == Ownership::Own || weakens(tool, &path, is_edit);
            harmful.then(|| format!("would change {}, on which shim's hooks depend", path.display()))
        },
    )
}

fn turns_off(step: &Step, script: &Script) -> bool {
    let names_shim = || {
        step.operands()
            .any(|operand| among(operand.split('@').next().unwrap_or_default(), "shim shim-cli shim-hooks"))
    };
    if step.has("-h --help") {
        return false;
    }
    match step.program.as_str() {
        "shim" => match step.verb() {
            "config" => step.after_verb().iter().any(|arg| !among(arg, "--json --project")),
            "ledger" => step.has("purge"),
            // A forged event could pass a value off as typed.
            "hook" => true,
            "enable" => step.values("--max-spend").next().is_some() && !step.has("--dry-run"),
            verb => among(verb, "revert disable") && !step.has("--dry-run"),
        },
        program if setup::all_switches().any(|switches| switches.program == Some(program)) => {
            let mut options = setup::all_switches().flat_map(|switches| switches.options);
            let mut variables =
                setup::all_switches().flat_map(|switches| switches.variables).chain(&SETTINGS_VARIABLES);
            let is_set =
                |name: &&str| script.steps.iter().flat_map(|step| &step.variables).any(|set| set == name);
            step.has("disable uninstall remove rm") && (names_shim() || step.has("hooks --all"))
                || options.any(|option| step.has(option))
                || step.values("--disable").any(|feature| feature == "hooks")
                || step.values("--settings -c --config").any(setup::names_a_switch)
                || variables.any(is_set)
        }
        "cargo" => step.verb() == "uninstall" && names_shim(),
        _ if step.is("brew winget scoop") => step.has("uninstall remove rm") && names_shim(),
        _ => false,
    }
}

/// A path that a call changes, with and without its links followed.
struct ChangedPath {
    access: Access,
    spellings: [PathBuf; 2],
}

impl ChangedPath {
    fn new(effect: &Effect) -> Self {
        Self { access: effect.access, spellings: [real(&effect.path), effect.path.clone()] }
    }

    fn reaches(&self, guarded: &[PathBuf; 2]) -> bool {
        self.spellings.iter().any(|target| {
            // A pattern is ignored for an unknown program, which is usually a linter or an archiver.
            let glob =
                (self.access != Access::Unknown && guarded[0].exists()).then(|| glob(target)).flatten();
            // A shell's `*` passes over names that begin with a dot.
            let skips_dots = target.file_name().is_some_and(|name| name == "*");
            let is = |path: &Path| {
                let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                path == target
                    || glob.as_ref().is_some_and(|glob| glob.is_match(path) && !(hidden && skips_dots))
            };
            guarded.iter().any(|path| {
                let takes_it_along =
                    self.access == Access::Remove && path.ancestors().any(is) && path.exists();
                // Another program is rarely given shim in order to change it.
                let is_program = self.access == Access::Unknown && is_shim(path);
                !is_program && (target.starts_with(path) || is(path) || takes_it_along)
            })
        })
    }
}

fn is_shim(path: &Path) -> bool {
    (path.ends_with("shim") || path.ends_with("shim.exe")) && path.is_file()
}

/// Python or JavaScript cannot be followed, so there it is enough that the code names the file.
fn is_named_in(code: &str, path: &Path, environment: &Environment) -> bool {
    let name = path.strip_prefix(environment.home()).unwrap_or(path);
    code.contains(&*name.to_string_lossy())
}

/// A client's settings file holds much else, so an edit that leaves shim's part alone is fine.
fn weakens(tool: &Tool, path: &Path, is_edit: bool) -> bool {
    let before = text_on_disk(path).unwrap_or_default();
    let part = |text: &str| {
        // A file that does not parse can still be seen to hold nothing of shim's.
        let is_foreign = || !text.contains("shim") && !setup::names_a_switch(text);
        setup::shims_part(path, text).or_else(|| is_foreign().then(Vec::new))
    };
    let ours = part(&before);
    match tool.text_after(&before) {
        Some(after) if is_edit => part(&after) != ours,
        _ => ours.is_some_and(|ours| !ours.is_empty()) || setup::names_a_switch(&tool.text()),
    }
}
