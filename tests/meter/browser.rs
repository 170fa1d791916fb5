//! The HTML report in headless Chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::meter::page::{HOSTILE, write_hostile_page};
use crate::support::sandbox::Sandbox;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe";

struct Browser {
    process: Child,
    commands: ChildStdin,
    answers: BufReader<ChildStdout>,
    session: Value,
    events: Vec<Value>,
}

impl Browser {
    fn open(sandbox: &Sandbox, url: &str) -> Self {
        let chromium = which::which("chromium").expect("these tests need chromium on PATH");
        let as_root = if rustix::process::geteuid().is_root() { "--no-sandbox" } else { "" };
        let script = format!(
            r#"exec "$0" {FLAGS} {as_root} --user-data-dir="$HOME/chromium" 3<&0 4>&1 >/dev/null 2>&1"#
        );
        let mut process = sandbox
            .command("sh")
            .args(["-c", &script])
            .arg(chromium)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (commands, answers) =
            (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
        let mut browser = Self { process, commands, answers, session: Value::Null, events: Vec::new() };
        let target = browser.ask("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        browser.session = browser.ask("Target.attachToTarget", json!({"targetId": target, "flatten": true}))
            ["sessionId"]
            .clone();
        browser.ask("Network.enable", json!({}));
        browser.ask("Page.navigate", json!({"url": url}));
        browser.until("document.readyState == 'complete' && document.querySelector('footer')");
        browser
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({"id": 1, "method": method, "params": params});
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        write!(self.commands, "{command}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            let message: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium ended")).unwrap();
            if message["id"] == 1 {
                return message["result"].clone();
            }
            self.events.push(message);
        }
    }

    fn value(&mut self, expression: &str) -> Value {
        self.ask("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"].clone()
    }

    fn until(&mut self, condition: &str) {
        let holds = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.value(&format!("Boolean({condition})")) == true
        };
        assert!((0..3_000).any(holds), "never true: {condition}");
    }

    fn press(&mut self, key: &str, code: u32) {
        for kind in ["keyDown", "keyUp"] {
            self.ask(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code}),
            );
        }
    }

    fn tab_to(&mut self, text: &str) {
        let reaches = |_| {
            self.press("Tab", 9);
            self.value("document.activeElement.innerText").as_str().unwrap().starts_with(text)
        };
        assert!((0..20).any(reaches), "the keyboard cannot reach {text}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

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
