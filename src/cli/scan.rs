//! `shim scan`: says where values are, never what they are.

use super::scan_listing;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::output::{Exit, Format, Level, Status, print, progress, status_line};
use super::piped;
use crate::detect::Entity;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::guard::scan::{ScanReport, Scanner, sarif, staged, tree};
use crate::project::{Project, nearest_policy};
use crate::settings::{FailOn, Settings};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim scan .\n  shim scan --staged\n  git log -p | shim scan")]
#[command(arg = Format::flag("sarif", "Print SARIF 2.1.0, for code scanning").conflicts_with("json"))]
pub struct Arguments {
    /// Files and folders to scan; with none, stdin is read
    paths: Vec<PathBuf>,
    /// Scan git's staged copy of each added or changed file
    #[arg(long)]
    staged: bool,
    /// The lowest severity that exits 1 [default: high for paths, low for stdin]
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<FailOn>,
    /// Also scan what .gitignore, .ignore and .shimignore list
    #[arg(long, conflicts_with = "staged")]
    no_ignore: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    first_error: Option<&'a Failure>,
    #[serde(flatten)]
    report: &'a ScanReport,
    warnings: &'a [String],
}

pub fn run(arguments: &Arguments, environment: &Environment) -> Result<Exit> {
    let settings = Settings::load(environment)?;
    if !arguments.staged && arguments.paths.iter().all(|path| path == Path::new("-")) {
        return scan_stdin(arguments, &settings);
    }
    let (report, warnings) = scan_paths(arguments, &settings, environment)?;
    let (status, exit) = match report {
        ScanReport { unreadable: 1.., .. } => (Status::Error, Exit::Failed),
        ScanReport { failing: 1.., .. } => (Status::Findings, Exit::Notable),
        _ if report.total() > 0 => (Status::Findings, Exit::Fine),
        _ => (Status::Safe, Exit::Fine),
    };
    let body = Body { first_error: report.errors.first(), report: &report, warnings: &warnings };
    match arguments.format {
        Format::Sarif => print(&sarif::document(&report, &warnings))?,
        format => format.print("scan", status, &body, || scan_listing::render(&report, &warnings))?,
    }
    Ok(exit)
}

fn scan_stdin(arguments: &Arguments, settings: &Settings) -> Result<Exit> {
    if arguments.format == Format::Sarif {
        return Err(Failure::new(
            Code::OptionsConflict,
            "SARIF points into files, and stdin is none.",
            "Name a path, or add --staged.",
        ));
    }
    let fail_on = arguments.fail_on.unwrap_or(FailOn::Low);
    let mut fails = false;
    let counts = piped::read(settings, |detector, window| {
        fails |= window.findings.iter().any(|finding| fail_on.is_met_by(detector.rule(finding).severity));
        Ok(ControlFlow::Continue(()))
    })?;
    let found: Vec<_> = counts.iter().map(|(entity, count)| format!("{entity}: {count}")).collect();
    print(&match arguments.format {
        Format::Json => piped::as_json("scan", &counts),
        _ if found.is_empty() => status_line(Level::Pass, "No secrets or personal data found."),
        _ => status_line(Level::Warn, &format!("Found {}. `shim redact` masks them.", found.join(", "))),
    })?;
    Ok(if fails { Exit::Notable } else { Exit::Fine })
}

/// Scans each path under the policy of its own project. Returns the report and the warnings.
fn scan_paths(
    arguments: &Arguments,
    own: &Settings,
    environment: &Environment,
) -> Result<(ScanReport, Vec<String>)> {
    let cwd = environment.cwd();
    let advance = progress("{spinner} Scanned {decimal_bytes}, at {decimal_bytes_per_sec}", 0);
    let repository = arguments.staged.then(|| staged::repository_root(cwd)).transpose()?;
    let roots = repository.clone().map_or_else(|| distinct(&arguments.paths, cwd), |root| vec![root]);
    let mut by_policy = BTreeMap::<_, Vec<_>>::new();
    for path in roots {
        by_policy.entry(nearest_policy(&path)).or_default().push(path);
    }
    let (mut report, mut warnings) = (ScanReport::default(), BTreeSet::new());
    for (policy, paths) in by_policy {
        let mut settings =
            policy.map_or_else(|| Ok(own.clone()), |policy| own.clone().governed_by(&policy))?;
        settings.fail_on = arguments.fail_on.unwrap_or(settings.fail_on);
        warnings.extend(piped::expiry_warnings(&settings));
        if !settings.enabled_entities.contains(Entity::Secret) {
            warnings.insert(
                "SECRET is turned off, so no key or password was looked for. Add it to enabled_entities."
                    .into(),
            );
        }
        let project = Project::bare(settings, cwd, environment.home());
        let scanner = Scanner::new(&project, &mut report, &advance);
        match &repository {
            Some(root) => staged::scan(&scanner, root, &arguments.paths)?,
            None => tree::scan(&scanner, &paths, !arguments.no_ignore),
        }
    }
    report.sort();
    Ok((report, warnings.into_iter().collect()))
}

/// `paths` made absolute, each once.
fn distinct(paths: &[PathBuf], cwd: &Path) -> Vec<PathBuf> {
    let absolute = |path: &PathBuf| {
        let full: PathBuf = cwd.join(path).components().collect();
        // A policy is looked for above a path, which `..` would lead astray.
        let climbs = full.components().any(|part| part == Component::ParentDir);
        climbs.then(|| full.canonicalize().ok()).flatten().unwrap_or(full)
    };
    paths.iter().map(absolute).collect::<BTreeSet<_>>().into_iter().collect()
}
