//! `--block secret`: refuses each request that holds a credential, or that cannot be inspected.
//!
//! It reads every string of a body, whatever API that belongs to, and shares only ids and labels with the
//! tap. So it never waits for the tap's backlog or its tokenizer, and what it refuses is never counted as sent.

mod socket;
mod source;
mod strings;

use std::borrow::Cow;
use std::sync::Arc;

use hyper::header::{CONTENT_ENCODING, TRANSFER_ENCODING};
use hyper::http::{request, response};
use hyper::{HeaderMap, StatusCode};
use jiff::Timestamp;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;

use crate::agent::identity::all_of;
use crate::catalog::Catalog;
use crate::catalog::finder::{Finder, Found, Memory};
use crate::catalog::memo::Memo;
use crate::detect::Detector;
use crate::dialect::{Dialect, SideEndpoint};
use crate::json;
use crate::log;
use crate::meter::inspect::{decompressed, guarded, model_call, obstacle_gap, parse, query_text};
use crate::meter::proxy::{Refused, Screen, SocketScreen};
use crate::meter::tap::Obstacle;
use crate::meter::wire::body::KEPT_WHOLE;
use crate::meter::wire::encoding::Encoding;
use crate::record::{BlockReason, Blocked, BlockedValue, Entry, Gap, Label, Value};
use source::{Source, Sources};

/// Of the credentials that one refusal names, and of those that its entry keeps.
const MAX_NAMED: usize = 3;
const MAX_RECORDED: usize = 50;

pub struct SecretBlock {
    catalog: Arc<Catalog>,
    /// It finds credentials even where the settings turn them off.
    detector: Detector,
    /// Those that it has refused, and those that hooks masked. One that it let through is not worth
    /// remembering, since it has left.
    memory: Memory,
    /// Hashes of the strings that were let through.
    passed: Mutex<Memo<u128, ()>>,
}

/// A credential, and how it came into the request.
type Catch = (Found, Source);

impl SecretBlock {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        let detector = catalog.setup().detector.clone().for_credentials();
        Self { catalog, detector, memory: Memory::default(), passed: Mutex::default() }
    }

    fn finder(&self) -> Finder<'_> {
        Finder { catalog: &self.catalog, detector: &self.detector, memory: &self.memory }
    }

    /// `dialect` is that of the prompt which the body should be.
    fn search_body(&self, body: &[u8], dialect: Option<Dialect>) -> Result<Vec<Catch>, Gap> {
        match parse(body) {
            Ok(document) => Ok(self.search_json(document.root(), dialect)),
            // A form, an uploaded file and the like are read as the text that they hold.
            Err(Gap::BrokenJson)
                if body.is_empty() || matches!(dialect, None | Some(Dialect::Unreadable)) =>
            {
                Ok(self.search_text(&String::from_utf8_lossy(body), "the request's body"))
            }
            Err(gap) => Err(gap),
        }
    }

    fn search_text(&self, text: &str, source: &str) -> Vec<Catch> {
        let found = self.finder().find("", text, None, &|_| Arc::default());
        found
            .into_iter()
            .filter(|found| found.is_certain)
            .map(|found| (found, Source::named(source)))
            .collect()
    }

    /// A string that was let through before costs one hash.
    fn search_json(&self, root: json::Value<'_>, dialect: Option<Dialect>) -> Vec<Catch> {
        let new = strings::not_among(root, &mut self.passed.lock(), &self.catalog);
        let sources = Sources::new(root, dialect, &self.catalog);
        let texts: Vec<(Cow<'_, str>, _)> =
            new.iter().map(|string| (string.text(), sources.of(string.value))).collect();
        for (text, sources) in &texts {
            self.finder().remember_masked(text, &|at| sources.at(text, at).origin);
        }
        let mut caught = Vec::new();
        for (string, (text, sources)) in new.iter().zip(&texts) {
            let found = self.finder().find(&string.key.str(), text, None, &|at| sources.at(text, at).origin);
            for found in found.into_iter().filter(|found| found.is_certain) {
                let source = sources.at(text, found.at);
                caught.push((found, source));
            }
        }
        if caught.is_empty() {
            let mut passed = self.passed.lock();
            new.iter().for_each(|string| passed.insert(string.hash, ()));
        }
        caught
    }

    /// Runs `search`, and records the refusal that it leads to, if any.
    fn judge(&self, place: &str, search: impl FnOnce() -> Result<Vec<Catch>, Gap>) -> Result<(), Refused> {
        match guarded(search) {
            Ok(caught) if caught.is_empty() => Ok(()),
            Ok(caught) => Err(self.refuse_credentials(place, &caught)),
            Err(gap) => Err(self.refuse_uninspected(place, gap)),
        }
    }

    fn refuse_credentials(&self, place: &str, caught: &[Catch]) -> Refused {
        self.memory.remember(caught.iter().map(|(found, _)| found));
        let mut values: Vec<BlockedValue> = Vec::new();
        for (found, source) in caught {
            let id = self.catalog.value_id(found).unwrap_or_default();
            if values.len() < MAX_RECORDED && values.iter().all(|listed| listed.value.id != id) {
                let value = Value { id, ..Value::clone(&found.value) };
                values.push(BlockedValue { value, source: self.label(&source.name) });
            }
        }
        let mut named = Vec::from_iter(values.iter().take(MAX_NAMED).map(BlockedValue::description));
        named.extend((values.len() > MAX_NAMED).then(|| format!("and {} more", values.len() - MAX_NAMED)));
        let named = named.join("; ");
        let way_out = if caught.iter().any(|(_, source)| source.is_loaded_at_start) {
            "Take it out of there, and start the agent again"
        } else {
            "A conversation is blocked for as long as that is in its history, so rewind to before it, or clear it and start a new one. After `shim install`, hooks mask such a value and work goes on"
        };
        let message = format!(
            "this request was not sent, because it holds {named}. {way_out}. If the value is harmless, give it to `shim config --allow-value` and start shim again"
        );
        self.refuse(place, BlockReason::Credentials(values), message)
    }

    fn refuse_uninspected(&self, place: &str, gap: Gap) -> Refused {
        let message = format!(
            "this request was not sent, because --block secret could not inspect it: {}",
            gap.reason_to_block()
        );
        self.refuse(place, BlockReason::Uninspected(gap), message)
    }

    /// No client tries again after a 400, and none takes it for a sign that the user must sign in.
    fn refuse(&self, place: &str, reason: BlockReason, message: String) -> Refused {
        log::line(format_args!("blocked a request to {}", place.split('/').next().unwrap_or_default()));
        self.catalog.record(Entry::Blocked(Blocked {
            at: Timestamp::now(),
            place: self.label(place),
            reason,
        }));
        Refused { status: StatusCode::BAD_REQUEST, message }
    }

    fn label(&self, name: &str) -> Label {
        self.catalog.label(&self.memory.scrub(name))
    }
}

impl Screen for SecretBlock {
    fn request(&self, host: &str, head: &request::Parts, body: Option<&[u8]>) -> Result<(), Refused> {
        let path = percent_decode_str(head.uri.path()).decode_utf8_lossy();
        let dialect = match (model_call(head), SideEndpoint::of(head.uri.path())) {
            (Some(call), _) => Some(call.dialect),
            (None, SideEndpoint::TokenCount(dialect)) => Some(dialect),
            (None, SideEndpoint::SignIn) if body.is_some() => return Ok(()),
            (None, _) => None,
        };
        self.judge(&format!("{host}{path}"), || {
            let url = format!("{path}\n{}", query_text(head).unwrap_or_default());
            let in_url = self.search_text(&url, "the request's URL");
            if !in_url.is_empty() {
                return Ok(in_url);
            }
            match (body.ok_or(Gap::RequestTooLarge)?, encoding(&head.headers)) {
                ([], _) => Ok(Vec::new()),
                (body, Encoding::Identity) if body.len() <= KEPT_WHOLE => self.search_body(body, dialect),
                (body, encoding) => self.search_body(decompressed(encoding, body)?.bytes(), dialect),
            }
        })
    }

    fn upgrade(
        self: Arc<Self>,
        host: &str,
        path: &str,
        reply: &response::Parts,
    ) -> Result<SocketScreen, Refused> {
        let place = format!("{host}{path}");
        socket::screen(self.clone(), place.clone(), path, &reply.headers)
            .map_err(|gap| self.refuse_uninspected(&place, gap))
    }

    fn obstacle(&self, host: &str, obstacle: Obstacle) -> Refused {
        self.refuse_uninspected(host, obstacle_gap(obstacle))
    }
}

/// One encoding on top of another is unknown, in whichever header it is named.
fn encoding(headers: &HeaderMap) -> Encoding {
    let is_only_chunked = headers
        .get_all(TRANSFER_ENCODING)
        .iter()
        .all(|name| name.as_bytes().eq_ignore_ascii_case(b"chunked"));
    if is_only_chunked { Encoding::named(&all_of(headers, CONTENT_ENCODING)) } else { Encoding::Unknown }
}
