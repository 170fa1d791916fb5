//! Starts the child of a run with all that sends it through the proxy, and clears that away afterwards.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;

use super::Meter;
use super::background;
use super::lookout::Lookout;
use super::roots::Roots;
use super::variables::{ProxyVariables, note_originals, past_the_launchers};
use crate::agent::{Adjustment, CommandLine, Proxies, Route};
use crate::environment::RUN_ID;
use crate::failure::{Code, Failure, Result};
use crate::log;
use crate::meter::hosts::{Gateway, Hosts};
use crate::meter::launch::{Child, LentFile, RunFolder, Variables};
use crate::meter::proxy::{Chain, Listener, Upstream};

/// What to start, and how.
pub struct Launch {
    pub command: CommandLine,
    pub route: Route,
    /// The hosts that the user named, as they wrote them.
    pub named_hosts: Vec<String>,
    pub is_saved: bool,
    /// Whether any gate will judge the run.
    pub is_gated: bool,
    /// `--block secret`, which also holds for the conversations and processes that leave the run.
    pub blocks_secrets: bool,
    /// The command is one conversation of a background service, and its arguments are not ours to change.
    pub is_background: bool,
    pub temp: PathBuf,
}

/// A child that has been started, and what it needs until it ends.
pub struct Launched {
    pub(super) child: Child,
    pub(super) lent: Option<LentFile>,
    pub(super) bypassed: Vec<String>,
    /// Under this name a run inside another tells it that both save to one store.
    pub(super) inner_user: Option<String>,
    pub(super) launch: Launch,
    folder: RunFolder,
    roots: Roots,
    bundle: PathBuf,
    /// Each ends with what to do.
    pub warnings: Vec<String>,
}

/// The providers, the gateways that the command is set up to use, and those that the user named.
pub fn hosts_of(launch: &Launch) -> Hosts {
    let Launch { command, route, named_hosts, .. } = launch;
    let found = route.base_urls.iter().filter_map(|base| {
        let mut gateway = Gateway::parse(&base.url)?;
        gateway.port = gateway.port.or(base.default_port);
        let mentions =
            [gateway.port.map(|port| format!(":{port}")), base.variable.map(|name| format!("${name}"))];
        let is_mentioned =
            command.client.is_none() && mentions.iter().flatten().any(|text| command.mentions(text));
        gateway.is_asked_for = is_mentioned || launch.is_gated;
        Some(gateway)
    });
    let named = named_hosts.iter().filter_map(|host| Gateway::parse(host));
    Hosts::new(found.chain(named.map(|gateway| Gateway { is_asked_for: true, ..gateway })).collect())
}

impl Meter {
    /// Starts the child. All that can wait is left until it is running: its first connection
    /// waits in the listener's queue.
    pub fn launch(&self, launch: Launch) -> Result<Launched> {
        let Launch { route, temp, .. } = &launch;
        chain(&route.proxies())?;
        let mut roots = Roots::read(&route.environment);
        let unwritable = |cause: io::Error| {
            let error = format!("Could not write this run's certificate in {}: {cause}.", temp.display());
            Failure::new(Code::ProxyFailed, error, "Set TMPDIR to a folder that you can write in.")
        };
        let mut folder = RunFolder::create(temp).map_err(unwritable)?;
        let proxy = ProxyVariables { url: &self.listener.url(), hosts: &self.hosts, route };
        let mut variables = roots.write(&self.authority, &folder, &route.environment).map_err(unwritable)?;
        let bundle = variables.iter().find(|(name, _)| *name == "SSL_CERT_FILE").map(|(_, path)| path.into());
        variables.extend(proxy.all());
        // A background worker's run gets its id only when work comes.
        variables.push((
            RUN_ID,
            if launch.is_saved && !launch.is_background { self.run_id() } else { String::new() },
        ));
        variables.push(note_originals(&variables, &route.process_environment));
        if let Ok(shim) = std::env::current_exe() {
            variables.extend(background::wrappers(&shim, &launch.background_options(), route));
        }
        let (words, lent) = launch.adjusted(&variables, &mut folder).map_err(unwritable)?;
        if launch.command.client.is_some() {
            variables.extend(past_the_launchers(&route.process_environment));
        }
        self.log_routes(&launch);
        let _in_runtime = self.runtime.enter();
        let store = route.process_environment.state_dir();
        let store = xxhash_rust::xxh3::xxh3_64(store.as_os_str().as_encoded_bytes());
        Ok(Launched {
            child: Child::spawn(&words, &variables)?,
            lent,
            bypassed: proxy.bypassed_gateways(),
            inner_user: launch.is_saved.then(|| format!("inner-{store:x}")),
            warnings: [route.warnings.clone(), std::mem::take(&mut roots.warnings)].concat(),
            bundle: bundle.unwrap_or_default(),
            launch,
            folder,
            roots,
        })
    }

    fn log_routes(&self, launch: &Launch) {
        let (program, address) = (launch.command.program(), self.listener.address());
        log::line(format_args!("starting {program} behind {address}, agent: {:?}", launch.command.client));
        for gateway in self.hosts.gateways() {
            log::line(format_args!("route: the gateway {gateway} is measured"));
        }
        let Proxies { https, http, .. } = launch.route.proxies();
        for (scheme, proxy) in [("HTTPS", https), ("HTTP", http)] {
            let address = proxy.rsplit(['@', '/']).find(|part| !part.is_empty()).unwrap_or("no proxy");
            log::line(format_args!("route: {scheme} goes on through {address}"));
        }
    }
}

impl Launch {
    /// The words to run: the command, and what its agent needs to stay on the proxy.
    fn adjusted(
        &self,
        variables: &Variables,
        folder: &mut RunFolder,
    ) -> io::Result<(Vec<OsString>, Option<LentFile>)> {
        let command = self.command.yielding_to(variables);
        let adjustment =
            if self.is_background { Adjustment::None } else { command.adjustment(&self.route, variables) };
        Ok(match adjustment {
            Adjustment::None => (command.words, None),
            Adjustment::Flag(index, flag) => {
                ([&command.words[..index], &[flag.into()], &command.words[index..]].concat(), None)
            }
            Adjustment::Settings { json, before, after, for_later } => {
                let parent = self.route.process_environment.state_dir().join("settings");
                let lent = for_later.and_then(|users| LentFile::create(&parent, folder, &json, users).ok());
                let path = match &lent {
                    Some(lent) => lent.path().to_owned(),
                    None => folder.write_secret("settings.json", &json)?,
                };
                ([before, vec![path.into()], after].concat(), lent)
            }
        })
    }

    fn background_options(&self) -> Vec<String> {
        let hosts = self.named_hosts.iter().map(|host| format!("--host={host}"));
        let block = self.blocks_secrets.then(|| "--block=secret".to_owned());
        hosts.chain((!self.is_saved).then(|| "--no-save".to_owned())).chain(block).collect()
    }
}

impl Launched {
    /// The folder that the child has moved to, whose settings may name another proxy or CA.
    pub fn follow_to_its_folder(&mut self) -> PathBuf {
        let environment = self.launch.route.process_environment.clone();
        let folder = self.child.working_folder().unwrap_or_else(|| environment.cwd().to_owned());
        let route = Route::of(&self.launch.command, &environment.in_folder(&folder));
        if chain(&route.proxies()).is_ok() {
            self.roots = Roots::read(&route.environment);
            self.launch.route = route;
        }
        folder
    }

    pub(super) fn upstream(&mut self) -> Upstream {
        let Launch { command, route, .. } = &self.launch;
        let has_mozillas = command.client.is_some_and(|client| client.agent().routing.carries_mozillas_roots);
        let chain = chain(&route.proxies()).expect("the proxies were checked before the child started");
        let roots = std::mem::take(&mut self.roots).for_upstream(has_mozillas);
        Upstream { chain: chain.recording_as(self.inner_user.clone()), roots }
    }

    /// A conversation of a service can leave for no other.
    pub(super) fn lookout(&self, since: Timestamp) -> Option<Lookout> {
        let Launch { command, route, is_background, .. } = &self.launch;
        (!is_background).then(|| Lookout::new(command, &route.process_environment, since))
    }

    pub(super) fn leave(self, listener: &Listener, was_handed_over: bool, has_survivors: bool) {
        if let (Some(lent), false) = (self.lent, was_handed_over) {
            lent.remove();
        }
        self.folder.sweep();
        #[cfg(unix)]
        if has_survivors {
            let proxies = self.launch.route.proxies();
            let closed = self.launch.blocks_secrets.then(|| hosts_of(&self.launch).gateways().to_vec());
            let started = std::env::current_exe().and_then(|shim| {
                crate::meter::relay::start(&shim, listener, self.folder, self.bundle, proxies, closed)
            });
            log::line(format_args!("a process outlives the run, so a relay takes the port: {started:?}"));
        }
        #[cfg(not(unix))]
        let _ = (listener, has_survivors, self.bundle);
    }
}

/// The user's proxies and roots, for a request that shim makes itself.
pub fn own_upstream(environment: &crate::environment::Environment) -> Result<Upstream> {
    let route = Route::of(&CommandLine::new(vec!["shim".into()]), environment);
    Ok(Upstream { chain: chain(&route.proxies())?, roots: Roots::read(environment).for_upstream(false) })
}

fn chain(proxies: &Proxies) -> Result<Chain> {
    Chain::new(&proxies.https, &proxies.http, &proxies.no_proxy).ok_or_else(|| {
        let fix = "Write it as http://user:password@host:port, with special characters percent-encoded, or unset it.";
        Failure::new(Code::ProxyInvalid, "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the URL of a proxy.", fix)
    })
}
