//! Finds the mistakes that a change leaves in the policy files and agent files that it touches.

use std::collections::{BTreeMap, HashSet};

use reviewfleet_diff::Change;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::mistake::Mistake;
use reviewfleet_domain::policy::folder::{FolderPolicy, forbidden};
use reviewfleet_domain::policy::{POLICY_FILE, Policy, file};
use reviewfleet_domain::text;

use super::base::{missing_reviewers, no_such_reviewer, root_keys};
use super::{governed_by, is_policy_file};
use crate::agent;

type Files = BTreeMap<String, String>;

/// `edited` has those files as the change leaves them. The result is by the path of the changed file.
pub fn mistakes(change: &Gathered, edited: &Files) -> BTreeMap<String, Mistake> {
    let gone: HashSet<&String> = (change.files.iter())
        .filter_map(|file| match file.change {
            Change::Deleted => Some(&file.path),
            Change::Renamed => file.old_path.as_ref(),
            _ => None,
        })
        .filter(|path| governed_by(path).is_some())
        .collect();
    if edited.is_empty() && gone.is_empty() {
        return BTreeMap::new();
    }
    let is_untouched = |(path, _): &(&String, &String)| !gone.contains(path) && !edited.contains_key(*path);
    let untouched = || change.base_files.iter().filter(|(path, _)| governed_by(path).is_some()).filter(is_untouched);
    let after: Files = untouched().chain(edited).map(|(path, file)| (path.clone(), file.clone())).collect();

    let root = Policy::default().overlaid(root_keys(&after)).unwrap_or_default();
    let policies = edited.iter().filter(|(path, _)| is_policy_file(path));
    let of_policies = policies.filter_map(|(path, file)| Some((path.as_str(), in_policy(path, file, &root)?)));

    // Of two agents with one name the later is at fault, so the edited ones come last.
    let folders: HashSet<&str> = edited.keys().filter_map(|path| governed_by(path)).collect();
    let beside = untouched().filter(|(path, _)| governed_by(path).is_some_and(|folder| folders.contains(folder)));
    let agents = agent::read_all(beside.chain(edited)).into_iter().filter(|(path, _)| edited.contains_key(*path));
    let of_agents = agents.filter_map(|(path, agent)| Some((path, agent.err()?)));

    let all = lost_reviewers(change, &after, edited).into_iter().chain(of_policies).chain(of_agents);
    all.map(|(path, mistake)| (path.to_owned(), mistake)).collect()
}

fn in_policy(path: &str, file: &str, root: &Policy) -> Option<Mistake> {
    let folder = governed_by(path)?;
    match file::read(folder, file) {
        Err(mistake) => Some(mistake),
        Ok(_) if folder.is_empty() => None,
        Ok(keys) => {
            let key = *keys.try_into::<FolderPolicy>().ok()?.take_forbidden(root).first()?;
            Some(file::locate(&text::as_typed(file), forbidden(key)))
        }
    }
}

/// A name in `reviewers` that no agent has is blamed on the list if that is edited, else on the file that had it.
fn lost_reviewers<'a>(change: &'a Gathered, after: &Files, edited: &Files) -> Vec<(&'a str, Mistake)> {
    let policy = after.get(POLICY_FILE).map_or("", String::as_str);
    let keys = file::read("", policy).unwrap_or_default();
    let blame = |name: &str| {
        let gave_it_up = change.files.iter().find_map(|file| {
            let old_path = Some(file.path_before()).filter(|path| agent::is_agent_file(path));
            let old_line = agent::line_naming(change.base_files.get(old_path?)?, name)?;
            let line = edited.get(&file.path).map_or(old_line, |file| agent::line_of_field(file, "name"));
            let problem = format!("`reviewers` in {POLICY_FILE} still names `{name}`; change that list too");
            Some((file.path.as_str(), Mistake::new(line, problem)))
        });
        let in_list = edited.contains_key(POLICY_FILE).then(|| (POLICY_FILE, no_such_reviewer(policy, name)));
        in_list.or(gave_it_up)
    };
    missing_reviewers(after, &keys).into_iter().rev().filter_map(blame).collect()
}
