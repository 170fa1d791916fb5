//! The proxies that were set before shim took their place: the user's own, or a run around this one.

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use super::listener::{USER, basic_credentials};
use crate::meter::hosts::{bare, is_loopback};

pub struct Chain {
    matcher: Matcher,
    inner_user: Option<String>,
    /// The token of a run around this one, if that is what the proxy for HTTPS is.
    outer_token: Option<String>,
}

impl Chain {
    /// An empty string is no proxy. `None` if either is not a proxy's URL.
    pub fn new(https: &str, http: &str, no_proxy: &str) -> Option<Self> {
        // `*.corp.example` and `host:443` are common, and hyper-util reads neither.
        fn plain(entry: &str) -> &str {
            let entry = entry.strip_prefix("*.").unwrap_or(entry);
            entry
                .split_once(':')
                .filter(|(_, port)| port.parse::<u16>().is_ok())
                .map_or(entry, |(host, _)| host)
        }
        let no_proxy = no_proxy.split([',', ' ']).map(plain).collect::<Vec<_>>().join(",");
        let matcher =
            Matcher::builder().https(https.trim()).http(http.trim()).no(no_proxy).build_strict().ok()?;
        let outer_token = https
            .strip_prefix(&format!("http://{USER}:"))
            .and_then(|rest| rest.split_once("@127.0.0.1:"))
            .map(|(token, _port)| token.to_owned());
        Some(Self { matcher, inner_user: None, outer_token })
    }

    /// Signs what we record with `user`, by which a run around this one knows not to count it again.
    pub fn recording_as(self, user: Option<String>) -> Self {
        Self { inner_user: user, ..self }
    }

    /// Loopback is chained only to another run: to another machine's proxy it would mean another machine.
    pub(super) fn proxy_for(&self, uri: &Uri) -> Option<Intercept> {
        let proxy = self.matcher.intercept(uri)?;
        (self.is_outer_run(&proxy) || !is_loopback(&bare(uri.host()?))).then_some(proxy)
    }

    pub(super) fn credentials(&self, proxy: &Intercept, is_measured: bool) -> Option<HeaderValue> {
        match (&self.inner_user, &self.outer_token) {
            (Some(user), Some(token)) if is_measured && self.is_outer_run(proxy) => {
                basic_credentials(user, token)
            }
            _ => proxy.basic_auth().cloned(),
        }
    }

    fn is_outer_run(&self, proxy: &Intercept) -> bool {
        let outer = self.outer_token.as_ref().and_then(|token| basic_credentials(USER, token));
        outer.is_some() && outer.as_ref() == proxy.basic_auth()
    }
}
