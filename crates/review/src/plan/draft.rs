//! The first half of planning, which needs nothing from earlier rounds: what is read, by whom, and in what pieces.

use std::borrow::Cow;
use std::collections::HashMap;

use reviewfleet_diff::{FileDiff, Hunk, LineKind};
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::job::Piece;
use reviewfleet_domain::models::{ModelSpec, Models};
use reviewfleet_domain::plan::PlannedFile;
use reviewfleet_domain::policy::Policy;
use reviewfleet_domain::report::{self, FileStatus};
use reviewfleet_domain::{Result, digest, digest_of};

use super::guidance::Guidance;
use super::intake::{self, Intake, Reading};
use super::lanes::{self, PlannedLane};
use super::repeats::Repeats;
use super::{checks, policy_check};
use crate::cohort::{self, Cohort, Member};
use crate::selection::{Selection, Skip};

pub struct Draft<'a> {
    pub(super) change: &'a Gathered,
    pub(super) policy: &'a Policy,
    pub(super) model: Option<&'a ModelSpec>,
    pub(super) verifier: Option<&'a ModelSpec>,
    pub(super) planned_lanes: Vec<PlannedLane>,
    pub(super) guidance: Guidance<'a>,
    /// One for each file of the change.
    pub(super) files: Vec<PlannedFile>,
    pub(super) checked: Vec<Finding>,
    /// The files that are not skipped, with their positions in the change.
    pub(super) members: Vec<Member<'a>>,
    pub(super) positions: Vec<usize>,
    /// For each member, what its reviewers are shown.
    pub(super) diffs: Vec<Cow<'a, FileDiff>>,
    pub(super) selection: Selection,
    pub(super) cohorts: Vec<Cohort>,
    pub(super) repeats: Repeats,
    /// By lane, then by cohort, then in reading order.
    pub(super) parts: Vec<Part>,
    /// For each member, the coverage key of what a synthesis finds in it.
    pub(super) spanning_keys: Vec<String>,
    /// A lane, a member, and another member in which that lane reads its edit.
    pub(super) read_elsewhere: Vec<(usize, usize, usize)>,
}

/// A piece, and where it belongs.
pub(super) struct Part {
    pub lane: usize,
    pub cohort: usize,
    pub member: usize,
    pub piece: Piece,
}

impl<'a> Draft<'a> {
    pub fn new(change: &'a Gathered, policy: &'a Policy, models: &'a Models) -> Result<Self> {
        let selection = Selection::new(change, policy)?;
        let verifier = lanes::verifier(change, policy, models)?;
        let planned_lanes =
            lanes::planned_lanes(change, policy, models, verifier, selection.opens_ultra(change, policy))?;
        let guidance = Guidance::new(change, policy, &selection)?;

        let has_reader = |path: &str| {
            planned_lanes.is_empty()
                || planned_lanes.iter().any(|planned_lane| planned_lane.reads(path) && !planned_lane.lane.is_ultra())
        };
        let with_facts = change.files.iter().map(|file| (file, guidance.facts.get(file.path.as_str()).copied()));
        let intakes = intake::decide(with_facts, (&selection, policy), has_reader);
        let files = change
            .files
            .iter()
            .zip(&intakes)
            .map(|(file, it)| planned_file(file, it, planned_lanes.is_empty()))
            .collect();
        let reading = |(position, intake)| if let Intake::Read(it) = intake { Some((position, it)) } else { None };
        let (positions, readings): (Vec<usize>, Vec<Reading>) =
            intakes.into_iter().enumerate().filter_map(reading).unzip();

        let members = members(change, &positions, &readings, &guidance);
        let mut draft = Self {
            checked: checks::credentials(change, |file| selection.left_out(file).is_none()),
            cohorts: cohort::group(&members),
            model: models.main.as_ref(),
            verifier,
            repeats: Repeats::default(),
            parts: Vec::new(),
            spanning_keys: Vec::new(),
            read_elsewhere: Vec::new(),
            change,
            policy,
            planned_lanes,
            guidance,
            files,
            members,
            positions,
            selection,
            diffs: readings.into_iter().map(|reading| reading.diff).collect(),
        };
        draft.checked.extend(policy_check::findings(change, &draft.selection));
        draft.cut();
        Ok(draft)
    }

    fn cut(&mut self) {
        let rules: Vec<String> = self.members.iter().map(|member| self.guidance.hash_for(member.path)).collect();
        let mut by_risk: Vec<usize> = (0..self.members.len()).collect();
        by_risk.sort_by_key(|&member| (self.members[member].risk, self.members[member].path));
        // Who still refers to a file is a question about that file alone.
        by_risk.retain(|&member| self.guidance.facts.get(self.members[member].path).is_none_or(|it| it.referrers == 0));
        let candidates = by_risk.into_iter().map(|member| (member, &*self.diffs[member], rules[member].as_str()));
        self.repeats = Repeats::find(candidates.collect());

        // A file is read again when a changed file that it depends on changes once more.
        let hash = |member: usize| &self.files[self.positions[member]].patch_hash;
        let used: Vec<String> =
            self.members.iter().map(|member| digest(member.uses.iter().map(|&used| hash(used)))).collect();
        let spanning_key = |(at, member): (usize, &Member)| digest(["synthesis", member.path, hash(at), &used[at]]);
        self.spanning_keys = self.members.iter().enumerate().map(spanning_key).collect();

        let (mut parts, mut read_elsewhere) = (Vec::new(), Vec::new());
        for (lane, planned_lane) in self.planned_lanes.iter().enumerate() {
            let readers = self.repeats.readers(|member| planned_lane.reads(self.members[member].path));
            for (cohort, Cohort { files, .. }) in self.cohorts.iter().enumerate() {
                for &member in files.iter().filter(|&&member| planned_lane.reads(self.members[member].path)) {
                    let others = self.repeats.read_in(&readers, member);
                    let pieces = if others.is_empty() {
                        self.diffs[member].split(planned_lane.coupled_bytes)
                    } else {
                        Vec::new()
                    };
                    read_elsewhere.extend(others.into_iter().map(|other| (lane, member, other)));
                    for (number, diff) in pieces.into_iter().enumerate() {
                        let Member { risk, dependants, .. } = self.members[member];
                        let has_second = planned_lane.lane.second_reader.is_some();
                        let concerns =
                            if has_second { super::risk::concerns(&diff, risk, dependants) } else { Vec::new() };
                        let key = digest([
                            &planned_lane.recipe,
                            &rules[member],
                            &used[member],
                            &diff.path,
                            &diff.patch_hash(),
                            &number.to_string(),
                        ]);
                        // A piece that was read once is not covered when it comes to need two readers.
                        let key = if concerns.is_empty() { key } else { digest([&key, "twice"]) };
                        parts.push(Part { lane, cohort, member, piece: Piece { key, diff, concerns } });
                    }
                }
            }
        }
        (self.parts, self.read_elsewhere) = (parts, read_elsewhere);
    }

    /// Equal for requests that are the same review. Caps and triage are no part of it.
    pub fn identity(&self) -> String {
        let recipes: Vec<&String> = self.planned_lanes.iter().map(|planned_lane| &planned_lane.recipe).collect();
        let Gathered { origin, files, base_files, credentials, comparisons, .. } = self.change;
        let marks: Vec<_> =
            self.change.facts.iter().filter(|facts| !facts.mark.is_empty()).map(|facts| &facts.path).collect();
        let (place, policy) = ((&origin.head, &self.change.pull_request), self.policy.departures());
        digest_of(&(place, files, base_files, marks, credentials, comparisons, policy, recipes))
    }

    pub fn models(&self) -> impl Iterator<Item = &ModelSpec> {
        self.model
            .into_iter()
            .chain(self.planned_lanes.iter().map(|planned_lane| &planned_lane.lane.model))
            .chain(self.verifier)
    }

    pub fn coverage_keys(&self) -> Vec<&str> {
        self.parts
            .iter()
            .map(|part| part.piece.key.as_str())
            .chain(self.spanning_keys.iter().map(String::as_str))
            .collect()
    }
}

fn members<'a>(
    change: &'a Gathered,
    positions: &[usize],
    readings: &[Reading],
    guidance: &Guidance<'a>,
) -> Vec<Member<'a>> {
    let files = || positions.iter().map(|&position| &change.files[position]);
    let by_path: HashMap<&str, usize> =
        files().enumerate().map(|(member, file)| (file.path.as_str(), member)).collect();
    let member = |(file, reading): (&'a FileDiff, &Reading)| {
        let facts = guidance.facts.get(file.path.as_str());
        let mut used: Vec<&String> =
            facts.iter().flat_map(|facts| &facts.uses).filter(|path| **path != file.path).collect();
        used.sort();
        used.dedup();
        Member {
            path: &file.path,
            package: facts.map_or("", |facts| &facts.package),
            risk: reading.risk,
            uses: used.into_iter().filter_map(|path| by_path.get(path.as_str()).copied()).collect(),
            dependants: facts.map_or(0, |facts| facts.dependants),
        }
    };
    let mut members: Vec<Member> = files().zip(readings).map(member).collect();
    cohort::link_tests(&mut members);
    members
}

fn planned_file(file: &FileDiff, intake: &Intake, no_model: bool) -> PlannedFile {
    let (status, reason, set_aside) = match intake {
        Intake::Skip(Skip { reason, set_aside }) => (FileStatus::Skipped, Some(reason.clone()), *set_aside),
        Intake::Read(_) if no_model => (FileStatus::Unreviewed, Some("no model was used".to_owned()), None),
        Intake::Read(_) => (FileStatus::Reused, None, None),
    };
    let count = |kind| u32::try_from(file.count(kind)).unwrap_or(u32::MAX);
    let span =
        |hunk: &Hunk| hunk.new_start..hunk.numbered().last().map_or(hunk.new_start, |line| line.new.saturating_add(1));
    PlannedFile {
        file: report::File {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            status,
            reason,
            set_aside,
            notes: if let Intake::Read(reading) = intake { reading.notes.clone() } else { Vec::new() },
            additions: count(LineKind::Added),
            deletions: count(LineKind::Removed),
            ..report::File::default()
        },
        patch_hash: file.patch_hash(),
        shown: file.hunks.iter().map(span).collect(),
        needs: Vec::new(),
    }
}
