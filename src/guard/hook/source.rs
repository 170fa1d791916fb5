//! The label that says where a text came from, such as `Read customers.csv`. It never holds a command.

use std::path::Path;

use crate::agent::hook::event::{EventKind, Origin, Tool};
use crate::agent::tools::ToolKind;
use crate::label::Scrubber;
use crate::terminal::clipped;

/// Longer than a line of the summary, and short enough to store for each event.
const MAX_COLUMNS: usize = 120;

pub fn label(kind: &EventKind, cwd: &Path, home: &Path) -> String {
    match kind {
        EventKind::Prompt { .. } | EventKind::Stop { .. } | EventKind::End => kind.noun().into(),
        EventKind::Call { tool, .. }
        | EventKind::Inbound { origin: Origin::Tool(tool) | Origin::Rendered(tool), .. } => {
            of_tool(tool, cwd, home)
        }
        EventKind::Inbound { origin: Origin::File(path), .. } => short(Path::new(&**path), cwd, home),
        EventKind::Inbound { origin: Origin::Client(name) | Origin::Other(name), .. } => name.to_string(),
    }
}

fn of_tool(tool: &Tool, cwd: &Path, home: &Path) -> String {
    let object = match tool.kind {
        // The rest of a URL is where its secrets are.
        ToolKind::Web => tool.input.get("url").text().and_then(|url| {
            let authority = url.split_once("://")?.1.split(['/', '?', '#']).next()?;
            authority.rsplit('@').next().map(str::to_owned)
        }),
        _ => tool.effects(cwd, home).first().map(|file| short(&file.path, cwd, home)),
    };
    format!("{} {}", tool.name, object.unwrap_or_default()).trim_end().to_owned()
}

fn short(path: &Path, cwd: &Path, home: &Path) -> String {
    match (path.strip_prefix(cwd), path.strip_prefix(home)) {
        (Ok(inside), _) => inside.display().to_string(),
        (_, Ok(inside)) => Path::new("~").join(inside).display().to_string(),
        _ => path.display().to_string(),
    }
}

/// `label` fit to be stored and shown: paths and names can hold values too.
pub fn cleaned(label: &str, scrubber: &Scrubber) -> String {
    clipped(&scrubber.scrub(label), MAX_COLUMNS)
}
