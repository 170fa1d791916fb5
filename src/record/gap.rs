//! The ways in which traffic can pass through, or around, without being wholly inspected.

use serde::{Deserialize, Serialize};

use super::Label;

/// A gap that belongs to no model call. It is recorded once, however often it happens.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PlacedGap {
    pub gap: Gap,
    /// A host, perhaps with a port or a path, or the name of a program.
    pub place: Label,
}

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
    /// Tunnelled blind, since the client or the server does not speak HTTP/1.1.
    OtherProtocol,
    ClientCertificate,
    /// Tunnelled blind, since the client refused our certificate before.
    CertificateRefused,
    /// Tunnelled blind, since we did not trust the server's certificate.
    UntrustedServer,
    /// An endpoint that is billed and not counted, such as embeddings.
    NotCounted,
    /// A conversation moved to the client's background service, where another run measures it.
    BackgroundRun,
    /// A conversation moved to a background service that shim does not wrap.
    BackgroundUnmeasured,
    /// The command started a known agent, and no model call came.
    AgentUnseen,
    /// A process lives on with this run's proxy in its variables.
    OutlivesRun,
    /// curl and its kin were let past the proxy, to a gateway on loopback.
    LoopbackBypass,
    /// A connection got a reset or a 502 where it would have been refused.
    ClosedPort,
}

impl Gap {
    /// Whether something is known to have gone unmeasured. The rest only say how shim could be noticed.
    pub fn is_loss(self) -> bool {
        !matches!(self, Self::OutlivesRun | Self::LoopbackBypass | Self::ClosedPort)
    }

    /// Whether text passed that the detector did not see.
    pub fn hides_text(self) -> bool {
        self.is_loss() && !matches!(self, Self::NoUsage | Self::NotCounted)
    }

    /// Whether money may have been spent outside the requests that the run holds.
    pub fn hides_requests(self) -> bool {
        matches!(
            self,
            Self::OtherProtocol
                | Self::ClientCertificate
                | Self::CertificateRefused
                | Self::UntrustedServer
                | Self::NotCounted
                | Self::BackgroundRun
                | Self::BackgroundUnmeasured
                | Self::AgentUnseen
        )
    }

    /// Completes "Request 3 …" or [`PlacedGap::sentence`], and ends with what to do.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::RequestTooLarge => {
                "went over 8 MB, not counting images and documents, and passed uninspected. Check by hand what was sent."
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
            Self::OtherProtocol => {
                "was tunnelled unmeasured, since it was gRPC, HTTP/2 alone or not HTTP. Use the API over HTTP/1.1 to have it measured."
            }
            Self::ClientCertificate => {
                "was tunnelled unmeasured, since the host asks for a client certificate. Use a host that takes a key to have it measured."
            }
            Self::CertificateRefused => {
                "was tunnelled unmeasured, since the client had refused shim's certificate. Have it trust the file that SSL_CERT_FILE names under watch."
            }
            Self::UntrustedServer => {
                "was tunnelled unmeasured, since shim does not trust the host's certificate. Name its CA in NODE_EXTRA_CA_CERTS."
            }
            Self::NotCounted => {
                "may be billed, and shim does not count that endpoint. Treat the spend as a floor."
            }
            Self::BackgroundRun => {
                "moved to the background, and is measured as a run of its own. Run shim ledger show to find it."
            }
            Self::BackgroundUnmeasured => {
                "went on in a background process that shim does not wrap, and was not measured there. Restart that conversation under watch to measure it."
            }
            Self::AgentUnseen => {
                "ran, and no model call was seen. Give it to shim watch directly, so that it cannot use a daemon or a proxy of its own."
            }
            Self::OutlivesRun => {
                "outlives this run. Its traffic passes unmeasured from now on. Start it under a watch of its own to measure it."
            }
            Self::LoopbackBypass => {
                "from curl, wget and git was not measured, so that they reach your local servers directly. Name it with --host to measure theirs too."
            }
            Self::ClosedPort => {
                "found nothing listening, and got the error of a proxy where it would have been refused. Have that program retry on any error."
            }
        }
    }
}

impl PlacedGap {
    pub fn sentence(&self) -> String {
        let Self { gap, place } = self;
        let subject = match gap {
            Gap::BackgroundRun | Gap::BackgroundUnmeasured => "A conversation of",
            Gap::AgentUnseen => "The agent",
            Gap::OutlivesRun => "The process",
            _ => "Traffic to",
        };
        format!("{subject} {place} {}", gap.explanation())
    }
}
