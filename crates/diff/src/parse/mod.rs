//! Finds the files in a patch, among the mail headers, commit messages and notices that surround them.

mod compose;
mod cursor;
mod endings;
#[cfg(test)]
mod forms;
mod git;
mod hunks;
mod plain;
#[cfg(test)]
mod properties;
mod section;
mod series;
#[cfg(test)]
mod series_tests;
#[cfg(test)]
mod tests;

use cursor::Cursor;
use section::Section;
use series::Series;

use crate::{Content, Encoding, FileDiff, decode};

pub const MAX_FILES: usize = 200_000;
pub const MAX_BYTES: usize = 256 << 20;

/// No message quotes the patch, which may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("the diff is larger than {} MiB; review the change in parts", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the diff has more than {MAX_FILES} files; review the change in parts")]
    TooManyFiles,
    #[error("the input holds no unified diff; make one with `git diff` or `diff -u`")]
    NotADiff,
    #[error("line {line} of the diff has terminal colour codes; make it again with `--color=never`")]
    Coloured { line: usize },
    #[error("line {line} starts a combined diff of a merge; compare with one parent, as in `git diff MERGE^ MERGE`")]
    Combined { line: usize },
    #[error("line {line} is part of a context diff; make a unified one with `diff -u`")]
    ContextFormat { line: usize },
    #[error("the diff is truncated: it ends at line {line}, in the middle of a file; make it again")]
    Truncated { line: usize },
    #[error("the diff is damaged at line {line}: {problem}; make it again, and save it without editing")]
    Damaged { line: usize, problem: &'static str },
}

/// Reads a unified diff from git, Mercurial, Subversion or `diff -u`. Each path comes once, in order of appearance.
///
/// A series gives what it leaves behind. Lines that changed only in their endings count as unchanged.
pub fn parse(patch: &[u8]) -> Result<Vec<FileDiff>, ParseError> {
    read(patch, true)
}

/// Keeps the lines that changed only in their endings, since a forge places comments by the diff that it shows.
pub fn parse_keeping_endings(patch: &[u8]) -> Result<Vec<FileDiff>, ParseError> {
    read(patch, false)
}

fn read(patch: &[u8], ignores_endings: bool) -> Result<Vec<FileDiff>, ParseError> {
    if patch.len() > MAX_BYTES {
        return Err(ParseError::TooLarge);
    }
    let (text, encoding) = decode(patch);
    let invalid_lines = if encoding == Encoding::InvalidUtf8 { invalid_lines(patch) } else { Vec::new() };
    let cursor = Cursor::new(&text, invalid_lines, ignores_endings);
    let series = Parser { cursor, files: Series::default(), in_prose: true, announced: None, boundary: None }.run()?;
    if series.is_empty() && !text.trim().is_empty() { Err(ParseError::NotADiff) } else { series.finish() }
}

/// The files of one patch can differ in their encodings, so each line is judged by itself.
fn invalid_lines(patch: &[u8]) -> Vec<usize> {
    let lines = (1..).zip(patch.split(|byte| *byte == b'\n'));
    lines.filter(|(_, line)| str::from_utf8(line).is_err()).map(|(number, _)| number).collect()
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    files: Series,
    /// In a message or a property block, where a leading `+` or `-` does not mark a changed line.
    in_prose: bool,
    /// The path of an `Index:` line that no file header has followed yet.
    announced: Option<&'a str>,
    /// What separates the parts of a MIME mail.
    boundary: Option<&'a str>,
}

impl<'a> Parser<'a> {
    fn run(mut self) -> Result<Series, ParseError> {
        while let Some(line) = self.cursor.next() {
            match self.section(line)? {
                Some(section) if section.file.path.is_empty() => return Err(self.cursor.damaged("a file has no name")),
                Some(section) => {
                    self.files.add(section)?;
                    (self.announced, self.in_prose) = (None, false);
                }
                None => self.pass_over(line)?,
            }
        }
        self.close_announced()?;
        Ok(self.files)
    }

    /// Reads the file that `line` starts, if it starts one.
    fn section(&mut self, line: &str) -> Result<Option<Section>, ParseError> {
        if let Some(names) = line.strip_prefix("diff --git ") {
            return git::read(names, &mut self.cursor, self.announced.is_some()).map(Some);
        }
        if let Some(old) = line.strip_prefix("--- ")
            && let Some(new) = self.cursor.next_after("+++ ")
        {
            return plain::read(old, new, &mut self.cursor, self.announced).map(Some);
        }
        Ok(plain::binary_notice(line, self.announced).or_else(|| git::submodule_notice(line)))
    }

    /// Skips a line that belongs to no file, unless that would lose a change.
    fn pass_over(&mut self, line: &'a str) -> Result<(), ParseError> {
        let next = self.cursor.peek();
        if let Some(error) = unsupported_format(line, next.unwrap_or_default(), self.cursor.number) {
            return Err(error);
        }
        if let Some(path) = line.strip_prefix("Index: ")
            && next.is_some_and(|next| next.starts_with("===="))
        {
            self.close_announced()?;
            self.announced = Some(path).filter(|path| !path.is_empty());
        } else if line.starts_with("@@ -") {
            return Err(self.cursor.damaged("this hunk follows neither a file header nor the end of another hunk"));
        } else if self.in_prose {
            if let Some((_, boundary)) = line.split_once("boundary=\"") {
                self.boundary = boundary.split('"').next().filter(|boundary| !boundary.is_empty());
            }
        } else if self.starts_prose(line, next) {
            self.in_prose = true;
            self.files.end_commit()?;
        } else if line.starts_with(['+', '-']) && !is_empty_signature(line, next) {
            return Err(self.cursor.damaged("this changed line lies outside the lines that the hunk headers count"));
        }
        Ok(())
    }

    fn starts_prose(&self, line: &str, next: Option<&str>) -> bool {
        let starts_commit = ["commit ", "From "]
            .iter()
            .filter_map(|word| line.strip_prefix(word))
            .any(|rest| rest.split(' ').next().is_some_and(is_object_id));
        let openers = ["From: ", "Subject: ", "# HG changeset patch", "changeset: ", "Property changes on: "];
        // The next three could also be removed lines, so they need more evidence.
        let is_signature = line.trim_end() == "--"
            && next.is_some_and(|next| next.starts_with(char::is_alphanumeric) && !next.starts_with("diff "));
        let is_svn_log_rule = line.len() == 72
            && line.bytes().all(|byte| byte == b'-')
            && next.is_none_or(|next| next.starts_with('r') && next.contains(" | "));
        let is_boundary = line.strip_prefix("--").zip(self.boundary).is_some_and(|(line, mark)| line.starts_with(mark));
        starts_commit
            || openers.iter().any(|opener| line.starts_with(opener))
            || is_signature
            || is_svn_log_rule
            || is_boundary
    }

    /// Subversion gives an empty file, or one whose content it leaves out, nothing but its `Index:` line.
    fn close_announced(&mut self) -> Result<(), ParseError> {
        self.announced.take().map_or(Ok(()), |path| self.files.add(plain::announced(path, Content::Text)))
    }
}

fn unsupported_format(text: &str, next: &str, line: usize) -> Option<ParseError> {
    if text.starts_with("\x1b[") && ["mdiff ", "m--- ", "m@@ "].iter().any(|header| text.contains(header)) {
        Some(ParseError::Coloured { line })
    } else if ["diff --cc ", "diff --combined ", "@@@ -"].iter().any(|header| text.starts_with(header)) {
        Some(ParseError::Combined { line })
    } else if text.starts_with("***************") && next.starts_with("*** ") && next.ends_with(" ****") {
        Some(ParseError::ContextFormat { line })
    } else {
        None
    }
}

/// A mail's `-- ` line whose signature was cut off. No prose follows it.
fn is_empty_signature(line: &str, next: Option<&str>) -> bool {
    line.trim_end() == "--" && next.is_none_or(str::is_empty)
}

fn is_object_id(text: &str) -> bool {
    text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
