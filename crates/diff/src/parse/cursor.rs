//! Walks over a patch's lines, and knows where it is.

use std::iter::Peekable;
use std::str::Lines;

use super::ParseError;

pub struct Cursor<'a> {
    lines: Peekable<Lines<'a>>,
    number: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: text.lines().peekable(), number: 0 }
    }

    /// The number of the line that was read last.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Drops every trailing CR, since a CRLF file's lines have two in a patch that was saved with CRLF.
    pub fn peek(&mut self) -> Option<&'a str> {
        self.lines.peek().map(|line| line.trim_end_matches('\r'))
    }

    pub fn next(&mut self) -> Option<&'a str> {
        let line = self.peek()?;
        self.lines.next();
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
