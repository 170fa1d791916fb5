use super::*;

#[test]
fn a_lone_surrogate_is_one_replacement_character() {
    let document = Document::parse(br#""a\ud83d\u0041\ud83d\ude00\ude00""#).unwrap();
    assert_eq!(document.root().str(), "a\u{fffd}A😀\u{fffd}");
}

#[test]
fn a_string_ends_at_its_own_quote_wherever_that_falls_in_a_block() {
    for length in 0..200 {
        for ending in ["", "\"", "\\", "\\\"", "\"\\", "\\\\", "\"\""] {
            let text = format!("\"{}{ending}", "x".repeat(length));
            let source = serde_json::json!([text, "\"".repeat(100)]).to_string();
            let document = Document::parse(source.as_bytes()).unwrap();
            assert_eq!(Vec::from_iter(document.root().items().map(Value::str)), [text, "\"".repeat(100)]);
        }
    }
}
