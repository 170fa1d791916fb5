//! The label that says where a text came from, such as `Read customers.csv`. It never holds a command.

use std::path::Path;

use crate::agent::hook::event::{EventKind, Origin, Tool};
use crate::agent::tools::ToolKind;
use crate::label::Label;
use crate::project::Project;
use crate::terminal::printable;

pub fn label(kind: &EventKind, project: &Project, home: &Path) -> Label {
    let scrubber = project.scrubber();
    let path = |path: &Path| scrubber.path(path).to_string();
    let name = match kind {
        EventKind::Prompt { .. } | EventKind::Stop { .. } | EventKind::End => kind.noun().into(),
        EventKind::Call { tool, .. }
        | EventKind::Inbound { origin: Origin::Tool(tool) | Origin::Rendered(tool), .. } => {
            let object = match tool.kind {
                ToolKind::Web => host(tool),
                _ => tool.effects(&project.folder, home).first().map(|file| path(&file.path)),
            };
            format!("{} {}", tool.name, object.unwrap_or_default())
        }
        EventKind::Inbound { origin: Origin::File(file), .. } => path(Path::new(&**file)),
        EventKind::Inbound { origin: Origin::Client(name) | Origin::Other(name), .. } => name.to_string(),
    };
    scrubber.label(&printable(name.trim_end()))
}

/// Only the host, since the rest of a URL is where its secrets are.
fn host(tool: &Tool) -> Option<String> {
    let url = tool.input.get("url").text()?;
    let authority = url.split_once("://")?.1.split(['/', '?', '#']).next()?;
    authority.rsplit('@').next().map(str::to_owned)
}
