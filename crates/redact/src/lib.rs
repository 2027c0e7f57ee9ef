//! Replaces secrets with a marker, and keeps every line where it is.

mod assignments;
mod commands;
mod kubernetes;
mod line;
mod private_keys;
mod public;
mod tokens;
mod values;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use reviewfleet_diff::{FileDiff, Hunk, LineKind};

use assignments::Syntax;

pub const REDACTED: &str = "[REDACTED]";

/// Real text needs two passes at most. The limit keeps a crafted chain of secrets from costing a pass for each.
const MAX_PASSES: usize = 8;

/// A secret that a change adds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    pub path: String,
    /// In the new version of the file.
    pub line: u32,
    /// Such as "AWS access key".
    pub kind: &'static str,
    /// Known by its format, as against guessed from its surroundings.
    pub certain: bool,
    /// Meant to be published, or marked as allowed.
    pub public: bool,
    /// Sixteen bits of a hash of the line as it was.
    pub tag: u16,
}

/// What a secret is reported as.
#[derive(Clone, Copy)]
struct Label {
    kind: &'static str,
    certain: bool,
    public: bool,
}

impl Label {
    fn guessed(kind: &'static str) -> Self {
        Self { kind, certain: false, public: false }
    }

    /// Of several labels on one line, the least mild is reported.
    fn mildness(&self) -> (bool, bool) {
        (self.public, !self.certain)
    }
}

/// Consecutive lines of one version of a file.
struct Excerpt<'a> {
    /// Empty for text that is no file.
    path: &'a str,
    syntax: Syntax,
    /// The hunk's heading, if the lines do not start at the top.
    heading: Option<&'a str>,
    lines: &'a [&'a str],
}

impl Excerpt<'_> {
    /// The position, redacted text and label of each line with a secret. A line that is not `wanted` is searched only
    /// if other lines show it to hold a secret.
    fn redacted(&self, wanted: impl Fn(usize) -> bool) -> Vec<(usize, String, Option<Label>)> {
        let mut known = kubernetes::find(self);
        let redacted = (0..self.lines.len()).filter_map(|index| {
            let known = known.remove(&index).or_else(|| wanted(index).then(Vec::new))?;
            line::redact(self, index, known).map(|(text, label)| (index, text, label))
        });
        redacted.collect()
    }
}

/// The label of each line with a secret, by its position in the hunk.
type Labels = BTreeMap<usize, Label>;

/// A secret in a line. One with no label is hidden, but not reported.
struct Secret {
    span: Range<usize>,
    label: Option<Label>,
}

/// Redacts every line and hunk heading. Returns what the added lines held: one for each line or private key.
pub fn redact(files: &mut [FileDiff]) -> Vec<Credential> {
    let mut credentials = Vec::new();
    for FileDiff { path, hunks, .. } in files {
        let syntax = Syntax::of(path);
        for hunk in hunks {
            let mut labels = Labels::new();
            let tag = |line: &reviewfleet_diff::Line| xxhash_rust::xxh3::xxh3_64(line.text.trim().as_bytes()) as u16;
            let tags: Vec<u16> = hunk.lines.iter().map(tag).collect();
            repeat_until_stable(|| redact_hunk(hunk, path, syntax, &mut labels));
            if labels.is_empty() {
                continue;
            }
            for (index, line) in hunk.numbered().enumerate().filter(|(_, line)| line.kind == LineKind::Added) {
                if let Some(&Label { kind, certain, public }) = labels.get(&index) {
                    // A private key's first line is the same in every key, so the next lines count too.
                    let lines = if kind == private_keys::KIND { 9 } else { 1 };
                    let tag = tags[index..].iter().take(lines).fold(0, |all, tag| all ^ tag);
                    credentials.push(Credential { path: path.clone(), line: line.new, kind, certain, public, tag });
                }
            }
        }
    }
    credentials
}

/// Redacts a file, an excerpt or prose. The number of lines stays the same.
pub fn redact_text(text: &str) -> String {
    let mut lines: Vec<Cow<str>> = text.split('\n').map(Cow::from).collect();
    repeat_until_stable(|| redact_lines(&mut lines, ""));
    lines.join("\n")
}

/// The lines of a whole file, redacted by the same rules as a diff of it.
pub fn redact_file<'a>(path: &str, text: &'a str) -> Vec<Cow<'a, str>> {
    let mut lines: Vec<Cow<str>> = text.lines().map(Cow::from).collect();
    repeat_until_stable(|| redact_lines(&mut lines, path));
    lines
}

/// Repeats a pass while it changes something, because a marker can give its neighbour the boundary that it lacked.
fn repeat_until_stable(mut pass: impl FnMut() -> bool) {
    (0..MAX_PASSES).all(|_| pass());
}

fn redact_lines(lines: &mut [Cow<str>], path: &str) -> bool {
    let mut material = BTreeMap::<_, Vec<_>>::new();
    let keys = private_keys::find(&lines.iter().map(Cow::as_ref).collect::<Vec<_>>(), true);
    for (index, span) in keys.into_iter().flat_map(|key| key.material) {
        material.entry(index).or_default().push(span);
    }
    let mut changed = !material.is_empty();
    for (index, spans) in material {
        lines[index] = line::hide(&lines[index], spans).into();
    }
    let texts: Vec<&str> = lines.iter().map(Cow::as_ref).collect();
    let redacted = Excerpt { path, syntax: Syntax::of(path), heading: None, lines: &texts }.redacted(|_| true);
    for (index, text, _) in redacted {
        (lines[index], changed) = (text.into(), true);
    }
    changed
}

fn redact_hunk(hunk: &mut Hunk, path: &str, syntax: Syntax, labels: &mut Labels) -> bool {
    let mut changed = redact_private_keys(hunk, path, labels);
    if let Some(redacted) = line::redact_heading(&hunk.heading, syntax) {
        (hunk.heading, changed) = (redacted, true);
    }
    for (own_side, other_side, start) in
        [(LineKind::Added, LineKind::Removed, hunk.new_start), (LineKind::Removed, LineKind::Added, hunk.old_start)]
    {
        let (positions, lines) = side_without(hunk, other_side);
        let excerpt = Excerpt { path, syntax, heading: (start > 1).then_some(hunk.heading.as_str()), lines: &lines };
        // Unchanged lines are searched once, with the new version.
        let redacted =
            excerpt.redacted(|index| own_side == LineKind::Added || hunk.lines[positions[index]].kind == own_side);
        for (index, text, label) in redacted {
            (hunk.lines[positions[index]].text, changed) = (text, true);
            if let Some(label) = label {
                let earlier = labels.entry(positions[index]).or_insert(label);
                *earlier = std::cmp::min_by_key(*earlier, label, Label::mildness);
            }
        }
    }
    changed
}

/// The lines of one version, and their positions in the hunk.
fn side_without(hunk: &Hunk, other_side: LineKind) -> (Vec<usize>, Vec<&str>) {
    let side = hunk.lines.iter().enumerate().filter(|(_, line)| line.kind != other_side);
    side.map(|(position, line)| (position, line.text.as_str())).unzip()
}

fn redact_private_keys(hunk: &mut Hunk, path: &str, labels: &mut Labels) -> bool {
    let mut material = BTreeMap::<_, Vec<_>>::new();
    // Each version is read by itself, since the lines of one can interrupt a key in the other.
    for (other_side, start) in [(LineKind::Added, hunk.old_start), (LineKind::Removed, hunk.new_start)] {
        let (positions, lines) = side_without(hunk, other_side);
        let is_added = |index: &usize| hunk.lines[positions[*index]].kind == LineKind::Added;
        for key in private_keys::find(&lines, start > 1) {
            if let Some(first_added) = key.material.iter().map(|(index, _)| *index).filter(is_added).min()
                && (key.certain || private_keys::may_hold_one(path))
            {
                let index = key.opening.filter(is_added).unwrap_or(first_added);
                let public = public::is_allowed(&lines, key.opening.unwrap_or(index));
                labels.insert(positions[index], Label { kind: private_keys::KIND, certain: key.certain, public });
            }
            for (index, span) in key.material {
                material.entry(positions[index]).or_default().push(span);
            }
        }
    }
    let changed = !material.is_empty();
    for (position, spans) in material {
        hunk.lines[position].text = line::hide(&hunk.lines[position].text, spans);
    }
    changed
}
