//! Redacts one line. A single search for keywords picks the few patterns that are worth trying on it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

use super::assignments::{self, Syntax};
use super::{Label, REDACTED, Secret, private_keys, tokens};

/// Git cuts a hunk heading at 80 bytes, and then drops spaces and broken characters from its end.
const CUT_HEADING_BYTES: usize = 76;
/// Stands in for the part of a secret that was cut off.
const FILLER: &str = "Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4";

/// One bit for each token format, and the last for assignments.
type Rules = u64;
const ASSIGNMENTS: usize = Rules::BITS as usize - 1;
const _: () = assert!(tokens::FORMATS.len() <= ASSIGNMENTS);

struct Keywords {
    searcher: AhoCorasick,
    rules: Vec<usize>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let lists = tokens::FORMATS.iter().map(|format| format.keywords).enumerate();
    let lists = lists.chain([(ASSIGNMENTS, assignments::KEYWORDS)]);
    let (rules, words): (Vec<_>, Vec<_>) =
        lists.flat_map(|(rule, words)| words.split(' ').map(move |word| (rule, word))).unzip();
    let searcher = AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(words);
    Keywords { searcher: searcher.expect("the keywords are few and short"), rules }
});

/// Compiles a built-in pattern. Its classes are ASCII, which keeps it small and quick.
pub fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("built-in patterns are valid")
}

/// If the line has secrets: the line without them, and the label of the most certain.
pub fn redact(line: &str, syntax: Syntax) -> Option<(String, Option<Label>)> {
    let secrets = find(line, syntax);
    if secrets.is_empty() {
        return None;
    }
    // A vendor's example is not reported for the name that it is assigned to either.
    let examples: HashSet<_> = secrets.iter().filter(|secret| secret.label.is_none()).map(|s| s.span.end).collect();
    let reported = secrets.iter().filter(|secret| !examples.contains(&secret.span.end));
    let label = reported.filter_map(|secret| secret.label).min_by_key(|label| !label.certain);
    Some((hide(line, secrets.into_iter().map(|secret| secret.span).collect()), label))
}

/// A heading is a line from above the hunk, which may be part of a key or end in the middle of a secret.
pub fn redact_heading(heading: &str, syntax: Syntax) -> Option<String> {
    let mut spans = private_keys::in_heading(heading);
    spans.extend(find(heading, syntax).into_iter().map(|secret| secret.span));
    if heading.len() >= CUT_HEADING_BYTES && !heading.ends_with(REDACTED) {
        for ending in ["\"", "'", "@host"] {
            let completed = find(&[heading, FILLER, ending].concat(), syntax);
            let cut = completed.into_iter().map(|secret| secret.span).filter(|span| span.start < heading.len());
            spans.extend(cut.map(|span| span.start..span.end.min(heading.len())));
        }
    }
    (!spans.is_empty()).then(|| hide(heading, spans))
}

/// The line with a marker for each group of overlapping spans.
pub fn hide(line: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_unstable_by_key(|span| span.start);
    let mut redacted = String::with_capacity(line.len());
    let mut copied = 0;
    for span in spans {
        let start = line.floor_char_boundary(span.start);
        if start >= copied {
            redacted.extend([&line[copied..start], REDACTED]);
        }
        copied = copied.max(line.ceil_char_boundary(span.end));
    }
    redacted + &line[copied..]
}

fn find(line: &str, syntax: Syntax) -> Vec<Secret> {
    let Keywords { searcher, rules } = &*KEYWORDS;
    let mut wanted: Rules =
        searcher.find_overlapping_iter(line).fold(0, |wanted, word| wanted | 1 << rules[word.pattern().as_usize()]);
    let mut secrets = Vec::new();
    while wanted != 0 {
        match wanted.trailing_zeros() as usize {
            ASSIGNMENTS => assignments::find(line, syntax, &mut secrets),
            format => tokens::find(format, line, &mut secrets),
        }
        wanted &= wanted - 1;
    }
    secrets
}
