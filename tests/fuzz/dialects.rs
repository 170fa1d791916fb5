//! Each dialect reads any JSON, its own or another's, into something consistent whatever the spacing.

use std::mem::discriminant;

use jiff::civil::date;
use shim_cli::analysis::pricing::{Prices, Purchase};
use shim_cli::catalog::{Catalog, Setup};
use shim_cli::dialect::{Dialect, Item, Media, Reply};
use shim_cli::json::Document;

use crate::fuzz::engine::fuzz;
use crate::fuzz::mutate::lines;
use crate::fuzz::traffic::{Call, RUNS};

const DIALECTS: [Dialect; 7] = [
    Dialect::Anthropic,
    Dialect::Responses,
    Dialect::Chat,
    Dialect::Gemini,
    Dialect::Interactions,
    Dialect::Converse,
    Dialect::Ollama,
];

fn check_prompt(dialect: Dialect, request: &serde_json::Value) {
    let texts = [request.to_string(), format!("{request:#}")];
    let documents = texts.each_ref().map(|text| Document::parse(text.as_bytes()).unwrap());
    let [tight, spaced] = documents.each_ref().map(|document| {
        let prompt = dialect.prompt(document.root(), None)?;
        let breakpoints = prompt.caching.breakpoints.clone().unwrap_or_default();
        assert!(prompt.top <= prompt.items.len() && breakpoints.is_sorted());
        assert!(breakpoints.iter().all(|&at| at as usize <= prompt.items.len()));
        for item in &prompt.items {
            if let Item::Media { rule, data, .. } = item {
                rule.weigh(&Media::of(data.escaped().unwrap_or_default()));
            }
        }
        Some((prompt.items.iter().map(discriminant).collect::<Vec<_>>(), breakpoints))
    });
    assert_eq!(tight, spaced);
}

fn check_reply(dialect: Dialect, events: &[serde_json::Value], prices: &Prices) {
    let mut reply = Reply::default();
    for event in events {
        dialect.read(Document::parse(event.to_string().as_bytes()).unwrap().root(), &mut reply);
    }
    assert!(reply.held() >= reply.outputs().map(|output| output.text.len()).sum());
    if let Some(usage) = reply.usage {
        assert!(usage.passes.iter().all(|pass| pass.tokens.written_long <= pass.tokens.written));
        let catalog = Catalog::new(Setup::new(Default::default(), None), Box::new(|_| {}));
        let model = reply.model.map(|model| catalog.label(&model));
        let purchase =
            Purchase { model: model.as_deref(), at: date(2026, 12, 1).into(), ..Purchase::default() };
        let cost = prices.cost_of(&catalog.usage(usage, None), purchase);
        assert!(cost.total().is_finite() && cost.total() >= 0.0);
    }
}

#[test]
fn prompts_and_replies() {
    let (calls, prices): (Vec<_>, _) = (RUNS.iter().flatten().collect(), Prices::built_in());
    assert!(calls.iter().all(|call| !call.events.is_empty()));
    fuzz(
        150,
        |random| lines([&random.choice(&calls).unwrap().mutated(random, 12)]),
        |input| {
            for (call, dialect) in
                Call::all_in(input).iter().flat_map(|call| DIALECTS.map(|each| (call, each)))
            {
                check_prompt(dialect, &call.request);
                check_reply(dialect, &call.events, &prices);
            }
        },
    );
}
