//! Headless Chromium, driven by its DevTools protocol over a pipe, so that no port is opened.

use crate::support::tool;
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};
use tempfile::TempDir;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe \
    --window-size=1280,900";

pub struct Browser {
    child: Child,
    pipe: BufReader<UnixStream>,
    session: Option<Value>,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let profile = TempDir::new().unwrap();
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(DEADLINE)).unwrap();
        // Chromium reads commands from descriptor 3, and answers on 4.
        let child = Command::new("bash")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&0 </dev/null"#])
            .arg(tool("browser").join("chromium"))
            .args(FLAGS.split_whitespace())
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let pipe = BufReader::new(ours);
        let mut browser = Self { child, pipe, session: None, events: vec![], _profile: profile };
        let mut tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        tab["flatten"] = true.into();
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.visit(page);
        browser
    }

    pub fn visit(&mut self, page: &Path) {
        self.events.clear();
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while self.events_named("Page.loadEventFired").count() == 0 {
            self.receive();
        }
    }

    /// The script's value, once the page has drawn what the script caused.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        let frame = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";
        let expression =
            format!("(async () => {{ const value = {script}; {frame}; {frame}; return value }})()");
        let request =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer:#}");
        answer["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.run(&format!("{all}.map((each) => each.textContent)"))).unwrap()
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.run(&format!("document.querySelector({}).click()", json!(selector)));
    }

    /// Replaces the content of a box, as typing does.
    #[track_caller]
    pub fn type_into(&mut self, selector: &str, text: &str) {
        let input = format!("document.querySelector({})", json!(selector));
        self.run(&format!("({input}.focus(), {input}.select())"));
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// The page threw nothing, broke no rule of its policy, and asked for nothing but itself.
    #[track_caller]
    pub fn assert_quiet(&self) {
        for event in ["Runtime.exceptionThrown", "Log.entryAdded"] {
            assert_eq!(self.events_named(event).next(), None);
        }
        assert_eq!(self.events_named("Network.requestWillBeSent").count(), 1);
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).unwrap();
        loop {
            if let Some(mut answer) = self.receive() {
                assert!(answer["error"].is_null(), "{method}: {answer}");
                return answer["result"].take();
            }
        }
    }

    /// One command is under way at a time, so all have the same ID.
    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        let mut command = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.pipe.get_mut().write_all(format!("{command}\0").as_bytes())
    }

    /// An answer. Anything else is kept as an event.
    fn receive(&mut self) -> Option<Value> {
        let mut bytes = Vec::new();
        self.pipe.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        if message["id"].is_null() {
            self.events.push(message);
            return None;
        }
        Some(message)
    }

    fn events_named(&self, method: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |event| event["method"] == method)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        if self.send("Browser.close", json!({})).is_err() {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
    }
}
