//! Reads hunks. Only the counts in a header say where one ends, since a changed line can look like anything.

use super::{Cursor, ParseError};
use crate::{Hunk, Line, LineKind};

/// Git writes 80 at most. Every part of a split hunk repeats its heading, so a huge one would multiply.
const MAX_HEADING_BYTES: usize = 256;

/// Reads the hunks under a `+++` line.
pub fn read(cursor: &mut Cursor, may_be_absent: bool) -> Result<Vec<Hunk>, ParseError> {
    if !may_be_absent && !cursor.peek().is_some_and(|line| line.starts_with("@@ ")) {
        return Err(cursor.unexpected("a hunk must follow the file header"));
    }
    let mut hunks = Vec::new();
    while let Some(header) = cursor.next_after("@@ ") {
        hunks.push(read_one(header, cursor)?);
        while cursor.peek().is_some_and(|line| line.is_empty() || line.starts_with('\\')) {
            cursor.next();
        }
    }
    hunks.retain(|hunk| !hunk.lines.is_empty());
    Ok(hunks)
}

fn read_one(header: &str, cursor: &mut Cursor) -> Result<Hunk, ParseError> {
    let (mut old, mut new, heading) =
        parse_header(header).ok_or_else(|| cursor.damaged("the hunk header is malformed"))?;
    let mut lines = Vec::new();
    while old.count > 0 || new.count > 0 {
        let line = cursor.peek().ok_or(ParseError::Truncated { line: cursor.number() })?;
        let mut text = line.chars();
        let kind = match text.next() {
            Some('+') if new.count > 0 => LineKind::Added,
            Some('-') if old.count > 0 => LineKind::Removed,
            // Editors and mailers strip the space from a blank context line.
            Some(' ') | None if old.count > 0 && new.count > 0 => LineKind::Context,
            // "\ No newline at end of file", in any language.
            Some('\\') => {
                cursor.next();
                continue;
            }
            _ => return Err(cursor.unexpected("the hunk does not have the lines that its header counts")),
        };
        cursor.next();
        old.count -= u32::from(kind != LineKind::Added);
        new.count -= u32::from(kind != LineKind::Removed);
        lines.push(Line { kind, text: text.as_str().to_owned() });
    }
    lines.shrink_to_fit();
    Ok(Hunk { old_start: old.start, new_start: new.start, heading: heading.to_owned(), lines })
}

struct Side {
    start: u32,
    count: u32,
}

/// Parses `-1,2 +3,4 @@ heading`.
fn parse_header(header: &str) -> Option<(Side, Side, &str)> {
    let (ranges, heading) = header.split_once(" @@")?;
    let (old, new) = ranges.strip_prefix('-')?.split_once(" +")?;
    let heading = heading.trim_start();
    Some((parse_side(old)?, parse_side(new)?, heading[..heading.floor_char_boundary(MAX_HEADING_BYTES)].trim_end()))
}

fn parse_side(range: &str) -> Option<Side> {
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    let (start, count): (u32, u32) = (start.parse().ok()?, count.parse().ok()?);
    // An empty side is written with the number of the line before it.
    Some(Side { start: start.checked_add(u32::from(count == 0))?, count })
}
