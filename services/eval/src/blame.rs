//! `reviewfleet eval --from-history`: asks git what [`history`] needs to know, and writes the set.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::text::counted;
use reviewfleet_domain::{Error, Result};
use reviewfleet_git::{Commit, Range, Repository};

use crate::history::{self, BlamedCommit, DraftSet};

const USUAL_CASES: usize = 30;
const MAX_COMMITS: usize = 20_000;
const MAX_FILE_BYTES: usize = 2 << 20;

/// Returns how many cases it wrote, and how many fixes it read.
pub fn write_set(repository: &Repository, file: &Path, limit: Option<NonZeroUsize>) -> Result<(usize, usize)> {
    let unwritable = |error| Error::input(format!("cannot write {}: {error}", file.display()));
    if file.exists() {
        return Err(Error::input(format!("{} exists, and may hold your edits; name a new file", file.display())));
    }
    let folder = Path::new(".").join(file).parent().unwrap_or(file).canonicalize().map_err(unwritable)?;
    let is_inside = Repository::discover(&folder).is_ok_and(|around| around.root() == repository.root());
    let mut draft = DraftSet::new(if is_inside { ".".into() } else { repository.root().display().to_string() });

    let (limit, mut fixes) = (limit.map_or(USUAL_CASES, usize::from), 0);
    for fix in repository.commits("HEAD", MAX_COMMITS)?.iter().filter(|commit| history::is_fix(&commit.subject)) {
        if draft.cases() >= limit {
            break;
        }
        fixes += 1;
        if let Err(error) = trace(repository, fix, &mut draft, limit) {
            reviewfleet_client::say(&format!("Leaving out {:.10}: {error}", fix.id));
        }
    }
    let (cases, read) = (draft.cases(), counted(fixes, "commit"));
    if cases == 0 {
        return Err(Error::input(format!(
            "no defect could be traced from the {read} whose subject names a fix; in a shallow clone, run \
             `git fetch --unshallow` first"
        )));
    }
    let text = draft.into_toml()?;
    std::fs::File::create_new(file).and_then(|mut file| file.write_all(text.as_bytes())).map_err(unwritable)?;
    Ok((cases, fixes))
}

fn trace(repository: &Repository, fix: &Commit, draft: &mut DraftSet, limit: usize) -> Result<()> {
    let mut by_commit: BTreeMap<String, BTreeSet<(String, u32)>> = BTreeMap::new();
    for file in history::fixed_files(&diff(repository, fix)?) {
        let path = file.path_before();
        let before = repository.read_files(&fix.parent, std::slice::from_ref(path), MAX_FILE_BYTES)?.remove(path);
        let lines = history::fixed_lines(file, &String::from_utf8_lossy(&before.unwrap_or_default()));
        for blamed in repository.blame(&fix.parent, path, &lines)? {
            by_commit.entry(blamed.commit).or_default().insert((blamed.path, blamed.line));
        }
    }
    for (id, lines) in by_commit.iter().filter(|_| by_commit.len() <= history::MAX_BLAMED_COMMITS) {
        // A merge, a root commit or the edge of a shallow clone has no change of its own.
        let commit = repository.commits(id, 1)?.pop().filter(|commit| commit.id == *id && draft.cases() < limit);
        if let Some(commit) = commit {
            let files = &diff(repository, &commit)?;
            let blamed_commit = BlamedCommit { id, parent: &commit.parent, subject: &commit.subject, files, lines };
            draft.add(&blamed_commit, &fix.id, &fix.subject);
        }
    }
    Ok(())
}

fn diff(repository: &Repository, commit: &Commit) -> Result<Vec<FileDiff>> {
    Ok(repository.compare(&Range::Commits { base: Some(commit.parent.clone()), head: Some(commit.id.clone()) })?.files)
}
