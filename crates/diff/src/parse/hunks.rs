//! Reads hunks. Only the counts in a header say where one ends, since a changed line can look like anything.

use super::endings::{Ending, HunksWithEndings};
use super::{Cursor, ParseError, Section};
use crate::{Encoding, Hunk, Line, LineKind};

/// Git writes 80 at most. Every part of a split hunk repeats its heading, so a huge one would multiply.
const MAX_HEADING_BYTES: usize = 256;

/// Reads the hunks under a `+++` line into `section`.
pub fn read(cursor: &mut Cursor, may_be_absent: bool, section: &mut Section) -> Result<(), ParseError> {
    if !may_be_absent && !cursor.peek().is_some_and(|line| line.starts_with("@@ ")) {
        return Err(cursor.unexpected("a hunk must follow the file header"));
    }
    let mut ended = HunksWithEndings { hunks: Vec::new(), own_returns: u8::MAX };
    while let Some(header) = cursor.next_after("@@ ") {
        let of_header = cursor.ending;
        let (hunk, mut endings) = read_one(header, cursor, &mut section.file.form.encodings)?;
        while let Some(line) = cursor.peek().filter(|line| line.is_empty() || line.starts_with('\\')) {
            if !line.is_empty() {
                lacks_newline(&mut endings);
            }
            cursor.next();
        }
        for ending in endings.iter().chain([&of_header]) {
            if let Ending::Newline(returns) = ending {
                ended.own_returns = ended.own_returns.min(*returns);
            }
        }
        if !hunk.lines.is_empty() {
            ended.hunks.push((hunk, endings));
        }
    }
    if cursor.ignores_endings {
        ended.normalize_into(section)
    } else {
        ended.copy_into(section)
    }
    Ok(())
}

fn lacks_newline(endings: &mut [Ending]) {
    if let Some(last) = endings.last_mut() {
        *last = Ending::Absent;
    }
}

fn read_one(
    header: &str,
    cursor: &mut Cursor,
    (old_encoding, new_encoding): &mut (Encoding, Encoding),
) -> Result<(Hunk, Vec<Ending>), ParseError> {
    let (mut old, mut new, heading) =
        parse_header(header).ok_or_else(|| cursor.damaged("the hunk header is malformed"))?;
    let (mut lines, mut endings) = (Vec::new(), Vec::new());
    while old.count > 0 || new.count > 0 {
        let line = cursor.peek().ok_or(ParseError::Truncated { line: cursor.number })?;
        let mut text = line.chars();
        let kind = match text.next() {
            Some('+') if new.count > 0 => LineKind::Added,
            Some('-') if old.count > 0 => LineKind::Removed,
            // Editors and mailers strip the space from a blank context line.
            Some(' ') | None if old.count > 0 && new.count > 0 => LineKind::Context,
            // "\ No newline at end of file", in any language.
            Some('\\') => {
                lacks_newline(&mut endings);
                cursor.next();
                continue;
            }
            _ => return Err(cursor.unexpected("the hunk does not have the lines that its header counts")),
        };
        cursor.next();
        old.count -= u32::from(kind != LineKind::Added);
        new.count -= u32::from(kind != LineKind::Removed);
        lines.push(Line { kind, text: text.as_str().to_owned() });
        endings.push(cursor.ending);
        if cursor.is_invalid() && kind != LineKind::Added {
            *old_encoding = Encoding::InvalidUtf8;
        }
        if cursor.is_invalid() && kind != LineKind::Removed {
            *new_encoding = Encoding::InvalidUtf8;
        }
    }
    lines.shrink_to_fit();
    Ok((Hunk { old_start: old.start, new_start: new.start, heading: heading.to_owned(), lines }, endings))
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
