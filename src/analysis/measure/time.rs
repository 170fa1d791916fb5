//! Where a run's time went, from its first request to its last reply.

use serde::{Serialize, Serializer};

use crate::record::{Exchange, Purpose, Run};

/// In milliseconds. No moment counts twice, however many requests were under way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Time {
    /// A request was under way, or waited to be tried again.
    #[serde(rename = "model_seconds", serialize_with = "seconds")]
    pub model: u64,
    /// Between the requests of a turn. The wire does not show a wait for permission, so that is here too.
    #[serde(rename = "tool_seconds", serialize_with = "seconds")]
    pub tools: u64,
    /// Before a turn, and after the last.
    #[serde(rename = "person_seconds", serialize_with = "seconds")]
    pub person: u64,
}

fn seconds<S: Serializer>(milliseconds: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(*milliseconds as f64 / 1e3)
}

impl std::ops::AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        self.model = self.model.saturating_add(other.model);
        self.tools = self.tools.saturating_add(other.tools);
        self.person = self.person.saturating_add(other.person);
    }
}

/// For each exchange, the time by which it made the run longer. `turns` is from [`super::turns`].
pub fn times(run: &Run, turns: &[u32]) -> Vec<Time> {
    let (mut times, mut busy_until) = (Vec::new(), i64::MIN);
    let mut follows_error = false;
    for (exchange, awaits_person) in run.exchanges.iter().zip(awaits_person(run, turns)) {
        let (began, ended) = (exchange.began_ms(), exchange.last_moment().as_millisecond());
        let mut runs = run.whole.iter().flat_map(|whole| &whole.runs);
        if times.is_empty() || runs.any(|(first, _)| *first == exchange.call.number) {
            busy_until = began;
        }
        let pause = (began - busy_until).max(0) as u64;
        let mut time = Time { model: (ended - began.max(busy_until)).max(0) as u64, ..Time::default() };
        match (awaits_person, follows_error) {
            (true, _) => time.person = pause,
            (false, true) => time.model += pause,
            (false, false) => time.tools = pause,
        }
        if is_work(exchange) {
            follows_error = exchange.is_error();
        }
        busy_until = busy_until.max(ended);
        times.push(time);
    }
    times
}

/// A client makes its side requests whenever it likes, so they say nothing of who is awaited.
fn is_work(exchange: &Exchange) -> bool {
    matches!(exchange.purpose(), Purpose::Main | Purpose::Subagent)
}

/// For each exchange, whether the next work from there on begins a turn.
fn awaits_person(run: &Run, turns: &[u32]) -> Vec<bool> {
    let (mut awaits, mut begun) = (vec![true; turns.len()], foldhash::HashSet::default());
    let mut from = 0;
    for (index, _) in run.exchanges.iter().enumerate().filter(|(_, exchange)| is_work(exchange)) {
        awaits[from..=index].fill(begun.insert(turns[index]));
        from = index + 1;
    }
    awaits
}
