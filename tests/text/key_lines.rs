//! The lines of a private key, shown without its armour.

use base64::Engine;
use shim_cli::detect::Detector;

use crate::text::cases::marked;

fn wrapped(bytes: &[u8], width: usize) -> Vec<String> {
    let digits = base64::prelude::BASE64_STANDARD.encode(bytes);
    digits.as_bytes().chunks(width).map(|line| String::from_utf8_lossy(line).into_owned()).collect()
}

fn noise(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..500).map(|_| random.u8(..)).collect()
}

fn is_hidden(line: &str, text: &str) -> bool {
    let start = text.find(line).unwrap();
    let found = Detector::default().scan(text.as_bytes());
    found.iter().any(|finding| finding.span.start <= start && start + line.len() <= finding.span.end)
}

#[test]
fn the_middle_of_a_key_is_found_behind_any_margin() {
    for (seed, width) in [(1, 64), (2, 64), (3, 70)] {
        let lines = &wrapped(&noise(seed), width)[..5];
        for shown in ["@\n", "@\r\n", "    @\n", "     7\t@\n", "7-@\n", "keys/a.pem:7:@\n", "+@\n", "-@\n"] {
            let text: String = lines.iter().map(|line| shown.replace('@', line)).collect();
            assert!(lines.iter().all(|line| is_hidden(line, &text)), "{text}");
        }
    }
}

#[test]
fn both_sides_of_a_replaced_key_are_found() {
    let (old, new) = (wrapped(&noise(1), 64), wrapped(&noise(2), 64));
    let text = format!("+++ b/tls.pem\n@@ -2,11 +2,11 @@\n-{}\n+{}\n", old.join("\n-"), new.join("\n+"));
    assert!(old.iter().chain(&new).all(|line| is_hidden(line, &text)), "{text}");
}

#[test]
fn certificates_text_and_other_data_are_left_alone() {
    let lines = wrapped(&noise(1), 64).join("\n");
    for text in [
        format!("-----BEGIN CERTIFICATE-----\n{lines}"),
        format!("{lines}\n-----END PUBLIC KEY-----"),
        wrapped(&[&noise(1)[..], &[6, 3, 0x55, 4, 3]].concat(), 64).join("\n"),
        wrapped("An ordinary sentence, in base64. ".repeat(9).as_bytes(), 64).join("\n"),
        wrapped(&noise(1), 76).join("\n"),
        wrapped(&noise(1).repeat(20), 64).join("\n"),
    ] {
        assert_eq!(marked(&Detector::default(), &text), text);
    }
}
