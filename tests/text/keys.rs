//! `shim keys`.

use serde_json::json;

use crate::support::fakes;
use crate::support::sandbox::Sandbox;

fn variables(content: impl AsRef<[u8]>) -> serde_json::Value {
    let sandbox = Sandbox::new();
    sandbox.write(".env", content);
    sandbox.shim(&["keys", "--json", ".env"]).json()["files"][0]["variables"].take()
}

#[test]
fn names_and_states_are_listed_and_values_are_not() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.ini",
        format!("PORT=3000\nEMPTY=\nURL=${{BASE}}\n[db]\npassword = {}\n", fakes::password(1)),
    );
    let ran = sandbox.shim(&["keys", "a.ini"]);
    let listing = "a.ini\n  PORT      set\n  EMPTY     empty\n  URL       ref    ${BASE}\n  [db]\n  password  set    SECRET\n";
    assert_eq!((ran.code, &*ran.stdout), (0, listing));
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let password = fakes::password(1);
    let clean = format!("A=1\nB=\nDB_PASSWORD={password}\n");
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        format!("export A=1 # one\nexport\tB=\"\"\n  DB_PASSWORD = '{password}'  ").into_bytes(),
        format!("A: 1\nB= # none\nDB_PASSWORD=\"{password}\" # it's new\n\n").into_bytes(),
        utf16,
    ] {
        assert_eq!(variables(&saved), variables(&clean), "{}", String::from_utf8_lossy(&saved));
    }
    assert_eq!(variables(&clean)[2]["entity"], "SECRET");
}

#[test]
fn no_line_of_a_value_is_taken_for_a_name() {
    let key = fakes::private_key(1).replace("\n-----END", "\nAbCd123=\n-----END");
    let stray = format!("{}=\n{}=x", fakes::opaque(1, 43), fakes::github_token(1));
    let listed =
        variables(format!("A=\"{key}\"\nB={key}\n{stray}\nC_PASSWORD=$ecret99\n[s]\nD=\n  one=1\nE=1\n"));
    let names: Vec<_> =
        listed.as_array().unwrap().iter().map(|row| (&row["name"], &row["reference"])).collect();
    assert_eq!(
        json!(names),
        json!([["A", null], ["B", null], ["C_PASSWORD", null], ["D", null], ["E", null]])
    );
}

#[test]
fn an_unclosed_quote_is_named_and_hides_no_other_variable() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "A=\"one\nB=\"two\"\nstray words\n");
    let listing = sandbox.shim(&["keys", ".env"]).stdout;
    assert!(listing.contains("  B  set") && listing.contains("never closed on line 1"), "{listing}");
    assert!(listing.contains("No NAME=value on line 3") && !listing.contains("stray"), "{listing}");
}

#[test]
fn a_missing_file_exits_2_and_the_others_are_still_listed() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "A=1\n");
    let ran = sandbox.shim(&["keys", "gone", ".env"]);
    assert_eq!((ran.code, &*ran.stdout), (2, ".env\n  A  set\n"));
    assert!(ran.stderr.contains("Could not read gone"), "{ran:?}");
}
