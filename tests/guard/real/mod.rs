//! The installed hooks under the real clients, with the mock as their provider.

mod block;
mod channels;
mod claude;
mod codex;
mod edits;

use crate::support::mock::{Agent, Mock};
use crate::support::sandbox::Sandbox;

/// A repository, with shim installed for `agent` as a user would leave it.
fn installed(agent: Agent) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.install(&[agent.name()]);
    if agent == Agent::Codex {
        codex::trust_hooks(&sandbox);
    }
    sandbox
}

/// The tool results that the model had in the end.
fn results(mock: &Mock) -> Vec<String> {
    let fullest = mock.calls().into_iter().max_by_key(|call| call.prompt.results().len());
    fullest.expect("a model call").prompt.results().iter().map(|block| block.text.clone()).collect()
}
