//! Requests that `--block secret` refused. None of one left the machine, so it has no call and no blocks.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Gap, Label, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blocked {
    pub at: Timestamp,
    /// The host, and the path if there was a request.
    pub place: Label,
    pub reason: BlockReason,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockReason {
    Credentials(Vec<BlockedValue>),
    Uninspected(Gap),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BlockedValue {
    pub value: Value,
    /// How it came into the request, such as `Read deploy.env` or `prompt`.
    pub source: Label,
}

impl BlockedValue {
    pub fn description(&self) -> String {
        format!("{}, from {}", self.value.what_and_where(&self.source), self.source)
    }
}

impl Gap {
    /// Completes "It could not be inspected, since …" for a request that was blocked, and ends with what to do.
    pub fn reason_to_block(self) -> &'static str {
        match self {
            Self::RequestTooLarge | Self::ExpandsTooFar => {
                "it is over 8 MB of text, or 32 MB in all. Send less at once"
            }
            Self::BrokenJson => "its JSON is broken. Check the program that wrote it",
            Self::TooIntricate => {
                "its JSON is over 512 levels deep or has over 2,000,000 values. Send less at once"
            }
            Self::UnknownEncoding => {
                "it uses an unknown encoding or WebSocket extension. Use gzip, deflate, br or zstd"
            }
            Self::Damaged => "its compression or framing is damaged. Check the program that wrote it",
            Self::OtherProtocol => "it is gRPC, HTTP/2 alone or not HTTP. Use the API over HTTP/1.1",
            Self::ClientCertificate => "the host asks for a client certificate. Use a host that takes a key",
            Self::CertificateRefused => {
                "the client refuses shim's certificate. Have it trust the file that SSL_CERT_FILE names under watch"
            }
            Self::UntrustedServer => {
                "shim does not trust the host's certificate. Name its CA in NODE_EXTRA_CA_CERTS"
            }
            _ => "inspection failed. This is a bug in shim: please report it",
        }
    }
}
