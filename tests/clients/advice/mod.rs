//! `shim advise` on the real clients: each fix does what its row says, and the savings come true.

mod fixes;
mod week;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::clients::tmux::Terminal;
use crate::support::agents::{Run, answer_first_run};
use crate::support::mock::{Agent, Mock, Prompt, Turn};
use crate::support::runs::edit_entries;
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::watch::eventually;
use crate::traffic::samples::prose;

const MINUTE: Duration = Duration::from_secs(60);
/// Each task takes the model this many rounds of tools.
const ROUNDS: usize = 3;

/// A project, a provider, and a clock that a test can move on.
struct Desk {
    agent: Agent,
    sandbox: Sandbox,
    mock: Mock,
    /// When each pause was taken, and its length.
    pauses: Vec<(Timestamp, SignedDuration)>,
    /// The runs before this moment have been given their made-up times.
    settled: Timestamp,
}

/// For each task the model reads two files, runs a command and answers. One that says so has a subagent read.
fn work(prompt: &Prompt, project: &std::path::Path) -> Turn {
    let (step, tasks) =
        (prompt.step(), (1..).take_while(|task| prompt.user_said(&format!("Task {task}:"))).count());
    let file = |number: usize| project.join(format!("module{}.txt", number % 8));
    if prompt.user_said("Look at one file") {
        return Turn::step(prompt, || vec![Turn::read(prompt, &file(7))]);
    }
    match step % ROUNDS {
        _ if prompt.is_side_request() => Turn::text("A title"),
        _ if step >= ROUNDS * tasks => Turn::text(format!("{}\nFinished {tasks}.", prose(step as u64, 900))),
        0 if prompt.user_said("with help") => Turn::call(
            "Agent",
            json!({ "description": "Look", "prompt": "Look at one file", "subagent_type": "general-purpose", "run_in_background": false }),
        ),
        2 => Turn::shell(prompt, "tail -c 2000 module0.txt"),
        _ => Turn::read(prompt, &file(step)),
    }
}

impl Desk {
    fn new(agent: Agent) -> Self {
        Self::with_model(agent, work)
    }

    fn with_model(agent: Agent, model: fn(&Prompt, &std::path::Path) -> Turn) -> Self {
        let sandbox = Sandbox::new();
        sandbox.git(&["init", "-q"]);
        (0..8).for_each(|number| drop(sandbox.write(&format!("module{number}.txt"), prose(number, 8_000))));
        answer_first_run(&sandbox);
        let project = sandbox.project();
        let mock = Mock::start(move |prompt| model(prompt, &project));
        Self { agent, sandbox, mock, pauses: Vec::new(), settled: Timestamp::now() }
    }

    fn run(&self) -> Run<'_> {
        Run::new(self.agent, &self.sandbox, &self.mock)
    }

    fn headless(&self, arguments: &[&str], prompt: &str) {
        let (ran, _) = self.run().args(arguments).watched(prompt);
        assert_eq!(ran.code, 0, "{ran:?}");
    }

    /// Types a task, and then one more after each of `pauses`.
    fn interactive(&mut self, topic: &str, pauses: &[Duration]) {
        let Self { sandbox, mock, agent, pauses: taken, .. } = self;
        let terminal = Terminal::open(sandbox, |shell| {
            Run::new(*agent, sandbox, mock).aim(shell);
            shell.env("SHIM", SHIM).env("AGENT", agent.program());
        });
        terminal.run(
            r#""$SHIM" watch --out /dev/null -- "$AGENT" --allowedTools Read,Bash; echo "left with $?""#,
        );
        terminal.wait_for(&"─".repeat(100));
        for task in 1..=pauses.len() + 1 {
            terminal.submit(&format!("Task {task}: mend {topic}"));
            terminal.wait_for(&format!("Finished {task}."));
            // The side calls that follow an answer belong before the pause.
            let mut calls = 0;
            eventually("the client is idle", || {
                std::thread::sleep(Duration::from_millis(500));
                std::mem::replace(&mut calls, mock.calls().len()) == calls
            });
            if let Some(&pause) = pauses.get(task - 1) {
                mock.advance(pause);
                taken.push((Timestamp::now(), pause.try_into().unwrap()));
            }
        }
        terminal.submit("/exit");
        terminal.wait_for("left with 0");
    }

    fn pause(&mut self, time: Duration) {
        self.mock.advance(time);
        self.pauses.push((Timestamp::now(), time.try_into().unwrap()));
    }

    /// Writes the pauses into the runs since the last call, which then end now or begin now.
    fn settle(&mut self, is_past: bool) {
        let pauses = std::mem::take(&mut self.pauses);
        let (first, last) = (std::mem::replace(&mut self.settled, Timestamp::now()), self.settled);
        let before = |at: Timestamp| {
            pauses.iter().filter(|(taken, _)| *taken < at).map(|(_, pause)| *pause).sum::<SignedDuration>()
        };
        edit_entries(&self.sandbox.home(), |entry| {
            let timed = entry.as_object_mut().unwrap().values_mut().next().unwrap();
            let at = timed["at"].as_str().map(|at| at.parse::<Timestamp>().unwrap());
            if let Some(at) = at.filter(|at| (first..last).contains(at)) {
                timed["at"] =
                    json!(at + before(at) - if is_past { before(last) } else { SignedDuration::ZERO });
            }
        });
    }

    #[track_caller]
    fn advise(&self, arguments: &[&str]) -> Value {
        let ran = self.sandbox.shim(&[&["advise", "--json"], arguments].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.json()
    }

    /// What all stored runs cost, from the counts that the mock billed.
    fn spend(&self) -> f64 {
        let total = &self.sandbox.shim(&["report", "--since", "60d", "--json"]).json()["total"];
        let billed = self.mock.billed();
        assert_eq!(
            (&total["input_tokens"], &total["cache_read_input_tokens"]),
            (&json!(billed.input()), &json!(billed.cache_read))
        );
        total["spend_usd"].as_f64().unwrap()
    }
}
