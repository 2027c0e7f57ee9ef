//! Lists a folder.

use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::text::{counted, fitting};
use reviewfleet_git::Error;

use super::with_lines;
use crate::Tree;

/// With the sentences around them, the entries stay within 4,000 bytes.
const MAX_LIST_BYTES: usize = 3_400;

/// A range in the target counts entries.
pub fn entries(tree: &Tree, lookup: &Lookup) -> Result<Found, Error> {
    let (folder, first, last) = with_lines(&lookup.target);
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let files = tree.files()?;
    let inside = files[files.partition_point(|it| it.path < prefix)..].iter();
    let inside = inside.map_while(|file| file.path.strip_prefix(&prefix));
    let mut names: Vec<&str> = inside.filter_map(|rest| rest.split_inclusive('/').next()).collect();
    names.dedup();
    if names.is_empty() {
        return Ok(Found::nothing("No folder with tracked files has this path. Paths start at the repository's root."));
    }
    let wanted = names.iter().take(last as usize).skip(first as usize - 1);
    let shown = fitting(wanted.map(|name| name.replace(char::is_control, "?")), &mut { MAX_LIST_BYTES });
    let (next, end) = (first as usize + shown.len(), names.len().min(last as usize));
    let mut note = format!("The folder has {}.", counted(names.len(), "name"));
    if next <= end {
        note +=
            &format!(" For the rest, ask for list `{}:{next}-{end}`.", if folder.is_empty() { "." } else { folder });
    }
    note.extend(shown.iter().flat_map(|name| ["\n", name]));
    Ok(Found::nothing(&note))
}
