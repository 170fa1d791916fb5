use jiff::civil::date;

use super::*;

const TODAY: Date = date(2026, 12, 31);
const MILLION_IN: Tokens = Tokens { fresh: 1_000_000, read: 0, written: 0, written_long: 0, output: 0 };

fn price(prices: &Prices, model: &'static str, usage: &Usage, day: Date) -> Option<f64> {
    prices.cost_of(usage, Some(&model.into()), None, day).known().map(|dollars| (dollars * 1e6).round() / 1e6)
}

#[test]
fn wrapped_and_dated_ids_are_priced() {
    let (prices, usage) = (Prices::built_in(), Usage::of(MILLION_IN));
    for (model, dollars) in [
        ("claude-haiku-4-5-20251001", 1.0),
        ("claude-haiku-4-5@20251001", 1.0),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", 1.0),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        ("anthropic/claude-sonnet-4.6", 3.0),
        ("claude-opus-5-6[1m]", 4.0),
        ("gpt-5.4-mini-2026-03-17", 0.75),
        ("gpt-4o-2024-05-13", 5.0),
        ("models/gemini-3.5-flash", 1.5),
    ] {
        assert_eq!(price(&prices, model, &usage, TODAY), Some(dollars), "{model}");
    }
    for unknown in ["claude-opus-5-7", "gpt-5.4-turbo", "é"] {
        assert_eq!(price(&prices, unknown, &usage, TODAY), None, "{unknown}");
    }
}

#[test]
fn a_rate_holds_from_its_start_date() {
    let (prices, usage) = (Prices::built_in(), Usage::of(MILLION_IN));
    assert_eq!(price(&prices, "gemini-3.8-flash", &usage, TODAY), Some(0.75));
    assert_eq!(price(&prices, "gemini-3.8-flash", &usage, date(2027, 1, 1)), Some(1.5));
}

#[test]
fn a_tier_with_no_rate_is_unpriced_not_guessed() {
    let usage = Usage { tier: Some("fast".into()), ..Usage::of(MILLION_IN) };
    let cost = Prices::built_in().cost_of(&usage, Some(&"claude-haiku-4-5".into()), None, TODAY);
    assert_eq!((cost.known(), cost.unpriced), (None, vec!["claude-haiku-4-5 (fast)".into()]));
}

#[test]
fn the_users_rows_add_and_override_and_a_mistake_names_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let load = |text: &str| {
        std::fs::write(folder.path().join(USER_FILE), text).unwrap();
        Prices::load(folder.path())
    };
    let prices = load("\u{feff}[[model]]\r\nids = ['Local', 'claude-opus-5-6']\r\nfrom = '2020-01-01'\r\ninput = 7\r\noutput = 0\r\n").unwrap();
    for model in ["local", "claude-opus-5-6-20261221"] {
        assert_eq!(price(&prices, model, &Usage::of(MILLION_IN), TODAY), Some(7.0));
    }
    let error = load("[[model]]\nids = ['a']\ninput = -1\noutput = 1").err().unwrap().error;
    assert!(error.ends_with("line 3: a price or a factor must be 0 or more."), "{error}");
}
