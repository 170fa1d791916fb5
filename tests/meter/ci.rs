//! `--markdown` and `shim diff --fail-over`.

use crate::meter::page::write_hostile_page;
use crate::support::busy::BusyRun;
use crate::support::runs::StoredRun;
use crate::support::sandbox::Sandbox;

#[test]
fn fail_over_trips_on_a_dearer_run_and_on_one_whose_spend_is_not_known() {
    let sandbox = Sandbox::new();
    let write = |start, requests, model| {
        StoredRun { start, requests, model, ..StoredRun::default() }.write(&sandbox.home())
    };
    let cheap = write("2026-12-30T01:00:00Z", 2, "claude-opus-5-5");
    let dear = write("2026-12-30T02:00:00Z", 4, "claude-opus-5-5");
    let unpriced = write("2026-12-30T03:00:00Z", 1, "local");
    let killed = write("2026-12-30T04:00:00Z", 1, "claude-opus-5-5");
    let file = format!("~/.local/state/shim/runs/{killed}.jsonl");
    sandbox.write(&file, sandbox.read(&file).trim_end().rsplit_once('\n').unwrap().0);
    let diff = |a: &str, b: &str, limit| sandbox.shim(&["diff", a, b, "--fail-over", limit, "--json"]);
    let tripped = diff(&cheap, &dear, "10%");
    assert_eq!((tripped.code, tripped.json()["status"].as_str()), (3, Some("gate_tripped")));
    assert_eq!(tripped.json()["gates"][0]["gate"], "fail-over");
    assert_eq!(
        [diff(&cheap, &dear, "100%").code, diff(&dear, &cheap, "0%").code, diff(&dear, &dear, "0%").code],
        [0; 3]
    );
    assert_eq!([diff(&dear, &unpriced, "10%").code, diff(&dear, &killed, "10%").code], [3; 2]);
    assert_eq!(["0.1", "-5%", "NaN%"].map(|limit| diff(&cheap, &dear, limit).code), [2; 3]);
    let markdown = sandbox.shim(&["diff", &cheap, &dear, "--fail-over", "10%", "--markdown"]);
    assert!(markdown.code == 3 && markdown.stdout.contains("- **Failed:**"), "{}", markdown.stdout);
}

#[test]
fn markdown_leads_with_credentials_and_fits_a_comment() {
    let sandbox = Sandbox::new();
    BusyRun { requests: 300, credentials: 15, ..BusyRun::default() }.write(&sandbox.home());
    let text = sandbox.shim(&["report", "--markdown"]).stdout;
    let items = Vec::from_iter(text.split_once("### What to do\n\n").unwrap().1.lines());
    assert!(items[..15].iter().all(|item| item.starts_with("- **Rotate:** GitHub token")), "{text}");
    assert!(text.contains("| Input by part |") && text.len() < 20_000, "{text}");
    let period = sandbox.shim(&["report", "--by", "branch", "--markdown"]).stdout;
    assert!(period.contains("| By branch |") && period.contains("| fix/refunds |"), "{period}");
}

#[test]
fn markdown_holds_no_markup_from_the_wire() {
    let sandbox = Sandbox::new();
    write_hostile_page(&sandbox);
    for arguments in [&["report", "--markdown"][..], &["report", "--by", "model", "--markdown"]] {
        let text = sandbox.shim(arguments).stdout.replace("<code>", "").replace("</code>", "");
        assert!(text.contains("onerror") && !text.contains('<'), "{text}");
    }
}
