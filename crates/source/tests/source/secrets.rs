//! Makes up secrets, so that none is written in this tree, and diffs to hold them.

use reviewfleet_diff::{FileDiff, Hunk, Line, LineKind};

pub const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

pub fn random(rng: &mut fastrand::Rng, alphabet: &str, length: usize) -> String {
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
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
