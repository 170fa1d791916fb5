//! A run that nobody asked for by name: `shim enable` or a background service put shim in the way.
//! It is given up for anything that could cost the user their agent.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::export_automatic::AutomaticExport;
use super::runs::Runs;
use super::watch;
use crate::agent::{CommandLine, Route};
use crate::analysis::gates::{self, Block};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::meter::launch;
use crate::meter::watch::{Launch, Launched, Meter, Recording, SpendLimit, hosts_of};
use crate::project::Project;
use crate::record::Gap;
use crate::record::store::Journal;
use crate::settings::Settings;
use crate::setup::always_on::Gates;

#[derive(clap::Args)]
pub struct GateOptions {
    /// Refuse each request that holds a credential or cannot be inspected
    #[arg(long, value_name = "WHAT")]
    block: Option<Block>,
    /// End each run once its spend passes this many dollars
    #[arg(long, value_name = "USD", value_parser = gates::amount)]
    max_spend: Option<f64>,
}

impl GateOptions {
    pub fn gates(&self) -> Gates {
        Gates { block_secret: self.block.is_some(), max_spend_usd: self.max_spend }
    }
}

pub struct Unattended<'a> {
    pub command: &'a CommandLine,
    pub named_hosts: &'a [String],
    pub gates: Gates,
    pub is_saved: bool,
    /// The command is a worker of a background service, which may wait long for its conversation.
    pub is_background: bool,
}

pub struct Finished {
    pub exit: launch::Exit,
    pub runs: Runs,
    pub journal: Arc<Journal>,
    /// Why each gate tripped.
    pub trips: Vec<String>,
    pub export_warning: Option<String>,
}

impl Unattended<'_> {
    /// An error means that the command is not running, and has called no model.
    pub fn run(&self, environment: &Environment) -> Result<Finished> {
        let bug = || Failure::new(Code::Panic, "shim met a bug.", "Please report it.");
        let started = catch_unwind(AssertUnwindSafe(|| self.start(environment)));
        let (settings, runs, mut meter, mut launched) = started.map_err(|_| bug())??;
        let mut folder = environment.cwd().to_owned();
        if self.is_background {
            meter.begin_with_traffic(&mut launched);
            folder = launched.follow_to_its_folder();
        }
        let id = meter.run_id();
        let export = if self.is_saved { AutomaticExport::begin(&settings, &id, environment) } else { None };
        let journal = Arc::new(if self.is_saved {
            Journal::from_first_call(&runs.store, id)
        } else {
            Journal::in_memory(id)
        });
        let limit =
            self.gates.max_spend_usd.map(|dollars| SpendLimit::for_each_run(dollars, runs.prices.clone()));
        let limit = limit.map(Arc::new);
        let project = Project::open(settings, &folder, environment);
        let recording =
            Recording { limit: limit.clone(), ..meter.recording(project, self.command, journal.clone()) };
        let exit = meter.watch(launched, recording)?;
        let export_warning = export.and_then(|export| export.end(&journal, environment));
        let mut trips =
            Vec::from_iter(limit.and_then(|limit| Some(format!("--max-spend: {}", limit.reason()?))));
        // A service would take a worker's exit code for a crash.
        if self.gates.block_secret && !self.is_background {
            let mut run = journal.read().unwrap_or_default();
            // The service has the same gate.
            run.gaps.retain(|placed| placed.gap != Gap::BackgroundRun);
            trips.extend(gates::blocked(&run).map(|trip| trip.reason));
        }
        Ok(Finished { exit, runs, journal, trips, export_warning })
    }

    fn start(&self, environment: &Environment) -> Result<(Settings, Runs, Meter, Launched)> {
        let (settings, runs) = (Settings::load(environment)?, Runs::open(environment)?);
        runs.store.check_writable()?;
        watch::open_log(
            &Project::bare(settings.clone(), environment.cwd(), environment.home()),
            environment,
        )?;
        let route = Route::of(self.command, environment);
        if !self.is_background {
            self.check_route(&route)?;
        }
        let launch = Launch {
            route,
            command: self.command.clone(),
            named_hosts: self.named_hosts.to_vec(),
            is_saved: self.is_saved,
            is_gated: self.gates.any(),
            blocks_secrets: self.gates.block_secret,
            is_background: self.is_background,
            temp: std::env::temp_dir(),
        };
        let meter = Meter::open(hosts_of(&launch))?;
        let launched = meter.launch(launch)?;
        Ok((settings, runs, meter, launched))
    }

    /// A client that keeps a proxy or a CA of its own would go around shim, or refuse its certificate.
    fn check_route(&self, route: &Route) -> Result<()> {
        if let Some(warning) = route.warnings.first() {
            let (cause, fix) = warning.rsplit_once(". ").unwrap_or((warning, ""));
            return Err(Failure::new(Code::ProxyFailed, format!("{cause}."), fix));
        }
        if self.command.is_through_adapter() && route.is_set_by_settings() {
            let cause =
                "The client's settings choose a proxy or a CA, and its adapter cannot be told to use shim's.";
            return Err(Failure::new(Code::ProxyFailed, cause, "Move them to your shell's environment."));
        }
        Ok(())
    }
}
