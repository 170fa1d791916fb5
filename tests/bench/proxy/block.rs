//! What `--block secret` adds to a request, which it holds until it has been inspected.

use crate::contestant::MESSAGES;
use crate::figures::{Target, median, print_ratio};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;
use crate::traffic::{exchange, provider};
use crate::work::{Source, TURNS, conversation};

const TARGET_MILLISECONDS: f64 = 10.0;
const SAMPLES: usize = 101;

pub fn block() {
    let (mock, sandbox) = (provider(), Sandbox::new());
    // The source holds keys from vendors' documentation, and a refusal is not what is timed.
    sandbox.write("~/.config/shim/config.toml", "[[allowlist]]\nrule = \"SECRET\"\n");
    let mut source = Source::read();
    let history = String::from_utf8(conversation(&mut source).swap_remove(TURNS - 1)).unwrap();
    let watches = [&[][..], &["--block", "secret"]]
        .map(|options| Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).args(options)));
    let mut connections = watches.each_ref().map(|watch| watch.client.open(MESSAGES));
    let mut through_each = |body: &str| {
        connections.each_mut().map(|connection| {
            // The time between an agent's turns, in which the tap catches up.
            std::thread::sleep(std::time::Duration::from_millis(50));
            exchange(connection, body.as_bytes())
        })
    };
    println!(
        "\nTime to first byte on a {:.2} MB request, in ms, without and with --block secret",
        history.len() as f64 / 1e6
    );
    let [without, with] = through_each(&history);
    println!("  {:38} {without:8.2} {with:8.2}", "all of it new, once");
    std::thread::sleep(std::time::Duration::from_secs(2));
    let turn = |number| -> (f64, f64) {
        let prompt = serde_json::Value::from(format!("{number} {}", source.take(9_000))).to_string();
        through_each(&history.replacen(r#""Review the code""#, &prompt, 1)).into()
    };
    let (without, with): (Vec<f64>, Vec<f64>) = (0..SAMPLES).map(turn).unzip();
    let (without, with) = (median(without), median(with));
    println!("  {:38} {without:8.2} {with:8.2}", "9 KB of it new, median");
    print_ratio("added by the gate, ms", with - without, Target::AtMost(TARGET_MILLISECONDS));
    for watch in watches {
        assert_eq!(watch.report()["requests"], SAMPLES + 1);
    }
}
