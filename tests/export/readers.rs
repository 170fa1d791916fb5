//! Other people's programs on an export: DuckDB on the table, and otel-tui, which is built on OpenTelemetry's
//! Collector, on the spans.

use serde_json::Value;

use super::{assert_near, json, person, share, sum};
use crate::clients::tmux::{Terminal, own_processes};
use crate::support::mock::installed;
use crate::support::runs::StoredRun;
use crate::support::sandbox::{SHIM, Sandbox, run};
use crate::support::watch::eventually;

fn query(reader: &Sandbox, sql: &str) -> Vec<Value> {
    let program = r#"
import duckdb, json, sys
answer = duckdb.sql(sys.stdin.read())
print(json.dumps([dict(zip(answer.columns, row)) for row in answer.fetchall()], default=str))
"#;
    let ran = run(reader.command(installed("venv/bin/python")).args(["-c", program]), sql.as_bytes());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.json().as_array().unwrap().clone()
}

#[test]
fn duckdb_sums_the_table_to_the_report_and_runs_the_guides_queries() {
    let reader = Sandbox::new();
    share(&person(1, 5), "alice", &reader);
    share(&person(2, 5), "bob", &reader);
    let history = json(&reader, &["report", "--from", "team"]);
    for key in ["spend_usd", "input_tokens", "output_tokens"] {
        let rows =
            query(&reader, &format!("SELECT sum({key})::DOUBLE AS total FROM 'team/*/requests/*.jsonl';"));
        assert_near(sum(&rows, "total"), &history["total"][key]);
    }
    let guide = include_str!("../../docs/guide.md").split_once("```sql\n").unwrap().1;
    let queries = guide.split_once("```").unwrap().0.split_inclusive(";\n");
    let answers = Vec::from_iter(queries.map(|sql| query(&reader, sql)));
    assert!(answers.len() == 3 && answers.iter().all(|rows| !rows.is_empty()));
    assert!((sum(&answers[0], "dollars") - history["total"]["spend_usd"].as_f64().unwrap()).abs() < 0.05);
}

#[test]
fn the_spans_land_in_otel_tui() {
    let sandbox = Sandbox::new();
    StoredRun { requests: 3, ..StoredRun::default() }.write(&sandbox.home());
    let terminal = Terminal::open(&sandbox, |_| {});
    terminal.resize(220);
    let [http, grpc] = [(); 2].map(|()| crate::support::servers::closed_port()).map(|(_, port)| port);
    // Its own process namespace ends it with the terminal.
    terminal.run(&format!(
        "unshare {} {} --host 127.0.0.1 --http {http} --grpc {grpc} --disable-internal-metrics",
        own_processes().join(" "),
        installed("receiver/bin/otel-tui").display()
    ));
    terminal.wait_for("Traces");
    eventually("the receiver listens", || std::net::TcpStream::connect(("127.0.0.1", http)).is_ok());
    let ran = run(sandbox.command(SHIM).args(["export", "--otlp", &format!("http://127.0.0.1:{http}")]), b"");
    assert_eq!(ran.code, 0, "{ran:?}");
    terminal.wait_for("invoke_agent claude");
    terminal.press("Enter");
    terminal.wait_for("chat claude-opus-5-5");
    terminal.press("Down");
    terminal.wait_for("gen_ai.usage.input_tokens: 2300");
}
