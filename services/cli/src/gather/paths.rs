//! Path filters as people type them.

use std::path::{Component, Path, PathBuf};

use reviewfleet_diff::FileDiff;
use reviewfleet_review::globs::{Globs, WILDCARDS, fixed_start};
use reviewfleet_review::{Error, Result};

use super::this_repository;

/// A filter that matches nothing by mistake would skip every file and ship. One that names a path which exists merely
/// has nothing to read.
pub fn path_filter(typed: &str, files: &[FileDiff]) -> Result<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let root = this_repository().map_or_else(|_| here.clone(), |repository| repository.root().to_owned());
    let pattern = from_root(typed, &here, &root).unwrap_or_else(|| typed.to_owned());
    let path = pattern.trim_start_matches('/');
    if path.is_empty() {
        return Ok("**".into());
    }
    if root.join(path).exists() || files.iter().any(|file| Path::new(&file.path).starts_with(path)) {
        // A name such as `app/[id]` means itself.
        return Ok(WILDCARDS.iter().fold(pattern, |pattern, sign| pattern.replace(*sign, &format!("\\{sign}"))));
    }
    let wanted = Globs::new("PATH", &[&pattern])?;
    if root.join(fixed_start(&pattern)).exists() || files.iter().any(|file| wanted.matches(&file.path)) {
        return Ok(pattern);
    }
    Err(Error::input(format!(
        "`{typed}` is no path in this repository or change; paths start at its root, and branches go after --base and --head"
    )))
}

/// Reads `.`, `./a`, `../a` and an absolute path in the repository as a shell would.
fn from_root(typed: &str, here: &Path, root: &Path) -> Option<String> {
    if matches!(Path::new(typed).components().next()?, Component::Normal(_)) {
        return None;
    }
    let mut path = PathBuf::new();
    for part in here.join(typed).components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    Some(format!("/{}", path.strip_prefix(root).ok()?.display()))
}
