//! `reviewfleet eval --from-history`: asks git what [`history`] needs to know, and writes the set.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::text::counted;
use reviewfleet_domain::{Error, Result};
use reviewfleet_eval::history::{self, Culprit, Draft};
use reviewfleet_git::{Commit, Range, Repository};
use serde_json::json;

use crate::args::Format;
use crate::{gather, output};

const USUAL_CASES: usize = 30;
const MAX_COMMITS: usize = 20_000;
const MAX_FILE_BYTES: usize = 2 << 20;

pub fn write(file: &Path, limit: Option<NonZeroUsize>, format: Format) -> Result<()> {
    let unwritable = |error| Error::input(format!("cannot write {}: {error}", file.display()));
    if file.exists() {
        return Err(Error::input(format!("{} exists, and may hold your edits; name a new file", file.display())));
    }
    let folder = Path::new(".").join(file).parent().unwrap_or(file).canonicalize().map_err(unwritable)?;
    let repository = gather::this_repository()?;
    let is_inside = Repository::discover(&folder).is_ok_and(|around| around.root() == repository.root());
    let mut draft = Draft::new(if is_inside { ".".into() } else { repository.root().display().to_string() });

    let (limit, mut fixes) = (limit.map_or(USUAL_CASES, usize::from), 0);
    for fix in repository.commits("HEAD", MAX_COMMITS)?.iter().filter(|commit| history::is_fix(&commit.subject)) {
        if draft.cases() >= limit {
            break;
        }
        fixes += 1;
        if let Err(error) = trace(&repository, fix, &mut draft, limit) {
            output::say(&format!("Leaving out {:.10}: {error}", fix.id));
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
    let name = file.display().to_string();
    output::print_as(format, &json!({ "file": name, "cases": cases, "fixes": fixes }), || {
        let (name, cases) = (reviewfleet_report::inert(&name), counted(cases, "case"));
        format!(
            "Wrote {cases} to {name}, from {read} whose subject names a fix.\n\
             Blame is often wrong, so read the labels. Then `reviewfleet eval {name} --dry-run` gives the price.\n"
        )
    })
}

fn trace(repository: &Repository, fix: &Commit, draft: &mut Draft, limit: usize) -> Result<()> {
    let mut culprits: BTreeMap<String, BTreeSet<(String, u32)>> = BTreeMap::new();
    for file in history::fixed_files(&diff(repository, fix)?) {
        let path = file.path_before();
        let before = repository.read_files(&fix.parent, std::slice::from_ref(path), MAX_FILE_BYTES)?.remove(path);
        let lines = history::fixed_lines(file, &String::from_utf8_lossy(&before.unwrap_or_default()));
        for blamed in repository.blame(&fix.parent, path, &lines)? {
            culprits.entry(blamed.commit).or_default().insert((blamed.path, blamed.line));
        }
    }
    for (id, lines) in culprits.iter().filter(|_| culprits.len() <= history::MAX_CULPRITS) {
        // A merge, a root commit or the edge of a shallow clone has no change of its own.
        let commit = repository.commits(id, 1)?.pop().filter(|commit| commit.id == *id && draft.cases() < limit);
        if let Some(commit) = commit {
            let files = &diff(repository, &commit)?;
            let culprit = Culprit { id, parent: &commit.parent, subject: &commit.subject, files, lines };
            draft.add(&culprit, &fix.id, &fix.subject);
        }
    }
    Ok(())
}

fn diff(repository: &Repository, commit: &Commit) -> Result<Vec<FileDiff>> {
    Ok(repository.compare(&Range::Commits { base: Some(commit.parent.clone()), head: Some(commit.id.clone()) })?.files)
}
