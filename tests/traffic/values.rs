//! `shim compare`: each distinct value, where it came from and whether it came back.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::Part;
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;
use crate::traffic::conversation::{Conversation, call, instructions, obedient_mock, text};
use crate::traffic::measured::{Measured, measure};

#[track_caller]
fn only_value(run: &Measured) -> Value {
    let values = run.values();
    assert_eq!(values.len(), 1, "{values:#?}");
    values[0].clone()
}

#[test]
fn a_key_resent_on_ten_turns_is_one_value_sent_ten_times() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Look around");
        agent.read(client, "deploy.env", &format!("1\tGITHUB_TOKEN={}", fakes::github_token(1)));
        agent.work(client, 10);
    });
    let value = only_value(&run);
    assert_eq!([&value["first_request"], &value["times_sent"]], [2, 10]);
    assert_eq!([&value["id"], &value["entity"], &value["verdict"]], ["SECRET#1", "SECRET", "sent"]);
    assert_eq!(value["returned_in"], json!([]));
    let source = value["source"].as_str().unwrap();
    assert!(source.starts_with("Read ") && source.ends_with("deploy.env"), "{source}");
}

#[test]
fn an_invented_iban_is_the_models_though_history_carries_it_back() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new(&format!("Make up an account like {}", fakes::iban(1)));
        agent.send(client, &[Part::Text(format!("Try {}.", fakes::iban(2)))]);
        agent.user([text("Thanks")]);
        agent.finish(client);
    });
    let mut verdicts: Vec<_> =
        run.values().iter().map(|value| format!("{} {}", value["id"], value["verdict"])).collect();
    verdicts.sort();
    assert_eq!(verdicts, [r#""IBAN#1" "sent""#, r#""IBAN#2" "model_only""#]);
}

#[test]
fn a_key_put_into_a_write_call_is_a_round_trip() {
    let key = fakes::stripe_key(1);
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Move the key");
        agent.read(client, "old.txt", &key);
        // The newline before the key is an escape inside the arguments' own JSON.
        let write = call("Write", json!({ "file_path": "new.txt", "content": format!("keys:\n{key}\n") }));
        agent.run_tools(client, &[(write, "Written")]);
    });
    let value = only_value(&run);
    assert_eq!(value["verdict"], "round_trip");
    assert_eq!(value["returned_in"], json!(["tool_call"]));
}

#[test]
fn a_value_is_the_same_however_it_is_spaced() {
    let run = measure(&obedient_mock(), |client| {
        let said = Part::Text(format!("That is {}.", fakes::spaced(&fakes::iban(1))));
        Conversation::new(&format!("Format {}", fakes::iban(1))).send(client, &[said]);
    });
    assert_eq!(only_value(&run)["verdict"], "round_trip");
}

#[test]
fn each_value_names_the_door_it_came_by() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new(&format!("Write to {}", fakes::email(1)));
        agent.messages[0]["content"][0] =
            instructions(&format!("The database is {}", fakes::database_url(1)));
        agent.run_tools(client, &[(call("Bash", json!({ "command": "cat cards" })), &fakes::card(1))]);
        agent.finish(client);
    });
    let values = run.values();
    assert_eq!(values.len(), 3, "{values:#?}");
    for (entity, source) in [("EMAIL", "prompt"), ("DB_URI", "CLAUDE.md"), ("CREDIT_CARD", "Bash")] {
        let value = values.iter().find(|value| value["entity"] == entity).unwrap();
        assert!(value["source"].as_str().unwrap().contains(source), "{value}");
    }
}

#[test]
fn the_runs_own_token_is_no_finding() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    let watch = Watch::start(&sandbox, &mock);
    let printed: String = watch.variables.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
    let mut agent = Conversation::new("Show the environment");
    agent.run_tools(
        &watch.client,
        &[(call("Bash", json!({ "command": "env" })), &(printed + &fakes::iban(1)))],
    );
    agent.finish(&watch.client);
    assert!(mock.received(watch.client.credentials.as_ref().unwrap()));
    let run = Measured { report: watch.report(), sandbox };
    assert_eq!(only_value(&run)["entity"], "IBAN");
}
