//! Gemini CLI 0.72.0. It loads the nearest `.env`, where a base URL or a proxy may stand, under the process's variables.

use crate::agent::CommandLine;
use crate::agent::route::{Adjustment, Route, Routing};
use crate::project::dotenv;

pub const ROUTING: Routing = Routing {
    read_settings,
    adjustment: |_, _, _| Adjustment::None,
    prefers_upper_case: true,
    has_one_proxy: true,
    carries_mozillas_roots: true,
    commands_without_model: "mcp, extensions, skills, hooks",
    service: None,
};

const FILES: [&str; 2] = [".gemini/.env", ".env"];
const BASE_URLS: [&str; 3] = ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"];

fn read_settings(command: &CommandLine, route: &mut Route) {
    let environment = route.environment.clone();
    let mut paths = environment
        .cwd()
        .ancestors()
        .chain([environment.home()])
        .flat_map(|folder| FILES.map(|name| (folder, folder.join(name))));
    let Some((folder, path)) = paths.find(|(_, path)| path.is_file()) else { return };
    // A repository that could choose our proxy would see where the user's calls go.
    let is_trusted = folder == environment.home() || command.arguments().any(|word| word == "--skip-trust");
    for (name, value) in
        dotenv::assignments(&path).into_iter().filter(|(name, _)| environment.var(name).is_none())
    {
        let is_proxy = name.to_ascii_uppercase().ends_with("_PROXY");
        if BASE_URLS.contains(&name.as_str()) || is_proxy && is_trusted {
            route.environment = route.environment.clone().with([(name, value)]);
        } else if is_proxy {
            route.warnings.push(format!("{} sets {name}, which shim does not take from a project. Move it to your shell's environment.", path.display()));
        }
    }
}
