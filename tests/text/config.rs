//! `shim config` and the user's settings file.

use serde_json::json;

use crate::support::fakes;
use crate::support::sandbox::Sandbox;

const FILE: &str = "~/.config/shim/config.toml";

fn change(sandbox: &Sandbox, flags: &[&str]) {
    let ran = sandbox.shim(&[&["config", "--yes"], flags].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
}

fn redact(sandbox: &Sandbox, text: &str) -> String {
    sandbox.shim_with_input(&["redact"], text).stdout
}

#[test]
fn every_key_of_the_python_tools_file_loads_also_as_windows_saves_it() {
    let clean = "enabled_entities = [\"EMAIL\", \"CUSTOM\"]\nledger = true\ndiet = [\"json\", \"html\"]\nmarkers = \"note\"\n\
        [reveal]\nIBAN = 4\n[entities]\nBash = [\"SECRET\"]\n[mode]\nuser-prompt = \"enforce\"\n\
        [[custom]]\nname = \"HOST\"\nliteral = \"a.b\"\nscore = 1\nignore_case = true\nwhole_word = false\n";
    for saved in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', " # note\r\n"))] {
        let sandbox = Sandbox::new();
        sandbox.write(FILE, saved);
        let shown = sandbox.shim(&["config", "--json"]).json();
        let keys = ["enabled_entities", "ledger", "diet", "markers", "reveal", "entities", "mode"];
        let wanted = json!([["EMAIL", "CUSTOM"], true, ["json", "html"], "note", {"IBAN": 4}, {"Bash": ["SECRET"]}, {"user-prompt": "enforce"}]);
        assert_eq!(json!(keys.map(|key| &shown[key])), wanted);
        assert_eq!(redact(&sandbox, "xA.Bx aXb"), "x<CUSTOM_1>x aXb");
    }
}

#[test]
fn a_change_is_previewed_and_saved_only_with_consent() {
    let sandbox = Sandbox::new();
    let declined = sandbox.shim_with_input(&["config", "--ledger"], "n\n");
    assert!(declined.code == 1 && declined.stdout.contains("+ ledger = true"), "{declined:?}");
    assert_eq!(sandbox.shim(&["config", "--ledger", "--json"]).json()["code"], "CONFIRMATION_REQUIRED");
    assert!(!sandbox.path(FILE).exists());
    assert_eq!(sandbox.shim_with_input(&["config", "--ledger"], "y\n").code, 0);
    assert_eq!(sandbox.shim(&["config", "--ledger", "--json"]).json()["changed"], false);
}

#[test]
fn an_edit_keeps_comments_and_line_ends() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, "# mine\r\nledger = false # for now\r\n\r\n# why\r\n[[custom]]\r\nname = \"A\"\r\nliteral = \"abc\"\r\n");
    change(&sandbox, &["--ledger", "--remove-custom", "A"]);
    assert_eq!(sandbox.read(FILE), "# mine\r\nledger = true # for now\r\n\r\n# why\r\n");
}

#[test]
fn lists_as_the_python_tool_writes_them_keep_their_comments() {
    let sandbox = Sandbox::new();
    let entities = "enabled_entities = [\n  # always\n  \"SECRET\",\n  \"PHONE\",\n]\n";
    sandbox.write(
        FILE,
        format!("{entities}# ours\ncustom = [\n  {{ name = \"A\", literal = \"a\" }}, # old\n]\n"),
    );
    change(&sandbox, &["--disable", "PHONE", "--custom-literal", "B=b"]);
    let saved = sandbox.read(FILE);
    assert!(["# always", "# ours", "# old"].iter().all(|comment| saved.contains(comment)), "{saved}");
    assert!(saved.matches("[[custom]]").count() == 2 && !saved.contains("PHONE"), "{saved}");
}

#[cfg(unix)]
#[test]
fn an_edit_goes_through_a_symlink() {
    let sandbox = Sandbox::new();
    let real = sandbox.write("~/dotfiles/shim.toml", "# only a comment\n");
    std::fs::create_dir_all(sandbox.path("~/.config/shim")).unwrap();
    std::os::unix::fs::symlink(real, sandbox.path(FILE)).unwrap();
    change(&sandbox, &["--no-diet"]);
    assert!(sandbox.path(FILE).is_symlink());
    assert_eq!(sandbox.read("~/dotfiles/shim.toml"), "# only a comment\ndiet = false\n");
}

#[test]
fn entities_reveal_and_custom_patterns_change_what_redact_does() {
    let sandbox = Sandbox::new();
    change(&sandbox, &["--disable", "phone", "--reveal", "IBAN=4", "--custom", r"T=\bATLAS-\d{4}\b"]);
    change(&sandbox, &["--custom-literal", "ORG=northwind", "--custom", r"ANY=CUSTOM_\d"]);
    let (iban, phone) = (fakes::iban(1), fakes::phone(1));
    let redacted =
        redact(&sandbox, &format!("{iban} {phone} ATLAS-0042 northwind northwinds a@northwind.com"));
    assert_eq!(
        redacted,
        format!("<IBAN_1:{}> {phone} <CUSTOM_1> <CUSTOM_2> northwinds <EMAIL_1>", &iban[18..])
    );
    assert_eq!(redact(&sandbox, &redacted), redacted);
    change(&sandbox, &["--tool", "Bash", "--only", "SECRET,DB_URI"]);
    assert_eq!(sandbox.shim(&["config", "--json"]).json()["entities"], json!({"Bash": ["SECRET", "DB_URI"]}));
}

#[test]
fn a_mistake_names_its_key_and_line() {
    let many: String =
        (0..33).map(|index| format!("[[custom]]\nname = \"N{index}\"\nliteral = \"x\"\n")).collect();
    for (text, parts) in [
        ("\nledgr = true", ["line 2", "unknown key `ledgr`"]),
        ("ledger = \"yes\"", ["line 1 (`ledger`)", "boolean"]),
        ("enabled_entities = [\"EMAL\"]", ["`enabled_entities`", "`EMAL` is not an entity"]),
        ("[mode]\ninbound = \"block\"", ["line 2 (`inbound`)", "`enforce`"]),
        ("[reveal]\nSECRET = 2", ["`reveal`", "SECRET cannot reveal"]),
        ("\n\n[[custom]]\nname = \"A\"\npattern = '(?<=x)hush'", ["line 3", "pattern A uses look-around"]),
        ("[[allowlist]]\nreason = \"x\"", ["line 1", "needs `rule`, `path` or `value_hash`"]),
        ("[[allowlist]]\nrule = \"email\"\nexpires = \"soon\"", ["line 3 (`expires`)", "a date"]),
        (&many, ["`custom`", "at most 32"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(FILE, text);
        let ran = sandbox.shim(&["config", "--json"]);
        let error = ran.json()["error"].to_string();
        assert!(
            ran.code == 2 && parts.iter().all(|part| error.contains(part)) && !error.contains("hush"),
            "{error}"
        );
        change(&sandbox, &["--reset"]);
        assert_eq!(sandbox.shim(&["config"]).code, 0);
    }
}

#[test]
fn a_bad_option_is_refused_and_saves_nothing() {
    let sandbox = Sandbox::new();
    for (flags, code) in [
        (&["--custom", "A=(a"][..], "CUSTOM_PATTERN_INVALID"),
        (&["--custom", "A=a*"], "CUSTOM_PATTERN_INVALID"),
        (&["--custom", "A=(a{900}){900}"], "CUSTOM_PATTERN_INVALID"),
        (&["--custom-literal", "lower=x"], "CUSTOM_PATTERN_INVALID"),
        (&["--remove-custom", "A"], "CUSTOM_PATTERN_INVALID"),
        (&["--reveal", "IBAN=5"], "REVEAL_INVALID"),
        (&["--only", "EMAIL", "--disable", "IBAN"], "OPTIONS_CONFLICT"),
        (&["--enable", "EMAL"], "ENTITY_UNKNOWN"),
        (&["--allow-rule", "emal"], "ALLOWLIST_INVALID"),
        (&["--allow-rule", "email", "--expires", "soon"], "INVALID_DATE"),
        (&["--project", "--ledger"], "POLICY_MISSING"),
    ] {
        let ran = sandbox.shim(&[&["config", "--yes", "--json"], flags].concat());
        assert_eq!((ran.code, &ran.json()["code"]), (2, &json!(code)), "{flags:?}");
    }
    assert!(!sandbox.path(FILE).exists());
}

#[test]
fn an_allowed_value_is_stored_as_a_keyed_hash_and_matches_in_any_format() {
    let (sandbox, elsewhere, iban) = (Sandbox::new(), Sandbox::new(), fakes::iban(1));
    for sandbox in [&sandbox, &elsewhere] {
        assert_eq!(
            sandbox.shim_with_input(&["config", "--allow-value", "--yes"], format!("{iban}\n")).code,
            0
        );
    }
    assert!(!sandbox.read(FILE).contains(&iban) && sandbox.read(FILE) != elsewhere.read(FILE));
    let spaced = fakes::spaced(&iban);
    assert_eq!(redact(&sandbox, &format!("{spaced}, {}", fakes::iban(2))), format!("{spaced}, <IBAN_1>"));
    change(&sandbox, &["--remove-allow", "1"]);
    assert_eq!(redact(&sandbox, &spaced), "<IBAN_1>");
}
