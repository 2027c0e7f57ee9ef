//! Mistakes in the files that steer a review, each with its line.

use serde::{Deserialize, Serialize};

use crate::text;

/// What makes a policy file or an agent file unusable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mistake {
    /// Counted from 1. In a deleted file, it is a line of the old one.
    pub line: u32,
    pub problem: String,
}

impl Mistake {
    pub fn new(line: usize, problem: impl ToString) -> Self {
        Self { line: u32::try_from(line).unwrap_or(u32::MAX), problem: problem.to_string() }
    }

    pub fn in_file(&self, path: &str) -> String {
        format!("{path}, line {}: {}", self.line, self.problem)
    }
}

/// Bytes that could not be decoded have become replacement characters by now.
pub fn check_text(file: &str, max_bytes: usize) -> Result<(), Mistake> {
    let on_line_of = |at: usize, problem: String| Err(Mistake::new(text::line_of(file, Some(at..at)), problem));
    match file.find(char::REPLACEMENT_CHARACTER) {
        _ if file.len() > max_bytes => {
            on_line_of(max_bytes, format!("the file is larger than {max_bytes} bytes; shorten it"))
        }
        Some(at) => on_line_of(at, "the file is not UTF-8; save it as UTF-8".into()),
        None => Ok(()),
    }
}

/// The key that a problem is about, which every message puts first in backticks.
pub fn key_named_in(problem: &str) -> &str {
    problem.split('`').nth(1).unwrap_or_default()
}
