//! A bounded map that forgets what has gone longest unused. It holds hashes, never text.

use std::hash::Hash;

use foldhash::HashMap;

/// Many times the blocks of all the contexts that can be live at once, in about 5 MB.
const GENERATION: usize = 50_000;

pub struct Memo<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { young: HashMap::default(), old: HashMap::default() }
    }
}

impl<K: Hash + Eq + Copy, V: Clone> Memo<K, V> {
    pub fn get(&mut self, key: K) -> Option<V> {
        if let Some(value) = self.young.get(&key) {
            return Some(value.clone());
        }
        let value = self.old.remove(&key)?;
        self.insert(key, value.clone());
        Some(value)
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.young.len() == GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, value);
    }
}
