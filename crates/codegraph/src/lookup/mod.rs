//! Answers a reviewer's lookups. A note never repeats the target, since a model wrote it and it is not trusted. It
//! can name paths that the repository has.

mod list;
mod search;
mod symbol;

use std::sync::atomic::Ordering;

use reviewfleet_domain::lookup::{Found, Lookup, LookupKind, MAX_RESULT_BYTES};
use reviewfleet_domain::text::counted;
use reviewfleet_git::Error;

pub(crate) use self::search::rank;
use crate::Tree;
use crate::tree::{MAX_FILE_BYTES, MAX_LINE_BYTES, Unreadable};

const ABSENT_BEFORE: &str =
    "No regular file had this path before the change, so it may be new. Paths start at the repository's root.";

impl Tree {
    /// Fails only when git does, which never means that there is nothing to find.
    pub fn look_up(&self, lookup: &Lookup) -> Result<Found, Error> {
        let found = match lookup.kind {
            LookupKind::Read | LookupKind::Base => read(self, lookup),
            LookupKind::List => list::entries(self, lookup),
            LookupKind::Search => search::literal(self, &lookup.target, &lookup.within),
            LookupKind::Symbol => symbol::definitions(self, &lookup.target),
        };
        self.has_stalled.fetch_or(matches!(found, Err(Error::Stalled(_))), Ordering::Relaxed);
        found
    }
}

fn read(tree: &Tree, lookup: &Lookup) -> Result<Found, Error> {
    let (path, first, last) = lookup.range();
    let is_base = lookup.kind == LookupKind::Base;
    let text = match if is_base { tree.text_before(path)? } else { tree.text(path)? } {
        Ok(text) => text,
        Err(Unreadable::Absent) if is_base => return Ok(Found::nothing(ABSENT_BEFORE)),
        Err(why) => return Ok(Found::nothing(&explain(why))),
    };
    let (count, start) = (text.line_count(), if is_base { "Before the change, the file had" } else { "The file has" });
    let mut note = format!("{start} {}.", counted(count as usize, "line"));
    let Some(passage) = text.passage(first..=last, MAX_RESULT_BYTES) else { return Ok(Found::nothing(&note)) };
    let next = first + passage.text.lines().count() as u32;
    let wanted = with_lines(&lookup.target).2.min(count);
    if next <= wanted {
        note += &format!(" For the rest, ask for {} `{}:{next}-{wanted}`.", lookup.kind, passage.path);
    }
    if text.numbered().any(|(number, line)| (first..next).contains(&number) && line.len() > MAX_LINE_BYTES) {
        note += &format!(" Lines are cut after {MAX_LINE_BYTES} bytes. A search shows the part around its match.");
    }
    Ok(Found { passages: vec![passage], note, ..Found::default() })
}

/// Splits `PATH` or `PATH:FIRST-LAST`, however long the range is. The path of the repository's root is empty.
fn with_lines(target: &str) -> (&str, u32, u32) {
    let ranged = target.rsplit_once(':').and_then(|(path, range)| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((path, first.trim().parse().ok()?, last.trim().parse().ok()?))
    });
    let (path, first, last) = ranged.unwrap_or((target, 1, u32::MAX));
    let path = path.trim().trim_start_matches("./").trim_end_matches("/**").trim_matches('/');
    (if path == "." { "" } else { path }, first.max(1), last)
}

fn explain(why: Unreadable) -> String {
    match why {
        Unreadable::Absent => "No tracked regular file has this path. Paths start at the repository's root.".into(),
        Unreadable::Unknown => "The content of this file after the change is not known beyond its diff.".into(),
        Unreadable::Excluded => "The repository's policy excludes this path, so it is not read.".into(),
        Unreadable::Binary => "This is a binary file.".into(),
        Unreadable::TooLarge => format!("This file is larger than {} MB, and is not read.", MAX_FILE_BYTES >> 20),
    }
}
