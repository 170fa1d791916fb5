//! Finds the transcript files, and reads their lines in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::agent::Client;
use crate::agent::transcript::Transcripts;
use crate::environment::Environment;
use crate::files;

/// The largest request that Anthropic's API takes. A line is held a few times while it is read.
pub(super) const MAX_LINE: usize = 32 << 20;

pub(super) struct Transcript {
    pub client: Client,
    pub format: &'static Transcripts,
    pub path: PathBuf,
    pub size: u64,
    /// It is a fork of a thread whose own transcript is gone.
    pub lacks_parent: bool,
}

#[derive(Default)]
pub struct Found {
    /// A conversation comes before its subagents, which take their project from it.
    pub(super) transcripts: Vec<Transcript>,
    /// Those that were last written before the audit's period.
    old: Vec<Transcript>,
    pub(super) unreadable: Vec<(PathBuf, String)>,
}

/// The transcripts that may hold a line from `since` or later, and those that they were forked from.
pub fn find(environment: &Environment, since: Option<Timestamp>) -> Found {
    let mut found = Found::default();
    for &client in Client::ALL {
        let Some(format) = &client.agent().transcripts else { continue };
        for folder in format.folders {
            found.walk(client, format, &(client.agent().home)(environment).join(folder), since);
        }
    }
    found.transcripts.sort_by_cached_key(|file| (file.path.components().count(), file.path.clone()));
    let (recent, old) = (std::mem::take(&mut found.transcripts), std::mem::take(&mut found.old));
    found.transcripts = super::forks::with_parents_first(recent, old);
    found
}

impl Found {
    pub fn bytes(&self) -> u64 {
        self.transcripts.iter().map(|transcript| transcript.size).sum()
    }

    fn walk(&mut self, client: Client, format: &'static Transcripts, root: &Path, since: Option<Timestamp>) {
        if root.symlink_metadata().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound) {
            return;
        }
        for entry in ignore::WalkBuilder::new(root).standard_filters(false).follow_links(true).build() {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Ok((metadata, path))
                    if format.endings.iter().any(|end| path.to_string_lossy().ends_with(end)) =>
                {
                    if !metadata.is_file() {
                        self.unreadable.push((path, "not a regular file".to_owned()));
                        continue;
                    }
                    let list = if files::is_written_since(&metadata, since) {
                        &mut self.transcripts
                    } else {
                        &mut self.old
                    };
                    list.push(Transcript { client, format, path, size: metadata.len(), lacks_parent: false });
                }
                Ok(_) => {}
                Err(error) => {
                    let cause = error.io_error().map(|cause| cause.kind().to_string());
                    let path = files::path_of(&error).unwrap_or(root).to_owned();
                    self.unreadable.push((path, cause.unwrap_or_else(|| "a loop of links".to_owned())));
                }
            }
        }
    }
}

pub(super) struct Line<'a> {
    pub number: u64,
    pub length: u64,
    /// `None` if it is longer than [`MAX_LINE`].
    pub bytes: Option<&'a [u8]>,
}

impl Transcript {
    /// Visits each line that is not blank.
    pub fn each_line(&self, visit: &mut dyn FnMut(Line<'_>)) -> io::Result<()> {
        self.first_lines(u64::MAX, visit)
    }

    pub fn first_lines(&self, count: u64, visit: &mut dyn FnMut(Line<'_>)) -> io::Result<()> {
        let file = File::open(&self.path)?;
        let is_compressed = self.path.extension().is_some_and(|ending| ending == "zst");
        let plain: Box<dyn Read> = if is_compressed {
            Box::new(Frames { source: BufReader::new(file), decoder: FrameDecoder::new() })
        } else {
            Box::new(file)
        };
        let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, plain), Vec::new());
        for number in 1..=count {
            line.clear();
            match reader.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut line)? {
                0 => break,
                held if held > MAX_LINE && !line.ends_with(b"\n") => {
                    visit(Line { number, length: (held + reader.skip_until(b'\n')?) as u64, bytes: None })
                }
                _ if line.trim_ascii().is_empty() => {}
                length => visit(Line { number, length: length as u64, bytes: Some(&line) }),
            }
        }
        Ok(())
    }
}

/// All the zstd frames of a file. ruzstd's own reader stops after the first without a word.
struct Frames<R> {
    source: R,
    decoder: FrameDecoder,
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            let step = if !self.decoder.is_finished() {
                self.decoder.decode_blocks(&mut self.source, BlockDecodingStrategy::UptoBlocks(1)).map(drop)
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.decoder.reset(&mut self.source)
            };
            step.map_err(|_| io::ErrorKind::InvalidData)?;
        }
        self.decoder.read(buffer)
    }
}
