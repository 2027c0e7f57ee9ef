//! Says what applies to one file, by planning a review of it.

use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::globs::Globs;
use reviewfleet_domain::job::Job;
use reviewfleet_domain::models::{ModelSpec, Models};
use reviewfleet_domain::plan::Earlier;
use reviewfleet_domain::policy::{Level, Policy};
use reviewfleet_domain::{Error, Result, paths};
use serde::Serialize;

use crate::agent;
use crate::plan::{Draft, rule_paths};
use crate::selection::Selection;
use crate::steering::{self, Settled};

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub path: String,
    /// Why no model would read the file.
    pub skipped: Option<String>,
    pub excluded_by: Vec<Exclusion>,
    /// The outermost first.
    pub policy_files: Vec<String>,
    pub level: Level,
    /// The file or the variable that sets the level.
    pub level_source: String,
    pub critical: bool,
    /// All who would read it, custom agents included.
    pub reviewers: Vec<String>,
    /// Those of the folders above it.
    pub agents: Vec<AgentUse>,
    pub rules: Vec<String>,
    pub checklist: Vec<String>,
    pub owners: Vec<String>,
    pub notices: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Exclusion {
    pub pattern: String,
    pub source: String,
}

#[derive(Debug, Serialize)]
pub struct AgentUse {
    pub name: String,
    pub file: String,
    /// Why it would not read the file.
    pub passed_over: Option<&'static str>,
}

/// `change` edits only that file. `source_of` names where a key of the root's policy comes from.
pub fn explain(change: &Gathered, settled: Settled, source_of: &dyn Fn(&str) -> String) -> Result<Explanation> {
    let Settled { policy, notices, .. } = settled;
    let [diff] = &change.files[..] else { return Err(Error::input("only one file can be explained at a time")) };
    let path = diff.path.as_str();
    let agents = agent::for_change(change, &policy);
    let models = any_models(agents.iter().filter_map(|agent| agent.model.clone()).chain(policy.verifier_model.clone()));
    let planned = Draft::new(change, &policy, &models)?.plan("", 0, Earlier::default());
    let file = planned.plan.files.into_iter().next().map(|planned| planned.file).unwrap_or_default();
    let chunk = planned.jobs.into_iter().find_map(|job| if let Job::Chunk(chunk) = job { Some(chunk) } else { None });

    let mut folders: Vec<&str> = paths::folders_above(path).collect();
    folders.reverse();
    let mut uses = Vec::new();
    for agent in agents.iter().filter(|agent| folders.contains(&agent.folder())) {
        let passed_over = if !agent.scope()?.has(path) {
            Some("its patterns leave the file out")
        } else if !policy.picks(&agent.name, agent.enabled) {
            Some(if policy.reviewers.is_empty() { "it is not enabled" } else { "`reviewers` does not name it" })
        } else {
            chunk.is_none().then_some("the file is skipped")
        };
        uses.push(AgentUse { name: agent.name.clone(), file: agent.file.clone(), passed_over });
    }
    let policy_files = folders.iter().map(|folder| steering::policy_file_of(folder));
    let level_folder = policy.folder_level(path).map(|(folder, _)| steering::policy_file_of(folder));
    Ok(Explanation {
        path: path.to_owned(),
        skipped: file.reason.filter(|_| chunk.is_none()),
        excluded_by: exclusions(&policy, path, &folders, source_of)?,
        policy_files: policy_files.filter(|file| change.base_files.contains_key(file)).collect(),
        level: policy.level_of(path),
        level_source: level_folder.unwrap_or_else(|| source_of("level")),
        critical: Selection::new(change, &policy)?.is_critical(diff),
        reviewers: planned.plan.chunks.into_iter().flat_map(|planned| planned.chunk.reviewers).collect(),
        agents: uses,
        rules: rule_paths(&change.base_files, path),
        checklist: chunk.map(|chunk| chunk.checklist).unwrap_or_default(),
        owners: file.owners,
        notices,
    })
}

/// No call is made, and who reads a file does not depend on the model, so none has to be set up.
fn any_models(aliases: impl Iterator<Item = String>) -> Models {
    let model = ModelSpec { context_window: 1_000_000, max_output_tokens: 8_192, ..ModelSpec::default() };
    Models { named: aliases.map(|alias| (alias, model.clone())).collect(), main: Some(model) }
}

fn exclusions(
    policy: &Policy,
    path: &str,
    folders: &[&str],
    source_of: &dyn Fn(&str) -> String,
) -> Result<Vec<Exclusion>> {
    let of_folders = folders.iter().filter_map(|&folder| Some((folder, &policy.folders.get(folder)?.exclude)));
    let mut found = Vec::new();
    for (folder, patterns) in [("", &policy.exclude)].into_iter().chain(of_folders) {
        for pattern in patterns {
            if Globs::new("exclude", &[pattern])?.within(folder).matches(path) {
                let source = if folder.is_empty() { source_of("exclude") } else { steering::policy_file_of(folder) };
                found.push(Exclusion { pattern: pattern.clone(), source });
            }
        }
    }
    Ok(found)
}
