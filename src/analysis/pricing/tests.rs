use jiff::civil::date;

use super::*;

const TODAY: Date = date(2026, 12, 31);
const BEDROCK: &str = "bedrock-runtime.us-east-1.amazonaws.com";
const MILLION_IN: Tokens = Tokens { fresh: 1_000_000, read: 0, written: 0, written_long: 0, output: 0 };

fn purchase<'a>(host: &'a str, model: &'a str) -> Purchase<'a> {
    Purchase { host, model: Some(model), at: TODAY.at(12, 0, 0, 0), ..Purchase::default() }
}

fn dollars(prices: &Prices, usage: &Usage, purchase: Purchase<'_>) -> Option<f64> {
    prices.cost_of(usage, purchase).known().map(|dollars| (dollars * 1e6).round() / 1e6)
}

/// On a user's gateway.
fn price(prices: &Prices, model: &str, usage: &Usage, day: Date) -> Option<f64> {
    dollars(prices, usage, Purchase { at: day.into(), ..purchase("gateway.example", model) })
}

/// Dollars for a million input tokens, from a prompt too short for any long-context rate.
fn input_rate(purchase: Purchase<'_>) -> Option<f64> {
    let usage = Usage::of(Tokens { fresh: 1_000, ..Tokens::default() });
    let cost = Prices::built_in().cost_of(&usage, purchase);
    cost.known().map(|dollars| (dollars * 1e9).round() / 1e6)
}

#[track_caller]
fn assert_input_rates(rows: &[(&str, &str, Option<f64>)]) {
    let found: Vec<_> =
        rows.iter().map(|&(host, model, _)| (host, model, input_rate(purchase(host, model)))).collect();
    let wrong: Vec<_> = found.iter().filter(|row| !rows.contains(row)).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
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
    let cost = Prices::built_in().cost_of(&usage, purchase("api.anthropic.com", "claude-haiku-4-5"));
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

#[test]
fn a_region_costs_more_where_the_model_charges_for_it() {
    assert_input_rates(&[
        ("aiplatform.googleapis.com", "claude-opus-5-5", Some(4.0)),
        ("us-east5-aiplatform.googleapis.com", "claude-opus-5-5", Some(4.4)),
        ("aiplatform.eu.rep.googleapis.com", "claude-opus-5-5", Some(4.4)),
        ("us-east5-aiplatform.googleapis.com", "claude-sonnet-4@20250514", Some(3.0)),
        ("aws-external-anthropic.us-east-1.api.aws", "claude-opus-5-5", Some(4.0)),
        ("bedrock-mantle.us-east-1.api.aws", "anthropic.claude-opus-5-5", Some(4.4)),
        ("bedrock-mantle.us-gov-west-1.api.aws", "anthropic.claude-opus-5-5", Some(4.8)),
        (BEDROCK, "global.anthropic.claude-opus-5-5", Some(4.0)),
        (BEDROCK, "in.anthropic.claude-opus-5-5", Some(4.4)),
        (BEDROCK, "us.openai.gpt-5.5", Some(5.5)),
        (BEDROCK, "us-gov.anthropic.claude-opus-5-5", Some(4.8)),
        (BEDROCK, "us.anthropic.claude-sonnet-4-20250514-v1:0", Some(3.0)),
        ("api.openai.com", "gpt-5.5", Some(5.0)),
        ("eu.api.openai.com", "gpt-5.5", Some(5.5)),
        ("eu.api.openai.com", "gpt-5.5-2026-04-23", Some(5.5)),
    ]);
}

#[test]
fn bedrocks_other_models_are_priced_by_id_and_region() {
    assert_input_rates(&[
        (BEDROCK, "us.amazon.nova-pro-v1:0", Some(0.8)),
        (BEDROCK, "arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-micro-v1:0", Some(0.035)),
        (BEDROCK, "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1b2c3", None),
        (BEDROCK, "us.meta.llama4-maverick-17b-instruct-v1:0", Some(0.24)),
        (BEDROCK, "openai.gpt-oss-120b-1:0", Some(0.15)),
        ("bedrock-runtime.us-west-1.amazonaws.com", "us.amazon.nova-pro-v1:0", Some(1.03)),
        ("bedrock-runtime.us-gov-west-1.amazonaws.com", "openai.gpt-oss-120b-1:0", Some(0.18)),
        ("gateway.example", "us.amazon.nova-pro-v1:0", Some(0.8)),
    ]);
}

#[test]
fn a_model_has_its_hosts_price_and_never_another_hosts() {
    assert_input_rates(&[
        ("api.groq.com", "llama-3.3-70b-versatile", Some(0.59)),
        ("api.cerebras.ai", "llama-3.3-70b", Some(0.85)),
        ("api.cerebras.ai", "llama-3.3-70b-versatile", None),
        ("api.deepseek.com", "deepseek-r1", Some(0.55)),
        ("api.z.ai", "GLM-4.6", Some(0.6)),
        ("api.deepseek.com", "claude-opus-5-5", None),
        ("openrouter.ai", "anthropic/claude-4.5-sonnet-20250929", Some(3.0)),
        ("localhost", "gpt-oss-120b", None),
        ("localhost", "deepseek-r1", None),
        ("ollama.com", "gpt-oss:120b", None),
    ]);
}

#[test]
fn a_routers_variant_is_priced_though_the_reply_leaves_it_out() {
    let answered = purchase("router.huggingface.co", "Qwen/Qwen3-32B");
    assert_eq!(input_rate(answered), None);
    assert!(input_rate(Purchase { requested_model: Some("Qwen/Qwen3-32B:groq"), ..answered }).is_some());
}

#[test]
fn the_big_makers_rarer_and_older_models_are_priced() {
    let models = "claude-mythos-5 claude-3-opus-20240229 gpt-5.4-pro gpt-daybreak-blue-latest gpt-5-codex \
        gpt-5.1-codex-max gpt-5.1-codex-mini gpt-5.2-codex o1-2024-12-17 gpt-4-0613 gemini-1.5-flash";
    for model in models.split(' ') {
        assert!(input_rate(purchase("gateway.example", model)) > Some(0.0), "{model}");
    }
}

#[test]
fn peak_hours_cost_more_on_weekdays() {
    let rate = |at| input_rate(Purchase { at, ..purchase("api.deepseek.com", "deepseek-v4-pro") });
    assert_eq!(rate(TODAY.at(9, 59, 0, 0)), Some(1.32));
    assert_eq!(rate(TODAY.at(10, 0, 0, 0)), Some(0.66));
    assert_eq!(rate(date(2026, 12, 26).at(9, 0, 0, 0)), Some(0.66));
}

#[test]
fn the_largest_size_that_a_prompt_passes_sets_its_rates() {
    let text = "[[model]]\nids = ['a']\ninput = 1\noutput = 1\nlong = { above = 10, input = 2, output = 1 }\n\
        longer = [{ above = 100, input = 3, output = 1 }, { above = 1_000_000, input = 4, output = 1 }]";
    let prices = Prices { users_rows: Arc::new(Table::parse(text).unwrap()), ..Prices::built_in() };
    assert_eq!(price(&prices, "a", &Usage::of(MILLION_IN), TODAY), Some(3.0));
}

#[test]
fn the_tier_asked_for_counts_only_on_chatgpt() {
    let rate = |host| input_rate(Purchase { requested_tier: Some("priority"), ..purchase(host, "gpt-5.4") });
    assert_eq!((rate("chatgpt.com"), rate("api.openai.com")), (Some(5.0), Some(2.5)));
}

#[test]
fn a_stated_cost_wins_with_a_row_or_without() {
    let prices = Prices::built_in();
    let stated = |tokens, dollars| Usage { stated_cost: Some(dollars), ..Usage::of(tokens) };
    let tokens = Tokens { fresh: 1_000, output: 1_000, ..Tokens::default() };
    for (model, input) in [("anthropic/claude-haiku-4.5", 0.1), ("new/model", 0.3)] {
        let purchase = purchase("openrouter.ai", model);
        let cost = prices.cost_of(&stated(tokens, 0.6), purchase);
        assert!(
            cost.is_stated && cost.unpriced.is_empty() && (cost.input() - input).abs() < 1e-9,
            "{cost:?}"
        );
        for (tokens, figure) in [(tokens, 0.6), (tokens, 0.0), (Tokens::default(), 0.6)] {
            assert_eq!(dollars(&prices, &stated(tokens, figure), purchase), Some(figure));
        }
        assert!(!prices.cost_of(&stated(tokens, -1.0), purchase).is_stated);
    }
}
