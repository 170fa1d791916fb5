//! The texts inside a JSON value, and the value again with some of them changed. All other bytes stay.

use std::borrow::Cow;
use std::ops::Range;

use crate::json::{Kind, Value};

/// Under these keys a client's own tool names a local file, which the model must be able to name again.
const PATH_KEYS: [&str; 5] = ["filePath", "filenames", "file_path", "persistedOutputPath", "outputFile"];
/// How PNG, JPEG, GIF, WebP or WAV, PDF, MP3 and Ogg begin in base64.
const MEDIA: [&str; 7] = ["iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "JVBERi0", "SUQz", "T2dnUw"];
/// No value that the detector knows is shorter, so shorter keys and numbers need no look.
const SHORTEST_VALUE: usize = 7;

pub struct PayloadText<'a> {
    span: Range<usize>,
    /// The nearest object key above it.
    pub key: Cow<'a, str>,
    pub text: Cow<'a, str>,
}

impl PayloadText<'_> {
    /// A text that stands in no JSON value, and so can only be looked at.
    pub fn detached(text: String) -> Self {
        Self { span: 0..0, key: Cow::Borrowed(""), text: text.into() }
    }
}

/// Who chose the shape of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// The client, which checks it: only strings may change.
    Fixed,
    /// An MCP server: keys and numbers are data too.
    Free,
}

pub fn pieces(value: Value<'_>, shape: Shape) -> Vec<PayloadText<'_>> {
    let mut pieces = Vec::new();
    collect(value, Cow::Borrowed(""), shape, &mut pieces);
    pieces
}

fn collect<'a>(value: Value<'a>, key: Cow<'a, str>, shape: Shape, pieces: &mut Vec<PayloadText<'a>>) {
    match value.kind() {
        Kind::Array => value.items().for_each(|item| collect(item, key.clone(), shape, pieces)),
        Kind::Object => {
            for (name, inner) in value.entries() {
                let text = name.str();
                if shape == Shape::Free && text.len() >= SHORTEST_VALUE {
                    pieces.push(PayloadText {
                        span: name.span(),
                        key: Cow::Borrowed(""),
                        text: text.clone(),
                    });
                }
                if shape == Shape::Free || !PATH_KEYS.contains(&&*text) {
                    collect(inner, text, shape, pieces);
                }
            }
        }
        Kind::Number if shape == Shape::Free && value.raw().len() >= SHORTEST_VALUE => {
            pieces.push(PayloadText { span: value.span(), key, text: String::from_utf8_lossy(value.raw()) });
        }
        Kind::String => {
            let text = value.str();
            if !text.is_empty() && !is_media(&text) {
                pieces.push(PayloadText { span: value.span(), key, text });
            }
        }
        _ => {}
    }
}

/// A chance match inside a picture would corrupt it.
fn is_media(text: &str) -> bool {
    let data =
        text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")).map_or(text, |(_, data)| data);
    MEDIA.iter().any(|start| data.starts_with(start))
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

/// `value` as JSON, with new text for some of its pieces, which come in their order.
pub fn spliced<'a>(value: Value, changes: impl IntoIterator<Item = (&'a PayloadText<'a>, String)>) -> String {
    let (raw, base) = (value.raw(), value.span().start);
    let mut json = String::with_capacity(raw.len());
    let mut copied = 0;
    for (piece, text) in changes {
        json += &String::from_utf8_lossy(&raw[copied..piece.span.start - base]);
        json += &serde_json::Value::from(text).to_string();
        copied = piece.span.end - base;
    }
    json + &String::from_utf8_lossy(&raw[copied..])
}

/// `value` in its shape, with `notice` where its content stood and nothing in its other strings.
pub fn emptied(value: Value, notice: &str) -> String {
    // A list is an MCP tool's blocks, and a provider rejects an emptied picture among them.
    if value.kind() == Kind::Array {
        return serde_json::json!([{ "type": "text", "text": notice }]).to_string();
    }
    let mut strings = Vec::new();
    value.walk_strings(&mut |key, string| {
        strings.push(PayloadText { span: string.span(), key: key.str(), text: string.str() })
    });
    let is_tag = |piece: &PayloadText| {
        matches!(&*piece.key, "type" | "mode" | "status")
            && piece.text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
    };
    let replacement = |piece: &PayloadText| {
        let is_content = matches!(&*piece.key, "" | "content" | "stdout" | "text" | "result" | "output");
        if is_content { notice.to_owned() } else { String::new() }
    };
    spliced(value, strings.iter().filter(|piece| !is_tag(piece)).map(|piece| (piece, replacement(piece))))
}
