//! Codex 0.177.4. Its terminal interface starts a shared daemon that outlives it and keeps the first
//! launch's environment: a run would either slip past shim or leave a daemon aimed at a dead proxy.

use std::path::Path;

use toml::{Table, Value};

use crate::agent::CommandLine;
use crate::agent::route::{Adjustment, Route, Routing, steers_traffic};
use crate::files;
use crate::project::dotenv;

pub const ROUTING: Routing = Routing {
    read_settings,
    adjustment,
    prefers_upper_case: true,
    has_one_proxy: false,
    carries_mozillas_roots: false,
    commands_without_model: "login, logout, mcp, plugin, completion, update, archive, unarchive, delete, features, \
        help, app-server daemon stop",
    service: None,
};

const NO_DAEMON: &str = "--no-daemon";
const SYSTEM_FOLDER: &str = "/etc/codex";
const SYSTEM_FILES: [&str; 3] = ["config.toml", "managed_config.toml", "requirements.toml"];
const URL_KEYS: [&str; 3] = ["base_url", "openai_base_url", "chatgpt_base_url"];
/// Where `--oss` looks for Ollama and for LM Studio.
const LOCAL_MODELS: [&str; 2] = ["http://localhost:11434", "http://localhost:1234"];

fn read_settings(command: &CommandLine, route: &mut Route) {
    read_settings_under(Path::new(SYSTEM_FOLDER), command, route);
}

/// `system` is the folder of the administrator's settings.
fn read_settings_under(system: &Path, command: &CommandLine, route: &mut Route) {
    let home = (super::AGENT.home)(&route.environment);
    let profiles = ["-p", "--profile"]
        .into_iter()
        .flat_map(|flag| command.values_of(flag))
        .map(|(_, name)| home.join(format!("{name}.config.toml")));
    let project = route.environment.cwd().join(".codex/config.toml");
    let system = SYSTEM_FILES.map(|name| system.join(name));
    for path in system.into_iter().chain([home.join("config.toml"), project]).chain(profiles) {
        add_urls(&files::read_text(&path).unwrap_or_default().parse().unwrap_or_default(), route);
    }
    for (_, setting) in ["-c", "--config"].into_iter().flat_map(|flag| command.values_of(flag)) {
        match (setting.parse(), setting.split_once('=')) {
            (Ok(table), _) => add_urls(&table, route),
            // A value that is not TOML is taken as a string.
            (_, Some((key, url))) if key.trim().ends_with("base_url") => route.add_base_url(Some(url)),
            _ => {}
        }
    }
    if command.arguments().any(|word| word == "--oss") {
        LOCAL_MODELS.into_iter().for_each(|url| route.add_base_url(Some(url)));
    }
    let dotenv = home.join(".env");
    for (name, _) in dotenv::assignments(&dotenv).iter().filter(|(name, _)| steers_traffic(name)) {
        let path = dotenv.display();
        route.warnings.push(format!(
            "{path} sets {name}, and Codex prefers it to shim's. Move it to your shell's environment."
        ));
    }
}

fn add_urls(table: &Table, route: &mut Route) {
    for (key, value) in table.iter().filter(|(key, _)| *key != "mcp_servers") {
        match value {
            Value::Table(inner) => add_urls(inner, route),
            _ if URL_KEYS.contains(&key.as_str()) => route.add_base_url(value.as_str()),
            _ => {}
        }
    }
}

/// The flag goes before any subcommand, and is an error if given twice. `exec` uses no daemon,
/// and the commands that are about a daemon or another machine refuse the flag.
fn adjustment(command: &CommandLine, _: &Route, _: &[(&str, String)]) -> Adjustment {
    let needs_none = command.has_flag(&[NO_DAEMON, "--remote"])
        || command.arguments().any(|word| matches!(word, "queue" | "remote-control"))
        || matches!(command.arguments().next(), Some("exec" | "e"));
    if needs_none { Adjustment::None } else { Adjustment::Flag(command.start, NO_DAEMON) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Client;
    use crate::environment::Environment;

    #[test]
    fn the_administrators_files_name_gateways() {
        let folder = tempfile::tempdir().unwrap();
        let url = |name| format!("https://corp.example/{name}");
        for name in SYSTEM_FILES {
            let settings = format!("[model_providers.corp]\nbase_url = '{}'", url(name));
            std::fs::write(folder.path().join(name), settings).unwrap();
        }
        let command = CommandLine::of_client(Client::Codex, vec!["codex".into()]);
        let mut route =
            Route::of(&command, &Environment::new([], folder.path().into(), folder.path().into()));
        route.base_urls.clear();
        read_settings_under(folder.path(), &command, &mut route);
        assert_eq!(Vec::from_iter(route.base_urls.into_iter().map(|base| base.url)), SYSTEM_FILES.map(url));
    }
}
