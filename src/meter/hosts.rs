//! Which hosts are measured. Everything else is tunnelled blind.

use std::fmt;
use std::net::IpAddr;

use hyper::Uri;
use serde::{Deserialize, Serialize};

use crate::providers::{self, Access};

/// A host that the user or a client's settings named.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gateway {
    /// In lower case, and without brackets if it is an IPv6 address.
    pub host: String,
    /// `None` is any port.
    pub port: Option<u16>,
    /// Reached over plain HTTP, which clients route by `HTTP_PROXY`.
    pub plain: bool,
    /// The command line names it, or a gate must see all of its traffic.
    pub is_asked_for: bool,
}

impl fmt::Display for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.host),
            None => f.write_str(&self.host),
        }
    }
}

impl Gateway {
    /// Reads a base URL, or a bare `host` or `host:port`.
    pub fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.trim().parse().ok()?;
        let host = bare(uri.host()?);
        let is_name = host.split('.').all(|label| {
            !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        });
        if !is_name && host.parse::<IpAddr>().is_err() {
            return None;
        }
        let (default_port, plain) = match uri.scheme_str() {
            Some("https" | "wss") => (Some(443), false),
            Some("http" | "ws") => (Some(80), true),
            Some(_) => return None,
            // A local model is nearly always served without TLS.
            None => (None, is_loopback(&host)),
        };
        Some(Self { host, port: uri.port_u16().or(default_port), plain, is_asked_for: false })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Hosts {
    gateways: Vec<Gateway>,
    without_providers: bool,
}

impl Hosts {
    pub fn new(gateways: Vec<Gateway>) -> Self {
        Self { gateways, without_providers: false }
    }

    /// Measures nothing, so that every connection is tunnelled.
    pub fn none() -> Self {
        Self { gateways: Vec::new(), without_providers: true }
    }

    pub fn measures(&self, host: &str, port: u16) -> bool {
        !self.without_providers && is_provider(host)
            || self
                .gateways
                .iter()
                .any(|gateway| gateway.host == host && gateway.port.is_none_or(|own| own == port))
    }

    pub fn gateways(&self) -> &[Gateway] {
        &self.gateways
    }

    /// The smallest domains and addresses that hold every measured host. X.509 has no wildcard
    /// inside a name, so a regional pattern widens to the labels after its `*`.
    pub fn scope(&self) -> Vec<&str> {
        let fixed = |pattern: &'static str| {
            pattern
                .split_once('*')
                .and_then(|(_, rest)| rest.split_once('.'))
                .map_or(pattern, |(_, parent)| parent)
        };
        let mut scope: Vec<&str> = providers::all().iter().map(|provider| fixed(provider.pattern)).collect();
        scope.extend(self.gateways.iter().map(|gateway| gateway.host.as_str()));
        scope.sort_unstable();
        scope.dedup();
        scope
    }

    /// Whether an entry of a `NO_PROXY` list would take a measured host past the proxy.
    pub fn is_hidden_by(&self, entry: &str) -> bool {
        let without_port =
            entry.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        let name = bare(without_port.map_or(entry, |(host, _)| host).trim_start_matches(['*', '.']));
        let covers =
            |host: &str| host.strip_suffix(&name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        let network = name.parse::<ipnet::IpNet>().ok();
        name.is_empty()
            || providers::all().iter().any(|provider| covers(provider.pattern) || provider.matches(&name))
            || self.gateways.iter().any(|Gateway { host, .. }| {
                // Some clients take any one name of loopback to mean all of them.
                covers(host)
                    || is_loopback(host)
                        && (is_loopback(&name) || network.is_some_and(|network| network.addr().is_loopback()))
                    || network
                        .is_some_and(|network| host.parse::<IpAddr>().is_ok_and(|ip| network.contains(&ip)))
            })
    }
}

pub fn is_provider(host: &str) -> bool {
    providers::of(host).is_some()
}

pub fn needs_client_certificate(host: &str) -> bool {
    providers::of(host).is_some_and(|provider| provider.access == Access::Certificate)
}

/// A host as it is compared: lower case, with no brackets and no final dot.
pub fn bare(host: &str) -> String {
    host.trim_start_matches('[').trim_end_matches([']', '.']).to_ascii_lowercase()
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.ends_with(".localhost")
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn model_hosts_are_measured_and_sign_in_hosts_are_not() {
        let hosts = Hosts::default();
        for host in [
            "api.anthropic.com",
            "bedrock-runtime.eu-west-1.amazonaws.com",
            "us-east5-aiplatform.googleapis.com",
            "aws-external-anthropic.us-east-1.api.aws",
            "api.deepseek.com",
            "gov.chatgpt.com",
            "eu.openrouter.ai",
        ] {
            assert!(hosts.measures(host, 443), "{host}");
            assert!(hosts.scope().iter().any(|domain| host.ends_with(domain)), "{host}");
        }
        for host in [
            "auth.openai.com",
            "oauth2.googleapis.com",
            "sts.amazonaws.com",
            "api.github.com",
            "auth.x.ai",
            "auth.kimi.com",
            "huggingface.co",
            "api.cloudflare.com",
            "sts.us-east-1.api.aws",
            "api.anthropic.com.example",
            "bedrock-runtime.a.s3.amazonaws.com",
        ] {
            assert!(!hosts.measures(host, 443), "{host}");
        }
    }

    #[test]
    fn a_gateway_is_measured_on_its_own_port_only() {
        let hosts = Hosts::new(vec![Gateway::parse(" http://user:pw@LocalHost:4000/v1 ").unwrap()]);
        assert!(hosts.measures("localhost", 4000));
        assert!(!hosts.measures("localhost", 3000));
        assert_eq!(Gateway::parse("[::1]:8080").unwrap().host, "::1");
        assert_eq!(Gateway::parse("ftp://files.example"), None);
        assert_eq!(Gateway::parse("*.example"), None);
    }

    #[test]
    fn no_proxy_entries_that_hide_a_measured_host_are_found() {
        let hosts = Hosts::new(vec![Gateway::parse("https://10.1.2.3").unwrap()]);
        for entry in [
            "*",
            ".anthropic.com",
            "*.amazonaws.com",
            "API.openai.com:443",
            "10.0.0.0/8",
            "x.openai.azure.com",
        ] {
            assert!(hosts.is_hidden_by(entry), "{entry}");
        }
        for entry in ["localhost", "::1", "thropic.com", "corp.example", "192.168.0.0/16"] {
            assert!(!hosts.is_hidden_by(entry), "{entry}");
        }
    }
}
