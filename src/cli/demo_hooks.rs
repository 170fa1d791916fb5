//! `shim demo CLIENT`: what that client's hook does to made-up events.

use serde_json::{Value, json};

use super::output::{Exit, Format, Status};
use crate::agent::HookedAgent;
use crate::agent::hook::sample;
use crate::analysis::report::text::hook_lines;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::guard::hook;
use crate::record::store::Store;
use crate::settings::Settings;
use crate::terminal::wrapped;

/// It runs under the built-in settings, in a folder of its own that goes afterwards.
pub fn run(client: HookedAgent, format: Format, environment: &Environment) -> Result<Exit> {
    let scratch = tempfile::tempdir()
        .map_err(|cause| Failure::file(Code::DemoFailed, "create", &std::env::temp_dir(), &cause))?;
    let variables = [("XDG_STATE_HOME".into(), scratch.path().to_string_lossy().into_owned())];
    let environment = Environment::new(variables, environment.home().into(), scratch.path().into());
    let secret = sample::secret();
    let (typed, printed) =
        (format!("Deploy with {secret}"), format!("GITHUB_TOKEN={secret}\nOWNER=ada@northwind-mail.com"));
    // A plugin sees a prompt before a command hook does.
    let prompt = match client.hooks.layout.plugin {
        Some(_) => sample::from_plugin("prompt", &typed),
        None => (client.hooks.sample_prompt)(&typed),
    };
    let mut shown =
        format!("shim's hook for {}, on made-up events. Nothing is sent or kept.\n", client.title());
    let mut exchanges = Vec::new();
    for (title, text, event) in
        [("You type", &typed, prompt), ("A tool prints", &printed, (client.hooks.sample_result)(&printed))]
    {
        let answer =
            hook::answer(client, event.to_string().as_bytes(), &environment, |_| Ok(Settings::default()))?;
        let answer: Vec<Value> = answer.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        shown.push_str(&format!("\n{title}\n{}shim answers\n", indented(text, 2)));
        answer.iter().for_each(|part| fields("", part, &mut shown));
        exchanges.push(json!({ "event": event, "answer": answer.last() }));
    }
    let summary = Store::new(&environment.state_dir()).newest_hooks(None)?;
    let tallies = summary.iter().flat_map(|summary| summary.actions.values());
    let counts: std::collections::BTreeMap<_, _> = tallies.flat_map(|tally| &tally.entities).collect();
    shown
        .extend(summary.iter().map(|summary| format!("\nThe summary\n{}\n", hook_lines(summary).join("\n"))));
    let body = json!({ "client": client.id(), "counts": counts, "events": exchanges });
    format.print("demo", Status::Ok, &body, || shown).map(|()| Exit::Fine)
}

/// Each text of an answer under its key.
fn fields(key: &str, value: &Value, shown: &mut String) {
    match value {
        Value::Object(object) => object.iter().for_each(|(key, inner)| fields(key, inner, shown)),
        Value::Array(items) => items.iter().for_each(|item| fields(key, item, shown)),
        Value::String(text)
            if !text.is_empty() && !matches!(key, "hookEventName" | "type" | "resultType") =>
        {
            shown.push_str(&format!("  {key}:\n{}", indented(text, 4)));
        }
        _ => {}
    }
}

fn indented(text: &str, indent: usize) -> String {
    let lines = text.lines().filter(|line| !line.is_empty());
    lines.map(|line| format!("{:indent$}{}\n", "", wrapped(line, indent))).collect()
}
