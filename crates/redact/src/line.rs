//! Redacts one line. A single search for keywords picks the few patterns that are worth trying on it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

use crate::assignments::{self, Syntax};
use crate::tokens::{self, FORMATS};
use crate::{Excerpt, Label, REDACTED, Secret, commands, private_keys, public};

/// Git cuts a hunk heading at 80 bytes, and then drops spaces and broken characters from its end.
const CUT_HEADING_BYTES: usize = 76;
/// Stands in for the part of a secret that was cut off.
const FILLER: &str = "Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4Q7Z2K5W3J6V4";

/// Each keyword selects a rule, which is either the position of a format or this value for assignments.
const ASSIGNMENTS: usize = usize::MAX;

struct Keywords {
    searcher: AhoCorasick,
    rules: Vec<usize>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let lists = FORMATS.iter().map(|format| format.keywords.as_str()).enumerate();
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

/// If the line has secrets: the line without them, and the label of the gravest. `known` were found from other lines.
pub fn redact(excerpt: &Excerpt, index: usize, known: Vec<Secret>) -> Option<(String, Option<Label>)> {
    let line = excerpt.lines[index];
    let mut secrets = find(line, &excerpt.lines[..index], excerpt.syntax);
    if secrets.is_empty() && known.is_empty() {
        return None;
    }
    // A vendor's example key is not reported, even if it is assigned to a secret's name.
    let is_example = |secret: &&Secret| line.get(secret.span.clone()).is_some_and(tokens::is_example);
    let examples: HashSet<_> = secrets.iter().filter(is_example).map(|secret| secret.span.end).collect();
    secrets.extend(known);
    public::mark(excerpt, index, &mut secrets);
    let reported = secrets.iter().filter(|secret| !examples.contains(&secret.span.end));
    let label = reported.filter_map(|secret| secret.label).min_by_key(Label::mildness);
    Some((hide(line, secrets.into_iter().map(|secret| secret.span).collect()), label))
}

/// Whether a text that was decoded from a value holds a secret.
pub fn has_secret(text: &str) -> bool {
    text.lines().any(|line| find(line, &[], Syntax::Config).iter().any(|secret| secret.label.is_some()))
}

/// A heading is a line from above the hunk, which may be part of a key or end in the middle of a secret.
pub fn redact_heading(heading: &str, syntax: Syntax) -> Option<String> {
    let mut spans = private_keys::in_heading(heading);
    spans.extend(find(heading, &[], syntax).into_iter().map(|secret| secret.span));
    if heading.len() >= CUT_HEADING_BYTES && !heading.ends_with(REDACTED) {
        for ending in ["\"", "'", "@host"] {
            let completed = find(&[heading, FILLER, ending].concat(), &[], syntax);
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

fn find(line: &str, above: &[&str], syntax: Syntax) -> Vec<Secret> {
    let Keywords { searcher, rules } = &*KEYWORDS;
    let mut wanted = Vec::new();
    for word in searcher.find_overlapping_iter(line) {
        let rule = rules[word.pattern().as_usize()];
        if let Err(place) = wanted.binary_search(&rule) {
            wanted.insert(place, rule);
        }
    }
    let mut secrets = Vec::new();
    for rule in wanted {
        match rule {
            ASSIGNMENTS => assignments::find(line, syntax, &mut secrets),
            format => FORMATS[format].find(line, &mut secrets),
        }
    }
    commands::find(line, above, &mut secrets);
    secrets
}
