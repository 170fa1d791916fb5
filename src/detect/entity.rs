//! The kinds of value that the detector finds, and how bad each is to lose.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray, VariantNames};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[serde(into = "&'static str", try_from = "String")]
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
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;

    /// The name in settings, JSON and placeholders.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a value of this kind grants access, and so should be rotated once it has leaked.
    pub fn is_credential(self) -> bool {
        matches!(self, Self::Secret | Self::DbUri)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not an entity; choose from {names}", names = <Entity as VariantNames>::VARIANTS.join(", "))]
pub struct UnknownEntity(String);

impl FromStr for Entity {
    type Err = UnknownEntity;

    fn from_str(name: &str) -> Result<Self, UnknownEntity> {
        let typed = name.trim().replace('-', "_");
        let known = Self::ALL.iter().copied().find(|entity| entity.name().eq_ignore_ascii_case(&typed));
        known.ok_or_else(|| UnknownEntity(name.to_owned()))
    }
}

impl TryFrom<String> for Entity {
    type Error = UnknownEntity;

    fn try_from(name: String) -> Result<Self, UnknownEntity> {
        name.parse()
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
        Entity::ALL.iter().copied().filter(move |entity| self.contains(*entity))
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}
