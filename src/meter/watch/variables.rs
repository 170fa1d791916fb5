//! The variables that send the child, and whatever it starts, through the proxy, and the way to undo them.

use std::collections::BTreeMap;

use crate::agent::Route;
use crate::environment::{Environment, UNDER_WATCH};
use crate::meter::hosts::{Gateway, Hosts, is_loopback};
use crate::meter::launch::Variables;

/// What the user had in each variable that we changed, as JSON.
const ORIGINALS: &str = "SHIM_ORIGINAL_ENV";
/// Clients read these in different ways, and each needs one of them.
const LOOPBACK: [&str; 6] = ["localhost", ".localhost", "127.0.0.1", "::1", "0.0.0.0", "127.0.0.0/8"];

pub(super) struct ProxyVariables<'a> {
    pub url: &'a str,
    pub hosts: &'a Hosts,
    pub route: &'a Route,
}

impl ProxyVariables<'_> {
    /// Both cases of a name are set, since clients differ on which wins.
    pub fn all(&self) -> Variables {
        let mut variables = vec![("HTTPS_PROXY", self.url.to_owned()), ("https_proxy", self.url.to_owned())];
        let user_has = |name| self.route.environment.var(name).is_some();
        // Node would send all of loopback to the user's proxy, and we reach it directly.
        if self.plain_gateways().next().is_some() || user_has("HTTP_PROXY") {
            variables.push(("HTTP_PROXY", self.url.to_owned()));
        }
        if self.curl_is_proxied() {
            variables.push(("http_proxy", self.url.to_owned()));
        }
        let no_proxy = self.no_proxy();
        variables.extend([("NO_PROXY", no_proxy.clone()), ("no_proxy", no_proxy)]);
        // Node's `fetch`, which the JavaScript SDKs use, takes no proxy without this.
        variables.extend([("NODE_USE_ENV_PROXY", "1".to_owned()), (UNDER_WATCH, "1".to_owned())]);
        variables
    }

    /// Gateways on loopback that curl, wget and git reach without us.
    pub fn bypassed_gateways(&self) -> Vec<String> {
        let bypassed = self.plain_gateways().filter(|_| !self.curl_is_proxied());
        bypassed.map(Gateway::to_string).collect()
    }

    /// curl, wget and git read `http_proxy` in lower case only, and the SDKs read both cases. `NO_PROXY`
    /// cannot keep one port of loopback from the rest, and through a proxy a closed port is never refused.
    /// So those three, with which scripts wait for a server, go direct unless they are needed.
    fn curl_is_proxied(&self) -> bool {
        let user_has = |name| self.route.environment.var(name).is_some();
        let would_go_elsewhere = user_has("ALL_PROXY") || user_has("all_proxy");
        user_has("http_proxy")
            || self
                .plain_gateways()
                .any(|gateway| gateway.is_asked_for || would_go_elsewhere || !is_loopback(&gateway.host))
    }

    fn plain_gateways(&self) -> impl Iterator<Item = &Gateway> {
        self.hosts.gateways().iter().filter(|gateway| gateway.plain)
    }

    /// The user's list and loopback, less what would hide a measured host.
    fn no_proxy(&self) -> String {
        let theirs = self.route.proxies().no_proxy;
        let mut kept = Vec::new();
        for entry in theirs.split([',', ' ']).chain(LOOPBACK) {
            if !self.hosts.is_hidden_by(entry) && !kept.contains(&entry) {
                kept.push(entry);
            }
        }
        kept.join(",")
    }
}

/// The PATH on which an agent's name is the agent itself, if `shim enable` has a launcher before it.
pub fn past_the_launchers(environment: &Environment) -> Option<(&'static str, String)> {
    let path = environment.path_without_launchers();
    (environment.var("PATH")? != path).then_some(("PATH", path))
}

/// The variable from which [`undoing`] restores what `changes` replace. Inside another run, what the
/// user had is what that run noted.
pub(super) fn note_originals(changes: &Variables, environment: &Environment) -> (&'static str, String) {
    let mut originals = originals(environment);
    for (name, _) in changes {
        originals
            .entry((*name).to_owned())
            .or_insert_with(|| environment.var(name).unwrap_or_default().to_owned());
    }
    (ORIGINALS, serde_json::to_string(&originals).expect("a map of strings is JSON"))
}

/// The changes that give a process under watch the variables that it would have had without shim.
pub fn undoing(environment: &Environment) -> Vec<(String, String)> {
    originals(environment).into_iter().chain([(ORIGINALS.to_owned(), String::new())]).collect()
}

fn originals(environment: &Environment) -> BTreeMap<String, String> {
    environment.var(ORIGINALS).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
