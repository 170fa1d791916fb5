//! The real coding agents and SDKs under `shim watch`, against the mock. `.ci/clients` installs them.

mod advice;
mod always_on;
mod background;
mod claude;
mod every_agent;
mod interactive;
mod lookup;
mod parts;
mod pi;
mod resumed;
mod sdks;
pub mod tmux;
mod unchanged;
