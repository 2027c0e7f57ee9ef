//! Works out what a path filter that matches nothing was meant to be.

use std::collections::BTreeSet;

use reviewfleet_domain::globs::Globs;
use reviewfleet_domain::{paths, text};

const SEPARATORS: [char; 5] = [',', ';', '|', ' ', '\n'];
const MAX_TYPOS: usize = 2;
/// Each guess is tried on every path.
const MAX_GUESSES: usize = 20;
const MAX_SHOWN_CHARS: usize = 300;

/// Advice for an error message. What it suggests matches one of `paths`.
pub fn advice(typed: &str, paths: &[&str]) -> Option<String> {
    let matches =
        |pattern: &str| Globs::new("paths", &[pattern]).is_ok_and(|it| paths.iter().any(|path| it.matches(path)));
    let unquoted = typed.replace(['\'', '"'], "");
    let list: Vec<_> = unquoted.split(SEPARATORS).filter(|part| !part.is_empty()).take(MAX_GUESSES).collect();
    if list.len() > 1 && !typed.contains('{') && list.iter().any(|part| matches(part)) {
        let usable: Vec<_> = list.iter().filter(|part| matches(part)).map(|part| format!("'{part}'")).collect();
        let rest = if usable.len() < list.len() { ", and leave out those that match nothing" } else { "" };
        return Some(format!("give each pattern as an argument of its own, as in {}{rest}", usable.join(" ")));
    }

    let plain = unquoted.replace('\\', "/");
    let other_forms = [
        plain.clone(),
        // An extension without its star, a regular expression, and a path that starts further down.
        format!("*.{}", plain.trim_start_matches('.')),
        unquoted.trim_matches(['^', '$']).replace(".*", "*").replace("\\.", "."),
        format!("**/{}", plain.trim_start_matches("./").trim_start_matches('/')),
        plain.replace("/*", "/**/*"),
    ];
    let guess = other_forms.into_iter().chain(respellings(&plain, paths)).find(|guess| matches(guess))?;
    Some(format!("did you mean `{}`?", text::one_line(&guess, MAX_SHOWN_CHARS)))
}

/// The pattern with one name or its extension replaced by a like one that exists, the nearest first.
fn respellings(pattern: &str, paths: &[&str]) -> Vec<String> {
    let names: BTreeSet<_> = paths.iter().flat_map(|path| path.split('/')).collect();
    let extensions: BTreeSet<_> = paths.iter().map(|path| paths::extension(path)).collect();
    let mut guesses = Vec::new();
    let mut respell = |start: usize, word: &str, known: &BTreeSet<&str>| {
        let lowercase = word.to_lowercase();
        for other in known.iter().filter(|other| other.len().abs_diff(word.len()) <= MAX_TYPOS) {
            let typos = strsim::osa_distance(&lowercase, &other.to_lowercase());
            if typos <= MAX_TYPOS && typos * 2 < word.len() && *other != word {
                guesses.push((typos, [&pattern[..start], other, &pattern[start + word.len()..]].concat()));
            }
        }
    };
    let mut start = 0;
    for name in pattern.split('/').take(MAX_GUESSES) {
        match name.rsplit_once('.').filter(|(stem, _)| stem.contains('*')) {
            Some((stem, extension)) => respell(start + stem.len() + 1, extension, &extensions),
            None => respell(start, name, &names),
        }
        start += name.len() + 1;
    }
    guesses.sort();
    guesses.into_iter().take(MAX_GUESSES).map(|(_, guess)| guess).collect()
}
