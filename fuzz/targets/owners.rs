//! No line of CODEOWNERS invents an owner or hides a later rule. The input is a path, and then the file.

#![no_main]

use reviewfleet_review::owners::Owners;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((path, file)) = input.split_once('\n') else { return };
    let owners_by = |file: &str| Owners::of_base(&[("CODEOWNERS".to_owned(), file.to_owned())].into()).of(path);
    let owners = owners_by(file);
    let is_written = |owner: &String| owner.contains('@') && file.contains(owner.trim_end_matches('…'));
    assert!(owners.iter().all(is_written), "an owner is not in the file: {owners:?}");
    assert_eq!(owners_by(&format!("\u{feff}{}", file.replace('\n', "\r\n"))), owners, "Windows changed the result");

    let is_plain = |c: char| c == ' ' || !(c.is_control() || c.is_whitespace() || "*?\\".contains(c));
    if path.chars().all(is_plain) && path.split('/').all(|part| !["", ".", ".."].contains(&part)) {
        let owners = owners_by(&format!("{file}\n/{} @last\n", path.replace(' ', "\\ ")));
        assert!(owners.contains(&"@last".to_owned()), "a last rule for the very path does not count");
    }
});
