//! Makes up secrets, so that none is written in this tree, and diffs to hold them.

use std::sync::LazyLock;

use reviewfleet_diff::{FileDiff, Hunk, Line, LineKind};
use reviewfleet_redact::{Credential, REDACTED, redact};
use reviewfleet_test_support::random::{ALPHANUMERIC, random};

/// Replaces each `<a36>` with so many random characters. `formats.toml` explains the letters.
pub fn fill(rng: &mut fastrand::Rng, template: &str) -> String {
    static PART: LazyLock<regex::Regex> = LazyLock::new(|| regex::Regex::new(r"<([aluhdb])(\d+)>").unwrap());
    let filled = PART.replace_all(template, |groups: &regex::Captures| {
        let alphabet = match &groups[1] {
            "a" => ALPHANUMERIC,
            "l" => "abcdefghijklmnopqrstuvwxyz0123456789",
            "u" => &ALPHANUMERIC[26..],
            "h" => "0123456789abcdef",
            "d" => &ALPHANUMERIC[52..],
            _ => &format!("{ALPHANUMERIC}+/"),
        };
        random(rng, alphabet, groups[2].parse().unwrap())
    });
    filled.into_owned()
}

/// Redacts a hunk whose secrets stand between « and », and returns what is reported. Exactly those must be hidden,
/// and a second pass must find nothing. With a heading, the hunk is from the middle of its file.
#[track_caller]
pub fn reported(path: &str, heading: Option<&str>, marked: &str) -> Vec<Credential> {
    let plain = marked.replace(['«', '»'], "");
    let mut files = file(path, if heading.is_some() { 20 } else { 1 }, &plain.lines().collect::<Vec<_>>());
    files[0].hunks[0].heading = heading.unwrap_or_default().to_owned();
    let found = redact(&mut files);
    let expected = marked.split(['«', '»']).step_by(2).collect::<Vec<_>>().join(REDACTED);
    assert_eq!(texts(&files), expected.lines().map(|line| &line[1..]).collect::<Vec<_>>(), "{marked}");
    let once = files.clone();
    assert_eq!((redact(&mut files), files), (vec![], once), "{marked}");
    found
}

/// A file of one hunk, from lines that start with their sign.
pub fn file(path: &str, start: u32, lines: &[impl AsRef<str>]) -> [FileDiff; 1] {
    let lines = lines.iter().map(|line| {
        let (sign, text) = line.as_ref().split_at(1);
        let kind = match sign {
            "+" => LineKind::Added,
            "-" => LineKind::Removed,
            _ => LineKind::Context,
        };
        Line { kind, text: text.to_owned() }
    });
    let hunk = Hunk { old_start: start, new_start: start, heading: String::new(), lines: lines.collect() };
    [FileDiff { path: path.into(), hunks: vec![hunk], ..FileDiff::default() }]
}

pub fn texts(files: &[FileDiff]) -> Vec<&str> {
    files.iter().flat_map(FileDiff::numbered).map(|line| line.text).collect()
}
