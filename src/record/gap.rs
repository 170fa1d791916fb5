//! The ways in which a call can pass through without being wholly inspected.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    RequestTooLarge,
    ReplyTooLarge,
    /// Small on the wire, and over the limit once decompressed.
    ExpandsTooFar,
    /// Inspection's memory was all in use.
    Busy,
    BrokenJson,
    /// Its JSON nests too deep or has too many values.
    TooIntricate,
    UnknownEncoding,
    /// Its compression or its framing is broken.
    Damaged,
    UnknownShape,
    /// The upload stopped part way.
    RequestCut,
    Panic,
    TooManyValues,
    /// A reply that succeeded, or was cancelled, has no usage.
    NoUsage,
    /// One of the call's entries is missing: shim was killed, is still running, or lost a line.
    Unrecorded,
}

impl Gap {
    /// Completes "1 request …", and ends with what to do.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::RequestTooLarge => {
                "went over 8 MB and passed uninspected. Send fewer or smaller images to be measured."
            }
            Self::ReplyTooLarge => {
                "had a reply over 8 MB, which was not all read. Treat the totals and the values as a floor."
            }
            Self::ExpandsTooFar => {
                "grew past the limit when decompressed, and passed uninspected. Check by hand what was sent."
            }
            Self::Busy => {
                "passed uninspected because inspection was busy. Run fewer agents at once to have all measured."
            }
            Self::BrokenJson => {
                "held broken JSON and passed uninspected. Check the program or gateway that wrote the JSON."
            }
            Self::TooIntricate => {
                "held JSON over 512 levels deep or with over 2,000,000 values, and passed uninspected. Check by hand what was sent."
            }
            Self::UnknownEncoding => {
                "used an unknown encoding or WebSocket extension, and passed uninspected. Use gzip, deflate, br or zstd."
            }
            Self::Damaged => {
                "had damaged compression or framing, and reading stopped there. Check the gateways on the way."
            }
            Self::UnknownShape => {
                "had a shape that shim cannot read, and passed uninspected. See docs/clients.md for the APIs that it reads."
            }
            Self::RequestCut => {
                "stopped during the upload, and passed uninspected. Check by hand what was sent."
            }
            Self::Panic => {
                "made the inspector panic, and passed uninspected. This is a bug in shim: please report it."
            }
            Self::TooManyValues => {
                "came after 100,000 distinct values, so new ones were not counted. Turn noisy types off with shim config."
            }
            Self::NoUsage => {
                "came back with no usage, so the totals are a floor. For a chat stream, set stream_options.include_usage."
            }
            Self::Unrecorded => {
                "had not been fully recorded when this run was read. If the run has ended, treat the totals as a floor."
            }
        }
    }
}
