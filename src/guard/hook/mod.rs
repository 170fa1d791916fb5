//! The filter between a client's event and its answer. It fails closed: what it cannot inspect in time
//! is withheld. It starts no runtime and no tokenizer, since it runs for every prompt and tool call.

mod actions;
mod diet;
mod handler;
mod markers;
mod masking;
mod message;
mod parents;
mod policy;
mod protection;
mod recall;
mod search;
mod shell;
mod skeleton;
mod source;
mod state;
mod tool;
mod unseen;
mod write;

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub use actions::{Likelihood, credential_likelihood};
use handler::EventHandler;
use skeleton::Skeleton;
pub use state::purge;
pub use unseen::places_of_credentials;

use crate::agent::HookedAgent;
use crate::agent::hook::layout::TIMEOUT_SECONDS;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::json::Document;
use crate::settings::Settings;

/// Far more than any model's context holds.
const MAX_EVENT_BYTES: usize = 32 << 20;
/// A client lets everything through when a hook times out, so shim must give up first.
const DEADLINE: Duration = Duration::from_secs(TIMEOUT_SECONDS / 3);
/// Room for the shell parser at its limits. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 128 << 20;

/// Gives the user's settings.
pub type Loader = fn(&Environment) -> Result<Settings>;

/// What to print for the event in `input`: nothing, for a clean one.
/// It fails only when the input does not even say what kind of event it is.
pub fn answer(
    agent: HookedAgent,
    input: impl Read,
    environment: &Environment,
    load: Loader,
) -> Result<String> {
    answer_within(DEADLINE, agent, input, environment, load)
}

/// Answers an event on each line of `input` with a line of `output`, which spares a plugin a process for each.
/// It ends after an event that ran out of time, since the thread that inspected it may still hold a lock.
pub fn answer_lines(
    agent: HookedAgent,
    mut input: impl BufRead,
    mut output: impl Write,
    environment: &Environment,
    load: Loader,
) -> Result<()> {
    loop {
        let mut line = Vec::new();
        let read = input.by_ref().take(MAX_EVENT_BYTES as u64).read_until(b'\n', &mut line);
        if read.map_err(|cause| malformed(&cause))? == 0 {
            return Ok(());
        }
        let started = Instant::now();
        let answer = answer(agent, &line[..], environment, load)? + "\n";
        let is_delivered = output.write_all(answer.as_bytes()).and_then(|()| output.flush()).is_ok();
        if !is_delivered || started.elapsed() >= DEADLINE {
            return Ok(());
        }
    }
}

fn answer_within(
    deadline: Duration,
    agent: HookedAgent,
    mut input: impl Read,
    environment: &Environment,
    load: Loader,
) -> Result<String> {
    let started = Instant::now();
    let mut bytes = Vec::new();
    let read = input.by_ref().take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes);
    let bytes = Arc::new(bytes);
    let failure = match read {
        Err(cause) => malformed(&cause),
        Ok(length) if length > MAX_EVENT_BYTES => Failure::new(
            Code::TooLarge,
            format!("It is larger than {} MB.", MAX_EVENT_BYTES >> 20),
            "Ask for a smaller part of it.",
        ),
        Ok(_) => {
            let (bytes, environment) = (bytes.clone(), environment.clone());
            match supervised(deadline, move || inspect(agent, &bytes, &environment, load, started)) {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            }
        }
    };
    let mut skeleton = Skeleton::default();
    // After a read error, the part that was read still tells the kind of event.
    let _ = skeleton.write_all(&bytes).and_then(|()| io::copy(&mut input, &mut skeleton));
    withhold(agent, &skeleton.finish(), environment, &failure, started).ok_or(failure)
}

fn inspect(
    agent: HookedAgent,
    bytes: &[u8],
    environment: &Environment,
    load: Loader,
    started: Instant,
) -> Result<String> {
    let document = Document::parse(bytes).map_err(|cause| malformed(&cause))?;
    let Some(event) = agent.read(document.root(), environment).map_err(|cause| malformed(&cause))? else {
        return Ok(String::new());
    };
    let answer = EventHandler::new(agent, &event, environment, load).decide(started);
    Ok(agent.write(&event, answer))
}

fn withhold(
    agent: HookedAgent,
    outline: &[u8],
    environment: &Environment,
    failure: &Failure,
    started: Instant,
) -> Option<String> {
    let document = Document::parse(outline).ok()?;
    let Some(event) = agent.read(document.root(), environment).ok()? else {
        return Some(String::new());
    };
    // The settings may be what went wrong.
    let answer =
        EventHandler::new(agent, &event, environment, |_| Ok(Settings::default())).withhold(failure, started);
    Some(agent.write(&event, answer))
}

/// Runs `work` on a thread of its own, which may panic or never end.
fn supervised(deadline: Duration, work: impl FnOnce() -> Result<String> + Send + 'static) -> Result<String> {
    let (sender, receiver) = mpsc::channel();
    // If the thread cannot start, the sender is dropped, just as in a panic.
    let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(work()));
    receiver.recv_timeout(deadline).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => Failure::new(
            Code::Deadline,
            format!("It took longer than {} seconds.", DEADLINE.as_secs()),
            "Try again with less at a time.",
        ),
        mpsc::RecvTimeoutError::Disconnected => Failure::new(
            Code::Panic,
            "shim met a fault of its own.",
            "Try a smaller part, and please report this.",
        ),
    })?
}

fn malformed(cause: &dyn std::fmt::Display) -> Failure {
    Failure::new(
        Code::EventUnreadable,
        format!("The event cannot be read: {cause}."),
        "Check with `shim doctor CLIENT` that the hook fits the client.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answered(event: &str, load: Loader, deadline: Duration) -> String {
        let home = tempfile::tempdir().unwrap();
        let environment = Environment::new([], home.path().into(), home.path().into());
        answer_within(deadline, HookedAgent::named("claude").unwrap(), event.as_bytes(), &environment, load)
            .unwrap()
    }

    const RESULT: &str = r#"{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_response":{"stdout":"a","stderr":"b","isImage":false}}"#;

    #[test]
    fn a_panic_withholds_the_result_in_its_shape() {
        let notice = "shim could not inspect this result, so it was withheld. shim met a fault of its own. Try a smaller part, and please report this.";
        assert_eq!(
            answered(RESULT, |_| panic!("a fault"), DEADLINE),
            format!(
                r#"{{"hookSpecificOutput":{{"hookEventName":"PostToolUse","updatedToolOutput":{{"stdout":"{notice}","stderr":"","isImage":false}}}},"systemMessage":"{notice}"}}"#
            )
        );
    }

    #[test]
    fn the_deadline_stops_a_prompt_but_never_the_end_of_a_turn() {
        let stuck: Loader = |_| loop {
            std::thread::park();
        };
        let prompt =
            answered(r#"{"hook_event_name":"UserPromptSubmit","prompt":"hi"}"#, stuck, Duration::ZERO);
        assert!(
            prompt.starts_with(r#"{"decision":"block","reason":"shim could not inspect this prompt"#),
            "{prompt}"
        );
        let stop = answered(r#"{"hook_event_name":"Stop"}"#, stuck, Duration::ZERO);
        assert!(stop.starts_with(r#"{"systemMessage":"#) && stop.contains("1 DEADLINE"), "{stop}");
    }
}
