//! Works out a change's policy from the files of its base, and decides what a mistake in them stops.

use std::collections::{BTreeMap, HashSet};

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::mistake::{Mistake, check_text};
use reviewfleet_domain::policy::folder::{FolderPolicy, forbidden};
use reviewfleet_domain::policy::{Level, MAX_POLICY_BYTES, POLICY_FILE, Policy, file};
use reviewfleet_domain::{Error, Result, paths, text};
use toml::{Table, Value};

use super::{governed_by, is_policy_file, salvage, touched_folders};
use crate::agent::{self, is_agent_file};
use crate::selection::Selection;

type Files = BTreeMap<String, String>;

pub struct Settled {
    /// With the policies of the folders.
    pub policy: Policy,
    /// What the review does otherwise than the files say.
    pub notices: Vec<String>,
    /// The base is broken, so some of its policy may be missing.
    pub is_partial: bool,
}

/// A file of the base with a mistake.
struct Broken<'a> {
    path: &'a str,
    mistake: Mistake,
    /// An edit of another agent file can mend it too: that of its namesake, or of a reviewer that it names.
    concerns_agents: bool,
}

/// The keys that the root's policy file sets. Of a broken file these are the ones that can be read, and [`settle`]
/// decides whether a review may go on with them.
pub fn root_keys(base: &Files) -> Table {
    let file = base.get(POLICY_FILE).map_or("", String::as_str);
    let mut keys = file::read("", file).unwrap_or_else(|_| salvage::keys("", file));
    if let Some(Value::Array(reviewers)) = keys.get_mut("reviewers") {
        // The files of a broken or missing agent must not go unread.
        for name in reviewers.iter_mut().filter(|name| !name.as_str().is_some_and(|name| can_run(base, name))) {
            *name = Level::Light.reviewers()[0].into();
        }
    }
    keys
}

fn can_run(base: &Files, name: &str) -> bool {
    Level::Thorough.reviewers().contains(&name) || agent::named(base, name).is_some()
}

/// Adds the folders' own policies to that of the root. Without `folder_levels`, the root's level holds everywhere.
pub fn settle(change: &Gathered, root: Policy, folder_levels: bool) -> Result<Settled> {
    let (base, touched) = (&change.base_files, touched_folders(change));
    let mut settled = Settled { policy: root, notices: Vec::new(), is_partial: false };
    let mut broken = broken_beside_folder_policies(base, &|folder| touched.contains(folder));
    for (path, folder, file) in folder_policy_files(base) {
        match read_folder(folder, file, touched.contains(folder)) {
            Ok(own) => settled.add(folder, own, touched.contains(folder), folder_levels),
            Err(mistake) => broken.push(Broken { path, mistake, concerns_agents: false }),
        }
    }

    // A folder of which nothing is reviewed, such as a vendored repository, needs no working policy.
    let selection = Selection::new(change, &settled.policy)?;
    let reviewed = change.files.iter().filter(|file| selection.left_out(file).is_none()).flat_map(FileDiff::paths);
    let in_use: HashSet<&str> = reviewed.flat_map(|path| paths::folders_above(path)).chain([""]).collect();
    let changed: HashSet<&str> = change.files.iter().flat_map(FileDiff::paths).map(String::as_str).collect();
    let changes_an_agent = changed.iter().any(|path| is_agent_file(path));
    let mends = |broken: &Broken| changed.contains(broken.path) || (broken.concerns_agents && changes_an_agent);
    let is_needed = |broken: &Broken| governed_by(broken.path).is_some_and(|folder| in_use.contains(folder));
    let (needed, unneeded): (Vec<_>, Vec<_>) = broken.into_iter().partition(is_needed);
    if let Some(first) = needed.first().filter(|_| !needed.iter().any(mends)) {
        return Err(first.error());
    }

    for Broken { path, mistake, .. } in needed {
        settled.is_partial = true;
        settled.notices.push(format!(
            "The base has a mistake in {}. This change may mend it, so it is reviewed under what can still be read.",
            mistake.in_file(path)
        ));
        let folder = paths::folder(path);
        if let Some(file) = base.get(path).filter(|_| is_policy_file(path) && !folder.is_empty()) {
            settled.add(folder, salvage::keys(folder, file).try_into().map_err(Error::config)?, true, folder_levels);
        }
    }
    // What such a folder excludes is not known, so lookups read none of it.
    for broken in unneeded.iter().filter(|broken| is_policy_file(broken.path)) {
        let closed = FolderPolicy { exclude: vec!["**".into()], ..FolderPolicy::default() };
        settled.add(paths::folder(broken.path), closed, false, folder_levels);
    }
    Ok(settled)
}

/// Fails at the first mistake in any of the files, whichever folder it is in.
pub fn check_all(base: &Files) -> Result<()> {
    let of_folders = folder_policy_files(base).filter_map(|(path, folder, file)| {
        Some(Broken { path, mistake: read_folder(folder, file, true).err()?, concerns_agents: false })
    });
    let first = broken_beside_folder_policies(base, &|_| true).into_iter().chain(of_folders).next();
    first.map_or(Ok(()), |broken| Err(broken.error()))
}

impl Settled {
    fn add(&mut self, folder: &str, mut own: FolderPolicy, is_touched: bool, folder_levels: bool) {
        own.level = own.level.filter(|_| folder_levels);
        let keys = own.take_forbidden(&self.policy);
        if is_touched {
            self.notices.extend(keys.iter().map(|key| format!("In {folder}/{POLICY_FILE}, {}.", forbidden(key))));
        } else {
            own = FolderPolicy { exclude: own.exclude, ..FolderPolicy::default() };
        }
        if own != FolderPolicy::default() {
            self.policy.folders.insert(folder.to_owned(), own);
        }
    }
}

impl Broken<'_> {
    fn error(&self) -> Error {
        Error::config(format!(
            "{}. Reviews read this file from their base, so merge a change that mends it; that change can be reviewed",
            self.mistake.in_file(self.path)
        ))
    }
}

/// Each path with its folder and its text.
fn folder_policy_files(base: &Files) -> impl Iterator<Item = (&str, &str, &str)> {
    let files = base.iter().filter(|(path, _)| is_policy_file(path) && *path != POLICY_FILE);
    files.map(|(path, file)| (path.as_str(), paths::folder(path), file.as_str()))
}

/// Compiling the patterns of thousands of folders would take seconds, so only those of a touched one are checked.
fn read_folder(folder: &str, file: &str, is_touched: bool) -> std::result::Result<FolderPolicy, Mistake> {
    if is_touched {
        file::read(folder, file)?;
    }
    check_text(file, MAX_POLICY_BYTES)?;
    toml::from_str(&text::as_typed(file)).map_err(|error| Mistake::new(1, error.message()))
}

/// Among the root's policy file, and the agent files of the given folders.
fn broken_beside_folder_policies<'a>(base: &'a Files, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Broken<'a>> {
    let file = base.get(POLICY_FILE).map_or("", String::as_str);
    let of_root = match file::read("", file) {
        Err(mistake) => Some((mistake, false)),
        Ok(keys) => missing_reviewers(base, &keys).first().map(|name| (no_such_reviewer(file, name), true)),
    };
    let of_root = of_root.map(|(mistake, concerns_agents)| Broken { path: POLICY_FILE, mistake, concerns_agents });
    let agents = agent::read_all(base.iter().filter(|(path, _)| governed_by(path).is_some_and(is_wanted)));
    let of_agents = agents.into_iter().filter_map(|(path, agent)| {
        Some(Broken { path, mistake: agent.err()?, concerns_agents: agent::parse(path, base.get(path)?).is_ok() })
    });
    of_root.into_iter().chain(of_agents).collect()
}

/// The names in `reviewers` that no file has. A broken agent file is a mistake of its own.
pub(super) fn missing_reviewers<'a>(files: &Files, keys: &'a Table) -> Vec<&'a str> {
    let is_evident =
        |name: &str| files.iter().any(|(path, file)| is_agent_file(path) && agent::line_naming(file, name).is_some());
    let names = keys.get("reviewers").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    names.filter(|name| !can_run(files, name) && !is_evident(name)).collect()
}

pub(super) fn no_such_reviewer(policy_file: &str, name: &str) -> Mistake {
    let built_in = Level::Thorough.reviewers().join(", ");
    let problem =
        format!("`reviewers` is invalid: there is no reviewer `{name}`; choose from {built_in} and your agents");
    file::locate(&text::as_typed(policy_file), problem)
}
