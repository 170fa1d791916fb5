//! Programs on the official Python SDKs, which know nothing of shim.

use crate::support::agents::run_to_end;
use crate::support::mock::{Agent, DONE, Mock, installed};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{assert_exact, read_report, watch_command};

/// `program` prints the text of each of its `calls`.
#[track_caller]
fn assert_measured(program: &str, calls: usize) {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let (mut command, report_file) = watch_command(&sandbox);
    command.envs(mock.environment()).env("ANTHROPIC_API_KEY", Agent::KEY).env("OPENAI_API_KEY", Agent::KEY);
    let ran = run_to_end(command.arg("--").arg(installed("venv/bin/python")).args(["-c", program]));
    assert_eq!(ran.stdout, format!("{DONE}\n").repeat(calls), "{ran:?}");
    let report = read_report(&report_file);
    assert_eq!([&report["requests"], &report["errors"], &report["inspection_incomplete"]], [calls, 0, 0]);
    assert_exact(&report, mock.billed());
}

#[test]
fn anthropic() {
    let program = r#"
import anthropic, asyncio
ask = dict(model="claude-opus-5-6", max_tokens=100, messages=[{"role": "user", "content": "hi"}])
client = anthropic.Anthropic()
print(client.messages.create(**ask).content[0].text)
with client.messages.stream(**ask) as stream:
    print(stream.get_final_text())
print(asyncio.run(anthropic.AsyncAnthropic().messages.create(**ask)).content[0].text)
"#;
    assert_measured(program, 3);
}

#[test]
fn openai() {
    let program = r#"
import openai
client = openai.OpenAI()
print(client.responses.create(model="gpt-6.3-astra", input="hi").output_text)
with client.responses.stream(model="gpt-6.3-astra", input="hi") as stream:
    print(stream.get_final_response().output_text)
ask = dict(model="gpt-6.3-astra", messages=[{"role": "user", "content": "hi"}])
print(client.chat.completions.create(**ask).choices[0].message.content)
chunks = client.chat.completions.create(**ask, stream=True, stream_options={"include_usage": True})
print("".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices))
"#;
    assert_measured(program, 4);
}
