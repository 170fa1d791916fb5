//! The format of `captures/`: one gzipped JSON Lines file a run, and one line a model call.
//! The crate must also include `mock`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::mock::{Encoding, Part};

#[derive(Serialize, Deserialize)]
pub struct Captured {
    pub url: String,
    /// Without credentials, and without those that frame the body or the connection.
    pub headers: Vec<(String, String)>,
    /// The name of the request's content encoding.
    pub encoding: Option<String>,
    pub is_websocket_message: bool,
    pub body: Value,
    /// The id of the response, which a later request may name.
    pub id: String,
    pub said: Vec<Part>,
}

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("captures/{name}.jsonl.gz"))
}

pub fn save(name: &str, calls: &[Captured]) {
    let lines: String = calls.iter().map(|call| serde_json::to_string(call).unwrap() + "\n").collect();
    std::fs::write(file(name), Encoding::Gzip.encode(lines.as_bytes())).unwrap();
}

pub fn load(name: &str) -> Vec<Captured> {
    let lines = Encoding::Gzip.decode(&std::fs::read(file(name)).unwrap()).unwrap();
    serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect()
}
