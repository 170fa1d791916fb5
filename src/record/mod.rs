//! What is stored about a run. No type here has a field that could hold a body: there are counts,
//! ordinals, fingerprints under a key that is never stored, and short [`Label`]s.
//!
//! A run is a list of [`Entry`]s. The three about one model call share its number, and each is
//! written as soon as it is known, so that usage never waits for a request to be inspected.

mod block;
mod blocked;
mod conversation;
mod estimate;
mod gap;
pub mod hook;
mod quota_use;
mod run;
pub mod store;
mod usage;
mod value;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use block::{Block, BlockId, PartKind, Section, Sizing};
pub use blocked::{BlockReason, Blocked, BlockedValue};
pub use conversation::Whole;
pub use gap::{Gap, PlacedGap};
pub use quota_use::QuotaUse;
pub use run::{Exchange, Run};
pub use usage::{Pass, Quota, Rates, Tokens, Usage};
pub use value::{Value, ValueId};

pub use crate::label::Label;

/// Tells whether two things in one run were equal, and nothing else.
pub type Fingerprint = u64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Start(Start),
    Place(Place),
    Value(Value),
    Block(Block),
    Call(Call),
    Request(Request),
    Reply(Reply),
    /// The blocks with values in a request that only counted tokens.
    Counted(Vec<BlockId>),
    Side(SideRequest),
    Gap(PlacedGap),
    Blocked(Blocked),
    End(End),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub at: Timestamp,
    /// The agent's id, if the program is an agent that shim knows.
    pub client: Option<Label>,
    /// The program's name, without its folder or its arguments.
    pub program: Label,
    pub project: Label,
    /// From `shim watch --tag`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<Label>,
    /// Whose run it is. Absent in one's own runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<Label>,
}

impl Start {
    /// The agent's id, or the program's name if it is no agent that we know.
    pub fn client_name(&self) -> Label {
        self.client.as_ref().unwrap_or(&self.program).clone()
    }
}

/// Where the agent works, as far as its requests do not say. It holds until the next one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The number of the first call that it holds for.
    pub from: u32,
    /// The git branch, which is empty outside a repository. `None` if it could not be read.
    pub branch: Option<Label>,
    /// From the client's own files, for a client whose requests name no conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Label>,
}

/// What a model call's headers say. Its names are `String`s until they have been scrubbed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call<Name = Label> {
    pub number: u32,
    pub at: Timestamp,
    pub host: Name,
    pub basis: Basis,
    /// Of the key or account that its headers name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Fingerprint>,
    /// Only where the path names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    /// The client's own id for the conversation, which its hooks are given too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<Purpose>,
    /// A run inside this one saved the call too, and totals over many runs count it there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub saved_by_inner_run: bool,
}

/// A request to a measured host that called no model, and held a value or searched the web.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SideRequest {
    pub at: Timestamp,
    /// The host and the path.
    pub place: Label,
    pub model: Option<Label>,
    /// Those with values.
    pub blocks: Vec<BlockId>,
    pub web_searches: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub saved_by_inner_run: bool,
}

/// How a call is paid for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    ApiKey,
    Subscription,
    /// Only of a whole run.
    Mixed,
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Main,
    Subagent,
    Title,
    Compaction,
    Classifier,
    /// Fills the cache and asks for no answer.
    Prewarm,
    /// A side request of no known kind.
    Auxiliary,
}

/// What a model call's body held.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub number: u32,
    /// As sent, before any decompression.
    pub bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Label>,
    /// The service tier that it asks for, unless that is the standard one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Label>,
    /// The request that [`Span::Kept`] refers to. Its entry stands earlier in the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<u32>,
    /// The blocks in the order that the model reads them.
    pub blocks: Vec<Span>,
    /// How many of the first blocks came from outside the list of messages.
    pub top: u32,
    /// Sent, and holding a value, but not shown to the model: deferred tools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aside: Vec<BlockId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    pub caching: Caching,
    /// The settings that a prompt cache depends on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<(Label, Fingerprint)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<Purpose>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
}

/// A stretch of a request's blocks. Each turn resends the last, so a turn takes a few of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    /// A position in the base request, and a count.
    Kept(u32, u32),
    /// A block id, and a count of consecutive ids.
    New(BlockId, u32),
}

/// The provider holds the history, and the request has only what is new.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chain {
    /// The id of the reply that it follows.
    pub after: Fingerprint,
    /// Whether the earlier request's top blocks still apply.
    pub keeps_top: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caching {
    /// Where the client asked for cache entries, as counts of blocks. `None` if the provider chooses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breakpoints: Option<Vec<u32>>,
    /// How long its newest entry lives, or 0 if that is not known.
    pub seconds: u32,
    /// A shorter prefix is never cached.
    pub min_tokens: u32,
    /// The model leaves earlier thinking out once a new prompt follows it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drops_thinking: bool,
}

/// How a model call ended. One that went on in the background has a second entry, which replaces the first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub number: u32,
    /// `None` if the client left before any reply.
    pub status: Option<u16>,
    /// Since the call began, as is `milliseconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_token_ms: Option<u32>,
    pub milliseconds: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Fingerprint>,
    /// Of the one that the provider says that it billed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organisation: Option<Fingerprint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<Label>,
    pub outcome: Outcome,
    /// Why the provider says that its cache missed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub miss: Option<MissReason>,
    /// The provider left some of the history out before the model read it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub history_edited: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<BlockId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quota: Vec<Quota>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Complete,
    /// The model was stopped at a limit.
    CutOff,
    /// The client hung up.
    Cancelled,
    /// The provider refused or failed, with the type of error if it named one.
    Error(Option<Label>),
    /// The upstream closed the connection early.
    Broken,
    Unreachable,
    Untrusted,
    ProxyRefused,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    ModelChanged,
    ToolsChanged,
    SystemChanged,
    MessagesChanged,
    SettingsChanged,
    Expired,
    Compacted,
    NeverCached,
    ProviderMiss,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissReason {
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct End {
    pub seconds: f64,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub traffic: Vec<Traffic>,
    /// The share of `traffic` that went to measured hosts, by path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathTraffic>,
    /// Hosts for which a client would not take our certificate.
    pub certificate_refusals: Vec<Label>,
}

/// Everything to one host that was not a model call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub host: Label,
    /// Tunnelled blind.
    pub connections: u64,
    /// Seen as HTTP.
    pub requests: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

/// The requests to one path of a measured host that were no model call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathTraffic {
    pub host: Label,
    /// With no query, and `*` for each id.
    pub path: Label,
    pub requests: u64,
    pub bytes_sent: u64,
    /// Whether the detector read every body and query.
    pub scanned: bool,
}
