//! The planner proper.

use std::collections::{BTreeSet, HashMap};

use reviewfleet_diff::{FileDiff, LineKind, Lines};

use super::briefs::Briefs;
use super::lanes::{self, Route};
use super::{
    Briefing, Chunk, CohortNote, Earlier, Fate, Job, Piece, Plan, Planned, PlannedChunk, PlannedFile, Prior,
    SynthesisTask, checks, estimate, pack, priors, sample,
};
use crate::change::Gathered;
use crate::cohort::{self, Cohort, Member};
use crate::cost::{ModelSpec, Models};
use crate::finding::Finding;
use crate::globs::Globs;
use crate::kinds::{self, Risk};
use crate::partial::Overview;
use crate::policy::Policy;
use crate::report::{self, FileStatus};
use crate::{Result, agent, digest, digest_of, judge, prompt, text, ultra};

const MAX_INTENT_BYTES: usize = 2_000;
const LEADING_COHORTS: usize = 12;

pub struct Draft<'a> {
    change: &'a Gathered,
    policy: &'a Policy,
    model: Option<&'a ModelSpec>,
    routes: Vec<Route>,
    briefs: Briefs<'a>,
    /// One for each file of the change.
    files: Vec<PlannedFile>,
    checked: Vec<Finding>,
    /// The files that are not skipped, with their positions in the change.
    members: Vec<Member<'a>>,
    positions: Vec<usize>,
    cohorts: Vec<Cohort>,
    /// By lane, then by cohort, then in reading order.
    parts: Vec<Part>,
}

/// A piece, and where it belongs.
struct Part {
    lane: usize,
    cohort: usize,
    member: usize,
    piece: Piece,
}

impl<'a> Draft<'a> {
    pub fn new(change: &'a Gathered, policy: &'a Policy, models: &'a Models) -> Result<Self> {
        let critical = Globs::new("critical_paths", &policy.critical_paths)?;
        let is_critical = |file: &FileDiff| [&file.path].into_iter().chain(&file.old_path).any(|p| critical.matches(p));
        let labelled = || change.labels.iter().any(|label| label == ultra::LABEL);
        let ultra = ultra::is_open(&policy.ultra, labelled, || change.files.iter().any(is_critical));
        let routes = lanes::routes(policy, &agent::parse_all(&change.base_files)?, models, ultra)?;
        let briefs = Briefs::new(change, policy)?;

        let (wanted, excluded) = (Globs::new("paths", &change.paths)?, Globs::new("exclude", &policy.exclude)?);
        let is_wanted = |path: &str| change.paths.is_empty() || wanted.matches(path);
        // Moving a file into an excluded folder must not hide what the same change does to it.
        let is_excluded = |file: &FileDiff| [&file.path].into_iter().chain(&file.old_path).all(|p| excluded.matches(p));
        let (mut files, mut members, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        for (position, file) in change.files.iter().enumerate() {
            let (path, facts) = (file.path.as_str(), briefs.facts.get(file.path.as_str()).copied());
            let skip = if !is_wanted(path) {
                Some("outside the paths that were asked for".to_owned())
            } else if is_excluded(file) {
                Some("excluded by policy".to_owned())
            } else if let Some(facts) = facts.filter(|facts| !facts.mark.is_empty()) {
                Some(format!("marked as {}", facts.mark))
            } else if let Some(reason) = kinds::skip_reason(file) {
                Some(reason.to_owned())
            } else if !routes.is_empty() && !routes.iter().any(|route| route.reads(path) && !route.lane.is_ultra()) {
                Some("no chosen reviewer includes it".to_owned())
            } else {
                let risk = if is_critical(file) { Risk::Critical } else { kinds::risk(path) };
                members.push(Member { path, package: facts.map_or("", |facts| &facts.package), risk });
                positions.push(position);
                None
            };
            files.push(planned_file(file, skip, routes.is_empty()));
        }

        let checked = checks::credentials(change, |file| is_wanted(&file.path) && !is_excluded(file));
        let (cohorts, model) = (cohort::group(&members), models.main.as_ref());
        let mut draft =
            Self { change, policy, model, routes, briefs, files, checked, members, positions, cohorts, parts: vec![] };
        draft.parts = draft.cut();
        Ok(draft)
    }

    fn diff(&self, member: usize) -> &'a FileDiff {
        &self.change.files[self.positions[member]]
    }

    fn cut(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        for (lane, route) in self.routes.iter().enumerate() {
            for (cohort, Cohort { files, .. }) in self.cohorts.iter().enumerate() {
                for &member in files.iter().filter(|&&member| route.reads(self.members[member].path)) {
                    for (number, diff) in self.diff(member).split(route.chunk_bytes).into_iter().enumerate() {
                        let key = digest([&route.recipe, &diff.path, &diff.patch_hash(), &number.to_string()]);
                        parts.push(Part { lane, cohort, member, piece: Piece { key, diff } });
                    }
                }
            }
        }
        parts
    }

    /// Equal for requests that are the same review. Caps and triage are no part of it.
    pub fn identity(&self) -> String {
        let recipes: Vec<&String> = self.routes.iter().map(|route| &route.recipe).collect();
        let Gathered { origin, files, facts, credentials, .. } = self.change;
        digest_of(&(&origin.head, files, facts, credentials, self.policy, recipes))
    }

    pub fn models(&self) -> impl Iterator<Item = &ModelSpec> {
        self.model.into_iter().chain(self.routes.iter().map(|route| &route.lane.model))
    }

    pub fn coverage_keys(&self) -> Vec<&str> {
        self.parts.iter().map(|part| part.piece.key.as_str()).collect()
    }

    /// `change` is the name of the change in its scope.
    pub fn plan(mut self, change: &str, now_ms: i64, mut earlier: Earlier) -> Planned {
        let outcome = earlier.outcome.take().unwrap_or_default();
        let (fixed, overview) = (outcome.fixed.clone(), outcome.overview.clone());
        let unchanged = priors::unchanged_files(&outcome, &self.files);
        let priors = priors::relocate(outcome, &self.change.files);

        let (mut reused, mut fresh) = (Vec::new(), Vec::new());
        for part in std::mem::take(&mut self.parts) {
            match earlier.coverage.remove(&part.piece.key) {
                Some(findings) => reused.extend(moved(findings, &part.piece.diff, &fixed)),
                None => fresh.push(part),
            }
        }
        for part in fresh.iter().filter(|part| !self.routes[part.lane].lane.is_ultra()) {
            let planned = &mut self.files[self.positions[part.member]];
            planned.file.status = FileStatus::Reviewed;
            planned.needs.push(part.piece.key.clone());
        }

        let (mut chunks, homes) = self.chunks(fresh, &earlier);
        self.assign_rechecks(&priors, &earlier, &unchanged, &homes, &mut chunks);
        let briefing = Briefing {
            prompt_version: prompt::VERSION,
            model: self.model.cloned(),
            intent: self.change.intent(self.intent_bytes()),
            lanes: self.routes.iter().map(|route| route.lane.clone()).collect(),
            questions: if self.policy.depth >= 2 { earlier.questions } else { Some(Vec::new()) },
        };
        let jobs = self.jobs(&briefing, chunks, &homes, &overview);
        let (steps, estimate) = estimate::steps(&briefing, &jobs);
        let plan = Plan {
            change: change.to_owned(),
            created_ms: now_ms,
            cohorts: self.cohorts.iter().map(|cohort| cohort.reported(&self.members)).collect(),
            chunks: (0..).zip(&jobs).filter_map(|(number, job)| planned_chunk(&briefing, number, job)).collect(),
            files: self.files,
            checked: self.checked,
            estimate,
            reused,
            priors,
            fixed,
            overview,
        };
        Planned { plan, briefing, jobs, steps }
    }

    /// Every lane is sent the same intent, so the one with the least room decides.
    fn intent_bytes(&self) -> usize {
        let rooms = self.routes.iter().map(|route| route.lane.room()).chain(self.model.map(prompt::free_room));
        (rooms.min().unwrap_or(0) / 16).min(MAX_INTENT_BYTES)
    }

    /// The chunks, the riskiest first, and for each cohort those of its first lane that hold a part of it.
    fn chunks(&self, fresh: Vec<Part>, earlier: &Earlier) -> (Vec<Chunk>, Vec<Vec<usize>>) {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut start = 0;
        for parts in fresh.chunk_by(|a, b| a.lane == b.lane) {
            let item = |part: &Part| pack::Item {
                cohort: part.cohort,
                risk: self.members[part.member].risk,
                bytes: part.piece.diff.size(),
            };
            let packed =
                pack::pack(&parts.iter().map(item).collect::<Vec<_>>(), self.routes[parts[0].lane].chunk_bytes);
            groups.extend(packed.into_iter().map(|group| group.into_iter().map(|at| start + at).collect()));
            start += parts.len();
        }
        // The ultra tier is an addition, so under a cap it goes after everything else.
        groups.sort_by_cached_key(|group| {
            let risk = group.iter().map(|&at| self.members[fresh[at].member].risk).min();
            (self.routes[fresh[group[0]].lane].lane.is_ultra(), risk)
        });

        let mut fresh: Vec<Option<Part>> = fresh.into_iter().map(Some).collect();
        let mut homes: Vec<Vec<usize>> = vec![Vec::new(); self.cohorts.len()];
        let mut chunks: Vec<Chunk> = Vec::new();
        for group in groups {
            let parts: Vec<Part> = group.into_iter().filter_map(|at| fresh[at].take()).collect();
            let lane = parts[0].lane;
            for part in &parts {
                let home = &mut homes[part.cohort];
                if home.last().is_none_or(|&last| chunks.get(last).is_some_and(|chunk| chunk.lane == lane)) {
                    home.push(chunks.len());
                }
            }
            let pieces = parts.into_iter().map(|part| part.piece).collect();
            chunks.push(self.briefs.chunk(lane, &self.routes[lane].lane, pieces, &earlier.memory));
        }
        (chunks, homes)
    }

    /// A fix often leaves the quoted line alone, so a finding whose cohort has changed goes before a verifier again.
    fn assign_rechecks(
        &self,
        priors: &[Prior],
        earlier: &Earlier,
        unchanged: &[bool],
        homes: &[Vec<usize>],
        chunks: &mut [Chunk],
    ) {
        let has_changed = |cohort: &Cohort| cohort.files.iter().any(|&member| !unchanged[self.positions[member]]);
        let cohorts = self.cohorts.iter().zip(homes).filter(|(cohort, _)| has_changed(cohort));
        let homes: HashMap<&str, &Vec<usize>> = cohorts
            .flat_map(|(cohort, home)| cohort.files.iter().map(move |&at| (self.members[at].path, home)))
            .collect();
        let mut triaged: Vec<_> = priors.iter().map(|prior| prior.tracked.clone()).collect();
        judge::apply_triage(&mut triaged, &earlier.triage);
        for (prior, triaged) in priors.iter().zip(triaged) {
            let finding = &prior.tracked.finding;
            let Some(home) = homes.get(finding.path.as_str()) else { continue };
            let shows = |piece: &Piece| {
                piece.diff.path == finding.path
                    && finding.line().is_none_or(|n| piece.diff.numbered().any(|l| l.number() == n))
            };
            let chunk = home.iter().find(|&&chunk| chunks[chunk].pieces.iter().any(shows)).or(home.first());
            let open = prior.fate == Fate::Intact && triaged.finding.is_live() && !finding.is_check();
            if let Some(&chunk) = chunk.filter(|_| open) {
                chunks[chunk].rechecks.push((prior.tracked.id.clone(), finding.clone()));
            }
        }
    }

    fn jobs(&self, briefing: &Briefing, chunks: Vec<Chunk>, homes: &[Vec<usize>], overview: &Overview) -> Vec<Job> {
        let Some(model) = self.model.filter(|_| !chunks.is_empty()) else { return Vec::new() };
        let sample = |cohorts: &[usize]| {
            let files = |&cohort: &usize| self.cohorts[cohort].files.iter().map(|&member| self.diff(member)).collect();
            sample::take(&cohorts.iter().map(files).collect::<Vec<_>>(), model)
        };
        let mut cohorts: Vec<usize> = (0..self.cohorts.len()).collect();
        let questions = briefing.questions.is_none().then(|| Job::Questions(sample(&cohorts)));

        // A cohort of which only a part is read this round was split just as much as one that took two chunks.
        let is_reused = |&member: &usize| self.files[self.positions[member]].file.status == FileStatus::Reused;
        let is_split = |cohort: usize| homes[cohort].len() > 1 || self.cohorts[cohort].files.iter().any(is_reused);
        cohorts.retain(|&cohort| overview.summary.is_empty() || !homes[cohort].is_empty());
        cohorts.sort_by_cached_key(|&cohort| !is_split(cohort));
        let note = |&cohort: &usize| {
            let Cohort { key, name, files } = &self.cohorts[cohort];
            let parts = if is_split(cohort) { ", read in several parts" } else { "" };
            let description = format!("{} ({}{parts})", text::one_line(name, 200), text::counted(files.len(), "file"));
            CohortNote { key: key.clone(), description }
        };
        let synthesis = Job::Synthesis(SynthesisTask {
            sample: sample(&cohorts),
            cohorts: cohorts.iter().take(LEADING_COHORTS).map(note).collect(),
            earlier_summary: [&overview.summary]
                .into_iter()
                .chain(&overview.walkthrough)
                .cloned()
                .collect::<Vec<_>>()
                .join("\n- "),
            known: Vec::new(),
        });
        questions.into_iter().chain(chunks.into_iter().map(Job::Chunk)).chain([synthesis]).collect()
    }
}

fn planned_file(file: &FileDiff, skip: Option<String>, no_model: bool) -> PlannedFile {
    let (status, reason) = match skip {
        Some(reason) => (FileStatus::Skipped, Some(reason)),
        None if no_model => (FileStatus::Unreviewed, Some("no model was used".to_owned())),
        None => (FileStatus::Reused, None),
    };
    let count = |kind| u32::try_from(file.count(kind)).unwrap_or(u32::MAX);
    PlannedFile {
        file: report::File {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            status,
            reason,
            additions: count(LineKind::Added),
            deletions: count(LineKind::Removed),
        },
        patch_hash: file.patch_hash(),
        needs: Vec::new(),
    }
}

fn moved(mut findings: Vec<Finding>, diff: &FileDiff, fixed: &BTreeSet<String>) -> Vec<Finding> {
    findings.retain(|finding| !fixed.contains(&finding.mark()));
    if !findings.is_empty() {
        let lines = Lines::of(diff);
        for finding in &mut findings {
            priors::follow(finding, &lines);
        }
    }
    findings
}

fn planned_chunk(briefing: &Briefing, number: u32, job: &Job) -> Option<PlannedChunk> {
    let (Job::Chunk(chunk), Some(lane)) = (job, briefing.lane_of(job)) else { return None };
    let mut files: Vec<String> = chunk.pieces.iter().map(|piece| piece.diff.path.clone()).collect();
    files.dedup();
    let chunk = report::Chunk {
        reviewers: lane.reviewers.iter().map(|reviewer| reviewer.author.name.clone()).collect(),
        files,
        tokens: text::tokens_in(chunk.pieces.iter().map(|piece| piece.diff.size()).sum()),
        ..report::Chunk::default()
    };
    Some(PlannedChunk { job: number, chunk })
}
