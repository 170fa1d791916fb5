//! Where a command would send its model calls without shim, by its environment and its settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::service::Service;
use super::{Client, CommandLine};
use crate::environment::Environment;
use crate::files;

/// What the clients and the providers' SDKs read a base URL from.
const BASE_URL_VARIABLES: &[&str] = &[
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_BASE",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    "ANTHROPIC_AWS_BASE_URL",
    "ANTHROPIC_GOOGLE_CLOUD_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    "AWS_BEDROCK_BASE_URL",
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

/// How one agent finds its way to its model.
pub struct Routing {
    /// Adds what its settings say to a route.
    pub read_settings: fn(&CommandLine, &mut Route),
    /// What it needs to stay on the proxy, beyond the variables that shim sets.
    pub adjustment: fn(&CommandLine, &Route, &[(&str, String)]) -> Adjustment,
    /// Whether `HTTPS_PROXY` beats `https_proxy`.
    pub prefers_upper_case: bool,
    /// Whether a proxy that is set for either scheme serves both.
    pub has_one_proxy: bool,
    /// Whether it trusts Mozilla's roots even when `SSL_CERT_FILE` is set.
    pub carries_mozillas_roots: bool,
    /// Its subcommands that call no model, parted by commas. Each is the words that it begins with.
    pub commands_without_model: &'static str,
    pub service: Option<Service>,
}

impl Routing {
    /// For an agent that goes by the usual variables alone.
    pub const fn by_variables(commands_without_model: &'static str) -> Self {
        Self {
            read_settings: |_, _| {},
            adjustment: |_, _, _| Adjustment::None,
            prefers_upper_case: false,
            has_one_proxy: false,
            carries_mozillas_roots: false,
            commands_without_model,
            service: None,
        }
    }
}

#[derive(Clone)]
pub struct Route {
    client: Option<Client>,
    /// The variables that the command starts with, those after a leading `env` included.
    pub process_environment: Environment,
    /// Those, under the ones that the client's settings lay over them.
    pub environment: Environment,
    pub base_urls: Vec<BaseUrl>,
    /// The names of the variables that the client's settings set, whether or not we took them.
    pub(super) set_by_settings: Vec<String>,
    /// Each names what would take traffic past shim, and ends with what to do.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct BaseUrl {
    pub url: String,
    /// The variable that it was read from.
    pub variable: Option<&'static str>,
    pub default_port: Option<u16>,
}

/// The user's own proxies and exceptions. An empty string is none.
#[derive(Serialize, Deserialize)]
pub struct Proxies {
    pub https: String,
    pub http: String,
    pub no_proxy: String,
}

pub enum Adjustment {
    None,
    /// A flag to put at this index of the command.
    Flag(usize, &'static str),
    /// Settings that must reach the client as a file, and the command around that file's path.
    Settings {
        json: String,
        before: Vec<OsString>,
        after: Vec<OsString>,
        /// If the client may hand the path to a later process, what that one must find there.
        for_later: Option<UsersSettings>,
    },
}

pub enum UsersSettings {
    File(PathBuf),
    Json(String),
}

impl Route {
    pub fn of(command: &CommandLine, environment: &Environment) -> Self {
        let assignments = command.assignments().map(|(_, name, value)| (name.to_owned(), value.to_owned()));
        let environment = environment.clone().with(assignments);
        let mut route = Self {
            client: command.client,
            process_environment: environment.clone(),
            environment,
            base_urls: Vec::new(),
            set_by_settings: Vec::new(),
            warnings: Vec::new(),
        };
        if let Some(client) = command.client {
            (client.agent().routing.read_settings)(command, &mut route);
            route.add_variables();
            return route;
        }
        // A script may start any agent, so the gateways of all are measured.
        for &client in Client::ALL {
            route.base_urls.extend(Self::of(&bare(client), &route.environment).base_urls);
        }
        route
    }

    /// Whether the client's settings choose its proxy or its CA, over any variable.
    pub fn is_set_by_settings(&self) -> bool {
        self.set_by_settings.iter().any(|name| steers_traffic(name))
    }

    fn add_variables(&mut self) {
        for &name in BASE_URL_VARIABLES {
            let Some(url) = self.environment.var(name) else { continue };
            let default_port = (name == "OLLAMA_HOST").then_some(OLLAMA_PORT);
            self.base_urls.push(BaseUrl { url: url.to_owned(), variable: Some(name), default_port });
        }
    }

    pub(super) fn add_base_url(&mut self, url: Option<&str>) {
        self.base_urls.extend(url.map(|url| BaseUrl {
            url: url.to_owned(),
            variable: None,
            default_port: None,
        }));
    }

    /// As this client would read them.
    pub fn proxies(&self) -> Proxies {
        let routing = self.client.map(|client| &client.agent().routing);
        let get = |name: &str| {
            let (upper, lower) =
                (self.environment.var(name), self.environment.var(&name.to_ascii_lowercase()));
            if routing.is_some_and(|routing| routing.prefers_upper_case) {
                upper.or(lower)
            } else {
                lower.or(upper)
            }
        };
        let has_one_proxy = routing.is_some_and(|routing| routing.has_one_proxy);
        let proxy = |own, other| {
            let shared = if has_one_proxy { get(other) } else { None };
            get(own).or(shared).or(get("ALL_PROXY")).unwrap_or_default().to_owned()
        };
        Proxies {
            https: proxy("HTTPS_PROXY", "HTTP_PROXY"),
            http: proxy("HTTP_PROXY", "HTTPS_PROXY"),
            no_proxy: get("NO_PROXY").unwrap_or_default().to_owned(),
        }
    }
}

impl CommandLine {
    /// `variables` are the ones that shim sets for the child.
    pub fn adjustment(&self, route: &Route, variables: &[(&str, String)]) -> Adjustment {
        self.client
            .map_or(Adjustment::None, |client| (client.agent().routing.adjustment)(self, route, variables))
    }

    /// Whether this is a known agent's command that is sure to call no model, such as `--version`.
    pub fn calls_no_model(&self) -> bool {
        let Some(client) = self.client else { return false };
        let arguments: Vec<_> = self.arguments().collect();
        let is_help = |word: &str| matches!(word, "--help" | "-h");
        let mut commands =
            client.agent().routing.commands_without_model.split(", ").filter(|command| !command.is_empty());
        match arguments[..] {
            [word] if is_help(word) || matches!(word, "--version" | "-v" | "-V") => true,
            [command, flag] if is_help(flag) && !command.starts_with('-') => true,
            _ => commands.any(|command| arguments.starts_with(&Vec::from_iter(command.split(' ')))),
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
    CommandLine::of_client(client, vec![client.id().into()])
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
