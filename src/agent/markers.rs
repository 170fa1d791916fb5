//! The phrases by which clients frame what they add to a prompt: instruction files, skills,
//! attached files and reminders. Seen in Claude Code 2.1.358, Codex 0.177.4, Gemini CLI 0.72.0,
//! Copilot CLI 1.0.102 and OpenCode 1.19.5. A phrase that changes costs a label, never a token.

use super::tools::{file_read, mcp_server};
use crate::json::Document;
use crate::record::{PartKind, Purpose};

/// A stretch of one text that is one kind of thing.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Piece<'a> {
    pub kind: PartKind,
    pub text: &'a str,
    /// The path of the instruction file that it is.
    pub instructions: Option<String>,
    /// The MCP server that it describes.
    pub server: Option<&'a str>,
    /// The path of the attached file whose text comes next.
    pub announces: Option<String>,
}

/// Tags around a client's own words, and where each ends.
const WRAPPERS: [(&str, &str); 6] = [
    ("<system-reminder>", "</system-reminder>"),
    ("<session_context>", "</session_context>"),
    ("<environment_context>", "</environment_context>"),
    ("<permissions instructions>", "</permissions instructions>"),
    ("--- Content from referenced files ---", "--- Content from referenced files ---"),
    ("--- End of content ---", "--- End of content ---"),
];
const SUMMARIES: [&str; 3] = [
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "<state_snapshot>",
];

/// Where a stretch stops.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    /// After the line that holds this.
    After(&'static str),
    /// Before the line that starts with this.
    Before(&'static str),
    /// Before the first paragraph that is not a list item.
    ListEnds,
    NextMarker,
    LineEnds,
}

/// Cuts `text` into pieces that together are all of it. `plain` is the kind of what no marker claims.
pub fn split(plain: PartKind, text: &str) -> Vec<Piece<'_>> {
    if matches!(plain, PartKind::ModelText | PartKind::File) || text.trim().is_empty() {
        return vec![Piece { kind: plain, text, ..Piece::default() }];
    }
    let mut pieces: Vec<Piece<'_>> = Vec::new();
    let mut reader =
        Reader { plain, wrapper_end: None, stretch: None, in_servers: false, after_blank: false };
    let (mut start, mut end) = (0, 0);
    for line in text.split_inclusive('\n') {
        let piece = reader.line(line.trim());
        let same = |last: &Piece<'_>| {
            piece.as_ref().is_none_or(|piece| Piece { text: "", ..last.clone() } == *piece)
        };
        if !pieces.last().is_some_and(same)
            && let Some(piece) = piece
        {
            start = if pieces.is_empty() { 0 } else { end };
            pieces.push(piece);
        }
        end += line.len();
        if let Some(last) = pieces.last_mut() {
            last.text = &text[start..end];
        }
    }
    pieces
}

struct Reader<'a> {
    plain: PartKind,
    wrapper_end: Option<&'static str>,
    stretch: Option<(Piece<'a>, Until)>,
    /// Under the heading of Claude Code's instructions from MCP servers.
    in_servers: bool,
    after_blank: bool,
}

impl<'a> Reader<'a> {
    /// What `line` belongs to, without its text. A blank line goes with the one before.
    fn line(&mut self, line: &'a str) -> Option<Piece<'a>> {
        let after_blank = std::mem::replace(&mut self.after_blank, line.is_empty());
        if line.is_empty() {
            return None;
        }
        self.stretch.take_if(|(_, until)| match *until {
            Until::Before(next) => line.starts_with(next),
            Until::ListEnds => after_blank && !line.starts_with("- "),
            Until::LineEnds => true,
            Until::After(_) | Until::NextMarker => false,
        });
        if self.wrapper_end.is_none() && self.stretch.is_none() {
            self.wrapper_end =
                WRAPPERS.iter().find(|(start, _)| line.starts_with(start)).map(|(_, end)| *end);
        }
        // A file's own lines are not markers, whatever they say.
        if !matches!(self.stretch, Some((_, Until::After(_))))
            && let Some(stretch) = self.marker(line)
        {
            self.stretch = Some(stretch);
        }
        let unclaimed = if self.wrapper_end.is_some() && self.plain == PartKind::Prompt {
            PartKind::Reminder
        } else {
            self.plain
        };
        let piece = self
            .stretch
            .as_ref()
            .map_or(Piece { kind: unclaimed, ..Piece::default() }, |(piece, _)| piece.clone());
        self.stretch.take_if(|(_, until)| matches!(*until, Until::After(end) if line.contains(end)));
        if self.wrapper_end.take_if(|end| line.ends_with(*end)).is_some() {
            (self.stretch, self.in_servers) = (None, false);
        }
        Some(piece)
    }

    fn marker(&mut self, line: &'a str) -> Option<(Piece<'a>, Until)> {
        let of = |kind, until| Some((Piece { kind, ..Piece::default() }, until));
        let file = |path: &str, until| {
            Some((
                Piece {
                    kind: PartKind::Instructions,
                    instructions: Some(path.to_owned()),
                    ..Piece::default()
                },
                until,
            ))
        };
        let server = |name, until| {
            Some((Piece { kind: PartKind::McpServer, server: Some(name), ..Piece::default() }, until))
        };
        let announce = |path| {
            Some((Piece { kind: PartKind::Reminder, announces: path, ..Piece::default() }, Until::NextMarker))
        };
        if let Some(folder) = line.strip_prefix("# AGENTS.md instructions") {
            let path = folder
                .strip_prefix(" for ")
                .map_or("AGENTS.md".to_owned(), |folder| format!("{folder}/AGENTS.md"));
            return file(&path, Until::After("</INSTRUCTIONS>"));
        }
        if let Some(path) = bare_announcement(line) {
            return announce(Some(path.to_owned()));
        }
        if SUMMARIES.iter().any(|start| line.starts_with(start)) && self.plain == PartKind::Prompt {
            return of(PartKind::Summary, Until::NextMarker);
        }
        // The rest are never taken from what a person typed, since they would store part of it as a name.
        if self.plain == PartKind::Prompt && self.wrapper_end.is_none() {
            return None;
        }
        if let Some(rest) = line.strip_prefix("Contents of ").and_then(|rest| rest.strip_suffix(':')) {
            let path =
                rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map_or(rest, |(path, _)| path);
            return file(path, Until::NextMarker).filter(|_| is_path(path));
        }
        if let Some(path) = line
            .strip_prefix("--- Context from: ")
            .map(|path| path.trim_end_matches(" ---"))
            .filter(|path| is_path(path))
        {
            return file(path, Until::After("--- End of Context from"));
        }
        if let Some(path) = line.strip_prefix("Instructions from: ").filter(|path| is_path(path)) {
            return file(path, Until::Before("Skills provide specialized"));
        }
        if let Some(input) = line.strip_prefix("Called the Read tool with the following input: ") {
            return announce(
                Document::parse(input.as_bytes()).ok().and_then(|input| file_read("Read", input.root(), "")),
            );
        }
        if let Some(name) = mcp_server(None, line).filter(|_| !line.contains(' ') && self.stretch.is_none()) {
            return server(name, Until::LineEnds);
        }
        match line {
            "<custom_instruction>" => file("custom instructions", Until::After("</custom_instruction>")),
            "<skills_instructions>" => of(PartKind::Skills, Until::After("</skills_instructions>")),
            "<available_skills>" => of(PartKind::Skills, Until::After("</available_skills>")),
            "# MCP Server Instructions" => {
                self.in_servers = true;
                of(PartKind::Reminder, Until::LineEnds)
            }
            _ if line.starts_with("Result of calling the Read tool:") => {
                of(PartKind::File, Until::After("</system-reminder>"))
            }
            _ if line.starts_with("The following skills are available") => {
                self.in_servers = false;
                of(PartKind::Skills, Until::ListEnds)
            }
            _ => server(
                line.strip_prefix("## ").filter(|name| self.in_servers && !name.contains(' '))?,
                Until::Before("Today's date is"),
            ),
        }
    }
}

fn bare_announcement(line: &str) -> Option<&str> {
    line.strip_prefix("Content from @")?.strip_suffix(':').filter(|path| is_path(path))
}

/// What follows a marker is stored as a name, so it must be a file's and not a sentence.
fn is_path(text: &str) -> bool {
    let is_extension =
        |end: &str| (1..=5).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let has_extension = text.rsplit_once('.').is_some_and(|(_, end)| is_extension(end));
    !text.contains('\n') && (has_extension || !text.contains(' ') && text.contains(['/', '\\']))
}

/// Whether `text` only names a file, whose content Gemini CLI then sends as a part of its own.
pub fn is_bare_announcement(text: &str) -> bool {
    bare_announcement(text.trim()).is_some()
}

/// What a request with this system prompt and no tools is for.
pub fn purpose(system: &str) -> Option<Purpose> {
    let opening = system[..system.floor_char_boundary(400)].to_ascii_lowercase();
    if opening.contains("task routing") || opening.contains("classif") || opening.contains("security monitor")
    {
        Some(Purpose::Classifier)
    } else {
        (opening.contains("title")
            && ["generat", "session", "conversation"].iter().any(|word| opening.contains(word)))
        .then_some(Purpose::Title)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(plain: PartKind, text: &str) -> Vec<String> {
        let pieces = split(plain, text);
        assert_eq!(pieces.iter().map(|piece| piece.text).collect::<String>(), text);
        let name = |piece: &Piece<'_>| {
            piece
                .instructions
                .clone()
                .or(piece.announces.clone())
                .or(piece.server.map(Into::into))
                .unwrap_or_default()
        };
        pieces.iter().map(|piece| format!("{:?} {}", piece.kind, name(piece)).trim().to_owned()).collect()
    }

    #[test]
    fn each_instruction_file_is_a_piece_of_its_own() {
        let text = "\n<system-reminder>\nintro\n\nContents of /h/CLAUDE.md (global):\n\na\nContents of /p (2)/CLAUDE.md (project):\nb\n</system-reminder>\nhello";
        assert_eq!(
            outline(PartKind::Prompt, text),
            ["Reminder", "Instructions /h/CLAUDE.md", "Instructions /p (2)/CLAUDE.md", "Prompt"]
        );
    }

    #[test]
    fn deferred_tools_and_skills_are_told_from_the_reminder_around_them() {
        let text = "tools:\nWebFetch\nmcp__jira__a\nmcp__jira__b\n\nagents\nThe following skills are available:\n\n- one\nmore\n- two\n\ndate";
        assert_eq!(
            outline(PartKind::Reminder, text),
            ["Reminder", "McpServer jira", "Reminder", "Skills", "Reminder"]
        );
    }

    #[test]
    fn a_typed_line_never_becomes_a_name() {
        assert_eq!(
            outline(PartKind::Prompt, "Contents of my/diary:\nContent from @Ada on the merger:"),
            ["Prompt"]
        );
        assert_eq!(outline(PartKind::System, "Instructions from: my boss"), ["System"]);
    }
}
