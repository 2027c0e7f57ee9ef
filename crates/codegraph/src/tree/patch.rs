//! Applies a diff in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::ByteSlice;
use reviewfleet_diff::{Change, Content, FileDiff, Hunk, LineKind, without_utf16};
use reviewfleet_git::{Error, Repository, is_normal_path};

use super::MAX_FILE_BYTES;

#[derive(Clone)]
pub enum Patched {
    Known(Arc<[u8]>),
    /// The change touches it, so the base's version would mislead.
    Unknown,
    Deleted,
}

pub fn apply(repository: &Repository, base: &str, files: &[FileDiff]) -> Result<BTreeMap<String, Patched>, Error> {
    let mut patched = BTreeMap::new();
    for file in files {
        match (file.change, &file.old_path) {
            (Change::Deleted, _) => patched.insert(file.path.clone(), Patched::Deleted),
            (Change::Renamed, Some(old_path)) => patched.insert(old_path.clone(), Patched::Deleted),
            _ => None,
        };
    }

    // Another file can take the place of one that left, so these come second.
    let mut by_source = BTreeMap::<&str, Vec<&FileDiff>>::new();
    for file in files.iter().filter(|file| file.change != Change::Deleted && is_normal_path(&file.path)) {
        if file.change == Change::Added {
            patched.insert(file.path.clone(), patch(b"", file));
        } else {
            patched.insert(file.path.clone(), Patched::Unknown);
            by_source.entry(file.path_before()).or_default().push(file);
        }
    }
    let sources: Vec<_> = by_source.keys().map(ToString::to_string).collect();
    repository.visit_files(base, &sources, MAX_FILE_BYTES + 1, |source, _, old| {
        for file in by_source.get(source).into_iter().flatten().filter(|_| old.len() <= MAX_FILE_BYTES) {
            patched.insert(file.path.clone(), patch(&old, file));
        }
    })?;
    Ok(patched)
}

fn patch(old: &[u8], file: &FileDiff) -> Patched {
    let is_regular = file.mode_change.as_ref().is_none_or(|(_, mode)| mode.starts_with("100"));
    let new =
        (is_regular && file.content == Content::Text).then(|| with_hunks(&without_utf16(old), &file.hunks)).flatten();
    new.map_or(Patched::Unknown, |bytes| Patched::Known(bytes.into()))
}

/// A hunk must fit exactly where it says, since findings and context go by its line numbers.
fn with_hunks(old: &[u8], hunks: &[Hunk]) -> Option<Vec<u8>> {
    let old: Vec<&[u8]> = old.lines().collect();
    let (mut new, mut used) = (Vec::new(), 0);
    for hunk in hunks {
        let start = hunk.old_start.saturating_sub(1) as usize;
        new.extend(old.get(used..start)?);
        used = start;
        if new.len() != hunk.new_start.saturating_sub(1) as usize {
            return None;
        }
        for line in &hunk.lines {
            if line.kind != LineKind::Added {
                if old.get(used)?.to_str_lossy().trim_end_matches('\r') != line.text.trim_end_matches('\r') {
                    return None;
                }
                used += 1;
            }
            if line.kind != LineKind::Removed {
                new.push(line.text.as_bytes());
            }
        }
    }
    new.extend(&old[used..]);
    new.push(b"");
    Some(bstr::join("\n", new))
}
