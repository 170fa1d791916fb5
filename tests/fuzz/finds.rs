//! Inputs that the fuzzer found to break something.

use shim_cli::analysis::pricing::Prices;
use shim_cli::json::Document;

use crate::fuzz::runs::check_stored;

#[test]
fn stored_counts_whose_sum_overflows() {
    let reply = |number: u32| {
        let usage = serde_json::json!({ "passes": [{ "tokens": { "output": u64::MAX } }] });
        serde_json::json!({ "v": 1, "entry": { "reply": { "number": number, "usage": usage } } })
    };
    check_stored(&crate::fuzz::mutate::lines(&[reply(1), reply(2)]), &Prices::built_in());
}

#[test]
fn an_escape_is_not_the_two_characters_that_spell_it() {
    let document = Document::parse(br#"{"\\n": 1, "\n": 2}"#).unwrap();
    assert_eq!([r"\n", "\n"].map(|key| document.root().get(key).count()), [Some(1), Some(2)]);
}
