//! What the clients' tool names and arguments mean: which MCP server, and which file.

use super::Client;
use crate::json::{Document, Kind, Value};

/// Of Claude Code, Gemini CLI, Copilot CLI and OpenCode, in lower case.
const READ_TOOLS: [&str; 5] = ["read", "read_file", "view", "view_image", "notebookread"];
const PATH_KEYS: [&str; 5] = ["file_path", "filePath", "path", "absolute_path", "notebook_path"];
/// Programs that do nothing but print a file. Codex has no other way to read one.
const PRINTERS: [&str; 5] = ["cat", "head", "tail", "nl", "sed"];

/// The MCP server that a tool of this name belongs to.
pub fn mcp_server(client: Option<Client>, tool: &str) -> Option<&str> {
    let server = match (tool.strip_prefix("mcp__"), client) {
        (Some(rest), _) => rest.split_once("__"),
        (None, Some(Client::Gemini)) => tool.strip_prefix("mcp_")?.split_once('_'),
        // Its own tools have no hyphen, and OpenCode's no underscore but for these.
        (None, Some(Client::Copilot)) => tool.rsplit_once('-'),
        (None, Some(Client::OpenCode)) if !matches!(tool, "apply_patch" | "plan_enter" | "plan_exit") => {
            tool.split_once('_')
        }
        _ => None,
    };
    server.map(|(server, _)| server).filter(|server| !server.is_empty())
}

/// The MCP server whose resources a built-in tool is asked to list or read.
pub fn resource_server<'a>(tool: &str, arguments: Value<'a>) -> Option<std::borrow::Cow<'a, str>> {
    arguments.get("server").text().filter(|_| tool.contains("McpResource") || tool.contains("mcp_resource"))
}

/// The one file that a call does nothing but read. `text` is its arguments as they were written.
pub fn file_read(tool: &str, arguments: Value<'_>, text: &str) -> Option<String> {
    if READ_TOOLS.iter().any(|name| tool.eq_ignore_ascii_case(name)) {
        return PATH_KEYS.iter().find_map(|key| arguments.get(key).text()).map(Into::into);
    }
    let command = arguments.get("command").or(arguments.get("cmd"));
    match command.kind() {
        Kind::String => printed_file(&command.str()),
        Kind::Array => printed_file(&command.items().last()?.str()),
        _ if tool == "exec" => printed_file(&scripted_command(text)?),
        _ => None,
    }
}

/// The command in a script of Codex 0.177's code mode, if the script calls one tool once.
fn scripted_command(script: &str) -> Option<String> {
    let (_, after) =
        script.split_once("tools.exec_command(").filter(|_| script.matches("tools.").count() == 1)?;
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
    let mut files = rest.iter().filter(|word| !word.starts_with('-') && !is_line_range(word));
    files.next().filter(|_| files.next().is_none() && PRINTERS.contains(&program.as_str())).cloned()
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
