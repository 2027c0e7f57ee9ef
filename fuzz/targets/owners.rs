//! No line of CODEOWNERS invents an owner or hides a later rule. The input is a path, and then the file.

#![no_main]

use reviewfleet_domain::owners::{Forge, Owners};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((path, file)) = input.split_once('\n') else { return };
    let owners_by =
        |file: &str, forge| Owners::of_base(&[("CODEOWNERS".to_owned(), file.to_owned())].into(), forge).of(path);
    for forge in [None, Some(Forge::Github), Some(Forge::Gitlab), Some(Forge::Gitea)] {
        let owners = owners_by(file, forge);
        // Gitea takes the backslashes out of an owner.
        let bare = |text: &str| text.trim_end_matches('…').replace('\\', "");
        let is_written = |owner: &String| owner.contains('@') && bare(&format!("{file}\n")).contains(&bare(owner));
        assert!(owners.iter().all(is_written), "an owner is not in the file: {owners:?}");
        for ending in ["\r\n", "\r"] {
            let saved = format!("\u{feff}{}", file.replace('\n', ending));
            assert_eq!(owners_by(&saved, forge), owners, "the line endings changed the result");
        }
    }

    let is_plain = |c: char| c == ' ' || !(c.is_control() || c.is_whitespace() || "*?\\".contains(c));
    if path.chars().all(is_plain) && path.split('/').all(|part| !["", ".", ".."].contains(&part)) {
        let owners = owners_by(&format!("{file}\n/{} @last\n", path.replace(' ', "\\ ")), Some(Forge::Github));
        assert!(owners.contains(&"@last".to_owned()), "a last rule for the very path does not count");
    }
});
