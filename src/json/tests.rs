use super::*;

#[test]
fn a_lone_surrogate_is_one_replacement_character() {
    let document = Document::parse(br#""a\ud83d\u0041\ud83d\ude00\ude00""#).unwrap();
    assert_eq!(document.root().str(), "a\u{fffd}A😀\u{fffd}");
}
