//! What a value is, beyond where it stands: its rule, its identity across formats, and known values.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use shim_cli::detect::{Detector, Entities, Entity, Known, Severity, canonical, placeholders};
use shim_cli::environment::Environment;
use shim_cli::project::Project;

use crate::support::fakes;
use crate::support::sandbox::Sandbox;
use crate::text::cases::marked;

fn values(detector: &Detector, text: &str) -> Vec<Vec<u8>> {
    detector.scan(text.as_bytes()).iter().map(|finding| canonical(finding, text.as_bytes())).collect()
}

fn assert_same_value(spellings: &[String]) {
    let detector = Detector::default();
    let first = values(&detector, &spellings[0]);
    assert_eq!(first.len(), 1, "{}", spellings[0]);
    for spelling in spellings {
        assert_eq!(values(&detector, spelling), first, "{spelling}");
    }
}

#[test]
fn each_fake_is_found_by_the_rule_that_it_names() {
    let detector = Detector::default();
    for seed in 0..50 {
        for (text, id, vendor) in [
            (fakes::github_token(seed), "github-token", Some("GitHub")),
            (fakes::anthropic_key(seed), "anthropic-api-key", Some("Anthropic")),
            (fakes::aws_key_id(seed), "aws-access-key-id", Some("AWS")),
            (fakes::stripe_key(seed), "stripe-secret-key", Some("Stripe")),
            (fakes::database_url(seed), "database-url", None),
            (fakes::private_key(seed), "private-key", None),
            (format!("password={}", fakes::password(seed)), "assignment", None),
            (fakes::email(seed), "email", None),
            (fakes::phone(seed), "phone", None),
            (fakes::iban(seed), "iban", None),
            (fakes::card(seed), "credit-card", None),
        ] {
            let found = detector.scan(text.as_bytes());
            let rules: Vec<_> = found.iter().map(|finding| detector.rule(finding)).collect();
            assert_eq!(
                rules.iter().map(|rule| (rule.id, rule.vendor)).collect::<Vec<_>>(),
                [(id, vendor)],
                "{text}"
            );
            assert_eq!(rules[0].severity >= Severity::High, found[0].entity.is_credential());
        }
    }
}

#[test]
fn a_value_is_the_same_however_it_is_written() {
    let (iban, card, token) = (fakes::iban(1), fakes::card(1), fakes::github_token(1));
    assert_same_value(&[iban.clone(), fakes::spaced(&iban), fakes::spaced(&iban).to_lowercase()]);
    assert_same_value(&[card.clone(), fakes::spaced(&card), fakes::spaced(&card).replace(' ', "-")]);
    assert_same_value(&["ada@northwind.com", "Ada@Northwind.COM", "ada%40northwind.com"].map(String::from));
    assert_same_value(&["+90 532 111 22 33", "0532 111 22 33", "tel:5321112233"].map(String::from));
    assert_same_value(&["2001:db8::7", "2001:0DB8:0:0:0:0:0:7"].map(String::from));
    let utf16: String = token.chars().flat_map(|c| [c, '\0']).collect();
    let encoded = BASE64_STANDARD.encode(format!("A=1\nGH={token}\n"));
    assert_same_value(&[
        token.clone(),
        token.replace('_', "\\_"),
        format!("\"x\\n{token}\""),
        BASE64_STANDARD.encode(&token),
        encoded,
        utf16,
    ]);
}

#[test]
fn a_private_key_is_one_value_in_every_form() {
    let key = fakes::private_key(1);
    let numbered = key.lines().zip(1..).map(|(line, number)| format!("{number:6}\t{line}\n")).collect();
    let grepped = key
        .lines()
        .zip(1..)
        .map(|(line, number)| format!("deploy/certs/server.key:{number}:{line}\n"))
        .collect();
    let concatenated = key.lines().map(|line| format!("    \"{line}\\n\" +\n")).collect();
    let in_json = serde_json::json!({"private_key": key}).to_string();
    let encoded = BASE64_STANDARD.encode(&key);
    let wrapped =
        encoded.as_bytes().chunks(76).map(|line| format!("{}\n", String::from_utf8_lossy(line))).collect();
    let (crlf, one_line) = (key.replace('\n', "\r\n"), key.replace('\n', " "));
    assert_same_value(&[key, numbered, grepped, concatenated, in_json, encoded, wrapped, crlf, one_line]);
}

#[test]
fn a_private_key_that_is_cut_off_is_still_hidden_whole() {
    let key = fakes::private_key(2);
    let lines: Vec<_> = key.lines().collect();
    let without_armour = format!("{}{}{}\n{}", "MIIEvQ", "IBADANBgkq", &lines[1][16..], lines[2]);
    for part in [lines[..4].join("\n"), lines[3..].join("\n"), without_armour] {
        assert_eq!(
            marked(&Detector::default(), &format!("start\n{part}\nthe end.")),
            format!("start\n«{part}»\nthe end.")
        );
    }
}

#[test]
fn each_credential_in_one_stretch_of_base64_is_a_value_and_none_of_it_is_left() {
    let (first, second) = (fakes::github_token(1), fakes::stripe_key(1));
    let encoded = BASE64_STANDARD.encode(format!("A={first}\nPORT=1\nB={second}\nEND=1\n"));
    let detector = Detector::default();
    assert_eq!(values(&detector, &encoded), [first.into_bytes(), second.into_bytes()]);
    assert_eq!(marked(&detector, &encoded).replace("»«", ""), format!("«{encoded}»"));
}

#[test]
fn a_json_key_speaks_for_or_against_its_string() {
    let detector = Detector::default();
    let found = |key: &str, text: &str| -> Vec<_> {
        detector
            .scan_under(key, text.as_bytes())
            .into_iter()
            .map(|finding| (finding.entity, finding.span))
            .collect()
    };
    assert_eq!(found("password", "tulipgarden"), [(Entity::Secret, 0..11)]);
    assert_eq!(
        found("Authorization", &format!("Bearer {}", fakes::opaque(1, 32))),
        [(Entity::Secret, 7..39)]
    );
    assert_eq!(found("phone", "2125550188"), [(Entity::Phone, 0..10)]);
    assert_eq!(found("version", "120.0.60.71"), []);
    assert_eq!(found("signature", &fakes::opaque(1, 88)), []);
    assert_eq!(found("password", "The password of the account."), []);
    assert_eq!(
        found("command", &format!("PGPASSWORD={} psql", fakes::password(1))),
        [(Entity::Secret, 11..25)]
    );
}

#[test]
fn a_projects_env_credentials_are_known_bare_and_its_ordinary_values_are_not() {
    let sandbox = Sandbox::new();
    let (salt, odd, token) = (fakes::opaque(1, 16), fakes::opaque(2, 32), fakes::github_token(1));
    let (url, public, sample) = (fakes::database_url(3), fakes::opaque(4, 32), fakes::opaque(5, 32));
    let ordinary = "DEBUG=true\r\nPORT=3000\r\nHOST=localhost\r\nDB_PASSWORD=postgres\r\n";
    sandbox.write(
        ".env",
        format!("\u{feff}export SALT=\"{salt}\" # x\r\n{ordinary}URL={url}\r\nCLIENT_ID={public}\r\n"),
    );
    sandbox.write("apps/web/.env-prod", format!("ODD = '{odd}'\nGH={token}\n"));
    sandbox.write(".env.example", format!("TOKEN={sample}\n"));
    let environment = Environment::new([], sandbox.home(), sandbox.project());
    let detector = Project::open(Default::default(), &sandbox.project(), &environment).detector();

    let encoded = BASE64_STANDARD.encode(format!("it was {odd}"));
    let text = format!(
        "{salt} true 3000 localhost postgres {} {encoded} {token} {public} {sample}",
        fakes::password(3)
    );
    let rules: Vec<_> = detector.scan(text.as_bytes()).iter().map(|finding| detector.rule(finding)).collect();
    let named: Vec<_> = rules.iter().map(|rule| (rule.name.unwrap(), rule.id)).collect();
    assert_eq!(
        named,
        [("SALT", "known-value"), ("URL", "known-value"), ("ODD", "known-value"), ("GH", "github-token")]
    );
}

#[test]
fn a_known_value_is_found_url_encoded() {
    let detector = Detector::default().with_known(Known::in_variable("DB_PASSWORD", "r@in/Fall+92"));
    assert_eq!(marked(&detector, "?q=r%40in%2FFall%2B92&x"), "?q=«r%40in%2FFall%2B92»&x");
}

#[test]
fn the_proxys_own_token_is_never_a_finding() {
    let token = fakes::opaque(1, 32);
    let login = BASE64_STANDARD.encode(format!("shim:{token}"));
    let text = format!("TOKEN={token}\nProxy-Authorization: Basic {login}");
    assert_eq!(Detector::default().scan(text.as_bytes()).len(), 2);
    assert_eq!(Detector::default().with_exempt(&token).scan(text.as_bytes()), []);
    assert_eq!(
        Detector::default().scan(format!("http://shim:{token}@proxy.acme.dev:80").as_bytes()).len(),
        1
    );
}

#[test]
fn licence_plates_are_found_only_on_request() {
    let text = "34 ABC 123, 06AB1234, 82 ABC 123, 34 QWX 123";
    assert_eq!(marked(&Detector::default(), text), text);
    assert_eq!(
        marked(&Detector::new(Entities::ALL), text),
        "«34 ABC 123», «06AB1234», 82 ABC 123, 34 QWX 123"
    );
}

#[test]
fn placeholders_are_read_back() {
    let found = placeholders(b"<SECRET_12> <IBAN_2:1326> <OTHER_1> <EMAIL_> <DB_URI_3");
    let found: Vec<_> =
        found.map(|placeholder| (placeholder.entity, placeholder.number, placeholder.span)).collect();
    assert_eq!(found, [(Entity::Secret, 12, 0..11), (Entity::Iban, 2, 12..25)]);
}

#[test]
fn credentials_in_the_environment_are_known_and_ids_paths_and_an_agents_own_token_are_not() {
    let sandbox = Sandbox::new();
    let [password, id, own] = [fakes::password(1), fakes::opaque(2, 32), fakes::opaque(3, 32)];
    let folder = sandbox.project().display().to_string();
    let variables = [
        ("DB_PASSWORD", password.as_str()),
        ("WINDOW_INSTANCE", &id),
        ("PWD", &folder),
        ("CLAUDE_CODE_MESSAGING_TOKEN", &own),
    ];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let environment = Environment::new(variables, sandbox.home(), sandbox.project());
    let project = Project::open(Default::default(), &sandbox.project(), &environment);
    let detector = project.with_own_tokens(shim_cli::agent::own_tokens()).detector();
    let text = format!("{password} {id} {folder}\nCLAUDE_CODE_MESSAGING_TOKEN={own}\n");
    let findings = detector.scan(text.as_bytes());
    let names = Vec::from_iter(findings.iter().map(|finding| detector.rule(finding).name));
    assert_eq!(names, [Some("DB_PASSWORD")]);
    assert_eq!(detector.scan(format!("OTHER_MESSAGING_TOKEN={own}").as_bytes()).len(), 1);
}
