//! Every row of the tables, against examples and near misses generated from its own pattern.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::*;
use crate::detect::{Detector, rules};

const EXAMPLES: u64 = 12;

fn generate(tree: &Hir, random: &mut fastrand::Rng, fill: Option<u8>, out: &mut Vec<u8>) {
    match tree.kind() {
        HirKind::Literal(literal) => out.extend_from_slice(&literal.0),
        HirKind::Class(class) => {
            let members: Vec<u8> = match class {
                Class::Bytes(class) => class.iter().flat_map(|range| range.start()..=range.end()).collect(),
                Class::Unicode(class) => {
                    class.iter().flat_map(|range| range.start() as u8..=range.end() as u8).collect()
                }
            };
            let filled = fill
                .and_then(|fill| [fill, fill ^ 0x20, b'0'].into_iter().find(|byte| members.contains(byte)));
            out.push(filled.unwrap_or_else(|| members[random.usize(..members.len())]));
        }
        HirKind::Repetition(repeat) => {
            let count = random.u32(repeat.min..=repeat.max.unwrap_or(repeat.min + 12));
            (0..count).for_each(|_| generate(&repeat.sub, random, fill, out));
        }
        HirKind::Alternation(choices) => generate(&choices[random.usize(..choices.len())], random, fill, out),
        other => other.subs().iter().for_each(|part| generate(part, random, fill, out)),
    }
}

/// A label, which only a cued format has, and a credential.
fn example(format: &Format, seed: u64, fill: Option<u8>) -> (String, String) {
    let tree =
        regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build().parse(&format.expanded());
    let keywords: Vec<_> = format.keywords().collect();
    let keyword = keywords[seed as usize % keywords.len()];
    let mut body = Vec::new();
    generate(&tree.expect(format.id), &mut fastrand::Rng::with_seed(seed), fill, &mut body);
    let body = String::from_utf8(body).unwrap();
    match format.keyed {
        Keyed::Prefix => (String::new(), format!("{keyword}{body}")),
        Keyed::Mark => (String::new(), body),
        Keyed::Cue => (format!("{keyword} "), body),
    }
}

fn all() -> impl Iterator<Item = &'static Format> {
    formats().iter().chain(cued_formats())
}

#[test]
fn each_format_finds_all_of_its_examples_under_its_own_id() {
    let detector = Detector::default();
    let mut missed = Vec::new();
    for (format, seed) in all().flat_map(|format| (0..EXAMPLES).map(move |seed| (format, seed))) {
        let (label, credential) = example(format, seed, None);
        let text = format!("see {label}({credential}) there");
        let found = detector.scan(text.as_bytes());
        let found: Vec<_> =
            found.iter().map(|found| (detector.rule(found).id, &text[found.span.clone()])).collect();
        if found != [(format.id, &*credential)] {
            missed.push(format!("{}: {text} gave {found:?}", format.id));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn no_format_takes_its_near_misses() {
    let detector = Detector::default();
    let mut taken = Vec::new();
    for format in all() {
        let (label, credential) = example(format, 1, None);
        let filled_in = example(format, 1, Some(b'x')).1;
        let out_of_place =
            if format.keyed == Keyed::Prefix { format!("Q{credential}") } else { String::new() };
        let unlabelled = if format.keyed == Keyed::Cue { credential.clone() } else { String::new() };
        for text in
            [format!("{label}{filled_in}"), format!("{label}{}", &credential[..11]), out_of_place, unlabelled]
        {
            if detector.scan(text.as_bytes()).iter().any(|found| detector.rule(found).id == format.id) {
                taken.push(format!("{}: {text}", format.id));
            }
        }
    }
    assert!(taken.is_empty(), "{}", taken.join("\n"));
}

#[test]
fn ids_are_distinct_and_there_are_at_least_150_formats_that_need_no_context() {
    let mut ids: Vec<_> = rules().map(|rule| rule.id).collect();
    ids.sort_unstable();
    assert_eq!(ids.windows(2).find(|pair| pair[0] == pair[1]), None);
    assert!(formats().len() >= 150);
}
