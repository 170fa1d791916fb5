//! The variables that send the child, and whatever it starts, through the proxy.

use std::path::Path;

use crate::agent::Client;
use crate::meter::hosts::Hosts;

/// Each names one file whose certificates are trusted beside the system's.
pub const ADDS_ROOTS: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];
/// Each names one file that takes the place of the system's.
pub const REPLACES_ROOTS: [&str; 4] =
    ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"];

pub struct Wiring<'a> {
    pub client: Option<Client>,
    pub proxy_url: &'a str,
    pub hosts: &'a Hosts,
    /// The user's own list.
    pub no_proxy: &'a str,
    /// Our CA and the user's extra ones.
    pub extra_roots: &'a Path,
    /// Those and the system's.
    pub all_roots: &'a Path,
}

impl Wiring<'_> {
    /// Both cases of each name are set, since clients differ on which wins.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let mut variables = Vec::new();
        let mut set = |names: &[&'static str], value: &str| {
            variables.extend(names.iter().map(|&name| (name, value.to_owned())))
        };
        set(&["HTTPS_PROXY", "https_proxy"], self.proxy_url);
        if self.hosts.gateways().iter().any(|gateway| gateway.plain) {
            set(&["HTTP_PROXY", "http_proxy"], self.proxy_url);
        }
        if !self.no_proxy.is_empty() {
            let kept: Vec<_> =
                self.no_proxy.split([',', ' ']).filter(|entry| !self.hosts.is_hidden_by(entry)).collect();
            set(&["NO_PROXY", "no_proxy"], &kept.join(","));
        }
        set(&ADDS_ROOTS, &self.extra_roots.to_string_lossy());
        set(&REPLACES_ROOTS, &self.all_roots.to_string_lossy());
        // Node's `fetch`, which the JavaScript SDKs use, takes no proxy without this. The agents bring their own.
        if self.client.is_none() {
            set(&["NODE_USE_ENV_PROXY"], "1");
        }
        // Tells shim's hooks to keep their counts for the report.
        set(&["SHIM_WATCH"], "1");
        variables
    }
}
