//! The endpoints of a measured host that are no model call. What is sent to them has left all the same.

use super::Dialect;
use crate::json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SideEndpoint {
    /// Counts the tokens of a prompt in this dialect.
    TokenCount(Dialect),
    /// Codex 0.177 searches the web here, and sends the prompt with its queries.
    WebSearch,
    /// Takes the user's text, and is billed in a way that we do not count.
    Billed,
    /// Takes the user's text or files.
    Content,
    /// Trades one of the client's own credentials for another, which is no leak.
    SignIn,
    /// Settings, telemetry and the like. They name the account, so only credentials are looked for.
    Other,
}

impl SideEndpoint {
    pub fn of(path: &str) -> Self {
        let path = path.trim_end_matches('/');
        let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
        let has = |names: &[&str]| path.split('/').any(|segment| names.contains(&segment));
        if ends(&["/messages/count_tokens", "/count-tokens:rawPredict"]) {
            Self::TokenCount(Dialect::Anthropic)
        } else if ends(&["/responses/input_tokens"]) {
            Self::TokenCount(Dialect::Responses)
        } else if ends(&[":countTokens"]) {
            Self::TokenCount(Dialect::Gemini)
        } else if ends(&["/alpha/search"]) {
            Self::WebSearch
        } else if ends(BILLED_ENDINGS) {
            Self::Billed
        } else if has(&[
            "files",
            "uploads",
            "moderations",
            "vector_stores",
            "threads",
            "conversations",
            "cachedContents",
        ]) {
            Self::Content
        } else if has(&["oauth", "oauth2"]) || ends(&["/token", "/login"]) {
            Self::SignIn
        } else {
            Self::Other
        }
    }

    /// How many searches a request with this body asks for. Opening a page that was found is not one.
    pub fn web_searches(self, body: Value<'_>) -> u64 {
        let commands = body.get("commands").entries().filter(|_| self == Self::WebSearch);
        let searches = commands.filter(|(name, _)| name.str().ends_with("_query"));
        searches.map(|(_, queries)| queries.items().count() as u64).sum()
    }
}

const BILLED_ENDINGS: &[&str] = &[
    "/embeddings",
    "/embed",
    "/rerank",
    "/invoke",
    "/batches",
    "/runs",
    "/videos",
    "/fine_tuning/jobs",
    ":embedContent",
    ":batchEmbedContents",
    ":batchGenerateContent",
    ":generateAnswer",
    ":predict",
    ":predictLongRunning",
];
