//! The only way from a file's bytes to a passage. It redacts the whole file first, so no cut can expose a secret.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use reviewfleet_diff::{decode, is_data};
use reviewfleet_domain::change::Passage;
use reviewfleet_redact::redact_file;

pub const MAX_FILE_BYTES: usize = 4 << 20;
pub const MAX_LINE_BYTES: usize = 500;
/// How much of a file tells whether it is binary.
const SAMPLE_BYTES: usize = 8_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Absent,
    Unknown,
    Excluded,
    Binary,
    TooLarge,
}

pub struct Text {
    path: String,
    lines: Vec<String>,
}

impl Text {
    pub fn new(path: &str, bytes: &[u8]) -> Result<Self, Unreadable> {
        if is_binary(bytes) {
            return Err(Unreadable::Binary);
        }
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Unreadable::TooLarge);
        }
        let lines = redact_file(path, &decode(bytes).0).into_iter().map(Cow::into_owned).collect();
        Ok(Self { path: path.to_owned(), lines })
    }

    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }

    pub fn numbered(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.lines.iter().map(String::as_str))
    }

    /// As many of these lines as exist and fit in `room` bytes, with long ones cut short.
    pub fn passage(&self, lines: RangeInclusive<u32>, room: usize) -> Option<Passage> {
        let first_line = (*lines.start()).max(1);
        let wanted = self.lines.get(first_line as usize - 1..(*lines.end()).min(self.line_count()) as usize)?;
        let mut text = String::new();
        for line in wanted.iter().map(|line| shortened(line, 0)) {
            if text.len() + line.len() >= room {
                break;
            }
            text.extend([&line, "\n"]);
        }
        (!text.is_empty()).then(|| Passage { path: self.path.clone(), first_line, text })
    }

    /// One line, or the part of a long one that is around byte `at`.
    pub fn around(&self, line: u32, at: usize) -> Option<Passage> {
        let text = self.lines.get((line as usize).checked_sub(1)?)?;
        let start = if text.len() > MAX_LINE_BYTES { at.saturating_sub(MAX_LINE_BYTES / 4) } else { 0 };
        Some(Passage { path: self.path.clone(), first_line: line, text: format!("{}\n", shortened(text, start)) })
    }
}

fn shortened(line: &str, start: usize) -> Cow<'_, str> {
    if line.len() <= MAX_LINE_BYTES {
        return line.into();
    }
    let (start, end) = (line.floor_char_boundary(start), line.floor_char_boundary(start + MAX_LINE_BYTES));
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &line[start..end], mark(end < line.len())].concat().into()
}

pub fn is_binary(bytes: &[u8]) -> bool {
    is_data(&bytes[..bytes.len().min(SAMPLE_BYTES)])
}
