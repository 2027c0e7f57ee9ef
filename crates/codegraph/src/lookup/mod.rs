//! Answers a reviewer's lookups. A note never repeats the target, since a model wrote it and it is not trusted.

mod search;
mod symbol;

use std::sync::atomic::Ordering;

use reviewfleet_domain::lookup::{Found, Lookup, LookupKind, MAX_RESULT_BYTES};
use reviewfleet_domain::text::counted;
use reviewfleet_git::Error;

pub(crate) use self::search::rank;
use crate::Tree;
use crate::tree::{MAX_FILE_BYTES, Unreadable};

impl Tree {
    /// Fails only when git does, which never means that there is nothing to find.
    pub fn look_up(&self, lookup: &Lookup) -> Result<Found, Error> {
        let found = match lookup.kind {
            LookupKind::Read => read(self, lookup),
            LookupKind::Search => search::literal(self, &lookup.target),
            LookupKind::Symbol => symbol::definitions(self, &lookup.target),
        };
        self.has_stalled.fetch_or(matches!(found, Err(Error::Stalled(_))), Ordering::Relaxed);
        found
    }
}

fn read(tree: &Tree, lookup: &Lookup) -> Result<Found, Error> {
    let (path, first, last) = lookup.range();
    let text = match tree.text(path)? {
        Ok(text) => text,
        Err(why) => return Ok(Found::nothing(&explain(why))),
    };
    let length = format!("The file has {}.", counted(text.line_count() as usize, "line"));
    let Some(passage) = text.passage(first..=last, MAX_RESULT_BYTES) else { return Ok(Found::nothing(&length)) };
    let shown = first + passage.text.lines().count() as u32 - 1;
    let note = if shown < last.min(text.line_count()) {
        format!("{length} Those after line {shown} did not fit.")
    } else {
        length
    };
    Ok(Found { passages: vec![passage], note })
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
