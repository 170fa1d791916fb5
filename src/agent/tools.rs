//! What the agents' tool names and arguments mean: which kind of tool, which MCP server and which file.

use super::Client;
use crate::json::{Document, Kind, Value};

/// The arguments in which a tool is given a file.
pub const PATH_KEYS: [&str; 7] =
    ["file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "files"];
/// Programs that do nothing but print a file. Codex has no other way to read one.
const PRINTERS: [&str; 5] = ["cat", "head", "tail", "nl", "sed"];

/// One agent's built-in tools. Each list holds names that are separated by spaces, and case is ignored.
pub struct Tools {
    pub shell: &'static str,
    pub write: &'static str,
    /// Those that show one file.
    pub read: &'static str,
    /// Those that show parts of several files.
    pub search: &'static str,
    pub web: &'static str,
    /// Those that would otherwise be taken for an MCP tool by their name, or for a shell by their arguments.
    pub other: &'static str,
    /// The server in the name of an MCP tool, if the agent does not write `mcp__server__tool`.
    pub mcp_server: fn(&str) -> Option<&str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    Write,
    Read,
    Search,
    Web,
    Mcp,
    /// Any other built-in tool, such as a subagent or a list of tasks.
    Other,
}

impl Tools {
    fn kind(&self, tool: &str) -> Option<ToolKind> {
        let lists = [
            (ToolKind::Shell, self.shell),
            (ToolKind::Write, self.write),
            (ToolKind::Read, self.read),
            (ToolKind::Search, self.search),
            (ToolKind::Web, self.web),
            (ToolKind::Other, self.other),
        ];
        let holds = |names: &str| names.split_ascii_whitespace().any(|name| name.eq_ignore_ascii_case(tool));
        lists.into_iter().find(|(_, names)| holds(names)).map(|(kind, _)| kind)
    }
}

/// The kind of a tool that some agent has built in.
fn built_in(tool: &str) -> Option<ToolKind> {
    super::all().find_map(|agent| agent.tools.kind(tool))
}

impl ToolKind {
    /// A tool that no table lists counts as a shell if it is given a command. So an agent that adds or
    /// renames a shell tool does not slip past the action guard.
    pub fn of(client: Client, tool: &str, arguments: Value<'_>) -> Self {
        // Agents run each other's hooks, so these prefixes count for all of them.
        let has_mcp_prefix = tool.starts_with("mcp_") || tool.starts_with("MCP:");
        match built_in(tool) {
            Some(kind) => kind,
            None if has_mcp_prefix || mcp_server(Some(client), tool).is_some() => Self::Mcp,
            None if command(arguments).kind() == Kind::String => Self::Shell,
            None => Self::Other,
        }
    }
}

fn command(arguments: Value<'_>) -> Value<'_> {
    arguments.get("command").or(arguments.get("cmd"))
}

/// The MCP server that a tool of this name belongs to.
pub fn mcp_server(client: Option<Client>, tool: &str) -> Option<&str> {
    let server = match tool.strip_prefix("mcp__") {
        Some(rest) => rest.split_once("__")?.0,
        None => {
            let tools = &client?.agent().tools;
            if tools.kind(tool).is_some() {
                return None;
            }
            (tools.mcp_server)(tool)?
        }
    };
    (!server.is_empty()).then_some(server)
}

/// The MCP server whose resources a built-in tool is asked to list or read.
pub fn resource_server<'a>(tool: &str, arguments: Value<'a>) -> Option<std::borrow::Cow<'a, str>> {
    if tool.contains("McpResource") || tool.contains("mcp_resource") {
        arguments.get("server").text()
    } else {
        None
    }
}

/// The one file that a call does nothing but read. `text` is its arguments as they were written.
pub fn file_read(tool: &str, arguments: Value<'_>, text: &str) -> Option<String> {
    if built_in(tool) == Some(ToolKind::Read) {
        return PATH_KEYS.iter().find_map(|key| arguments.get(key).text()).map(Into::into);
    }
    let command = command(arguments);
    match command.kind() {
        Kind::String => printed_file(&command.str()),
        Kind::Array => printed_file(&command.items().last()?.str()),
        _ if tool == "exec" => printed_file(&scripted_command(text)?),
        _ => None,
    }
}

/// The command in a script of Codex 0.177's code mode, if the script calls one tool once.
fn scripted_command(script: &str) -> Option<String> {
    if script.matches("tools.").count() != 1 {
        return None;
    }
    let (_, after) = script.split_once("tools.exec_command(")?;
    let (_, value) = after.split_once("cmd")?;
    let value = value.trim_start_matches(['"', ':', ' ']);
    let literal = format!("\"{}\"", value.split_once('"')?.0);
    Document::parse(literal.as_bytes()).ok()?.root().text().map(Into::into)
}

fn printed_file(command: &str) -> Option<String> {
    if command.contains(['|', '&', ';', '<', '>', '$', '`', '*', '?', '\n']) {
        return None;
    }
    let words = shlex::split(command)?;
    let (program, rest) = words.split_first()?;
    let is_line_range = |word: &str| {
        word.trim_end_matches('p').bytes().all(|byte| byte.is_ascii_digit() || b",+".contains(&byte))
    };
    if program == "sed" && !matches!(rest, [quiet, range, _] if quiet == "-n" && is_line_range(range)) {
        return None;
    }
    let files: Vec<_> = rest.iter().filter(|word| !word.starts_with('-') && !is_line_range(word)).collect();
    (files.len() == 1 && PRINTERS.contains(&program.as_str())).then(|| files[0].clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(tool: &str, text: &str) -> Option<String> {
        file_read(
            tool,
            Document::parse(text.as_bytes()).as_ref().map(Document::root).unwrap_or_default(),
            text,
        )
    }

    #[test]
    fn a_command_names_a_file_only_if_it_just_prints_one() {
        assert_eq!(
            read("Bash", r#"{"command": "sed -n '1,80p' 'my notes.md'"}"#).as_deref(),
            Some("my notes.md")
        );
        assert_eq!(
            read("exec", r#"text(await tools.exec_command({cmd: "cat a.rs"}))"#).as_deref(),
            Some("a.rs")
        );
        for command in [
            "cat a b",
            "cat a | sort",
            "rm a",
            "sed s/x/y/ a",
            "cat $FILE",
            "sed s/x/y/",
            "sed -i -es/x/y/ a",
        ] {
            assert_eq!(read("Bash", &serde_json::json!({"command": command}).to_string()), None, "{command}");
        }
    }

    #[test]
    fn each_clients_names_give_the_server() {
        assert_eq!(mcp_server(None, "mcp__my_jira__find_all"), Some("my_jira"));
        assert_eq!(
            mcp_server(Some(Client::Copilot), "github-mcp-server-search_code"),
            Some("github-mcp-server")
        );
        assert_eq!(mcp_server(Some(Client::OpenCode), "jira_find_all"), Some("jira"));
        assert_eq!(mcp_server(Some(Client::Gemini), "read_file"), None);
    }
}
