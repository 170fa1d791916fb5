//! Wires one run together: the proxy, the inspector, the journal and the child.

pub mod background;
mod block;
mod keeper;
mod limit;
mod lookout;
mod places;
mod roots;
mod start;
pub mod variables;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use tokio::runtime::Runtime;

use block::SecretBlock;
pub use limit::SpendLimit;
pub use start::{Launch, Launched, hosts_of, own_upstream};

use keeper::Keeper;
use places::Places;

use crate::agent::CommandLine;
use crate::analysis::glance::Sources;
use crate::catalog::{Catalog, Setup};
use crate::failure::{Code, Failure, Result};
use crate::log;
use crate::meter::hosts::Hosts;
use crate::meter::inspect::{Gaps, Inspector};
use crate::meter::launch::{Exit, survivors};
use crate::meter::proxy::{Authority, Gate, Listener, Metering, Proxy, Screen, Upstream};
use crate::project::Project;
use crate::record::store::{Journal, Store};
use crate::record::{End, Entry, Gap, Start};

/// Inspection normally trails the last reply by less than this, and the wait goes unremarked.
const QUIET_WAIT: Duration = Duration::from_millis(400);
/// After this the report is made without what is still queued, and names the gap.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// An agent's helpers, such as MCP servers, end a moment after it.
const HELPERS_WAIT: Duration = Duration::from_millis(150);

/// A proxy that has a port and a CA, and does not serve yet.
pub struct Meter {
    listener: Listener,
    hosts: Hosts,
    authority: Authority,
    runtime: Runtime,
    run_id: String,
    began_at: Timestamp,
    began: Instant,
}

/// What a run is recorded with.
pub struct Recording {
    pub setup: Setup,
    pub program: String,
    pub tag: Option<String>,
    pub journal: Arc<Journal>,
    pub limit: Option<Arc<SpendLimit>>,
    /// `--block secret`.
    pub blocks_secrets: bool,
}

/// A run whose proxy has stopped, and whose record lacks only its end.
struct Stopped {
    listener: Listener,
    inspector: Inspector,
    catalog: Arc<Catalog>,
    exit: Exit,
    seconds: f64,
}

impl Meter {
    pub fn open(hosts: Hosts) -> Result<Self> {
        log::hide_panic_messages();
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(proxy_failed)?;
        let authority = Authority::new(&hosts.scope()).map_err(proxy_failed)?;
        let listener = Listener::open().map_err(proxy_failed)?;
        let (began_at, began) = (Timestamp::now(), Instant::now());
        Ok(Self { listener, hosts, authority, runtime, run_id: Store::new_id(began_at), began_at, began })
    }

    /// The id for the run's journal, which the child is told too.
    pub fn run_id(&self) -> String {
        self.run_id.clone()
    }

    pub fn listener(&self) -> &Listener {
        &self.listener
    }

    pub fn certificate(&self) -> CertificateDer<'static> {
        self.authority.certificate()
    }

    /// A recording with no gate.
    pub fn recording(&self, project: Project, command: &CommandLine, journal: Arc<Journal>) -> Recording {
        let mut setup = Setup::new(project, command.client);
        // An agent that prints its variables sends our token, which is worth nothing after the run.
        setup.detector = setup.detector.with_exempt(self.listener.token());
        Recording {
            setup,
            program: command.program(),
            tag: None,
            journal,
            limit: None,
            blocks_secrets: false,
        }
    }

    /// Has the run begin with the child's first connection, for a child that may wait long for work.
    pub fn begin_with_traffic(&mut self, launched: &mut Launched) {
        self.wait_for_traffic(launched);
        (self.began_at, self.began) = (Timestamp::now(), Instant::now());
        self.run_id = Store::new_id(self.began_at);
    }

    fn wait_for_traffic(&mut self, launched: &mut Launched) {
        self.runtime.block_on(async {
            tokio::select! {
                _ = launched.child.wait(std::future::pending()) => {}
                _ = self.listener.wait_for_client() => {}
            }
        });
    }

    /// Serves the child until it ends, and leaves nothing behind that is broken without us.
    /// An error means that the proxy never served, and that the child was ended before it could call a model.
    pub fn watch(mut self, mut launched: Launched, recording: Recording) -> Result<Exit> {
        let (upstream, inner_user) = (launched.upstream(), launched.inner_user.clone());
        let lookout = launched.lookout(self.began_at).map(Arc::new);
        if launched.lent.is_some() {
            self.wait_for_traffic(&mut launched);
        }
        if let Some(Err(cause)) = launched.lent.as_ref().map(|lent| lent.give_back()) {
            log::line(format_args!("could not give the settings file back: {cause}"));
        }
        let (limit, is_gated) = (recording.limit.clone(), launched.launch.is_gated);
        let environment = &launched.launch.route.process_environment;
        let places = Places::new(&recording, environment, self.began_at);
        let keeper = Keeper::new(recording.journal.id(), Sources::of(environment));
        let keeper = launched.launch.is_saved.then(|| Arc::new(keeper));
        let observers = (lookout.clone(), keeper.clone());
        let observe = move |entry: &Entry| {
            places.observe(entry);
            observers.0.iter().for_each(|lookout| lookout.observe(entry));
            observers.1.iter().for_each(|keeper| keeper.observe(entry));
        };
        let recording = Recording { blocks_secrets: launched.launch.blocks_secrets, ..recording };
        let stopped = self.serve(upstream, inner_user, recording, observe, async |gaps| {
            launched.bypassed.iter().for_each(|gateway| gaps.record(Gap::LoopbackBypass, gateway));
            let tripped = async {
                match &limit {
                    Some(limit) => limit.tripped().await,
                    None => std::future::pending().await,
                }
            };
            let look_out = async {
                match &lookout {
                    Some(lookout) => lookout.keep_looking(gaps, is_gated).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                exit = launched.child.wait(tripped) => exit,
                never = look_out => never,
            }
        });
        let stopped = stopped.inspect_err(|_| launched.child.abandon())?;
        let gaps = &stopped.inspector.gaps;
        let was_handed_over = lookout.is_some_and(|lookout| lookout.finish(gaps));
        let survivors = settled_survivors(stopped.listener.token());
        survivors.iter().for_each(|name| gaps.record(Gap::OutlivesRun, name));
        launched.leave(&stopped.listener, was_handed_over, !survivors.is_empty());
        let exit = stopped.end();
        keeper.iter().for_each(|keeper| keeper.finish());
        Ok(exit)
    }

    /// Serves a client that runs in this process, until it returns.
    pub fn serve_script(
        self,
        upstream: Upstream,
        recording: Recording,
        script: impl FnOnce() -> io::Result<()> + Send + 'static,
    ) -> Result<Exit> {
        let stopped = self.serve(
            upstream,
            None,
            recording,
            |_| {},
            async |_| {
                let succeeded = matches!(tokio::task::spawn_blocking(script).await, Ok(Ok(())));
                Exit { code: Some(i32::from(!succeeded)), signal: None }
            },
        );
        Ok(stopped?.end())
    }

    fn serve(
        self,
        upstream: Upstream,
        inner_user: Option<String>,
        recording: Recording,
        observe: impl Fn(&Entry) + Send + Sync + 'static,
        client: impl AsyncFnOnce(&Gaps) -> Exit,
    ) -> Result<Stopped> {
        let Recording { setup, program, tag, journal, limit, blocks_secrets } = recording;
        let (agent, project) = (setup.client.map(|client| client.id().into()), setup.main_folder.clone());
        let calls = limit.as_ref().map(|limit| limit.calls.clone()).unwrap_or_default();
        let gate = limit.clone().map(|limit| limit as Arc<dyn Gate>);
        let sink = move |entry: &Entry| {
            journal.append(entry);
            log_entry(entry);
            observe(entry);
            limit.iter().for_each(|limit| limit.observe(entry));
        };
        let catalog = Catalog::new(setup, Box::new(sink));
        let (program, project) = (catalog.label(&program), catalog.path_label(&project));
        let tag = tag.map(|tag| catalog.label(&tag));
        catalog.record(Entry::Start(Start {
            at: self.began_at,
            client: agent,
            program,
            project,
            tag,
            user: None,
        }));
        let (inspector, tap) = Inspector::start(catalog.clone(), calls).map_err(proxy_failed)?;
        let screen = blocks_secrets.then(|| Arc::new(SecretBlock::new(catalog.clone())) as Arc<dyn Screen>);
        let metering =
            Metering { hosts: self.hosts, authority: self.authority, tap, screen, gate, inner_user };
        let mut listener = self.listener;
        let exit = self.runtime.block_on(async {
            Proxy::start(&mut listener, upstream, metering).map_err(proxy_failed)?;
            let exit = client(&inspector.gaps).await;
            // One more turn, for connections that the client closed as it ended.
            tokio::task::yield_now().await;
            Ok(exit)
        })?;
        let seconds = self.began.elapsed().as_secs_f64();
        // Ends every connection and so every tap. A lookup that hangs is not waited for.
        self.runtime.shutdown_background();
        drain(&inspector);
        Ok(Stopped { listener, inspector, catalog, exit, seconds })
    }
}

impl Stopped {
    fn end(self) -> Exit {
        let Exit { code: exit_code, signal } = self.exit;
        let (traffic, certificate_refusals) = self.inspector.other_traffic();
        self.catalog.record(Entry::End(End {
            seconds: self.seconds,
            exit_code,
            signal,
            traffic,
            paths: self.inspector.other_paths(),
            certificate_refusals,
        }));
        self.exit
    }
}

fn settled_survivors(token: &str) -> Vec<String> {
    if survivors::left_behind(token).next().is_none() {
        return Vec::new();
    }
    std::thread::sleep(HELPERS_WAIT);
    survivors::left_behind(token).collect()
}

fn log_entry(entry: &Entry) {
    match entry {
        Entry::Call(call) => log::line(format_args!("request {} goes to {}", call.number, call.host)),
        Entry::Request(request) => {
            let (number, bytes, gap) = (request.number, request.bytes, request.gap);
            log::line(format_args!("request {number} sent {bytes} bytes, gap: {gap:?}"));
        }
        Entry::Reply(reply) => {
            let (number, status, has_usage) = (reply.number, reply.status, reply.usage.is_some());
            log::line(format_args!(
                "request {number} ended, status: {status:?}, usage: {has_usage}, gap: {:?}",
                reply.gap
            ));
        }
        Entry::Gap(placed) => {
            let host = placed.place.split('/').next().unwrap_or_default();
            log::line(format_args!("gap at {host}: {:?}", placed.gap));
        }
        Entry::End(end) => {
            log::line(format_args!("the command ended, code: {:?}, signal: {:?}", end.exit_code, end.signal))
        }
        _ => {}
    }
}

fn drain(inspector: &Inspector) {
    if !inspector.drained(QUIET_WAIT) {
        let spinner =
            indicatif::ProgressBar::new_spinner().with_message("shim is inspecting the last requests");
        spinner.enable_steady_tick(Duration::from_millis(100));
        inspector.drained(LONGEST_WAIT);
        spinner.finish_and_clear();
    }
}

fn proxy_failed(cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        Code::ProxyFailed,
        format!("The proxy could not start: {cause}."),
        "Check that loopback is up, and the limits on files and threads.",
    )
}
