//! The hooks and their installers, through the real binary.

#[cfg(feature = "real-clients")]
mod real;

mod actions;
mod answers;
mod bad_input;
mod conversation;
mod doctor;
mod edits;
pub mod events;
mod folders;
mod install;
mod losses;
mod plugins;
mod policy;
mod protection;
mod recall;
#[cfg(unix)]
mod report;
mod repository;
mod unseen;
mod write_back;
