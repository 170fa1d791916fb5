use super::*;

#[test]
fn values_are_found_by_key_and_keep_their_spans() {
    let source = br#" {"a": [1, "x\\", {"b\u0063": "y\"\n"}], "n": null, "t": true} "#;
    let document = Document::parse(source).unwrap();
    let items: Vec<_> = document.root().get("a").items().collect();
    assert_eq!(items[0].count(), Some(1));
    assert_eq!(items[1].str(), "x\\");
    assert_eq!(items[2].get("bc").str(), "y\"\n");
    assert_eq!(&source[items[1].span()], br#""x\\""#);
    assert_eq!(document.root().get("t").bool(), Some(true));
    assert!(!document.root().get("n").is_present());
    assert_eq!(document.root().get("no").get("such").kind(), Kind::Missing);
}

#[test]
fn a_lone_surrogate_is_one_replacement_character() {
    let document = Document::parse(br#""a\ud83d\u0041\ud83d\ude00\ude00""#).unwrap();
    assert_eq!(document.root().str(), "a\u{fffd}A😀\u{fffd}");
}

#[test]
fn broken_and_oversize_documents_are_refused() {
    for broken in ["", "{", "[1,]", r#"{"a" 1}"#, r#""open"#, "1 2", "nul", "{1:2}", "--1"] {
        assert!(matches!(Document::parse(broken.as_bytes()), Err(Error::Syntax(_))), "{broken}");
    }
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Document::parse(nested(MAX_DEPTH).as_bytes()).is_ok());
    assert_eq!(Document::parse(nested(MAX_DEPTH + 1).as_bytes()).err(), Some(Error::TooDeep));
    let dense = format!("[{}0]", "0,".repeat(MAX_NODES));
    assert_eq!(Document::parse(dense.as_bytes()).err(), Some(Error::TooMany));
}

#[test]
fn strings_decode_as_serde_json_encodes_them() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet = ['"', '\\', '\n', '\u{1}', 'u', 'a', 'ş', '😀', '/'];
    for _ in 0..2_000 {
        let text: String =
            (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        let source = serde_json::json!({ "k": [text] }).to_string();
        let document = Document::parse(source.as_bytes()).unwrap();
        let mut seen = Vec::new();
        document
            .root()
            .walk_strings(&mut |key, value| seen.push((key.str().into_owned(), value.str().into_owned())));
        assert_eq!(seen, [("k".to_owned(), text)]);
    }
}
