//! One file's part of a diff.

use serde::{Deserialize, Serialize};

use crate::{Encoding, Form};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    /// The new path, or the old one of a deleted file.
    pub path: String,
    /// Where a renamed or copied file came from.
    pub old_path: Option<String>,
    pub change: Change,
    pub content: Content,
    /// The old and the new mode, when they differ.
    pub mode_change: Option<(String, String)>,
    #[serde(default, skip_serializing_if = "Form::is_ordinary")]
    pub form: Form,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Deleted,
    #[default]
    Modified,
    Renamed,
    Copied,
}

/// Only text has hunks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    #[default]
    Text,
    Binary,
    Submodule,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    /// The number of the first line on each side. For a side with no lines, the number that its next line would have.
    pub old_start: u32,
    pub new_start: u32,
    /// What follows the second `@@`: usually the enclosing function.
    pub heading: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub kind: LineKind,
    /// Without the sign and the line ending.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LineKind {
    #[serde(rename = "+")]
    Added,
    #[serde(rename = "-")]
    Removed,
    #[serde(rename = " ")]
    Context,
}

impl LineKind {
    pub fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Context => ' ',
        }
    }
}

/// A line with its position on both sides. On the side that lacks it, that is the number of the next line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberedLine<'a> {
    pub kind: LineKind,
    pub text: &'a str,
    pub old: u32,
    pub new: u32,
}

impl NumberedLine<'_> {
    /// The number in the version of the file that has this line.
    pub fn number(&self) -> u32 {
        if self.kind == LineKind::Removed { self.old } else { self.new }
    }
}

impl Hunk {
    pub fn numbered(&self) -> impl Iterator<Item = NumberedLine<'_>> {
        self.lines.iter().scan((self.old_start, self.new_start), |(old, new), line| {
            let numbered = NumberedLine { kind: line.kind, text: &line.text, old: *old, new: *new };
            *old = old.saturating_add(u32::from(line.kind != LineKind::Added));
            *new = new.saturating_add(u32::from(line.kind != LineKind::Removed));
            Some(numbered)
        })
    }
}

impl FileDiff {
    /// The path that the file had before the change.
    pub fn path_before(&self) -> &String {
        self.old_path.as_ref().unwrap_or(&self.path)
    }

    /// Its path, and the one that it had before if that differs.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.path).chain(&self.old_path)
    }

    pub fn numbered(&self) -> impl Iterator<Item = NumberedLine<'_>> {
        self.hunks.iter().flat_map(Hunk::numbered)
    }

    pub fn count(&self, kind: LineKind) -> usize {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind).count()
    }

    /// The same file with other hunks.
    pub fn with_hunks(&self, hunks: Vec<Hunk>) -> Self {
        let (path, old_path, mode_change) = (self.path.clone(), self.old_path.clone(), self.mode_change.clone());
        Self { path, old_path, mode_change, hunks, ..*self }
    }

    /// Short phrases for what the hunks cannot show, such as a change of line endings.
    pub fn remarks(&self) -> Vec<String> {
        self.form.remarks()
    }

    /// Whether new text can be put into the file as UTF-8 without damaging it.
    pub fn is_utf8(&self) -> bool {
        self.form.encodings.1 == Encoding::Utf8
    }

    /// Identifies the edit wherever it sits in the file, so that a rebase keeps it.
    ///
    /// Headings count, since two functions can share the three lines of context around a guard that moved.
    pub fn patch_hash(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(Form { has_crlf: false, ..self.form }.headers().as_bytes());
        for hunk in &self.hunks {
            hasher.update(b"@").update(hunk.heading.as_bytes()).update(b"\n");
            for line in &hunk.lines {
                hasher.update(&[line.kind.sign() as u8]).update(line.text.as_bytes()).update(b"\n");
            }
        }
        hasher.finalize().to_hex().to_string()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A file of one hunk, from lines that start with their sign.
    pub fn file(start: u32, lines: &[&str]) -> FileDiff {
        let lines = lines.iter().map(|line| {
            let kind = match &line[..1] {
                "+" => LineKind::Added,
                "-" => LineKind::Removed,
                _ => LineKind::Context,
            };
            Line { kind, text: line[1..].to_owned() }
        });
        let hunk = Hunk { old_start: start, new_start: start, heading: String::new(), lines: lines.collect() };
        FileDiff { path: "a.rs".into(), hunks: vec![hunk], ..FileDiff::default() }
    }

    #[test]
    fn the_patch_hash_ignores_position_but_not_surroundings() {
        let original = file(1, &[" fn delete() {", "+check();"]);
        assert_eq!(original.patch_hash(), file(90, &[" fn delete() {", "+check();"]).patch_hash());
        assert_ne!(original.patch_hash(), file(1, &[" fn read() {", "+check();"]).patch_hash());
        assert_ne!(original.patch_hash(), file(1, &[" fn delete() {", "-check();"]).patch_hash());
        let mut elsewhere = original.clone();
        elsewhere.hunks[0].heading = "impl Admin".into();
        assert_ne!(original.patch_hash(), elsewhere.patch_hash());
    }
}
