//! The editors that start agents, and where each keeps its settings. All of it is from their documentation.

use std::path::PathBuf;

use crate::environment::Environment;

pub struct Editor {
    pub title: &'static str,
    pub settings: PathBuf,
    pub starts_agents: StartsAgents,
}

pub enum StartsAgents {
    /// Through the extensions in this folder.
    ByExtension(PathBuf),
    /// Over ACP, by the `command` and `args` of each entry under [`AGENT_SERVERS`].
    ByCommand,
}

pub const AGENT_SERVERS: &str = "agent_servers";
/// The list of an editor's settings that are not copied to the user's other machines.
pub const UNSYNCED_SETTINGS: &str = "settingsSync.ignoredSettings";

/// Each one's title, its folder among the applications' settings, and its folder in the home folder.
const VS_CODE_FAMILY: [(&str, &str, &str); 5] = [
    ("VS Code", "Code", ".vscode"),
    ("VS Code Insiders", "Code - Insiders", ".vscode-insiders"),
    ("VSCodium", "VSCodium", ".vscode-oss"),
    ("Cursor", "Cursor", ".cursor"),
    ("Windsurf", "Windsurf", ".windsurf"),
];

/// Whether installed or not.
pub fn all(environment: &Environment) -> Vec<Editor> {
    let home = environment.home();
    let config = environment.folder("XDG_CONFIG_HOME", ".config");
    let applications =
        if cfg!(target_os = "macos") { home.join("Library/Application Support") } else { config.clone() };
    let by_extension = |title, settings, folder: &str| Editor {
        title,
        settings,
        starts_agents: StartsAgents::ByExtension(home.join(folder).join("extensions")),
    };
    let by_command = |title, settings| Editor { title, settings, starts_agents: StartsAgents::ByCommand };
    let local = VS_CODE_FAMILY.map(|(title, name, folder)| {
        by_extension(title, applications.join(name).join("User/settings.json"), folder)
    });
    let others = [
        by_extension(
            "VS Code Server",
            home.join(".vscode-server/data/Machine/settings.json"),
            ".vscode-server",
        ),
        by_command("Zed", config.join("zed/settings.json")),
        by_command("JetBrains", home.join(".jetbrains/acp.json")),
    ];
    local.into_iter().chain(others).collect()
}
