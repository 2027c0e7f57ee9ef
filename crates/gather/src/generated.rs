//! Reads from git which changed files a program wrote, and which lines of a notebook are its outputs.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use reviewfleet_diff::{Change, Content, FileDiff};
use reviewfleet_domain::Result;
use reviewfleet_domain::change::{FileFacts, Gathered};
use reviewfleet_domain::generated::{self, HEADER_BYTES, PackageFolder};
use reviewfleet_gates::Side;
use reviewfleet_git::{Mark, Repository};
use reviewfleet_review::selection::Selection;
use reviewfleet_review::shown::notebook;

use crate::gates::Reader;

const MAX_NOTEBOOK_BYTES: usize = 64 << 20;

/// Marks the files in a folder that a package manager had already filled at `base`.
pub fn mark_installed(repository: &Repository, base: &str, files: &[FileDiff], facts: &mut [FileFacts]) -> Result<()> {
    let folders: BTreeSet<PackageFolder> =
        files.iter().flat_map(FileDiff::paths).flat_map(|path| generated::package_folders(path)).collect();
    let signs: Vec<String> = folders.iter().flat_map(|folder| folder.signs.clone()).collect();
    let signs: HashSet<String> = repository.find_files(base, &signs)?.into_iter().map(|(path, _)| path).collect();
    let mut installed: BTreeSet<&str> = BTreeSet::new();
    for PackageFolder { path, signs: wanted } in &folders {
        // An outer folder sorts first, and saves asking git about each package in it.
        let is_covered = generated::package_folders(path).iter().any(|outer| installed.contains(outer.path.as_str()));
        let has_sign = wanted.is_empty() || wanted.iter().any(|sign| signs.contains(sign));
        if !is_covered && has_sign && !base.is_empty() && repository.has_path(base, path) {
            installed.insert(path);
        }
    }
    let home = |path: &str| generated::package_folders(path).into_iter().find(|it| installed.contains(&*it.path));
    for (file, facts) in files.iter().zip(facts).filter(|(_, facts)| facts.mark.is_empty()) {
        if let Some(folder) = home(&file.path).filter(|_| file.paths().all(|path| home(path).is_some())) {
            facts.mark = Mark::Vendored.to_string();
            facts.evidence = format!("a package manager fills {}/", folder.path);
        }
    }
    Ok(())
}

/// Marks the files that had a generator's header before the change. A file that loses the header is not marked.
pub fn mark_by_header(read: Reader, files: &[FileDiff], facts: &mut [FileFacts]) -> Result<()> {
    let had_text = |file: &FileDiff| {
        !matches!(file.change, Change::Added | Change::Copied)
            && file.content == Content::Text
            && !file.hunks.is_empty()
    };
    let mut candidates: Vec<(&FileDiff, &mut FileFacts)> =
        files.iter().zip(facts).filter(|(file, facts)| facts.mark.is_empty() && had_text(file)).collect();
    let headers = |side, paths: Vec<String>| -> Result<BTreeMap<String, Option<String>>> {
        let header = |(path, start): (String, Vec<u8>)| {
            let start = &start[..start.len().min(HEADER_BYTES)];
            (path.clone(), generated::header(&path, &reviewfleet_diff::decode(start).0))
        };
        Ok(read(side, &paths, HEADER_BYTES)?.into_iter().map(header).collect())
    };
    let before = headers(Side::Before, candidates.iter().map(|(file, _)| file.path_before().clone()).collect())?;
    let header_before = |file: &FileDiff| before.get(file.path_before())?.as_ref();
    candidates.retain(|(file, _)| header_before(file).is_some());
    let after = headers(Side::After, candidates.iter().map(|(file, _)| file.path.clone()).collect())?;
    for (file, facts) in candidates {
        if let Some(header) = header_before(file).filter(|_| after.get(&file.path).is_none_or(Option::is_some)) {
            facts.mark = Mark::Generated.to_string();
            facts.evidence = format!("the base's version says \"{header}\"");
        }
    }
    Ok(())
}

/// Notes which lines of each reviewed notebook are outputs. It reads one file at a time, since each may be large.
pub fn find_notebook_outputs(read: Reader, change: &mut Gathered, selection: &Selection) -> Result<()> {
    let outputs = |side, path: &String| -> Result<_> {
        let bytes = read(side, std::slice::from_ref(path), MAX_NOTEBOOK_BYTES)?.remove(path).unwrap_or_default();
        Ok(notebook::output_lines(&reviewfleet_diff::decode(&bytes).0))
    };
    for (file, facts) in change.files.iter().zip(&mut change.facts) {
        if notebook::is_notebook(&file.path) && !file.hunks.is_empty() && selection.skip(file, facts).is_none() {
            facts.old_outputs = outputs(Side::Before, file.path_before())?;
            facts.new_outputs = outputs(Side::After, &file.path)?;
        }
    }
    Ok(())
}
