//! Where a command would send its model calls without shim, by its environment and its settings.

use std::ffi::OsString;
use std::path::Path;

use serde_json::Value;

use super::{Client, CommandLine, claude, codex, gemini, opencode};
use crate::environment::Environment;
use crate::files;
use crate::meter::hosts::Gateway;

/// What the clients and the providers' SDKs read a base URL from.
const BASE_URL_VARIABLES: [&str; 20] = [
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_BASE",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "AZURE_OPENAI_ENDPOINT",
    "CODEX_OSS_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "CODE_ASSIST_ENDPOINT",
    "COPILOT_PROVIDER_BASE_URL",
    "COPILOT_API_URL",
    "OPENROUTER_BASE_URL",
    "LITELLM_PROXY_API_BASE",
    "OLLAMA_API_BASE",
    "OLLAMA_BASE_URL",
    "OLLAMA_HOST",
];
const OLLAMA_PORT: u16 = 11434;

pub struct Route {
    client: Option<Client>,
    /// The process's variables, under those that the client's settings lay over them.
    pub environment: Environment,
    pub gateways: Vec<Gateway>,
    /// Each names what would take traffic past shim, and ends with what to do.
    pub warnings: Vec<String>,
}

/// What a client needs, beyond variables, to stay on the proxy.
pub enum Adjustment {
    None,
    /// A flag to put at this index of the command.
    Flag(usize, &'static str),
    /// Settings that must reach the client as a file, and the command around that file's path.
    Settings {
        json: String,
        before: Vec<OsString>,
        after: Vec<OsString>,
    },
}

impl Route {
    pub fn of(command: &CommandLine, environment: &Environment) -> Self {
        let mut route = Self {
            client: command.client,
            environment: environment
                .clone()
                .with(command.assignments().map(|(_, name, value)| (name.to_owned(), value.to_owned()))),
            gateways: Vec::new(),
            warnings: Vec::new(),
        };
        match command.client {
            Some(Client::Claude) => claude::route::route(command, &mut route),
            Some(Client::Codex) => codex::route::route(command, &mut route),
            Some(Client::Gemini) => gemini::route::route(command, &mut route),
            Some(Client::OpenCode) => opencode::route::route(&mut route),
            Some(Client::Copilot | Client::Cursor | Client::VsCode) => {}
            // A script may start any of them, so their gateways are measured too.
            None => {
                let clients = [Client::Claude, Client::Codex, Client::OpenCode];
                route.gateways = clients
                    .into_iter()
                    .flat_map(|client| Self::of(&bare(client), environment).gateways)
                    .collect();
            }
        }
        for name in BASE_URL_VARIABLES {
            let Some(mut gateway) = route.environment.var(name).and_then(Gateway::parse) else { continue };
            if name == "OLLAMA_HOST" {
                gateway.port = gateway.port.or(Some(OLLAMA_PORT));
            }
            route.gateways.push(gateway);
        }
        route
    }

    pub(super) fn add_base_url(&mut self, url: Option<&str>) {
        self.gateways.extend(url.and_then(Gateway::parse));
    }

    /// The user's own proxy for HTTPS, their proxy for HTTP and their `NO_PROXY`, as this client would read them.
    pub fn proxies(&self) -> [&str; 3] {
        let upper_wins = matches!(self.client, Some(Client::Codex | Client::Gemini));
        let get = |name: &str| {
            let (upper, lower) =
                (self.environment.var(name), self.environment.var(&name.to_ascii_lowercase()));
            if upper_wins { upper.or(lower) } else { lower.or(upper) }
        };
        let (mut https, mut http) = (get("HTTPS_PROXY"), get("HTTP_PROXY"));
        // These two use whichever is set for everything.
        if matches!(self.client, Some(Client::Claude | Client::Gemini)) {
            (https, http) = (https.or(http), http.or(https));
        }
        [https.or(get("ALL_PROXY")), http.or(get("ALL_PROXY")), get("NO_PROXY")]
            .map(Option::unwrap_or_default)
    }
}

impl CommandLine {
    /// `variables` are the ones that shim sets for the child.
    pub fn adjustment(&self, environment: &Environment, variables: &[(&str, String)]) -> Adjustment {
        match self.client {
            Some(Client::Claude) => claude::route::adjustment(self, environment, variables),
            Some(Client::Codex) => codex::route::adjustment(self),
            _ => Adjustment::None,
        }
    }
}

impl Client {
    /// What would make `shim watch` miss this client's traffic.
    pub fn watch_warnings(self, environment: &Environment) -> Vec<String> {
        Route::of(&bare(self), environment).warnings
    }
}

fn bare(client: Client) -> CommandLine {
    CommandLine::new(vec![client.id().into()])
}

/// A settings file, or null. One that is missing or broken is the client's to complain about.
pub(super) fn read_json(path: &Path) -> Value {
    parse_json(&files::read_text(path).unwrap_or_default())
}

pub(super) fn parse_json(text: &str) -> Value {
    jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .ok()
        .and_then(|parsed| parsed.value)
        .map(Value::from)
        .unwrap_or_default()
}

/// Whether a variable of this name decides where traffic goes or whom it trusts.
pub(super) fn steers_traffic(name: &str) -> bool {
    matches!(
        &*name.to_ascii_uppercase(),
        "HTTPS_PROXY" | "HTTP_PROXY" | "NO_PROXY" | "NODE_EXTRA_CA_CERTS" | "SSL_CERT_FILE"
    )
}
