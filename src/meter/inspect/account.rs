//! Tells when two calls of a run were made for different accounts, which share no cache.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;

use crate::agent::identity::header;
use crate::record::Fingerprint;

const REQUEST_HEADERS: [&str; 5] =
    ["x-api-key", "x-goog-api-key", "api-key", "openai-organization", "chatgpt-account-id"];
const REPLY_HEADERS: [&str; 2] = ["anthropic-organization-id", "openai-organization"];

/// It is never stored, so a fingerprint confirms no guess at a key.
static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

pub(super) fn of_request(headers: &HeaderMap) -> Option<Fingerprint> {
    // A sign-in's token and a signature both change while the account stays the same.
    let lasting_key = header(headers, AUTHORIZATION)
        .filter(|value| value.contains(" sk-") && !value.contains(" sk-ant-oat"));
    fingerprint(REQUEST_HEADERS.iter().filter_map(|name| header(headers, *name)).chain(lasting_key).collect())
}

pub(super) fn of_reply(headers: &HeaderMap) -> Option<Fingerprint> {
    fingerprint(REPLY_HEADERS.iter().filter_map(|name| header(headers, *name)).collect())
}

fn fingerprint(values: Vec<&str>) -> Option<Fingerprint> {
    // A run has few accounts, so 32 bits tell them apart.
    (!values.is_empty()).then(|| KEY.hash_one(values) >> 32)
}
