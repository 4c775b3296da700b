//! Headless Chromium, driven over WebDriver.

use std::process::Command;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Running, wait_until};

pub(super) struct Browser {
    driver: Running,
    session: String,
    _profile: TempDir,
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

#[track_caller]
fn post(url: &str, request: &Value) -> Value {
    let mut answer = agent().post(url).send(request.to_string()).expect("the driver answers");
    let text = answer.body_mut().read_to_string().unwrap();
    assert!(answer.status().is_success(), "{request}\n{text}");
    serde_json::from_str::<Value>(&text).unwrap()["value"].take()
}

impl Browser {
    pub(super) fn open(url: &str) -> Self {
        let mut driver = Running::start(Command::new("chromedriver").arg("--port=0"));
        let log = driver.stdout_path();
        let port = || {
            Some(fs::read_to_string(&log).ok()?.split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        };
        driver.wait_until("the driver listens", || port().is_some());
        let profile = TempDir::new().unwrap();
        let folder = format!("--user-data-dir={}", profile.path().display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            &folder,
        ];
        // As root, it does not start otherwise.
        flags.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let sessions = format!("http://127.0.0.1:{}/session", port().unwrap());
        let opened = post(&sessions, &json!({"capabilities": {"alwaysMatch": wanted}}));
        let session = format!("{sessions}/{}", opened["sessionId"].as_str().unwrap());
        let browser = Self { driver, session, _profile: profile };
        browser.call("url", json!({"url": url}));
        browser
    }

    #[track_caller]
    fn call(&self, command: &str, request: Value) -> Value {
        post(&format!("{}/{command}", self.session), &request)
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    #[track_caller]
    pub(super) fn evaluate(&self, expression: &str) -> Value {
        self.call("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    pub(super) fn text(&self, id: &str) -> String {
        self.evaluate(&format!("document.getElementById('{id}').innerText")).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(super) fn wait_for_text(&self, id: &str, words: &str) {
        wait_until(&format!("#{id} shows {words:?}"), || self.text(id).contains(words));
    }

    /// Script errors, and whatever the page's policy has refused.
    pub(super) fn console(&self) -> Value {
        self.call("se/log", json!({"type": "browser"}))
    }

    pub(super) fn imitate(&self, width: u32, scheme: &str) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Only if `SCREENSHOTS` names a folder.
    pub(super) fn save_screenshot(&self, name: &str) {
        if let Ok(folder) = env::var("SCREENSHOTS") {
            let shot = self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true}));
            fs::write(format!("{folder}/{name}.png"), BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap())
                .unwrap();
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = agent().delete(&self.session).call();
        self.driver.signal(Signal::SIGTERM);
    }
}
