//! Findings, and the rules behind them.

use std::ops::Range;

use super::{Entity, Severity};

/// Where a value stands and which rule found it. It never holds the value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub entity: Entity,
    pub rule: RuleId,
    pub span: Range<usize>,
    /// When the span is base64: where the value stands in what it decodes to.
    pub(super) decoded: Option<Range<usize>>,
}

impl Finding {
    pub(super) fn new(source: impl Into<Source>, span: Range<usize>) -> Self {
        let source = source.into();
        Self { entity: source.entity(), rule: RuleId(source), span, decoded: None }
    }
}

/// Names a rule to the detector that gave it out: see [`super::Detector::rule`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RuleId(pub(super) Source);

/// What a report says of a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule<'a> {
    /// Stable, such as `github-token`, `email`, `custom` or `known-value`.
    pub id: &'static str,
    pub vendor: Option<&'static str>,
    pub severity: Severity,
    /// The name of a custom pattern, or the variable that holds a known value.
    pub name: Option<&'a str>,
}

/// Each index points into that kind's own list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    General(General),
    /// A vendor's format that is told by its own shape.
    Format(usize),
    /// A vendor's format that needs the vendor's name beside it.
    Cued(usize),
    Known(usize),
    Custom(usize),
}

impl From<General> for Source {
    fn from(general: General) -> Self {
        Self::General(general)
    }
}

impl Source {
    fn entity(self) -> Entity {
        match self {
            Self::General(general) => general.describe().1,
            Self::Format(_) | Self::Cued(_) | Self::Known(_) => Entity::Secret,
            Self::Custom(_) => Entity::Custom,
        }
    }

    /// Where findings overlap, the lowest rank names the result: the rule that says the most.
    pub fn rank(self) -> (u8, usize) {
        match self {
            Self::General(General::DatabaseUrl) => (0, 0),
            Self::Known(index) => (1, index),
            Self::General(General::PrivateKey) => (2, 0),
            Self::Format(index) => (3, index),
            Self::Cued(index) => (4, index),
            Self::General(general) => (5, general as usize),
            Self::Custom(index) => (6, index),
        }
    }
}

/// The rules that belong to no vendor, from the most telling to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::VariantArray)]
pub(super) enum General {
    DatabaseUrl,
    PrivateKey,
    KeyFile,
    UrlCredential,
    Authorization,
    Cookie,
    Command,
    LoginList,
    Assignment,
    Column,
    CredentialFile,
    PrefixedToken,
    LabelledToken,
    Iban,
    Email,
    CreditCard,
    MacAddress,
    IpAddress,
    TrNationalId,
    TrVkn,
    UsSsn,
    Phone,
    TrLicensePlate,
}

impl General {
    pub fn rule(self) -> Rule<'static> {
        let (id, _, severity) = self.describe();
        Rule { id, vendor: None, severity, name: None }
    }

    fn describe(self) -> (&'static str, Entity, Severity) {
        use Severity::{Critical, High, Low, Medium};
        match self {
            Self::DatabaseUrl => ("database-url", Entity::DbUri, High),
            Self::PrivateKey => ("private-key", Entity::Secret, Critical),
            Self::KeyFile => ("key-file", Entity::Secret, High),
            Self::CredentialFile => ("credential-file", Entity::Secret, High),
            Self::UrlCredential => ("url-credential", Entity::Secret, High),
            Self::Authorization => ("authorization", Entity::Secret, High),
            Self::Cookie => ("cookie", Entity::Secret, High),
            Self::Command => ("command-password", Entity::Secret, High),
            Self::LoginList => ("login-list", Entity::Secret, High),
            Self::Assignment => ("assignment", Entity::Secret, High),
            Self::Column => ("credential-column", Entity::Secret, High),
            Self::PrefixedToken => ("prefixed-token", Entity::Secret, High),
            Self::LabelledToken => ("labelled-token", Entity::Secret, High),
            Self::Iban => ("iban", Entity::Iban, Medium),
            Self::Email => ("email", Entity::Email, Low),
            Self::CreditCard => ("credit-card", Entity::CreditCard, Medium),
            Self::MacAddress => ("mac-address", Entity::MacAddress, Low),
            Self::IpAddress => ("ip-address", Entity::IpAddress, Low),
            Self::TrNationalId => ("tr-national-id", Entity::TrNationalId, Medium),
            Self::TrVkn => ("tr-vkn", Entity::TrVkn, Medium),
            Self::UsSsn => ("us-ssn", Entity::UsSsn, Medium),
            Self::Phone => ("phone", Entity::Phone, Low),
            Self::TrLicensePlate => ("tr-license-plate", Entity::TrLicensePlate, Low),
        }
    }
}
