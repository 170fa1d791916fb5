//! The readers of free text: the clients' markers and the detector.

use fastrand::Rng;
use shim_cli::agent::{markers, tools};
use shim_cli::detect::{Detector, Entities, Finding, Known, canonical};
use shim_cli::json::Document;
use shim_cli::record::PartKind;

use crate::fuzz::engine::fuzz;
use crate::fuzz::mutate::Mutator;
use crate::support::fakes;

#[test]
fn client_markers() {
    let mutator = Mutator::reading(&[
        include_str!("../../src/agent/markers.rs"),
        include_str!("../../src/agent/tools.rs"),
    ]);
    let generate = |random: &mut Rng| {
        let line = |_| [mutator.word(random), random.choice(["\n", "\n", "\n\n", ":\n", " ", ""]).unwrap()];
        let text: String = (0..24).flat_map(line).collect();
        mutator.bytes(random, text, 3)
    };
    fuzz(1_000, generate, |input| {
        let text = String::from_utf8_lossy(input);
        for plain in [PartKind::Prompt, PartKind::System, PartKind::Reminder] {
            let pieces = markers::split(plain, &text);
            assert_eq!(pieces.iter().map(|piece| piece.text).collect::<String>(), text);
            assert!(text.is_empty() || pieces.iter().all(|piece| !piece.text.is_empty()));
        }
        markers::purpose(&text);
        let arguments = serde_json::json!({ "cmd": text }).to_string();
        tools::Subject::of("exec", Document::parse(arguments.as_bytes()).unwrap().root(), &text);
        tools::Subject::of("exec", Default::default(), &text);
    });
}

fn assert_sound(findings: &[Finding], text: &[u8]) {
    assert!(findings.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
    for finding in findings {
        assert!(!finding.span.is_empty() && !canonical(finding, text).is_empty());
        assert!(str::from_utf8(text).ok().is_none_or(|text| text.get(finding.span.clone()).is_some()));
    }
}

fn check_detector(detector: &Detector, input: &[u8]) {
    assert_sound(&detector.scan(input), input);
    assert_sound(&detector.scan_under("password", input), input);
    // Nothing that comes before a token can hide it.
    let planted = [input, b"\n\n", fakes::github_token(9).as_bytes(), b"\n"].concat();
    let token = input.len() + 2..planted.len() - 1;
    let covers = |finding: &Finding| finding.span.start <= token.start && token.end <= finding.span.end;
    assert!(detector.scan(&planted).iter().any(covers), "the token after it was missed");
}

#[test]
fn detector() {
    let known = Known { name: "SHOP_KEY".to_owned(), value: fakes::password(2) };
    let detector = Detector::new(Entities::ALL).with_known([known]);
    let makers = [
        fakes::private_key,
        fakes::database_url,
        fakes::email,
        fakes::phone,
        fakes::iban,
        fakes::card,
        fakes::stripe_key,
    ];
    let cases =
        [include_str!("../text/cases/secrets.txt"), include_str!("../text/cases/personal.txt")].concat();
    let cases = cases.replace(['«', '»'], "").replace('⏎', "\r").replace("{pw}", &fakes::password(2));
    let seeds: Vec<_> =
        cases.lines().map(|case| case.replace('\r', "\n")).chain(makers.map(|make| make(1))).collect();
    let mutator = Mutator::new(&[
        "\\\\", "\\u00", "\\x", "%2", "&#", "&amp;", "://", "@", "-----", "(", "<", "0", "token", "“",
    ]);
    let generate = |random: &mut Rng| {
        let text: String = (0..random.u8(1..4)).map(|_| random.choice(&seeds).unwrap().as_str()).collect();
        let text = mutator.bytes(random, text, 6);
        let encoded = match random.u8(..8) {
            0 => base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &text).into(),
            1 => {
                percent_encoding::percent_encode(&text, percent_encoding::NON_ALPHANUMERIC).to_string().into()
            }
            2 => serde_json::to_vec(&String::from_utf8_lossy(&text)).unwrap(),
            _ => text,
        };
        mutator.bytes(random, encoded, 2)
    };
    fuzz(500, generate, |input| check_detector(&detector, input));
}
