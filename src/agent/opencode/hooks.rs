//! OpenCode has no command hooks. shim's plugin does everything, and speaks [`bridge`].

use crate::agent::hook::bridge;
use crate::agent::hook::prelude::*;

const PLUGIN: &str = "plugins/shim.js";

pub static HOOKS: HookSupport = HookSupport {
    // The plugin gives these as the events that its own stand for, and the settings may name them.
    events: &[
        ("chat.message", |input| input.prompt(Capability::Rewrite)),
        ("tool.execute.after", |input| input.result(input.get("texts"), Capability::Rewrite)),
    ],
    naming: EventNaming::Named,
    write: bridge::write,
    sample_prompt: |text| sample::from_plugin("prompt", text),
    sample_result: |text| sample::from_plugin("result", text),
    coverage: Coverage::ALL_MASKED,
    is_tested: true,
    unseen: Unseen::NOTHING,
    takes_values_back: true,
    remarks: &[],
    project_variable: None,
    layout: Layout {
        project_folder: ".opencode",
        hook_file: None,
        plugin: Some(Plugin {
            place: PLUGIN,
            files: &[(PLUGIN, include_str!("../../../plugins/opencode/shim.js"))],
            optional: None,
        }),
        needs_trusted_folder: false,
        review: None,
        has_own_skills: false,
    },
    switches: Switches {
        program: Some("opencode"),
        options: &["--pure"],
        variables: &["OPENCODE_PURE"],
        files: &[],
        off: &[],
        choices: &[],
    },
};
