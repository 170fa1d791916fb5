//! Makes `captures/` from runs of the real clients against the mock: `cargo run --example capture [FOLDER]`.
//! FOLDER also gets each request as it was sent. Those hold the clients' own prose: never commit them.

#[path = "../support/captures.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod captures;
#[path = "capture/filler.rs"]
mod filler;
#[path = "../support/mock/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod mock;
#[path = "capture/scenes.rs"]
mod scenes;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use captures::Captured;
use filler::Filler;
use mock::{Call, Mock};
use scenes::Scene;

/// Stands for the throwaway home in a capture.
const HOME: &str = "/home/user";
const DROPPED_HEADERS: [&str; 9] = [
    "authorization",
    "x-api-key",
    "x-goog-api-key",
    "host",
    "connection",
    "upgrade",
    "sec-websocket-",
    "content-",
    "transfer-",
];

fn main() {
    let unfiltered = std::env::args_os().nth(1).map(PathBuf::from);
    let filler = Filler::new(scenes::own_text());
    for scene in scenes::all() {
        let home = tempfile::Builder::new().prefix("capture").tempdir().unwrap();
        let calls = play(scene, home.path());
        if let Some(folder) = &unfiltered {
            keep_unfiltered(&folder.join(scene.name), &calls);
        }
        let captured: Vec<_> = calls.iter().map(|call| capture(call, home.path(), &filler)).collect();
        captures::save(scene.name, &captured);
        println!("{}: {} calls", scene.name, calls.len());
    }
}

fn play(scene: Scene, home: &Path) -> Vec<Arc<Call>> {
    let project = home.join("project");
    std::fs::create_dir_all(project.join(".git")).unwrap();
    for (name, content) in scenes::FILES {
        std::fs::write(project.join(name), format!("{content}\n")).unwrap();
    }
    let mut command = Command::new(scene.agent.program());
    command
        .env_clear()
        .current_dir(&project)
        .env("HOME", home)
        .env("PATH", std::env::var_os("PATH").unwrap());
    let mock =
        Mock::builder().upgrades(scene.upgrades).model(move |prompt| (scene.model)(prompt, &project)).start();
    scene.agent.aim(&mut command, &mock, home);
    if scene.is_signed_in {
        scene.agent.sign_in(&mut command, home);
    }
    command.envs(scene.variables.iter().copied()).env("TMPDIR", home);
    command.args(scene.agent.headless(&(scene.arguments)(), scenes::TASK));
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{}: {output:?}", scene.name);
    mock.calls()
}

fn keep_unfiltered(folder: &Path, calls: &[Arc<Call>]) {
    std::fs::create_dir_all(folder).unwrap();
    for (index, call) in calls.iter().enumerate() {
        let request = &call.prompt.request;
        std::fs::write(folder.join(format!("call-{index}.head")), &request.head.raw).unwrap();
        std::fs::write(folder.join(format!("call-{index}.json")), request.body()).unwrap();
    }
}

fn capture(call: &Call, home: &Path, filler: &Filler) -> Captured {
    let request = &call.prompt.request;
    let is_kept = |name: &str| !DROPPED_HEADERS.iter().any(|start| name.to_lowercase().starts_with(start));
    let headers = request.head.headers().into_iter().filter(|(name, _)| is_kept(name));
    let captured = Captured {
        url: format!("https://{}{}", request.host, request.head.target()),
        headers: headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        encoding: request.head.header("content-encoding").map(str::to_owned),
        is_websocket_message: request.is_websocket_message,
        body: call.prompt.json.clone(),
        id: call.id.clone(),
        said: call.said.clone(),
    };
    let line = serde_json::to_string(&captured).unwrap().replace(home.to_str().unwrap(), HOME);
    let line = line.replace(mock::installed("").canonicalize().unwrap().to_str().unwrap(), HOME);
    // Clients also make folder names out of the project's path.
    let line = line.replace(home.file_name().unwrap().to_str().unwrap(), "user");
    let mut captured: Captured = serde_json::from_str(&line).unwrap();
    filler.fill(&mut captured.body);
    captured
}
