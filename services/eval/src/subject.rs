//! Whether a finding is about what a label is about.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};

/// Lower than the bar for duplicates, since the place agrees already and the two texts have different authors.
const ALIKE: f64 = 0.2;
/// Words of up to two letters are dropped anyway.
const FILLER: &str = "also and any are because been before but can could does for from has have here however instead \
    into its may might more not now only other should since such than that the their then there these this use was \
    when where which while will with without would add bug cause change code consider ensure fix issue lead line";

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// The place alone decides.
    Unknown,
    /// A finding must have one of these at the start of a word.
    Words(Vec<String>),
    /// A finding must be worded somewhat like the label's note.
    Note,
}

impl Subject {
    pub(crate) fn fits(&self, note: &str, finding: &str) -> bool {
        match self {
            Self::Unknown => true,
            Self::Words(words) => {
                let finding = spaced(finding);
                words.iter().any(|word| finding.contains(&spaced(word)))
            }
            Self::Note => {
                let (note, finding) = (stems(note), stems(finding));
                let common = note.intersection(&finding).count() as f64;
                common > 0.0 && common / ((note.len() * finding.len()) as f64).sqrt() >= ALIKE
            }
        }
    }
}

/// In small letters, with one space before each word, so that "Off-by-one" is "off by one".
pub(crate) fn spaced(text: &str) -> String {
    let text = text.to_lowercase();
    let words = text.split(|c: char| c.is_whitespace() || "-_`'\"()*,.:;/".contains(c)).filter(|word| !word.is_empty());
    words.flat_map(|word| [" ", word]).collect()
}

/// Identifiers stay whole. Two remarks on one line share them whatever they say, so each should count once.
fn stems(text: &str) -> BTreeSet<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)```.*?(?:```|$)|(\w{3,})").expect("the pattern is valid"));
    let (text, stemmer) = (text.to_lowercase(), Stemmer::create(Algorithm::English));
    let words = WORD.captures_iter(&text).filter_map(|found| found.get(1)).map(|word| word.as_str());
    let words = words.filter(|word| !FILLER.split_whitespace().any(|filler| filler == *word));
    words.map(|word| stemmer.stem(word).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_subject_does_not_fit() {
        let words = Subject::Words(vec!["off by one".into(), "race".into()]);
        let note = "`fetchUser` can return null, which is dereferenced without a check";
        let cases = [
            (&words, "An Off-by-one error", true),
            (&words, "Two threads are in a (race).", true),
            (&words, "The trace is lost", false),
            (&Subject::Note, "Null dereference: what fetchUser returns is never checked", true),
            (&Subject::Note, "fetchUser is called in a loop, so each row costs a database query; batch the ids", false),
            (&Subject::Note, "Rename it:\n```\nfetchUser() // can return null, so check\n```", false),
            (&Subject::Note, "", false),
            (&Subject::Unknown, "", true),
        ];
        for (subject, finding, expected) in cases {
            assert_eq!(subject.fits(note, finding), expected, "{finding}");
        }
    }
}
