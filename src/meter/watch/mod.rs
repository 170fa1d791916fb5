//! Wires one run together: the proxy, the inspector, the journal and the child.

mod limit;
mod roots;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use tokio::runtime::Runtime;

pub use limit::SpendLimit;
use roots::Roots;

use crate::agent::{Adjustment, CommandLine, Route};
use crate::catalog::{Catalog, Setup};
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::meter::hosts::Hosts;
use crate::meter::inspect::Inspector;
use crate::meter::launch::variables::Wiring;
use crate::meter::launch::{Child, Exit, RunFolder};
use crate::meter::proxy::{Authority, Chain, Listener, Proxy, Upstream, to_pem};
use crate::record::store::Journal;
use crate::record::{End, Entry, Start};

/// Inspection normally trails the last reply by less than this, and the wait goes unremarked.
const QUIET_WAIT: Duration = Duration::from_millis(400);
/// After this the report is made without what is still queued, and names the gap.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// A proxy that has a port and a CA, and does not serve yet.
pub struct Session {
    listener: Listener,
    hosts: Hosts,
    authority: Authority,
    runtime: Runtime,
    began: (Timestamp, Instant),
}

/// What a run is recorded with.
pub struct Recording {
    pub setup: Setup,
    pub program: String,
    pub journal: Arc<Journal>,
    pub limit: Option<Arc<SpendLimit>>,
}

/// A child that has been started, and what it needs until it ends.
pub struct Launched {
    child: Child,
    folder: RunFolder,
    upstream: Upstream,
    /// Each ends with what to do.
    pub warnings: Vec<String>,
}

impl Session {
    pub fn open(hosts: Hosts) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(proxy_failed)?;
        let authority = Authority::new(&hosts.scope()).map_err(proxy_failed)?;
        Ok(Self {
            listener: Listener::open().map_err(proxy_failed)?,
            hosts,
            authority,
            runtime,
            began: (Timestamp::now(), Instant::now()),
        })
    }

    pub fn began(&self) -> Timestamp {
        self.began.0
    }

    pub fn listener(&self) -> &Listener {
        &self.listener
    }

    pub fn certificate(&self) -> CertificateDer<'static> {
        self.authority.certificate()
    }

    /// Starts the child. All that can wait is left until it is running: its first connection
    /// waits in the listener's queue.
    pub fn launch(
        &self,
        command: &CommandLine,
        route: &Route,
        environment: &Environment,
        temp: &Path,
    ) -> Result<Launched> {
        let [https, http, no_proxy] = route.proxies();
        let chain = Chain::new(https, http, no_proxy).ok_or_else(|| {
            let fix = "Write it as http://user:password@host:port, with special characters percent-encoded, or unset it.";
            Failure::new("PROXY_INVALID", "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the URL of a proxy.", fix)
        })?;
        let Roots { base, extra, warnings } = Roots::read(&route.environment);
        let unwritable = |cause: io::Error| {
            let error = format!("Could not write this run's certificate in {}: {cause}.", temp.display());
            Failure::new("PROXY_FAILED", error, "Set TMPDIR to a folder that you can write in.")
        };
        let mut folder = RunFolder::create(temp).map_err(unwritable)?;
        let ours = to_pem([&self.certificate()].into_iter().chain(&extra));
        let extra_roots = &folder.write("extra-roots.pem", &ours).map_err(unwritable)?;
        let all_roots = &folder.write("all-roots.pem", &(ours + &to_pem(&base))).map_err(unwritable)?;
        let wiring = Wiring {
            client: command.client,
            proxy_url: &self.listener.url(),
            hosts: &self.hosts,
            no_proxy,
            extra_roots,
            all_roots,
        };
        let variables = wiring.variables();
        let command = &command.yielding_to(&variables);
        let words: Vec<OsString> = match command.adjustment(environment, &variables) {
            Adjustment::None => command.words.clone(),
            Adjustment::Flag(index, flag) => {
                [&command.words[..index], &[flag.into()], &command.words[index..]].concat()
            }
            Adjustment::Settings { json, before, after } => {
                [before, vec![folder.write_secret("settings.json", &json).map_err(unwritable)?.into()], after]
                    .concat()
            }
        };
        let _in_runtime = self.runtime.enter();
        let child = Child::spawn(&words, &variables)?;
        let roots = [base, extra, roots::beyond_files(command.client, &route.environment)].concat();
        Ok(Launched { child, folder, upstream: Upstream { chain, roots }, warnings })
    }

    /// Serves the child until it ends.
    pub fn watch(self, launched: Launched, recording: Recording) -> Result<Exit> {
        let Launched { child, folder, upstream, .. } = launched;
        let limit = recording.limit.clone();
        let passed = async move {
            match limit {
                Some(limit) => limit.passed().await,
                None => std::future::pending().await,
            }
        };
        let exit = self.serve(upstream, recording, child.wait(passed));
        folder.sweep();
        exit
    }

    /// Serves a client that runs in this process, until it returns.
    pub fn serve_script(
        self,
        upstream: Upstream,
        recording: Recording,
        script: impl FnOnce() -> io::Result<()> + Send + 'static,
    ) -> Result<Exit> {
        self.serve(upstream, recording, async {
            let succeeded = matches!(tokio::task::spawn_blocking(script).await, Ok(Ok(())));
            Exit { code: Some(i32::from(!succeeded)), signal: None }
        })
    }

    fn serve(
        self,
        upstream: Upstream,
        recording: Recording,
        client: impl Future<Output = Exit>,
    ) -> Result<Exit> {
        let Recording { setup, program, journal, limit } = recording;
        let (agent, project) = (setup.client, setup.project.clone());
        let halt = limit.as_ref().map(|limit| limit.halt()).unwrap_or_default();
        let sink = move |entry: &Entry| {
            journal.append(entry);
            limit.iter().for_each(|limit| limit.observe(entry));
        };
        let catalog = Catalog::new(setup, Box::new(sink));
        let start = Start {
            at: self.began.0,
            client: agent.map(|client| client.id().into()),
            program: catalog.label(&program),
            project: catalog.path_label(&project),
        };
        catalog.record(Entry::Start(start));
        let (inspector, tap) = Inspector::start(catalog.clone(), halt).map_err(proxy_failed)?;
        let exit = self.runtime.block_on(async {
            Proxy::start(self.listener, self.hosts, self.authority, upstream, tap).map_err(proxy_failed)?;
            let exit = client.await;
            // One more turn, for connections that the client closed as it ended.
            tokio::task::yield_now().await;
            Ok(exit)
        })?;
        let seconds = self.began.1.elapsed().as_secs_f64();
        // Ends every connection and so every tap. A lookup that hangs is not waited for.
        self.runtime.shutdown_background();
        drain(&inspector);
        let (traffic, certificate_refusals) = inspector.other_traffic();
        catalog.record(Entry::End(End {
            seconds,
            exit_code: exit.code,
            signal: exit.signal,
            traffic,
            certificate_refusals,
        }));
        Ok(exit)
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
        "PROXY_FAILED",
        format!("The proxy could not start: {cause}."),
        "Check that loopback is up, and the limits on files and threads.",
    )
}
