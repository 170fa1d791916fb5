//! What the clients' own transcripts say has reached a model, and what it cost. It only reads, and
//! keeps no found value: only a hash under a key that dies with the process.

mod claude;
mod codex;
mod gaps;
mod lens;
mod sightings;
mod spending;
mod summary;
mod text;
mod transcript;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::agent::Client;
use crate::analysis::pricing::Prices;
use crate::catalog::Setup;
use crate::failure::Result;
use crate::json::{Document, Value};
use crate::record::Usage;
use gaps::{Gaps, Reason};
use lens::{Calls, Lens};
use sightings::Sightings;
use spending::Spending;
pub use summary::Summary;
pub use text::text;
pub use transcript::{Found, find};
use transcript::{Line, Transcript};

/// Which lines count.
pub struct Scope {
    pub since: Option<Timestamp>,
    /// Sessions that began in one of these folders or below it. Empty means all.
    pub folders: Vec<PathBuf>,
}

/// What a line says, in no client's terms.
enum Event<'a> {
    /// The session that the lines from here on belong to, and the folder it works in.
    Session { id: &'a str, folder: &'a Path },
    /// A request in the client's dialect, holding just what this line adds to the conversation.
    Said { request: &'a [u8], failed: &'a [String] },
    /// Text that the client put into the conversation from a file, as the file held it.
    Attached { kind: lens::Attachment, path: &'a str, text: Value<'a> },
    /// One call to a model. Of several with one id, the last counts.
    Billed { id: &'a [u8], model: &'a str, requested: Option<&'a str>, usage: Usage<String> },
}

/// One client's transcript format. A reader lasts for one file.
trait Reader {
    fn read(&mut self, line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) -> std::result::Result<(), Reason>;
}

pub struct Audit<'a> {
    scope: Scope,
    /// How to look at the text of the project in a folder.
    setup: &'a dyn Fn(Option<&Path>) -> Result<Setup>,
    /// Names what belongs to no project: transcripts, folders and models.
    names: Lens,
    sightings: Sightings,
    spending: Spending<'a>,
    gaps: Gaps,
    bytes: u64,
}

/// What is known about the file that is being read.
#[derive(Default)]
struct Place {
    id: String,
    /// `None` until a line names the session, and for a session outside the scope.
    session: Option<(usize, Lens)>,
    calls: Calls,
    /// Of the last line that had one.
    time: Timestamp,
}

impl<'a> Audit<'a> {
    pub fn new(
        scope: Scope,
        prices: &'a Prices,
        setup: &'a dyn Fn(Option<&Path>) -> Result<Setup>,
    ) -> Result<Self> {
        let (names, spending) = (Lens::new(setup(None)?), Spending::new(prices));
        Ok(Self {
            scope,
            setup,
            names,
            sightings: Sightings::default(),
            spending,
            gaps: Gaps::default(),
            bytes: 0,
        })
    }

    /// Reads all that was found. `progress` is told of each further count of bytes on disk.
    pub fn run(mut self, found: &Found, progress: &dyn Fn(u64)) -> Result<Summary> {
        for (path, cause) in &found.unreadable {
            self.gaps.note(self.names.path(path), None, Reason::Unreadable(cause.clone()));
        }
        for transcript in &found.transcripts {
            self.read(transcript, progress)?;
        }
        Ok(Summary::of(self))
    }

    fn read(&mut self, transcript: &Transcript, progress: &dyn Fn(u64)) -> Result<()> {
        let mut reader: Box<dyn Reader> = match transcript.client {
            Client::Codex => Box::new(codex::Reader::default()),
            _ => Box::new(claude::Reader::default()),
        };
        let file = self.names.path(&transcript.path);
        let (mut place, mut taken) = (Place::default(), Ok(()));
        let read = transcript.each_line(progress, &mut |Line { number, length, bytes }| {
            self.bytes += length;
            let mut crowded = false;
            let document = bytes.ok_or(Reason::LineTooLong).and_then(|bytes| Ok(Document::parse(bytes)?));
            let outcome = document.and_then(|document| {
                place.time = document.root().get("timestamp").str().parse().unwrap_or(place.time);
                reader.read(document.root(), &mut |event| match self.take(
                    event,
                    transcript.client,
                    &mut place,
                ) {
                    Ok(had_room) => crowded |= !had_room,
                    Err(failure) => taken = Err(failure),
                })
            });
            let is_excluded = !place.id.is_empty() && place.session.is_none();
            if let Some(reason) =
                outcome.err().or(crowded.then_some(Reason::TooMany)).filter(|_| !is_excluded)
            {
                self.gaps.note(file.clone(), Some(number), reason);
            }
        });
        if let Err(cause) = read {
            self.gaps.note(file, None, Reason::Unreadable(cause.kind().to_string()));
        }
        self.spending.settle();
        taken
    }

    /// Whether there was room to count all of the event.
    fn take(&mut self, event: Event<'_>, client: Client, place: &mut Place) -> Result<bool> {
        let (session, lens) = match (&event, &place.session) {
            (Event::Session { id, folder }, _) => {
                return self.enter(client, id, folder, place).map(|()| true);
            }
            (_, Some((session, lens))) => (*session, lens),
            (_, None) => return Ok(true),
        };
        let (time, mut had_room) = (place.time, true);
        let is_recent = self.scope.since.is_none_or(|since| time >= since);
        if is_recent {
            self.sightings.touch(session, time);
        }
        let mut see = |passage: lens::Passage<'_>| {
            had_room &= !is_recent || self.sightings.search(lens, &passage, session, time);
        };
        match event {
            Event::Session { .. } => {}
            Event::Said { request, failed } => {
                let is_read = lens.passages(client, request, failed, &mut place.calls, &mut see);
                had_room &= is_read;
            }
            Event::Attached { kind, path, text } => see(lens.attached(kind, path, text)),
            Event::Billed { id, model, requested, usage } if is_recent => {
                let project = self.sightings.sessions[session].project.clone();
                let call = spending::Call::new(&self.names, project, time, (model, requested), usage);
                had_room = self.spending.note(id, call);
            }
            Event::Billed { .. } => {}
        }
        Ok(had_room)
    }

    /// A session stays with the folder where it began, wherever it or its subagents go.
    fn enter(&mut self, client: Client, id: &str, folder: &Path, place: &mut Place) -> Result<()> {
        if place.id != id {
            let label = self.names.label(id);
            let index = self.sightings.session(client, label, folder, || self.names.path(folder));
            let folder = &self.sightings.sessions[index].folder;
            let wanted = &self.scope.folders;
            let is_wanted = wanted.is_empty() || wanted.iter().any(|wanted| folder.starts_with(wanted));
            let setup =
                is_wanted.then(|| (self.setup)(Some(folder.as_path()).filter(|path| path.is_absolute())));
            place.session = setup.transpose()?.map(|setup| (index, Lens::new(setup)));
            id.clone_into(&mut place.id);
        }
        Ok(())
    }
}
