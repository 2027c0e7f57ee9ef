//! Writes files back as a patch in git's format.

use std::fmt::{self, Formatter};

use crate::quoting::quote;
use crate::{Change, Content, FileDiff, Hunk, LineKind};

/// A patch that [`parse`](crate::parse) reads back as the same files.
///
/// It is not meant for `git apply`: a [`FileDiff`] keeps neither line endings nor binary content, and its
/// [`Form`](crate::Form) goes into header lines that git does not know.
pub fn to_patch(files: &[FileDiff]) -> String {
    fmt::from_fn(|out| files.iter().try_for_each(|file| write_file(out, file))).to_string()
}

fn write_file(out: &mut Formatter, file: &FileDiff) -> fmt::Result {
    let old_path = file.path_before();
    let (old, new) = (format!("a/{old_path}"), format!("b/{}", file.path));
    let (old, new) = (quote(&old), quote(&new));
    writeln!(out, "diff --git {old} {new}")?;

    let mode = if file.content == Content::Submodule { "160000" } else { "100644" };
    let (from, to) = (quote(old_path), quote(&file.path));
    match file.change {
        Change::Added => writeln!(out, "new file mode {mode}")?,
        Change::Deleted => writeln!(out, "deleted file mode {mode}")?,
        Change::Renamed => writeln!(out, "rename from {from}\nrename to {to}")?,
        Change::Copied => writeln!(out, "copy from {from}\ncopy to {to}")?,
        Change::Modified => {}
    }
    if let Some((old_mode, new_mode)) = &file.mode_change {
        writeln!(out, "old mode {old_mode}\nnew mode {new_mode}")?;
    } else if file.change == Change::Modified && file.content == Content::Text && file.hunks.is_empty() {
        // A header with nothing under it would read as a patch that was cut off.
        writeln!(out, "old mode {mode}\nnew mode {mode}")?;
    }
    out.write_str(&file.form.headers())?;

    let old = if file.change == Change::Added { "/dev/null" } else { &old };
    let new = if file.change == Change::Deleted { "/dev/null" } else { &new };
    match file.content {
        Content::Binary => writeln!(out, "Binary files {old} and {new} differ"),
        Content::Submodule => writeln!(out, "index 0000000..0000000 {mode}"),
        Content::Text if file.hunks.is_empty() => Ok(()),
        Content::Text => {
            writeln!(out, "--- {old}\n+++ {new}")?;
            file.hunks.iter().try_for_each(|hunk| write_hunk(out, hunk))
        }
    }
}

fn write_hunk(out: &mut Formatter, hunk: &Hunk) -> fmt::Result {
    let range = |start: u32, other_side: LineKind| match hunk.lines.iter().filter(|l| l.kind != other_side).count() {
        0 => format!("{},0", start.saturating_sub(1)),
        1 => start.to_string(),
        count => format!("{start},{count}"),
    };
    let (old, new) = (range(hunk.old_start, LineKind::Added), range(hunk.new_start, LineKind::Removed));
    let gap = if hunk.heading.is_empty() { "" } else { " " };
    writeln!(out, "@@ -{old} +{new} @@{gap}{}", hunk.heading)?;
    hunk.lines.iter().try_for_each(|line| writeln!(out, "{}{}", line.kind.sign(), line.text))
}
