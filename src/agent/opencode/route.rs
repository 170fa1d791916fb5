//! OpenCode 1.19.5. Each provider in its settings may have a base URL.

use crate::agent::CommandLine;
use crate::agent::route::{Route, Routing, parse_json, read_json};

pub const ROUTING: Routing = Routing {
    read_settings,
    ..Routing::by_variables(
        "completion, mcp, providers, auth, upgrade, uninstall, models, stats, export, import, session, db",
    )
};

const FILES: [&str; 3] = ["opencode.json", "opencode.jsonc", "config.json"];

fn read_settings(_: &CommandLine, route: &mut Route) {
    let environment = route.environment.clone();
    let global = [(super::AGENT.home)(&environment)]
        .into_iter()
        .chain(environment.var("OPENCODE_CONFIG_DIR").map(Into::into));
    let global = global.flat_map(|folder| FILES.map(|name| folder.join(name)));
    let project =
        environment.cwd().ancestors().flat_map(|folder| [folder.to_owned(), folder.join(".opencode")]);
    let project = project.flat_map(|folder| [folder.join(FILES[0]), folder.join(FILES[1])]);
    let files = global.chain(project).chain(environment.var("OPENCODE_CONFIG").map(Into::into));
    for settings in
        files.map(|path| read_json(&path)).chain(environment.var("OPENCODE_CONFIG_CONTENT").map(parse_json))
    {
        for (_, provider) in settings["provider"].as_object().into_iter().flatten() {
            for url in
                [&provider["options"]["baseURL"], &provider["api"]].into_iter().filter_map(|url| url.as_str())
            {
                // `{env:NAME}` stands for a variable.
                let variable = url.strip_prefix("{env:").and_then(|rest| rest.split_once('}'));
                route.add_base_url(variable.map_or(Some(url), |(name, _)| environment.var(name)));
            }
        }
    }
}
