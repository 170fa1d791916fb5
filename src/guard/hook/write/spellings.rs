//! A file's values by their placeholders, and a text with those placeholders turned back.
//!
//! One placeholder stands for a value in any spelling, and is followed by the line breaks that the value
//! held. Where either leaves a doubt about what the model meant, nothing is guessed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Obstacle;
use crate::detect::{Entity, placeholders};

/// A placeholder's entity and number.
pub type Key = (Entity, u32);

/// One place at which a value stands in the file.
struct Place {
    spelling: String,
    /// How many line breaks come straight after it.
    breaks_after: usize,
    /// Where its placeholder stands in the masked text.
    shown: Range<usize>,
}

#[derive(Default)]
pub struct Spellings {
    /// The file as the model was shown it.
    masked: String,
    places: BTreeMap<Key, Vec<Place>>,
    /// Placeholders that the file holds as text of its own.
    literals: BTreeSet<Key>,
    /// The spellings that were put into the text to be replaced, which its replacement then keeps.
    replaced: BTreeMap<Key, Vec<String>>,
}

/// What part a text plays in a write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It must match the file. These are turned back first.
    Old,
    New,
    WholeFile,
}

impl Spellings {
    /// `values` are in order, each with its placeholder as it is written.
    pub fn of(text: &str, values: impl IntoIterator<Item = (Range<usize>, Key, String)>) -> Self {
        let mut all = Self { literals: keys(text).collect(), ..Self::default() };
        let mut copied = 0;
        for (span, key, placeholder) in values {
            let spelling = text[span.clone()].to_owned();
            all.masked += &text[copied..span.start];
            let shown = all.masked.len()..all.masked.len() + placeholder.len();
            all.masked += &placeholder;
            all.masked.extend(spelling.matches(['\r', '\n']));
            let breaks_after = leading_breaks(&text[span.end..]).count();
            all.places.entry(key).or_default().push(Place { spelling, breaks_after, shown });
            copied = span.end;
        }
        all.masked += &text[copied..];
        all
    }

    pub fn knows(&self, key: Key) -> bool {
        self.places.contains_key(&key) || self.literals.contains(&key)
    }

    /// Takes a value from another file, if it has one spelling there.
    pub fn borrow(&mut self, key: Key, other: &Self) {
        let places = other.places.get(&key).map_or(&[][..], Vec::as_slice);
        if let Some(spelling) = the_one(places.iter().map(|place| &place.spelling)) {
            self.places.insert(key, vec![Place { spelling: spelling.clone(), breaks_after: 0, shown: 0..0 }]);
        }
    }

    /// `text` with each value in its placeholder's place. A placeholder that has no value here stays.
    pub fn restore(&mut self, text: &str, role: Role) -> Result<String, Obstacle> {
        let (mut restored, mut copied) = (String::new(), 0);
        let mut used = BTreeMap::<Key, Vec<String>>::new();
        for placeholder in placeholders(text.as_bytes()) {
            let (key, span) = ((placeholder.entity, placeholder.number), placeholder.span);
            let Some(places) = self.places.get(&key) else { continue };
            let unclear = || Obstacle::Unclear(text[span.clone()].to_owned());
            let place = self.choose(key, places, text, &span, role).ok_or_else(unclear)?;
            restored.extend([&text[copied..span.start], &place.spelling]);
            let padding = place.padding(&text[span.end..]);
            copied = span.end + padding.ok_or_else(|| Obstacle::Lines(text[span.clone()].to_owned()))?;
            used.entry(key).or_default().push(place.spelling.clone());
        }
        for (key, spellings) in used {
            let earlier = match role {
                Role::Old => {
                    self.replaced.entry(key).or_default().extend(spellings);
                    continue;
                }
                Role::New => self.replaced.get(&key).cloned().unwrap_or_default(),
                Role::WholeFile => self.places[&key].iter().map(|place| place.spelling.clone()).collect(),
            };
            // Two spellings that change places look just like two names that do.
            if earlier.len() > 1 && the_one(&earlier).is_none() && earlier != spellings {
                return Err(Obstacle::Unclear(self.masked[self.places[&key][0].shown.clone()].to_owned()));
            }
        }
        Ok(restored + &text[copied..])
    }

    fn choose<'a>(
        &self,
        key: Key,
        places: &'a [Place],
        text: &str,
        span: &Range<usize>,
        role: Role,
    ) -> Option<&'a Place> {
        let before = text[..span.start].rsplit('\n').next().unwrap_or_default();
        let after = text[span.end..].split('\n').next().unwrap_or_default();
        let has_that_line = |place: &&Place| {
            self.masked[..place.shown.start].ends_with(before)
                && self.masked[place.shown.end..].starts_with(after)
        };
        let replaced = self.replaced.get(&key).filter(|_| role == Role::New).and_then(the_one);
        let spelling = the_one(places.iter().map(|place| &place.spelling))
            .or(replaced)
            .or_else(|| the_one(places.iter().filter(has_that_line).map(|place| &place.spelling)))?;
        // A value that is not UTF-8 was changed when the file was read.
        let is_exact = !self.literals.contains(&key) && !spelling.contains(char::REPLACEMENT_CHARACTER);
        places.iter().find(|place| is_exact && place.spelling == *spelling)
    }
}

impl Place {
    /// How many bytes of `rest` are the line breaks that stood for the value's own. A model may leave them
    /// all out. Any other count could join two lines or add empty ones.
    fn padding(&self, rest: &str) -> Option<usize> {
        let (own, breaks) = (self.spelling.matches('\n').count(), Vec::from_iter(leading_breaks(rest)));
        let ends_the_text = breaks.iter().sum::<usize>() == rest.len();
        if own == 0 || breaks.len() < own && breaks.len() <= self.breaks_after {
            return Some(0);
        }
        let needed = own + usize::from(self.breaks_after > 0 && !ends_the_text);
        (breaks.len() >= needed).then(|| breaks[..own].iter().sum())
    }
}

pub fn keys(text: &str) -> impl Iterator<Item = Key> {
    placeholders(text.as_bytes()).map(|placeholder| (placeholder.entity, placeholder.number))
}

/// The length of each line break that `text` begins with.
fn leading_breaks(text: &str) -> impl Iterator<Item = usize> {
    text.split_inclusive('\n').take_while(|line| matches!(*line, "\n" | "\r\n")).map(str::len)
}

/// The item that all the others equal.
fn the_one<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|first| items.all(|item| item == *first))
}
