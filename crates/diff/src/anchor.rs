//! Finds the line that a quote comes from. Models miscount lines, but they copy text well.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::{FileDiff, LineKind, NumberedLine};

/// Lines shown on each side of the quoted ones.
const MARGIN: usize = 2;
const MAX_QUOTED_LINES: usize = 12;
const MAX_EXCERPT_CHARS: usize = 400;
/// One line of a longer quote is enough to go by, unless it is as common as `}` or `else`.
const MIN_DISTINCTIVE_CHARS: usize = 8;
/// A quote can leave out this many lines, and those beyond still count as its neighbours.
const MAX_SKIPPED_LINES: usize = 3;

/// A place in a diff, with enough of its code to show it and to find it again after the lines move.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    /// In the old file if `kind` is `Removed`, and otherwise in the new one.
    pub line: u32,
    pub end_line: u32,
    pub kind: LineKind,
    pub excerpt: Vec<ExcerptLine>,
    /// The lines of its file end in CRLF, which the excerpt leaves out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_crlf: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExcerptLine {
    pub number: u32,
    pub kind: LineKind,
    pub text: String,
    pub quoted: bool,
}

impl Anchor {
    pub fn quoted(&self) -> impl Iterator<Item = &str> {
        self.excerpt.iter().filter(|line| line.quoted).map(|line| line.text.as_str())
    }

    /// The quoted code without any white space.
    pub fn code(&self) -> String {
        self.quoted().map(squeeze).collect::<Vec<_>>().join("\n")
    }

    /// Lines between the two places: 0 when they overlap. `None` when their numbers count different files.
    pub fn distance(&self, other: &Self) -> Option<u32> {
        ((self.kind == LineKind::Removed) == (other.kind == LineKind::Removed))
            .then(|| self.line.max(other.line).saturating_sub(self.end_line.min(other.end_line)))
    }
}

/// A file's lines, prepared once for any number of searches.
pub struct Lines<'a> {
    rows: Vec<Row<'a>>,
    has_crlf: bool,
}

struct Row<'a> {
    hunk: usize,
    line: NumberedLine<'a>,
    squeezed: String,
}

impl Row<'_> {
    /// Whether a quote of `other` can go on with this row: it is on the same side, and is not blank.
    fn goes_with(&self, other: &Self) -> bool {
        let other_side = if other.line.kind == LineKind::Removed { LineKind::Added } else { LineKind::Removed };
        self.line.kind != other_side && !self.squeezed.is_empty()
    }
}

impl<'a> Lines<'a> {
    pub fn of(file: &'a FileDiff) -> Self {
        let rows = file.hunks.iter().enumerate().flat_map(|(index, hunk)| {
            hunk.numbered().map(move |line| Row { hunk: index, squeezed: squeeze(line.text), line })
        });
        Self { rows: rows.collect(), has_crlf: file.form.has_crlf }
    }

    /// Anchors a quote, which may be part of a line or several lines. If it does not match whole, the line is taken
    /// whose neighbours agree best with the rest of it. The `hint` decides among matches that are equally good.
    pub fn find(&self, quote: &str, hint: Option<u32>) -> Option<Anchor> {
        let mut forms = vec![quoted_lines(quote, |line| line), quoted_lines(quote, without_gutter)];
        forms.dedup();
        let contains: fn(&str, &str) -> bool = |row, text| row.contains(text);
        let whole = forms.iter().find_map(|wanted| {
            let is_partial = |span: &[usize]| self.rows[span[0]].squeezed != wanted[0];
            self.spans(wanted, contains).min_by_key(|span| (self.rank(span, hint), is_partial(span)))
        });
        let single = || {
            let lines = forms.iter().flat_map(|wanted| (0..wanted.len()).map(move |index| (wanted, index)));
            let distinctive = lines.filter(|(wanted, index)| wanted[*index].len() >= MIN_DISTINCTIVE_CHARS);
            let matches = distinctive.flat_map(|(wanted, index)| {
                self.spans(&wanted[index..=index], contains).map(move |span| (wanted, index, span))
            });
            let best = matches.min_by_key(|(wanted, index, span)| {
                let is_partial = self.rows[span[0]].squeezed != wanted[*index];
                (Reverse(self.agreement(span[0], wanted, *index)), self.rank(span, hint), *index, is_partial)
            });
            best.map(|(.., span)| span)
        };
        Some(self.anchor(&whole.or_else(single)?))
    }

    /// Lower is likelier to be meant: an added line, then an unchanged one, then a removed one. Models often give a wrong
    /// line, so the hint only decides among lines of one kind.
    fn rank(&self, span: &[usize], hint: Option<u32>) -> impl Ord + use<> {
        let lines = || span.iter().map(|&at| self.rows[at].line);
        let kind = lines().map(|line| (line.kind == LineKind::Removed, line.kind == LineKind::Context)).min();
        (kind, lines().filter_map(|line| Some(hint?.abs_diff(line.number()))).min())
    }

    /// How well the rows around `at`, which matches `wanted[index]`, agree with the other lines of the quote. A line
    /// counts if it is near and on the right side, and twice if it is just where the quote has it.
    fn agreement(&self, at: usize, wanted: &[String], index: usize) -> usize {
        let own = &self.rows[at];
        let score = |rows: &mut dyn Iterator<Item = &Row>, quoted: Vec<&String>| -> usize {
            let rows = rows.take_while(|row| row.hunk == own.hunk).filter(|row| row.goes_with(own));
            let near: Vec<_> = rows.take(quoted.len() + MAX_SKIPPED_LINES).collect();
            let points = quoted.iter().enumerate().map(|(offset, text)| {
                let has = |row: &&Row| row.squeezed.contains(text.as_str());
                usize::from(near.iter().any(has)) + usize::from(near.get(offset).is_some_and(has))
            });
            points.sum()
        };
        score(&mut self.rows[..at].iter().rev(), wanted[..index].iter().rev().collect())
            + score(&mut self.rows[at + 1..].iter(), wanted[index + 1..].iter().collect())
    }

    /// Where the same code is now. Among equal lines, the one whose neighbours are still the same wins.
    pub fn follow(&self, earlier: &Anchor) -> Option<Anchor> {
        let wanted: Vec<String> = earlier.quoted().map(squeeze).collect();
        let removed = earlier.kind == LineKind::Removed;
        self.spans(&wanted, |row, text| {
            row == text || (text.ends_with('…') && row.starts_with(text.trim_end_matches('…')))
        })
        .filter(|span| (self.rows[span[0]].line.kind == LineKind::Removed) == removed)
        .map(|span| self.anchor(&span))
        .min_by_key(|now| {
            let kept = now.excerpt.iter().filter(|line| earlier.excerpt.iter().any(|old| old.text == line.text));
            (Reverse(kept.count()), now.kind != earlier.kind, now.line.abs_diff(earlier.line))
        })
    }

    /// The given line of the new file, if the diff shows it.
    pub fn at(&self, line: u32) -> Option<Anchor> {
        let index = self.rows.iter().position(|row| row.line.kind != LineKind::Removed && row.line.new == line)?;
        Some(self.anchor(&[index]))
    }

    /// Each run of rows on one side of one hunk that matches `wanted`, blank lines aside.
    fn spans<'s>(&'s self, wanted: &'s [String], matches: fn(&str, &str) -> bool) -> impl Iterator<Item = Vec<usize>> {
        let starts = self.rows.iter().enumerate();
        let starts = starts.filter(move |(_, row)| wanted.first().is_some_and(|text| matches(&row.squeezed, text)));
        starts.filter_map(move |(start, first)| {
            let span: Vec<usize> = (start..self.rows.len())
                .take_while(|&at| self.rows[at].hunk == first.hunk)
                .filter(|&at| at == start || self.rows[at].goes_with(first))
                .zip(wanted)
                .map_while(|(at, text)| matches(&self.rows[at].squeezed, text).then_some(at))
                .collect();
            (span.len() == wanted.len()).then_some(span)
        })
    }

    fn anchor(&self, span: &[usize]) -> Anchor {
        let (start, end) = (span[0], span[span.len() - 1]);
        let first = &self.rows[start];
        let excerpt = (start.saturating_sub(MARGIN)..self.rows.len().min(end + MARGIN + 1))
            .filter(|&at| self.rows[at].hunk == first.hunk)
            .map(|at| {
                let line = self.rows[at].line;
                let mut text: String = line.text.chars().take(MAX_EXCERPT_CHARS).collect();
                if text.len() < line.text.len() {
                    text.push('…');
                }
                ExcerptLine { number: line.number(), kind: line.kind, text, quoted: span.contains(&at) }
            });
        let last = self.rows[end].line;
        Anchor {
            line: first.line.number(),
            end_line: if first.line.kind == LineKind::Removed { last.old } else { last.new },
            kind: first.line.kind,
            excerpt: excerpt.collect(),
            has_crlf: self.has_crlf,
        }
    }
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

fn quoted_lines(quote: &str, clean: fn(&str) -> &str) -> Vec<String> {
    quote.lines().map(|line| squeeze(clean(line))).filter(|line| !line.is_empty()).take(MAX_QUOTED_LINES).collect()
}

/// Drops what a model copies along with a line: backticks, the line number and the sign.
fn without_gutter(line: &str) -> &str {
    let line = line.trim().trim_matches('`').trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
    line.strip_prefix(['+', '-']).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::tests::file;

    #[test]
    fn a_quote_finds_its_line() {
        let file = file(
            10,
            &[" retry();", "-check(user);", "+let total = a + b;", "+retry();", "+", "+send(total);", "+retry();"],
        );
        let cases = [
            ("part of a line", "a + b", None, Some((11, 11))),
            ("other spacing", "let  total=a+b;", None, Some((11, 11))),
            ("with its gutter", "11 +let total = a + b;", None, Some((11, 11))),
            ("in backticks", "`send(total);`", None, Some((14, 14))),
            ("added beats context, whatever the hint", "retry();", Some(10), Some((12, 12))),
            ("the hint breaks a tie", "retry();", Some(16), Some((15, 15))),
            ("several lines, over a blank one", "retry();\nsend(total);", None, Some((12, 14))),
            ("one true line among invented ones", "...\nsend(total);\ninvented();", None, Some((14, 14))),
            ("a removed line, by its old number", "check(user)", None, Some((11, 11))),
            ("invented code", "launch();", Some(11), None),
            ("nothing", " \n", Some(11), None),
        ];
        for (case, quote, hint, expected) in cases {
            let found = Lines::of(&file).find(quote, hint).map(|anchor| (anchor.line, anchor.end_line));
            assert_eq!(found, expected, "{case}");
        }
    }

    #[test]
    fn the_rest_of_a_quote_tells_twins_apart() {
        let twin = "+    total += price(item);";
        let file = file(1, &["+if a {", twin, "+    log();", "+}", "+wait();", "+if b {", twin, "+    save();", "+}"]);
        let cases = [
            ("the line after, against the hint", "total += price(item);\nsave();\ninvented();", Some(2), 7),
            ("the line before", "invented();\nif b {\ntotal += price(item);", None, 7),
            ("a line that is further off", "wait();\n...\ntotal += price(item);", Some(2), 7),
            ("only the hint", "total += price(item);\ninvented();", Some(6), 7),
            ("the first twin", "total += price(item);\nlog();\ninvented();", Some(7), 2),
        ];
        for (case, quote, hint, expected) in cases {
            assert_eq!(Lines::of(&file).find(quote, hint).map(|anchor| anchor.line), Some(expected), "{case}");
        }
    }

    #[test]
    fn an_anchor_follows_its_code() {
        let long = format!("+{}", "x".repeat(900));
        let before = file(1, &["+open();", "+close();", "+a();", "+b();", "+c();", "+lock();", "+close();", &long]);
        let follow = |quote, hint, after: &FileDiff| {
            let earlier = Lines::of(&before).find(quote, Some(hint)).unwrap();
            Lines::of(after).follow(&earlier).map(|anchor| anchor.line)
        };
        let mut shifted = before.clone();
        shifted.hunks[0].new_start = 6;
        assert_eq!(follow("close();", 7, &shifted), Some(12), "neighbours beat the old number");
        assert_eq!(follow("xxxx", 8, &shifted), Some(13), "a line too long to keep whole");
        assert_eq!(follow("lock();", 6, &file(1, &["+unlock();"])), None, "an edited line");
        assert_eq!(follow("lock();", 6, &file(1, &["-lock();"])), None, "a removed line");
    }
}
