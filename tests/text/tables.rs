//! A table gives the same findings however it was saved.

use shim_cli::detect::Detector;

use crate::support::fakes;
use crate::text::cases::{marked, unmarked};

#[test]
fn a_password_column_is_found_in_each_way_of_saving_it() {
    let clean = format!("name,note,password\nada,first,«{}»\nbo,second,«tulipgarden»\n", fakes::password(1));
    let numbered = clean.lines().zip(1..).map(|(line, number)| format!("{number:6}\t{line}\n")).collect();
    for saved in [
        clean.replace("first", "\"two\nlines, and a \"\"quote\"\"\""),
        clean.replace("first", "5\" disk"),
        clean.replace("\nbo", "\n\n,,\n\nbo"),
        clean.replace("\nbo", "\nFormer staff\nbo"),
        clean.replace(',', ", "),
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace('\n', ",\n"),
        clean.replace('\n', "\r"),
        clean.replace("password", "Password (plain)"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("Staff\r\r{}", clean.replace('\n', "\r")),
        numbered,
    ] {
        assert_eq!(marked(&Detector::default(), &unmarked(&saved)), saved);
    }
}
