//! What the agents' tool names and arguments mean: which kind of tool, MCP server, file or program.

use super::Client;
use super::markers::is_name;
use super::shell::Script;
use crate::json::{Kind, Value};

/// The arguments in which a tool is given a file.
pub const PATH_KEYS: [&str; 7] =
    ["file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "files"];
/// A longer list of programs would not fit a report's row.
const MAX_PROGRAMS: usize = 3;

/// One agent's built-in tools. Each list holds names that are separated by spaces, and case is ignored.
pub struct Tools {
    pub shell: &'static str,
    pub write: &'static str,
    /// Those that show one file.
    pub read: &'static str,
    /// Those that show parts of several files.
    pub search: &'static str,
    pub web: &'static str,
    /// Those that load the skill that they are given.
    pub skill: &'static str,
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
        lists.into_iter().find(|(_, names)| holds(names, tool)).map(|(kind, _)| kind)
    }
}

fn holds(names: &str, tool: &str) -> bool {
    names.split_ascii_whitespace().any(|name| name.eq_ignore_ascii_case(tool))
}

/// The kind of a tool that some agent has built in.
pub fn built_in(tool: &str) -> Option<ToolKind> {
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

/// What a call's result is about, as far as its arguments show.
#[derive(Default)]
pub struct Subject {
    /// The one file that the call does nothing but read.
    pub file: Option<String>,
    /// The file that each command of a script reads, in order, if they all do and the files differ.
    pub files: Vec<String>,
    /// The programs that it runs, such as `git` or `make + pytest`.
    pub program: Option<String>,
    pub skill: Option<String>,
}

impl Subject {
    /// `text` is the call's arguments as they were written.
    pub fn of(tool: &str, arguments: Value<'_>, text: &str) -> Self {
        if super::all().any(|agent| holds(agent.tools.skill, tool)) {
            let name = arguments.get("skill").or(arguments.get("name")).str();
            let skill = Some(name.trim_start_matches('/')).filter(|name| is_name(name));
            return Self { skill: skill.map(Into::into), ..Self::default() };
        }
        let (kind, command) = (built_in(tool), command(arguments));
        if kind == Some(ToolKind::Read) {
            let file = PATH_KEYS.iter().find_map(|key| arguments.get(key).text());
            return Self { file: file.map(Into::into), ..Self::default() };
        }
        let line = match command.kind() {
            Kind::String => command.str().into_owned(),
            Kind::Array => {
                let words: Vec<_> = command.items().map(Value::str).collect();
                shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default()
            }
            _ if tool == "exec" => {
                return Self::of_commands(&super::codex::script::commands(text).unwrap_or_default());
            }
            _ => return Self::default(),
        };
        let subject = Self::of_commands(&[line]);
        // Another tool's command may be a query or a sentence, whose first word is no program.
        if kind == Some(ToolKind::Shell) { subject } else { Self { program: None, ..subject } }
    }

    fn of_commands(lines: &[String]) -> Self {
        let scripts: Vec<_> = lines.iter().map(|line| Script::parse(line)).collect();
        let files = scripts.iter().map(Script::printed_file).collect::<Option<Vec<_>>>().unwrap_or_default();
        if let Some(file) = files.first().filter(|&first| files.iter().all(|file| file == first)) {
            return Self { file: Some(file.clone()), ..Self::default() };
        }
        let programs = scripts.iter().map(Script::programs).collect::<Option<Vec<_>>>();
        let mut programs = programs.unwrap_or_default().concat();
        programs.sort_unstable();
        programs.dedup();
        let program = (1..=MAX_PROGRAMS).contains(&programs.len()).then(|| programs.join(" + "));
        Self { files, program, ..Self::default() }
    }
}

/// The tools that a call's script calls in turn. `None` if the tool takes no script.
pub fn called_by_script(tool: &str, text: &str) -> Option<Vec<String>> {
    (tool == "exec").then(|| super::codex::script::tools(text))
}

/// The task that a call may hand to a subagent, and the name of the subagent that it asks for.
pub fn delegation(arguments: Value<'_>) -> (Option<std::borrow::Cow<'_, str>>, Option<String>) {
    let name = arguments.get("subagent_type").text().filter(|name| is_name(name));
    (arguments.get("prompt").text(), name.map(Into::into))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    fn read(tool: &str, text: &str) -> Option<String> {
        let document = Document::parse(text.as_bytes());
        Subject::of(tool, document.as_ref().map(Document::root).unwrap_or_default(), text).file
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
