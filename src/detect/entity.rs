//! The kinds of value that the detector finds, and how bad each is to lose.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Entity {
    Email,
    Phone,
    CreditCard,
    Iban,
    IpAddress,
    MacAddress,
    UsSsn,
    TrNationalId,
    TrVkn,
    TrLicensePlate,
    Secret,
    DbUri,
    Custom,
}

impl Entity {
    pub const ALL: [Self; 13] = [
        Self::Email,
        Self::Phone,
        Self::CreditCard,
        Self::Iban,
        Self::IpAddress,
        Self::MacAddress,
        Self::UsSsn,
        Self::TrNationalId,
        Self::TrVkn,
        Self::TrLicensePlate,
        Self::Secret,
        Self::DbUri,
        Self::Custom,
    ];

    /// The name in settings, JSON and placeholders.
    pub fn name(self) -> &'static str {
        match self {
            Self::Email => "EMAIL",
            Self::Phone => "PHONE",
            Self::CreditCard => "CREDIT_CARD",
            Self::Iban => "IBAN",
            Self::IpAddress => "IP_ADDRESS",
            Self::MacAddress => "MAC_ADDRESS",
            Self::UsSsn => "US_SSN",
            Self::TrNationalId => "TR_NATIONAL_ID",
            Self::TrVkn => "TR_VKN",
            Self::TrLicensePlate => "TR_LICENSE_PLATE",
            Self::Secret => "SECRET",
            Self::DbUri => "DB_URI",
            Self::Custom => "CUSTOM",
        }
    }

    /// Whether a value of this kind grants access, and so should be rotated once it has leaked.
    pub fn is_credential(self) -> bool {
        matches!(self, Self::Secret | Self::DbUri)
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not an entity; choose from {names}", names = Entity::ALL.map(Entity::name).join(", "))]
pub struct UnknownEntity(String);

impl FromStr for Entity {
    type Err = UnknownEntity;

    fn from_str(name: &str) -> Result<Self, UnknownEntity> {
        let typed = name.trim().replace('-', "_");
        let known = Self::ALL.into_iter().find(|entity| entity.name().eq_ignore_ascii_case(&typed));
        known.ok_or_else(|| UnknownEntity(name.to_owned()))
    }
}

impl Serialize for Entity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Entity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A set of entities. The default is all but licence plates, whose shape is too common in code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Entity>", into = "Vec<Entity>")]
pub struct Entities(u16);

impl Entities {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Entity::ALL.len()) - 1);
    pub const CREDENTIALS: Self = Self::NONE.with(Entity::Secret).with(Entity::DbUri);

    pub const fn with(self, entity: Entity) -> Self {
        Self(self.0 | 1 << entity as u16)
    }

    pub const fn without(self, entity: Entity) -> Self {
        Self(self.0 & !(1 << entity as u16))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, entity: Entity) -> bool {
        self.0 & 1 << entity as u16 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Entity> {
        Entity::ALL.into_iter().filter(move |entity| self.contains(*entity))
    }
}

impl Default for Entities {
    fn default() -> Self {
        Self::ALL.without(Entity::TrLicensePlate)
    }
}

impl FromIterator<Entity> for Entities {
    fn from_iter<I: IntoIterator<Item = Entity>>(entities: I) -> Self {
        entities.into_iter().fold(Self::NONE, Self::with)
    }
}

impl From<Vec<Entity>> for Entities {
    fn from(entities: Vec<Entity>) -> Self {
        entities.into_iter().collect()
    }
}

impl From<Entities> for Vec<Entity> {
    fn from(entities: Entities) -> Self {
        entities.iter().collect()
    }
}

/// Credentials are `High` or `Critical`; personal data and custom patterns stand below them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}
