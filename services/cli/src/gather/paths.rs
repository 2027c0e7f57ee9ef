//! Path filters as people type them.

use std::path::{Component, Path, PathBuf};

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::Result;
use reviewfleet_domain::globs::WILDCARDS;
use reviewfleet_gather::{Checkout, KnownPaths};

use super::this_repository;

/// Turns each filter into a pattern from the repository's root. One that can match nothing is an error.
pub fn path_filters(typed: &[String], files: &[FileDiff], checkout: Option<&Checkout>) -> Result<Vec<String>> {
    if typed.is_empty() {
        return Ok(Vec::new());
    }
    let here = std::env::current_dir().unwrap_or_default();
    let root = this_repository().map_or_else(|_| here.clone(), |repository| repository.root().to_owned());
    let known = KnownPaths::new(files, checkout);
    let filter = |typed: &String| {
        for Interpretation { folder, rest } in interpretations(typed, &here, &root) {
            let whole = format!("{folder}{rest}");
            let path = whole.trim_start_matches('/');
            if path.is_empty() {
                return Ok("**".into());
            }
            let is_inside = Path::new(path).components().all(|part| part != Component::ParentDir);
            if is_inside
                && (root.join(path).exists() || files.iter().any(|file| Path::new(&file.path).starts_with(path)))
            {
                return Ok(literal(&whole));
            }
            let pattern = literal(&folder) + &rest;
            if known.can_match(&pattern)? {
                return Ok(pattern);
            }
        }
        Err(known.refusal(typed)?)
    };
    typed.iter().map(filter).collect()
}

/// One way to understand a filter.
struct Interpretation {
    /// What comes from the current folder, and so has no wildcards.
    folder: String,
    rest: String,
}

/// As in git, the current folder comes first. Only `.`, `./a`, `../a` and an absolute path cannot start at the root.
fn interpretations(typed: &str, here: &Path, root: &Path) -> Vec<Interpretation> {
    let as_typed = Interpretation { folder: String::new(), rest: typed.to_owned() };
    let Some(from_here) = from_here(typed, here, root) else { return vec![as_typed] };
    if !matches!(Path::new(typed).components().next(), Some(Component::Normal(_))) {
        return vec![from_here];
    }
    // A pattern such as `*.sql` matches at any depth, wherever it is typed.
    let is_anywhere = (typed.starts_with('*') || !typed.contains('/')) && !here.join(typed).exists();
    if here == root || is_anywhere { vec![as_typed] } else { vec![from_here, as_typed] }
}

/// Reads a path as a shell would. `None` if it leads out of the repository.
fn from_here(typed: &str, here: &Path, root: &Path) -> Option<Interpretation> {
    let path = without_parent_steps(&here.join(typed));
    let whole = format!("/{}", path.strip_prefix(root).ok()?.display());
    let shared = here.ancestors().find(|folder| path.starts_with(folder))?;
    let folder = format!("/{}", shared.strip_prefix(root).ok()?.display());
    Some(Interpretation { rest: whole.strip_prefix(&folder)?.to_owned(), folder })
}

/// Resolves each `..` without reading the file system.
pub fn without_parent_steps(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
    }
    resolved
}

/// Escapes wildcards, so that a name such as `app/[id]` matches only itself.
fn literal(path: &str) -> String {
    WILDCARDS.iter().fold(path.to_owned(), |pattern, sign| pattern.replace(*sign, &format!("\\{sign}")))
}
