//! Whether two findings say the same thing in different words.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use reviewfleet_domain::finding::Finding;
use rust_stemmers::{Algorithm, Stemmer};

/// From this likeness on, two findings in one place are taken for one defect.
pub const ALIKE: f64 = 0.34;
/// The bar for findings that have no place in common.
pub const VERY_ALIKE: f64 = 0.5;
/// Lines between two findings that can still be one defect.
const NEAR: u32 = 5;

/// Grammar, and the words that reviewers use about any defect.
const FILLER: &str = "a about after all also an and any are as at be because been before being both but by can cannot \
    could did do does doesn don each either for from had has have here how however if in instead into is isn it its just \
    like may might more most must no nor not now of on one only or other out over rather same should since so some still \
    such than that the their them then there these they this those through to too up us was we were what when where \
    whether which while who why will with without won would you your \
    add avoid bug cause change code consider current ensure example fix function issue lead line make mean method need \
    new please possible potential problem recommend result suggest use";

/// The distinct stems of a text outside its code blocks, with identifiers taken apart.
pub struct Words(BTreeSet<String>);

impl Words {
    pub fn new(text: &str) -> Self {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\p{Lu}?\p{Ll}+\d*|\p{Lu}+\d*|\d+|\p{Lo}{1,2}").expect("the pattern is valid")
        });
        static CODE_BLOCK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?s)```.*?(?:```|$)").expect("the pattern is valid"));
        static STEMMER: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
        static COMMON: LazyLock<HashSet<String>> =
            LazyLock::new(|| FILLER.split_whitespace().map(|word| STEMMER.stem(word).into_owned()).collect());
        // Any two remarks on one line show much the same code, whatever they say of it.
        let prose = CODE_BLOCK.replace_all(text, " ");
        let stems = WORD.find_iter(&prose).map(|word| STEMMER.stem(&word.as_str().to_lowercase()).into_owned());
        Self(stems.filter(|stem| stem.len() > 1 && !COMMON.contains(stem)).collect())
    }

    pub fn of(finding: &Finding) -> Self {
        Self::new(&format!("{} {}", finding.title, finding.body))
    }

    /// The cosine of the two sets, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let common = self.0.intersection(&other.0).count();
        if common == 0 { 0.0 } else { common as f64 / ((self.0.len() * other.0.len()) as f64).sqrt() }
    }
}

/// Findings without a line are near each other, and nothing else.
pub fn are_near(a: &Finding, b: &Finding) -> bool {
    a.path == b.path
        && match (&a.anchor, &b.anchor) {
            (Some(a), Some(b)) => a.distance(b).is_some_and(|lines| lines <= NEAR),
            (a, b) => a.is_none() && b.is_none(),
        }
}

/// "`left` may be null" and "`right` may be null" are alike in wording, and still two defects.
pub fn name_different_things(a: &Finding, b: &Finding) -> bool {
    static IDENTIFIER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"`[^`]+`|\b[A-Za-z]\w*(?:[_\d]|[a-z][A-Z])\w*").expect("the pattern is valid"));
    let only_in = |one: &Finding, other: &Finding| {
        let elsewhere = format!("{} {}", other.title, other.body);
        let mut names = IDENTIFIER.find_iter(&one.title).map(|name| name.as_str().trim_matches('`')).peekable();
        names.peek().is_some() && names.all(|name| !mentions(&elsewhere, name))
    };
    only_in(a, b) && only_in(b, a)
}

fn mentions(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| !text[at + name.len()..].starts_with(char::is_alphanumeric))
}

/// For each finding, the position of the most serious one that says the same in the same place, which may be itself.
pub fn leaders(findings: &[&Finding]) -> Vec<usize> {
    let words: Vec<Words> = findings.iter().map(|finding| Words::of(finding)).collect();
    let mut by_seriousness: Vec<usize> = (0..findings.len()).collect();
    by_seriousness.sort_by(|&a, &b| findings[a].by_seriousness(findings[b]));
    let (mut leader_of, mut leaders) = (vec![0; findings.len()], Vec::new());
    for at in by_seriousness {
        let says_the_same = |&leader: &usize| {
            let (one, other) = (findings[at], findings[leader]);
            are_near(one, other) && !name_different_things(one, other) && words[at].likeness(&words[leader]) >= ALIKE
        };
        leader_of[at] = leaders.iter().copied().find(says_the_same).unwrap_or(at);
        leaders.extend((leader_of[at] == at).then_some(at));
    }
    leader_of
}

/// Whether a pass that was shown `known` merely says one of them again.
pub fn repeats<'a>(finding: &Finding, known: impl IntoIterator<Item = &'a Finding>) -> bool {
    let words = Words::of(finding);
    known.into_iter().filter(|known| known.path == finding.path).any(|known| {
        let same_line = finding.anchor.is_none() || known.line() == finding.line();
        // A finding that is dropped leaves no trace, so this bar is higher than that of grouping.
        let alike = || words.likeness(&Words::of(known)) >= VERY_ALIKE && !name_different_things(known, finding);
        same_line && (known.plain_title() == finding.plain_title() || alike())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_defect_in_other_words_is_alike() {
        let defect = Words::new("`fetchUser` can return null, which is dereferenced without a check");
        let cases = [
            ("Possible null dereference: the result of fetch_user() is never checked", true),
            ("fetchUser is called in a loop, so each row costs a database query; batch the ids", false),
            ("This could potentially cause an issue, so please consider a fix", false),
            ("Rename this:\n```\nuser = fetchUser() // can return null, so check before a dereference\n```", false),
            ("", false),
        ];
        for (text, alike) in cases {
            assert_eq!(defect.likeness(&Words::new(text)) >= ALIKE, alike, "{text}");
        }
    }
}
