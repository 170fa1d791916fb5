//! Cuts a text at the phrases with which agents frame what they add to a prompt: instruction files, skills,
//! attached files and reminders. If an agent changes a phrase, a part gets the wrong label, but its tokens
//! are still counted.

use crate::record::{PartKind, Purpose};

/// Room for a plugin's name and its skill's.
const MAX_NAME_BYTES: usize = 100;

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
    /// The skill or slash command whose text it is, or whose entry in the list of skills.
    pub skill: Option<&'a str>,
}

/// One agent's phrases.
pub struct Phrases {
    /// The opening and closing tags around the agent's own words.
    pub wrappers: &'static [(&'static str, &'static str)],
    /// How the summary of a compacted conversation begins.
    pub summary: Option<&'static str>,
    /// How it begins to ask for that summary, where only the text shows that it does.
    pub asks_for_summary: Option<&'static str>,
    /// The skill or slash command whose text comes as the next prompt, if a whole text or result says so.
    pub announced_skill: fn(&str) -> Option<&str>,
    /// The stretch that a line opens, if the line is one of this agent's markers.
    pub marker: for<'a> fn(&'a str, &Context) -> Option<Stretch<'a>>,
}

impl Phrases {
    pub const NONE: Self = Self {
        wrappers: &[],
        summary: None,
        asks_for_summary: None,
        announced_skill: |_| None,
        marker: |_, _| None,
    };
}

/// What stands before a line.
#[derive(Default)]
pub struct Context {
    /// The last [`Stretch::heading`]. A list of skills, or the end of a wrapper, clears it.
    pub heading: Option<&'static str>,
    pub in_stretch: bool,
}

/// A run of lines that a marker opens.
pub struct Stretch<'a> {
    piece: Piece<'a>,
    until: Until,
    heading: Option<&'static str>,
    counts_in_prompts: bool,
}

impl<'a> Stretch<'a> {
    pub fn of(kind: PartKind, until: Until) -> Self {
        Self { piece: Piece { kind, ..Piece::default() }, until, heading: None, counts_in_prompts: false }
    }

    pub fn instructions(path: &str, until: Until) -> Self {
        let mut stretch = Self::of(PartKind::Instructions, until);
        stretch.piece.instructions = Some(path.to_owned());
        stretch
    }

    pub fn server(name: &'a str, until: Until) -> Self {
        let mut stretch = Self::of(PartKind::McpServer, until);
        stretch.piece.server = Some(name);
        stretch
    }

    pub fn skill(name: &'a str, until: Until) -> Self {
        let mut stretch = Self::of(PartKind::Reminder, until);
        stretch.piece.skill = Some(name);
        stretch
    }

    /// A skill that comes in a user message between two tags. `attribute` begins with its name and a quote.
    pub fn tagged_skill(attribute: &'a str, closing_tag: &'static str) -> Option<Self> {
        let (name, _) = attribute.split_once('"').filter(|(name, _)| is_name(name))?;
        Some(Self::skill(name, Until::After(closing_tag)).also_in_prompts())
    }

    /// Says that the text of the attached file at `path` comes next.
    pub fn announcement(path: Option<String>) -> Self {
        let mut stretch = Self::of(PartKind::Reminder, Until::NextMarker);
        stretch.piece.announces = path;
        stretch
    }

    /// One line, under which later lines can be markers.
    pub fn heading(kind: PartKind, heading: &'static str) -> Self {
        Self { heading: Some(heading), ..Self::of(kind, Until::LineEnds) }
    }

    /// For a marker that the agent sends in a user message, outside any wrapper. All others are ignored
    /// there, since they would store part of what a person typed as a name.
    pub fn also_in_prompts(self) -> Self {
        Self { counts_in_prompts: true, ..self }
    }
}

/// Where a stretch stops.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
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
    let mut reader = Reader { plain, wrapper_end: None, stretch: None, heading: None, after_blank: false };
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
    stretch: Option<Stretch<'a>>,
    heading: Option<&'static str>,
    after_blank: bool,
}

impl<'a> Reader<'a> {
    /// What `line` belongs to, without its text. A blank line goes with the one before.
    fn line(&mut self, line: &'a str) -> Option<Piece<'a>> {
        let after_blank = std::mem::replace(&mut self.after_blank, line.is_empty());
        if line.is_empty() {
            return None;
        }
        self.stretch.take_if(|open| match open.until {
            Until::Before(next) => line.starts_with(next),
            Until::ListEnds => after_blank && !line.starts_with("- "),
            Until::LineEnds => true,
            Until::After(_) | Until::NextMarker => false,
        });
        if self.wrapper_end.is_none() && self.stretch.is_none() {
            let mut wrappers = super::all().flat_map(|agent| agent.phrases.wrappers);
            self.wrapper_end = wrappers.find(|(start, _)| line.starts_with(start)).map(|(_, end)| *end);
        }
        // A file's own lines are not markers, whatever they say.
        if !matches!(self.stretch, Some(Stretch { until: Until::After(_), .. }))
            && let Some(stretch) = self.marker(line)
        {
            if stretch.heading.is_some() || stretch.piece.kind == PartKind::Skills {
                self.heading = stretch.heading;
            }
            self.stretch = Some(stretch);
        }
        if let Some(list) = self.stretch.as_mut().filter(|open| open.piece.kind == PartKind::Skills) {
            list.piece.skill = listed_skill(line, list.piece.skill);
        }
        let unclaimed = if self.wrapper_end.is_some() && self.plain == PartKind::Prompt {
            PartKind::Reminder
        } else {
            self.plain
        };
        let piece = self
            .stretch
            .as_ref()
            .map_or(Piece { kind: unclaimed, ..Piece::default() }, |open| open.piece.clone());
        self.stretch.take_if(|open| matches!(open.until, Until::After(end) if line.contains(end)));
        if self.wrapper_end.take_if(|end| line.ends_with(*end)).is_some() {
            self.stretch = None;
            self.heading = None;
        }
        Some(piece)
    }

    fn marker(&self, line: &'a str) -> Option<Stretch<'a>> {
        let is_prompt = self.plain == PartKind::Prompt;
        let mut summaries = super::all().filter_map(|agent| agent.phrases.summary);
        if is_prompt && summaries.any(|start| line.starts_with(start)) {
            return Some(Stretch::of(PartKind::Summary, Until::NextMarker));
        }
        let may_be_typed = is_prompt && self.wrapper_end.is_none();
        let context = Context { heading: self.heading, in_stretch: self.stretch.is_some() };
        marker(line, &context).filter(|stretch| stretch.counts_in_prompts || !may_be_typed)
    }
}

fn marker<'a>(line: &'a str, context: &Context) -> Option<Stretch<'a>> {
    // Several agents list their skills in this form.
    if line == "<available_skills>" {
        return Some(Stretch::of(PartKind::Skills, Until::After("</available_skills>")));
    }
    super::all().find_map(|agent| (agent.phrases.marker)(line, context))
}

/// The skill that a line of the list is about. An entry is `- name: description`, and may go on for lines.
fn listed_skill<'a>(line: &'a str, earlier: Option<&'a str>) -> Option<&'a str> {
    let Some(entry) = line.strip_prefix("- ") else {
        return earlier.filter(|_| !line.starts_with(['#', '<']));
    };
    let name = entry.split_once(": ").map_or(entry, |(name, _)| name);
    Some(name).filter(|name| is_name(name) && !name.contains(char::is_uppercase))
}

/// What follows a marker is stored as a name, so it must be a file's and not a sentence.
pub(super) fn is_path(text: &str) -> bool {
    let is_extension =
        |end: &str| (1..=5).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let has_extension = text.rsplit_once('.').is_some_and(|(_, end)| is_extension(end));
    !text.contains('\n') && (has_extension || !text.contains(' ') && text.contains(['/', '\\']))
}

/// The same for the name of a skill, a subagent or a program.
pub(super) fn is_name(text: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&text.len())
        && !text.starts_with('-')
        && text.chars().all(|letter| letter.is_alphanumeric() || "-_.:+".contains(letter))
}

/// The skill or slash command whose text the agent sends as the next prompt after `text`.
pub fn announced_skill(text: &str) -> Option<&str> {
    super::all().find_map(|agent| (agent.phrases.announced_skill)(text)).filter(|name| is_name(name))
}

/// Whether `text` only names a file, whose content the agent then sends as a part of its own.
pub fn is_bare_announcement(text: &str) -> bool {
    let line = text.trim();
    let is_bare = |stretch: Stretch| stretch.counts_in_prompts && stretch.piece.announces.is_some();
    !line.contains('\n') && marker(line, &Context::default()).is_some_and(is_bare)
}

pub fn asks_for_summary(prompt: &str) -> bool {
    super::all()
        .filter_map(|agent| agent.phrases.asks_for_summary)
        .any(|start| prompt.trim_start().starts_with(start))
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
            ["Reminder", "McpServer jira", "Reminder", "Skills", "Skills", "Skills", "Reminder"]
        );
        let skills = Vec::from_iter(split(PartKind::Reminder, text).iter().filter_map(|piece| piece.skill));
        assert_eq!(skills, ["one", "two"]);
    }

    #[test]
    fn a_skill_ends_at_its_closing_tag() {
        let pieces =
            split(PartKind::Prompt, "<skill name=\"ledger\" location=\"a\">\nbody\n</skill>\n\ntyped");
        assert_eq!(Vec::from_iter(pieces.iter().map(|piece| piece.skill)), [Some("ledger"), None]);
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
