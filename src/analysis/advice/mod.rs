//! What to change, and what it would have saved. Recorded requests are priced again under a change, so a
//! saving is net. docs/advice.md explains the method and its assumptions.
//!
//! `tracer` turns each run into a `trace` of plain numbers, and `period` keeps those on disk with the
//! `evidence` for each `target`. `replay` prices a trace under a change. The rest asks it questions.

mod check;
mod evidence;
mod lifetimes;
mod period;
mod proposal;
mod quota;
mod ranking;
mod replay;
mod single_run;
mod target;
mod trace;
mod tracer;
mod what_if;
mod wording;

pub use check::{Outcome, Prediction};
pub use period::Period;
pub use proposal::{Proposal, Reach, Settings};
pub use quota::QuotaSaving;
pub use ranking::Advice;
pub use single_run::{RunAdvice, of_run};
pub use target::Rule;
pub use what_if::{Question, WhatIf};
pub use wording::{Change, cause_and_step};

/// Fewer runs than this show no habit.
pub const LEAST_RUNS: u32 = 5;
