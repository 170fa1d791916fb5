//! The HTML report in headless Chromium. A browser is slow to start, so one serves many checks.

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::meter::chromium::Browser;
use crate::meter::page::{HOSTILE, write_hostile_page};
use crate::support::busy::{BusyRun, HUGE_FILE};
use crate::support::sandbox::Sandbox;

#[test]
fn the_page_shows_hostile_names_as_text_zooms_by_keyboard_and_loads_nothing() {
    let sandbox = Sandbox::new();
    write_hostile_page(&sandbox);
    let url = format!("file://{}", sandbox.path("run.html").display());
    let mut browser = Browser::open(&sandbox, &url);
    assert_eq!(browser.value("document.querySelectorAll('script, img').length"), 0);
    assert!(
        browser.value("document.querySelector('.findings').innerText").as_str().unwrap().contains(HOSTILE)
    );
    assert_eq!(
        browser.value("['.bar', '.miss'].map(kind => document.querySelectorAll(kind).length)"),
        json!([3, 1])
    );

    let shown = "[...document.querySelectorAll('.tile')].filter(tile => tile.offsetParent).map(tile => tile.title).join()";
    browser.tab_to("MCP servers");
    browser.press("Enter", 13);
    browser.until(&format!("{shown}.includes('MCP server:') && !{shown}.includes('Output')"));
    browser.tab_to("All parts");
    browser.press("Enter", 13);
    browser.until(&format!("{shown}.includes('Output')"));

    let backgrounds = ["light", "dark"].map(|scheme| {
        browser.ask(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        browser.value("getComputedStyle(document.body).backgroundColor")
    });
    assert_eq!(backgrounds, ["rgb(246, 247, 249)", "rgb(17, 20, 24)"]);
    let requests = browser.events.iter().filter(|event| event["method"] == "Network.requestWillBeSent");
    assert_eq!(requests.map(|event| &event["params"]["request"]["url"]).collect::<Vec<_>>(), [&url]);
}

/// Writes a page, and gives its address.
fn page(sandbox: &Sandbox, name: &str, arguments: &[&str]) -> String {
    assert_eq!(sandbox.shim(&[arguments, &["--html", name]].concat()).code, 0);
    format!("file://{}", sandbox.path(name).display())
}

#[test]
fn the_page_answers_what_happened_here() {
    let sandbox = Sandbox::new();
    let long = BusyRun { seed: 2, requests: 301, ..BusyRun::default() }.write(&sandbox.home());
    let id = BusyRun { requests: 300, credentials: 15, ..BusyRun::default() }.write(&sandbox.home());
    let report = sandbox.shim(&["report", &id, "--json"]).json();
    let mut browser = Browser::open(&sandbox, &page(&sandbox, "run.html", &["report", &id]));
    let jump = a_request_shows_what_it_added_by_keyboard_and_mouse(&mut browser, &report);
    the_main_agent_does_not_fall_where_a_subagent_works(&mut browser, &report);
    a_request_is_reached_by_touch(&mut browser, jump);
    all_credentials_come_first_each_with_its_file(&mut browser);
    files_have_their_own_names_and_the_rest_open(&mut browser);
    assert_eq!(browser.texts(".quota"), ["50% of the 5-hour limit used; 30 points taken here"]);
    is_legible_on_a_phone(&mut browser);

    assert!(!browser.texts("section .note").concat().contains("Each bar stands for"));
    browser.go(&page(&sandbox, "long.html", &["report", &long]));
    assert!(browser.texts("section .note").concat().contains("Each bar stands for 2 requests"));

    browser.go(&page(&sandbox, "demo.html", &["demo"]));
    let advice = browser.texts(".findings").concat();
    assert!(advice.contains("jira") && !advice.contains("Keep MCP servers connected"), "{advice}");
}

/// An expression for the headings of the panels that can be seen.
const PANELS: &str = "[...document.querySelectorAll('.panel')].filter(panel => panel.checkVisibility())
    .map(panel => panel.querySelector('strong').innerText).join()";

fn panel_shows(browser: &mut Browser, request: usize) -> String {
    browser.until(&format!("{PANELS} == 'Request {request}'"));
    browser.texts(".panel").concat()
}

/// Gives the number of the request that added the most.
fn a_request_shows_what_it_added_by_keyboard_and_mouse(browser: &mut Browser, report: &Value) -> usize {
    let exchanges = report["exchanges"].as_array().unwrap();
    let is_jump = |row: &Value| row["added"][0]["name"] == HUGE_FILE;
    let jump = exchanges.iter().position(is_jump).unwrap() + 1;
    let bar = |request: usize| format!(".column:nth-child({request}) .bar");
    browser.press("Tab", 9);
    assert_eq!(browser.value("document.activeElement.id"), format!("bar-{}", jump - 1));
    let panel = panel_shows(browser, jump);
    assert!(panel.contains("schema_snapshot.sql") && panel.contains("~38,0"), "{panel}");
    browser.press("ArrowRight", 39);
    assert!(!panel_shows(browser, jump + 1).contains("schema_snapshot.sql"));
    browser.hover(&bar(jump));
    browser.until(&format!("{PANELS} == 'Request {jump},Request {}'", jump + 1));
    browser.click(&bar(2));
    panel_shows(browser, 2);
    browser.hover(&bar(jump));
    panel_shows(browser, jump);
    browser.hover_nothing();
    assert!(panel_shows(browser, 2).contains("grep results"));
    jump
}

/// No hover may follow this: a moment after a tap, Chromium moves the hover to what was tapped.
fn a_request_is_reached_by_touch(browser: &mut Browser, jump: usize) {
    browser.hover_nothing();
    panel_shows(browser, 2);
    browser.tap(".jumps label");
    panel_shows(browser, jump);
    browser.tap(".panel nav label");
    panel_shows(browser, jump - 1);
}

fn the_main_agent_does_not_fall_where_a_subagent_works(browser: &mut Browser, report: &Value) {
    let heights = "[...document.querySelectorAll('.bar .lane:first-child')]
        .map(lane => [...lane.children].reduce((sum, piece) => sum + piece.getBoundingClientRect().height, 0))";
    let heights: Vec<f64> = serde_json::from_value(browser.value(heights)).unwrap();
    assert!(
        heights.len() == 300 && heights[0] > 0.0 && heights.windows(2).all(|pair| pair[1] > pair[0] - 0.2)
    );
    let first =
        report["exchanges"].as_array().unwrap().iter().position(|row| row["purpose"] == "subagent").unwrap()
            + 1;
    browser.hover(&format!(".column:nth-child({first}) .bar"));
    assert!(panel_shows(browser, first).contains("subagent 1 ("));
    let colours = "new Set([...document.querySelectorAll('.bar .lane + .lane i')].map(piece => getComputedStyle(piece).backgroundColor)).size";
    assert!(
        browser.value(colours).as_u64() > Some(3)
            && browser.texts(".agents").concat().contains("subagent 2 (")
    );
}

fn all_credentials_come_first_each_with_its_file(browser: &mut Browser) {
    assert_eq!(browser.value("document.querySelector('section h2 + *').className"), "rotate");
    let lines = browser.texts(".credentials li span:not(.id)");
    assert_eq!(std::collections::BTreeSet::from_iter(&lines).len(), 15);
    assert!(lines.iter().all(|line| line.contains("from Bash and Read deploy/env")), "{lines:?}");
}

fn files_have_their_own_names_and_the_rest_open(browser: &mut Browser) {
    browser.click("a.tile[title^=Files]");
    browser.until("location.hash.startsWith('#parts-')");
    assert_eq!(browser.texts(".tile strong")[0], "schema_snapshot.sql");
    assert_eq!(browser.value(&clipped(".tile strong")), json!([]));
    assert_eq!(browser.texts(".view tbody tr").len(), 10);
    browser.click(".chips a.tile");
    browser.until("location.hash.startsWith('#rest-')");
    browser.until(
        "[...document.querySelectorAll('.view tbody tr')].filter(row => row.checkVisibility()).length > 50",
    );
    browser.click(".trail a");
    browser.until("location.hash == '#parts'");
}

/// An expression for the texts that leave the screen, or the tile or card that holds them.
fn clipped(selector: &str) -> String {
    format!(
        "[...document.querySelectorAll({selector:?})].filter(one => one.checkVisibility()).filter(one => {{
            const range = document.createRange();
            range.selectNodeContents(one);
            const text = range.getBoundingClientRect();
            const box = one.closest('.tile, section, .figures div').getBoundingClientRect();
            return text.left < box.left || text.right > Math.min(box.right, innerWidth) || text.bottom > box.bottom;
        }}).map(one => one.innerText)"
    )
}

fn is_legible_on_a_phone(browser: &mut Browser) {
    browser.resize(390);
    browser.until("innerWidth == 390");
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(browser.value(&clipped(".tile > *, td.spend, .figure, .axes span, .tick")), json!([]));
    let broken = "[...document.querySelectorAll('.figure, td.n')].filter(one => one.checkVisibility() && one.innerText)
        .filter(one => one.offsetHeight > 2 * parseFloat(getComputedStyle(one).fontSize)).map(one => one.innerText)";
    assert_eq!(browser.value(broken), json!([]));
    assert!(browser.texts("td.spend").len() > 10 && browser.texts(".tile strong").len() > 3);
}

#[test]
fn a_period_has_its_trend_parts_advice_and_credentials() {
    let sandbox = Sandbox::new();
    for day in (0..30).filter(|day| day % 7 < 5) {
        let start =
            "2026-11-30T09:00:00Z".parse::<jiff::Timestamp>().unwrap() + SignedDuration::from_hours(24 * day);
        let (requests, credentials) = (20 + 7 * (day % 5) as u32, u32::from(day == 9));
        BusyRun { seed: day as u64, start, requests, credentials, is_odd: false }.write(&sandbox.home());
    }
    let mut browser =
        Browser::open(&sandbox, &page(&sandbox, "month.html", &["report", "--since", "2026-11-30"]));
    assert_eq!(browser.texts("h2")[..4], ["What to do", "Trend", "By day", "Spend by part"]);
    assert_eq!((browser.texts(".bar").len(), browser.texts(".credentials li").len()), (30, 1));
    assert!(browser.texts(".findings li").concat().contains("jira"));
    browser.hover(".column:nth-child(6) .bar");
    browser.until("document.querySelector('#panel-5').checkVisibility()");
    assert!(browser.texts(".panel").concat().contains("Saturday, 5 December\n\nNo spend"));
    is_legible_on_a_phone(&mut browser);
}
