//! Each provider and each model in pi's `models.json` may have a base URL.

use crate::agent::CommandLine;
use crate::agent::route::{Route, Routing, read_json};

pub const ROUTING: Routing =
    Routing { read_settings, ..Routing::by_variables("install, remove, uninstall, update, list, config") };

fn read_settings(_: &CommandLine, route: &mut Route) {
    let settings = read_json(&(super::AGENT.home)(&route.environment).join("models.json"));
    for (_, provider) in settings["providers"].as_object().into_iter().flatten() {
        for entry in provider["models"].as_array().into_iter().flatten().chain([provider]) {
            route.add_base_url(entry["baseUrl"].as_str());
        }
    }
}
