//! Reads the policy files and agent files of every folder.

use std::collections::BTreeMap;

use reviewfleet_diff::Change;
use reviewfleet_domain::Result;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::policy::MAX_POLICY_BYTES;
use reviewfleet_gates::Side;
use reviewfleet_git::Repository;
use reviewfleet_review::steering;

use crate::gates::Reader;

/// This is large enough that a file which is cut here is still too large once it is decoded from UTF-16.
const MAX_BYTES: usize = 2 * MAX_POLICY_BYTES + 4;
/// Git pathspecs that match every policy file and agent file, and perhaps a few others.
const PATHSPECS: [&str; 2] = [":(top)*.reviewfleet.toml", ":(top)*.reviewfleet/agents/*.md"];

pub fn files_at(repository: &Repository, commit: &str) -> Result<BTreeMap<String, String>> {
    let files = repository.list_files(commit)?.into_iter();
    let (paths, ids): (Vec<_>, Vec<_>) = files.filter(|(path, _)| steering::governed_by(path).is_some()).unzip();
    if ids.len() > 1 {
        repository.prefetch(commit, &PATHSPECS.map(String::from))?;
    }
    let mut texts = BTreeMap::new();
    repository.blobs(true)?.read(&ids, MAX_BYTES, |at, bytes| drop(texts.insert(paths[at].clone(), text(bytes))))?;
    Ok(texts)
}

/// Notes in the facts which policy files and agent files the change makes invalid.
pub fn add_mistakes(change: &mut Gathered, read: Reader) -> Result<()> {
    let kept = change.files.iter().filter(|file| file.change != Change::Deleted).map(|file| &file.path);
    let paths: Vec<String> = kept.filter(|path| steering::governed_by(path).is_some()).cloned().collect();
    let edited = read(Side::After, &paths, MAX_BYTES)?.into_iter().map(|(path, it)| (path, text(&it))).collect();
    let mut mistakes = steering::mistakes(change, &edited);
    for facts in &mut change.facts {
        facts.mistake = mistakes.remove(&facts.path);
    }
    Ok(())
}

pub fn text(bytes: &[u8]) -> String {
    reviewfleet_diff::decode(bytes).0.into_owned()
}
