//! A made-up edit, by which `explain` learns what a review would do with a file.

use bstr::ByteSlice;
use reviewfleet_codegraph::is_binary;
use reviewfleet_diff::{Change, Content, FileDiff, Hunk, Line, LineKind};
use reviewfleet_git::{Error, Repository};

/// In a larger file, the line goes in at this depth.
const MAX_BYTES: usize = 1_000_000;

/// Adds one line at the end of the file, where it leaves a header alone. The file is a new one if `base` lacks it.
pub fn trial_edit(repository: &Repository, base: &str, path: &str) -> Result<FileDiff, Error> {
    let old = repository.read_files(base, &[path.to_owned()], MAX_BYTES)?.remove(path);
    let file = FileDiff { path: path.to_owned(), ..FileDiff::default() };
    if old.as_deref().is_some_and(is_binary) {
        return Ok(FileDiff { content: Content::Binary, ..file });
    }
    let start = old.as_ref().map_or(0, |old| old.lines().count() as u32) + 1;
    let lines = vec![Line { kind: LineKind::Added, text: "edit".into() }];
    Ok(FileDiff {
        change: if old.is_some() { Change::Modified } else { Change::Added },
        hunks: vec![Hunk { old_start: start, new_start: start, heading: String::new(), lines }],
        ..file
    })
}
