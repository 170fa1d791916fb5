//! Headless Chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::sandbox::Sandbox;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    commands: ChildStdin,
    answers: BufReader<ChildStdout>,
    session: Value,
    pub events: Vec<Value>,
}

impl Browser {
    pub fn open(sandbox: &Sandbox, url: &str) -> Self {
        let chromium = which::which("chromium").expect("these tests need chromium on PATH");
        let as_root = if rustix::process::geteuid().is_root() { "--no-sandbox" } else { "" };
        // Chromium's helpers hide their variables, so in our session a run could take them for its own.
        let script = format!(
            r#"exec setsid "$0" {FLAGS} {as_root} --user-data-dir="$HOME/chromium" 3<&0 4>&1 >/dev/null 2>&1"#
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
        browser.resize(1280);
        browser.go(url);
        browser
    }

    pub fn go(&mut self, url: &str) {
        self.ask("Page.navigate", json!({"url": url}));
        self.until(&format!("location.href == {url:?} && document.readyState == 'complete'"));
    }

    pub fn resize(&mut self, width: u32) {
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.ask("Emulation.setDeviceMetricsOverride", screen);
    }

    /// The text of each element that matches and can be seen.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all =
            format!("[...document.querySelectorAll({selector:?})].filter(one => one.checkVisibility())");
        serde_json::from_value(self.value(&format!("{all}.map(one => one.innerText)"))).unwrap()
    }

    /// Scrolls to the first element that matches and can be seen, and gives its middle.
    fn point(&mut self, selector: &str) -> Value {
        self.value(&format!(
            "{{ const one = [...document.querySelectorAll({selector:?})].find(one => one.checkVisibility());
               one.scrollIntoView({{block: 'center'}});
               const box = one.getBoundingClientRect();
               ({{x: box.x + box.width / 2, y: box.y + box.height / 2}}) }}"
        ))
    }

    fn mouse(&mut self, selector: &str, events: &[&str]) {
        let at = self.point(selector);
        for kind in events {
            let button = if *kind == "mouseMoved" { "none" } else { "left" };
            self.ask(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": at["x"], "y": at["y"], "button": button, "clickCount": 1}),
            );
        }
    }

    pub fn hover(&mut self, selector: &str) {
        self.mouse(selector, &["mouseMoved"]);
    }

    pub fn hover_nothing(&mut self) {
        self.ask("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": 0, "y": 0}));
    }

    pub fn click(&mut self, selector: &str) {
        self.mouse(selector, &["mouseMoved", "mousePressed", "mouseReleased"]);
    }

    pub fn tap(&mut self, selector: &str) {
        let at = self.point(selector);
        self.ask("Input.dispatchTouchEvent", json!({"type": "touchStart", "touchPoints": [at]}));
        self.ask("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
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

    pub fn value(&mut self, expression: &str) -> Value {
        self.ask("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"].clone()
    }

    pub fn until(&mut self, condition: &str) {
        let holds = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.value(&format!("Boolean({condition})")) == true
        };
        assert!((0..3_000).any(holds), "never true: {condition}");
    }

    pub fn press(&mut self, key: &str, code: u32) {
        for kind in ["keyDown", "keyUp"] {
            self.ask(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code}),
            );
        }
    }

    pub fn tab_to(&mut self, text: &str) {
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
