//! Walks over a patch's lines, and knows where it is.

use std::iter::Peekable;
use std::str::SplitInclusive;

use super::ParseError;
use super::endings::Ending;

pub struct Cursor<'a> {
    lines: Peekable<SplitInclusive<'a, char>>,
    /// The number of the line that was read last, and how that line ends.
    pub number: usize,
    pub ending: Ending,
    /// The numbers of the lines whose bytes were not valid, in order.
    invalid_lines: Vec<usize>,
    pub ignores_endings: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, invalid_lines: Vec<usize>, ignores_endings: bool) -> Self {
        let lines = text.split_inclusive('\n').peekable();
        Self { lines, number: 0, ending: Ending::Unknown, invalid_lines, ignores_endings }
    }

    /// Whether the line that was read last had bytes that are not valid.
    pub fn is_invalid(&self) -> bool {
        self.invalid_lines.binary_search(&self.number).is_ok()
    }

    /// Drops every trailing CR, since a CRLF file's lines have two in a patch that was saved with CRLF.
    pub fn peek(&mut self) -> Option<&'a str> {
        self.lines.peek().map(|line| line.trim_end_matches(['\r', '\n']))
    }

    pub fn next(&mut self) -> Option<&'a str> {
        let line = self.peek()?;
        let returns = self.lines.next()?.strip_suffix('\n').map(|whole| whole.len() - line.len());
        self.ending = returns.map_or(Ending::Unknown, |count| Ending::Newline(count.try_into().unwrap_or(u8::MAX)));
        self.number += 1;
        Some(line)
    }

    /// Reads the next line only if it starts with `prefix`, and gives the rest of it.
    pub fn next_after(&mut self, prefix: &str) -> Option<&'a str> {
        let rest = self.peek()?.strip_prefix(prefix)?;
        self.next();
        Some(rest)
    }

    pub fn damaged(&self, problem: &'static str) -> ParseError {
        ParseError::Damaged { line: self.number, problem }
    }

    /// The error for a next line that is not what must come here.
    pub fn unexpected(&mut self, problem: &'static str) -> ParseError {
        match self.next() {
            Some(line) if line.starts_with("@@@ -") => ParseError::Combined { line: self.number },
            Some(line) if line.starts_with("\x1b[") => ParseError::Coloured { line: self.number },
            Some(_) => self.damaged(problem),
            None => ParseError::Truncated { line: self.number },
        }
    }
}
