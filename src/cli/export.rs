//! `shim export`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::output::{self, Exit, Format, Level, Status};
use super::runs::Runs;
use super::{export_spans, since};
use crate::analysis::export::{self, Exported, Exporter, Folder, Outbox};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::record::store::{ByConversation, Skipped};
use crate::settings::Settings;
use crate::terminal::{counted, printable, shown};

#[derive(clap::Args)]
#[command(
    after_help = "With neither --otlp nor --out, it sends the runs that wait for the receiver in your settings.\n\n\
    Examples:\n  shim export --otlp http://localhost:4318 --since 7d\n  shim export --out /mnt/team/shim --as alice --dry-run"
)]
pub struct Arguments {
    /// Send a trace for each turn to this receiver [default: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    #[allow(clippy::option_option, reason = "this is how clap spells a flag whose value is optional")]
    pub otlp: Option<Option<String>>,
    /// Write files under this folder, for --from and for SQL
    #[arg(long, value_name = "DIR", conflicts_with = "otlp")]
    out: Option<PathBuf>,
    /// Whose runs they are
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Only the runs since a date, `today`, or a time ago such as 12h, 7d or 2w
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Include the paths of files
    #[arg(long)]
    paths: bool,
    /// Also send the runs that this receiver has had
    #[arg(long, conflicts_with = "out")]
    pub again: bool,
    /// Show all that would leave, and export nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub format: Format,
}

/// What an export did, or with `--dry-run` would do.
#[derive(Default, Serialize)]
pub struct Outcome {
    pub destination: String,
    #[serde(skip)]
    pub is_to_receiver: bool,
    pub dry_run: bool,
    pub runs: u64,
    pub requests: u64,
    pub spans: u64,
    pub rejected_spans: u64,
    pub already_exported: u64,
    pub still_running: u64,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<String>,
    /// All that would leave, in a dry run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    preview: Vec<Value>,
}

impl Outcome {
    /// A run that cannot be read is named, and hides no other.
    pub fn load(&mut self, exporter: &Exporter<'_>, id: &str) -> Option<Exported> {
        exporter.run(id).unwrap_or_else(|failure| {
            self.skipped.push(Skipped { session: id.to_owned(), failure });
            None
        })
    }

    /// Prints one line of a dry run at once, or keeps it for the JSON document.
    pub fn show(&mut self, format: Format, item: Value) -> Result<()> {
        match format {
            Format::Json => self.preview.push(item),
            _ => output::print(&(printable(&item.to_string()) + "\n"))?,
        }
        Ok(())
    }

    fn is_partial(&self) -> bool {
        !self.skipped.is_empty() || self.rejected_spans > 0
    }

    fn text(&self) -> String {
        let skipped = self
            .skipped
            .iter()
            .map(|skipped| format!("Run {} was not exported. {}", skipped.session, skipped.failure));
        let warnings = skipped.chain(self.warnings.iter().cloned());
        let mut sentence = match self.runs {
            0 if !self.skipped.is_empty() => format!("Nothing was exported to {}.", self.destination),
            0 => format!("There is nothing new to export to {}.", self.destination),
            runs => format!(
                "{} {} with {} to {}.",
                if self.dry_run { "Would export" } else { "Exported" },
                counted(runs, "run"),
                counted(self.requests, "request"),
                self.destination
            ),
        };
        if self.already_exported > 0 {
            let again = if self.is_to_receiver { ", which --again would send anew" } else { "" };
            sentence += &format!(" It has had {} before{again}.", counted(self.already_exported, "run"));
        }
        if self.still_running > 0 {
            sentence += &format!(" {} still going on can be sent later.", counted(self.still_running, "run"));
        }
        String::from_iter(warnings.map(|warning| output::status_line(Level::Warn, &warning)))
            + &output::status_line(if self.is_partial() { Level::Warn } else { Level::Pass }, &sentence)
    }
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let outbox = Outbox::new(&environment.state_dir());
    let is_by_settings = arguments.otlp.is_none() && arguments.out.is_none();
    let outcome = export(arguments, is_by_settings, &outbox, environment);
    if is_by_settings && !arguments.dry_run {
        let skipped = outcome.as_ref().ok().and_then(|outcome| outcome.skipped.first());
        let failure = outcome.as_ref().err().filter(|failure| failure.code != Code::OptionsConflict);
        outbox.note(failure.or(skipped.map(|skipped| &skipped.failure)));
    }
    let outcome = outcome?;
    let is_partial = outcome.is_partial();
    if !is_partial && outcome.runs + outcome.already_exported + outcome.still_running == 0 && !is_by_settings
    {
        let warning = "No run is on record for that time. Make one with shim watch, or try a longer --since.";
        return arguments.format.print_empty("export", &outcome, warning);
    }
    match arguments.format {
        // Stdout then has one JSON value a line, and nothing else.
        Format::Text if arguments.dry_run => output::eprint(&outcome.text()),
        format => {
            format.print("export", if is_partial { Status::Partial } else { Status::Ok }, &outcome, || {
                outcome.text()
            })?
        }
    }
    Ok(if is_partial { Exit::Notable } else { Exit::Fine })
}

fn export(
    arguments: &Arguments,
    is_by_settings: bool,
    outbox: &Outbox,
    environment: &Environment,
) -> Result<Outcome> {
    let (settings, runs) = (Settings::load(environment)?.export, Runs::open(environment)?);
    let exporter = Exporter {
        store: &runs.store,
        earlier: ByConversation::new(&runs.store),
        prices: &runs.prices,
        since: since::from_now(arguments.since.as_deref())?,
        user: arguments
            .name
            .as_ref()
            .or(settings.name.as_ref())
            .map(|name| export::user(name))
            .transpose()?,
        // The setting speaks for its own receiver only.
        has_paths: arguments.paths || is_by_settings && settings.paths,
    };
    let ids = match exporter.since {
        None if is_by_settings && !arguments.again => outbox.waiting(&runs.store),
        since => runs.ids_since(since)?,
    };
    let url = match (&arguments.out, &arguments.otlp, &settings.otlp) {
        (Some(folder), ..) => return write_files(arguments, folder, &exporter, &ids, environment),
        (_, Some(url), _) | (_, _, url @ Some(_)) => url.as_deref(),
        _ => {
            let fix = "Give --otlp URL or --out DIR, or set otlp under [export] in your settings.";
            return Err(Failure::new(Code::OptionsConflict, "There is nowhere to export to.", fix));
        }
    };
    let forget = |id: &str| {
        if is_by_settings && !arguments.dry_run {
            outbox.remove(id);
        }
    };
    export_spans::Job { arguments, exporter: &exporter, outbox, on_done: &forget }.run(url, &ids, environment)
}

fn write_files(
    arguments: &Arguments,
    team: &Path,
    exporter: &Exporter<'_>,
    ids: &[String],
    environment: &Environment,
) -> Result<Outcome> {
    let name = exporter.user.as_deref().ok_or_else(|| {
        Failure::new(Code::ExportInvalid, "Files are exported under a name.", "Add --as and your name.")
    })?;
    let destination = shown(&team.join(name), environment);
    // Two exports at once would each write a day's table without the other's rows.
    let _lock =
        (!arguments.dry_run).then(|| Outbox::new(&environment.state_dir()).lock("files")).transpose()?;
    let (mut outcome, mut previewed) =
        (Outcome { destination, dry_run: arguments.dry_run, ..Outcome::default() }, Outcome::default());
    let mut preview = |path: &Path, bytes: &[u8]| {
        let lines = serde_json::Deserializer::from_slice(bytes).into_iter().flatten();
        let mut items = [json!({"file": path.to_string_lossy()})].into_iter().chain(lines);
        items.try_for_each(|item| previewed.show(arguments.format, item))
    };
    let mut folder = Folder::new(team, name, arguments.dry_run.then_some(&mut preview));
    let advance = output::progress("Exporting runs {wide_bar} {pos} of {len}", ids.len() as u64);
    for id in ids {
        if let Some(other) = folder.other_holder(id) {
            outcome.already_exported += 1;
            outcome.warnings = vec![format!(
                "{} has runs of yours, which were left there. To change your name, remove that folder and export again.",
                shown(other, environment)
            )];
        } else if let Some(exported) = outcome.load(exporter, id) {
            folder.add(&exported)?;
            outcome.runs += 1;
            outcome.requests += exported.requests();
        }
        advance(1);
    }
    folder.finish()?;
    Ok(Outcome { preview: previewed.preview, ..outcome })
}
