//! Agents' background services. One outlives the run that starts it, so it must not keep that run's proxy.
//! The agent is told to start its processes through `shim background`, which gives the service the user's
//! own variables back, and runs each of its conversations under a watch of its own.

use std::path::Path;

use crate::agent::service::ShimsWrapper;
use crate::agent::{Client, Route};
use crate::meter::launch::Variables;

/// The hidden command that stands before each process of a service.
pub const COMMAND: &str = "background";

/// Any command may start any agent, so each service's variable is set. `options` are for [`COMMAND`].
pub(super) fn wrappers(shim: &Path, options: &[String], route: &Route) -> Variables {
    let wrapper = |client: &Client| {
        let service = client.agent().routing.service.as_ref().filter(|_| cfg!(unix))?;
        let theirs = (service.users_wrapper)(&route.process_environment);
        let mut ours = match ShimsWrapper::parse(&theirs) {
            // A run around this one, or `shim enable`, has put it there.
            Some(there) if options.iter().all(|option| there.options.contains(option)) => return None,
            Some(there) => there,
            None => ShimsWrapper {
                shim: shim.to_str()?.to_owned(),
                client: client.id().to_owned(),
                options: Vec::new(),
                is_required: false,
                theirs,
            },
        };
        ours.options.retain(|option| !options.contains(option));
        ours.options.extend_from_slice(options);
        Some((service.wrapper_variable, ours.to_json()))
    };
    Client::ALL.iter().filter_map(wrapper).collect()
}

/// Whether the conversations of a service behind this wrapper are saved as runs.
pub(super) fn measures(wrapper: &str) -> bool {
    wrapper.contains(&format!(" {COMMAND} ")) && !wrapper.contains("--no-save")
}
