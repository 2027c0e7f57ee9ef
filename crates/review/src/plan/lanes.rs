//! Who reads what. A lane is a set of reviewers that share their chunks: a panel, one custom agent, or the ultra tier.

use std::collections::{BTreeMap, HashSet};

use minijinja::context;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::finding::{Author, Priority, Role};
use reviewfleet_domain::job::{Lane, Reviewer};
use reviewfleet_domain::models::{ModelSpec, Models};
use reviewfleet_domain::policy::{Level, POLICY_FILE, Policy};
use reviewfleet_domain::{Error, Result, digest_of, text};

use crate::agent::{self, Agent};
use crate::prompt;

const ULTRA_REVIEWERS: [&str; 4] = ["ultra-rules", "ultra-bugs", "ultra-history", "ultra-comments"];
const MIN_CHUNK_BYTES: usize = 600;

pub fn built_in_reviewer(name: &str, role: Role) -> Reviewer {
    let mut brief = prompt::render(&format!("reviewers/{name}"), context! {});
    if role == Role::Ultra {
        brief = prompt::render("reviewers/ultra", context! { focus => brief.trim_end() });
    }
    Reviewer { author: Author::new(name, role), brief: brief.trim_end().to_owned(), ceiling: Priority::P0 }
}

fn custom_reviewer(agent: &Agent) -> Reviewer {
    let brief = prompt::render("reviewers/agent", context! { brief => agent.brief, priority => agent.priority });
    Reviewer {
        author: Author::new(&agent.name, Role::Reviewer),
        brief: brief.trim_end().to_owned(),
        ceiling: agent.priority.unwrap_or(Priority::P0),
    }
}

/// The bytes of a prompt that are left for the code and what goes with it.
pub fn room_for_code(lane: &Lane) -> usize {
    let brief =
        lane.reviewers.iter().chain(&lane.second_reader).map(|reviewer| reviewer.brief.len()).max().unwrap_or(0);
    prompt::free_room(&lane.model).saturating_sub(brief)
}

/// A lane, with what only the planner needs to know of it.
pub struct PlannedLane {
    pub lane: Lane,
    /// Coverage holds only under the same recipe.
    pub recipe: String,
    pub chunk_bytes: usize,
    /// How large a chunk may grow, so that code which belongs together is read together.
    pub coupled_bytes: usize,
    pub level: Level,
    scope: Scope,
}

enum Scope {
    Everything,
    /// The changed files that share a level.
    Files(HashSet<String>),
    Agent(agent::Scope),
}

impl PlannedLane {
    fn new(
        lane: Lane,
        policy: &Policy,
        level: Level,
        agent: Option<&Agent>,
        verifier: Option<&ModelSpec>,
    ) -> Result<Self> {
        let verifier = verifier.filter(|verifier| prompt::free_room(verifier) < room_for_code(&lane));
        let room = verifier.map_or(room_for_code(&lane), prompt::free_room);
        let by_level = if level == Level::Auto { [12_000, 24_000] } else { [8_000; 2] };
        let [chunk_bytes, coupled_bytes] =
            by_level.map(|tokens| text::bytes_in(policy.chunk_tokens.unwrap_or(tokens)).min(room * 3 / 5));
        if chunk_bytes < MIN_CHUNK_BYTES {
            return Err(Error::config(format!(
                "the window of `{}` leaves no room for code: raise `model.context_window` or lower \
                 `model.max_output_tokens`",
                verifier.unwrap_or(&lane.model).name
            )));
        }
        // A built-in brief counts through the version of coverage, so that mending a typo does not void all coverage.
        let mut names: Vec<&str> = lane.reviewers.iter().map(|reviewer| reviewer.author.name.as_str()).collect();
        // A folder may have a copy of an agent from further up, and each keeps its own coverage.
        names.extend(agent.map(Agent::folder).filter(|folder| !folder.is_empty()));
        let brief = agent.map(|agent| (&agent.brief, agent.priority));
        let recipe = digest_of(&(
            prompt::COVERAGE_VERSION,
            lane.model.identity(),
            names,
            brief,
            policy.depth_at(level),
            &policy.checklists,
        ));
        // Coverage holds findings as they were written and verified, so these two are part of it once they are set.
        let choices = [&policy.language, &policy.verifier_model];
        let recipe = if choices == [&None, &None] { recipe } else { digest_of(&(recipe, choices)) };
        let scope = agent.map(Agent::scope).transpose()?.map_or(Scope::Everything, Scope::Agent);
        Ok(Self { lane, recipe, chunk_bytes, coupled_bytes, level, scope })
    }

    pub fn reads(&self, path: &str) -> bool {
        match &self.scope {
            Scope::Everything => true,
            Scope::Files(paths) => paths.contains(path),
            Scope::Agent(scope) => scope.has(path),
        }
    }
}

/// None at all without a model.
pub fn planned_lanes(
    change: &Gathered,
    policy: &Policy,
    models: &Models,
    verifier: Option<&ModelSpec>,
    ultra: bool,
) -> Result<Vec<PlannedLane>> {
    let (built_in, agents) = (Level::Thorough.reviewers(), agent::for_change(change, policy));
    let known: Vec<&str> = built_in.iter().copied().chain(agents.iter().map(|agent| agent.name.as_str())).collect();
    if let Some(unknown) = policy.reviewers.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(Error::config(format!("there is no reviewer `{unknown}`; choose from {}", known.join(", "))));
    }
    let Some(main) = &models.main else { return Ok(Vec::new()) };

    let mut planned_lanes = Vec::new();
    for (level, scope) in levels(change, policy) {
        let is_by_level = policy.reviewers.is_empty();
        let panel =
            if is_by_level { level.reviewers() } else { built_in }.iter().filter(|name| policy.picks(name, true));
        let reviewers: Vec<Reviewer> = panel.map(|name| built_in_reviewer(name, Role::Reviewer)).collect();
        if !reviewers.is_empty() {
            let second_reader =
                (is_by_level && level == Level::Auto).then(|| built_in_reviewer("impact", Role::Reviewer));
            let lane = Lane { model: main.clone(), reviewers, sweep: policy.depth_at(level) >= 3, second_reader };
            planned_lanes.push(PlannedLane { scope, ..PlannedLane::new(lane, policy, level, None, verifier)? });
        }
    }
    for agent in agents.iter().filter(|agent| policy.picks(&agent.name, agent.enabled)) {
        let model = match agent.model.as_ref().map_or(Ok(main), |name| named_model(models, name, &agent.file, "model"))
        {
            // The change that corrects the alias must be reviewable.
            Err(_) if change.files.iter().flat_map(FileDiff::paths).any(|path| *path == agent.file) => main,
            model => model?,
        };
        let lane =
            Lane { model: model.clone(), reviewers: vec![custom_reviewer(agent)], sweep: false, second_reader: None };
        planned_lanes.push(PlannedLane::new(lane, policy, policy.level, Some(agent), verifier)?);
    }
    if ultra {
        let model = models.named.get("ultra").unwrap_or(main).clone();
        let reviewers = ULTRA_REVIEWERS.map(|name| built_in_reviewer(name, Role::Ultra)).to_vec();
        planned_lanes.push(PlannedLane::new(
            Lane { model, reviewers, sweep: false, second_reader: None },
            policy,
            policy.level,
            None,
            verifier,
        )?);
    }
    Ok(planned_lanes)
}

/// The levels that need a panel of their own, the highest first.
fn levels(change: &Gathered, policy: &Policy) -> Vec<(Level, Scope)> {
    if !policy.reviewers.is_empty() || policy.folders.values().all(|folder| folder.level.is_none()) {
        return vec![(policy.level, Scope::Everything)];
    }
    let mut by_level: BTreeMap<Level, HashSet<String>> = BTreeMap::new();
    for file in &change.files {
        // Moving a file into a lighter folder must not lighten the review of that move.
        let level = file.paths().map(|path| policy.level_of(path)).max().unwrap_or(policy.level);
        by_level.entry(level).or_default().insert(file.path.clone());
    }
    by_level.into_iter().rev().map(|(level, paths)| (level, Scope::Files(paths))).collect()
}

/// The model that policy names for verification, if any.
pub fn verifier<'a>(change: &Gathered, policy: &Policy, models: &'a Models) -> Result<Option<&'a ModelSpec>> {
    let name = policy.verifier_model.as_ref().filter(|_| models.main.is_some());
    match name.map(|name| named_model(models, name, "policy", "verifier_model")).transpose() {
        // The change that corrects the alias must be reviewable.
        Err(_) if change.files.iter().flat_map(FileDiff::paths).any(|path| path == POLICY_FILE) => Ok(None),
        model => model,
    }
}

fn named_model<'a>(models: &'a Models, name: &str, source: &str, key: &str) -> Result<&'a ModelSpec> {
    models.named.get(name).ok_or_else(|| {
        let offered = models.named.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Error::config(format!(
            "{source}: `{key}` is `{name}`, but the operator's settings have no [models.{name}] (they have: {})",
            if offered.is_empty() { "none" } else { &offered }
        ))
    })
}
