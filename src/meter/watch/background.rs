//! Agents' background services. One outlives the run that starts it, so it must not keep that run's proxy.
//! The agent is told to start its processes through `shim background`, which gives the service the user's
//! own variables back, and runs each of its conversations under a watch of its own.

use std::path::Path;

use crate::agent::{Client, Route};
use crate::meter::launch::Variables;

/// The hidden command that stands before each process of a service.
pub const COMMAND: &str = "background";
/// A service may outlive this copy of shim, and must then run without it.
const SCRIPT: &str = r#"if [ -x "$0" ]; then exec "$0" background "$@"; fi; while [ "$1" != -- ]; do shift; done; shift; exec "$@""#;

/// Any command may start any agent, so each service's variable is set. `options` are for [`COMMAND`].
pub(super) fn wrappers(shim: &Path, options: &[String], route: &Route) -> Variables {
    let wrapper = |client: &Client| {
        let service = client.agent().routing.service.as_ref().filter(|_| cfg!(unix))?;
        let theirs = (service.users_wrapper)(&route.process_environment);
        if theirs.iter().any(|word| word == SCRIPT) {
            return None;
        }
        let ours = ["/bin/sh", "-c", SCRIPT, shim.to_str()?, client.id()].map(str::to_owned);
        let words = [&ours[..], options, &["--".to_owned()], &theirs].concat();
        Some((service.wrapper_variable, serde_json::to_string(&words).ok()?))
    };
    Client::ALL.iter().filter_map(wrapper).collect()
}

/// Whether the conversations of a service behind this wrapper are saved as runs.
pub(super) fn measures(wrapper: &str) -> bool {
    wrapper.contains(&format!(" {COMMAND} ")) && !wrapper.contains("--no-save")
}
