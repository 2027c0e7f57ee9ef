//! Gives findings their ids, and says what is new, carried and resolved since the last round.

use std::collections::{BTreeMap, HashMap, HashSet};

use reviewfleet_domain::digest;
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::outcome::TrackedFinding;
use reviewfleet_domain::partial::Fix;
use reviewfleet_domain::plan::{Fate, Prior};
use reviewfleet_domain::report::{Delta, File, FileStatus};
use reviewfleet_domain::status::{Actor, Move, Status};

use super::merge_equal;
use crate::wording::{self, ALIKE, VERY_ALIKE, Words};

pub struct Round<'a> {
    pub change: &'a str,
    pub now_ms: i64,
    pub files: &'a [File],
    /// The earlier findings that a verifier saw fixed, by id.
    pub fixes: &'a BTreeMap<String, Fix>,
}

impl Round<'_> {
    pub fn track(
        &self,
        fresh: Vec<Finding>,
        reused: Vec<Finding>,
        priors: Vec<Prior>,
        fixed: &mut BTreeMap<String, Fix>,
    ) -> Vec<TrackedFinding> {
        let found_afresh: HashSet<_> = fresh.iter().map(Finding::fingerprint).collect();
        let findings = merge_equal(fresh.into_iter().chain(reused).collect());
        let matches = pair_up(&findings, &priors);
        let mut taken: HashSet<String> = priors.iter().map(|prior| prior.tracked.id.clone()).collect();
        let mut priors: Vec<Option<Prior>> = priors.into_iter().map(Some).collect();

        let (mut tracked, mut tries) = (Vec::new(), HashMap::new());
        for (finding, prior) in findings.into_iter().zip(matches) {
            let afresh = found_afresh.contains(&finding.fingerprint());
            let (id, delta, found_ms) = match prior.and_then(|at| priors[at].take()) {
                Some(Prior { tracked: old, .. }) => {
                    (old.id, Delta::Carried, if afresh { self.now_ms } else { old.found_ms })
                }
                None => {
                    (self.new_id(&finding, &mut taken, &mut tries), Delta::New, if afresh { self.now_ms } else { 0 })
                }
            };
            if afresh {
                fixed.remove(&finding.mark());
            }
            tracked.push((TrackedFinding { id, finding, delta, found_ms, ..TrackedFinding::default() }, afresh));
        }
        let statuses: HashMap<&str, FileStatus> =
            self.files.iter().map(|file| (file.path.as_str(), file.status)).collect();
        tracked.extend(priors.into_iter().flatten().filter_map(|prior| Some((unrepeated(prior, &statuses)?, false))));

        for (tracked, afresh) in &mut tracked {
            let fix = self.fixes.get(&tracked.id).filter(|_| !*afresh);
            // A refuted finding is checked for a fix only while a person's word keeps it open.
            if fix.is_some() && tracked.finding.standing.status() == Status::Refuted {
                let _ = tracked.finding.standing.make(Move::Reopen(Actor::Program), "A person had kept it open.");
            }
            if let Some(fix) = fix
                && tracked.finding.standing.make(Move::Resolve(Actor::Verifier), &fix.why).is_ok()
            {
                tracked.delta = Delta::Resolved;
                fixed.insert(tracked.finding.mark(), fix.clone());
            }
            if tracked.delta == Delta::Resolved {
                tracked.resolved_ms = self.now_ms;
            }
        }
        tracked.into_iter().map(|(tracked, _)| tracked).collect()
    }

    /// Derived, so that triage still applies when the rounds before have expired.
    fn new_id(&self, finding: &Finding, taken: &mut HashSet<String>, tries: &mut HashMap<String, u32>) -> String {
        let mark = finding.mark();
        let tries = tries.entry(mark.clone()).or_default();
        loop {
            *tries += 1;
            let id = digest([self.change, &mark, &tries.to_string()])[..10].to_owned();
            if taken.insert(id.clone()) {
                return id;
            }
        }
    }
}

/// What becomes of an earlier finding that nothing in this round repeats.
fn unrepeated(Prior { mut tracked, fate }: Prior, statuses: &HashMap<&str, FileStatus>) -> Option<TrackedFinding> {
    let resolution = match (fate, statuses.get(tracked.finding.path.as_str())) {
        // A person has reopened it since, and only a person closes it again.
        _ if tracked.finding.standing.status() == Status::Resolved => None,
        _ if tracked.finding.is_check() => Some("The check no longer finds it."),
        (Fate::Intact, _) | (Fate::CodeChanged, Some(FileStatus::Unreviewed)) => None,
        (_, None) if tracked.outside_hunks => Some("The file that led to it is no longer part of the change."),
        (Fate::FileLeft, _) | (_, None) => Some("Its file is no longer part of the change."),
        (Fate::CodeChanged, Some(FileStatus::Skipped)) => Some("Its code has changed, and its file is now skipped."),
        (Fate::CodeChanged, Some(_)) => Some("Its code has changed, and a new reading does not repeat it."),
    };
    tracked.awaits_reading = fate != Fate::Intact && resolution.is_none();
    tracked.delta = if resolution.is_some() { Delta::Resolved } else { Delta::Carried };
    if let Some(why) = resolution {
        // A refuted finding cannot be resolved, and simply goes with its code.
        tracked.finding.standing.make(Move::Resolve(Actor::Program), why).ok()?;
    }
    Some(tracked)
}

/// For each finding, the earlier one that it repeats. The surest pairs are made first.
fn pair_up(findings: &[Finding], priors: &[Prior]) -> Vec<Option<usize>> {
    let mut by_path: HashMap<&str, Vec<(usize, Words)>> = HashMap::new();
    let mut checked: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, old) in priors.iter().map(|prior| &prior.tracked.finding).enumerate().rev() {
        if old.is_check() {
            checked.entry(old.mark()).or_default().push(at);
        } else {
            by_path.entry(&old.path).or_default().push((at, Words::of(old)));
        }
    }
    let mut pairs = Vec::new();
    for (at, finding) in findings.iter().enumerate() {
        // Another secret must not inherit a dismissal, so a check's finding repeats only its exact self.
        if finding.is_check() {
            pairs.extend(checked.get_mut(&finding.mark()).and_then(Vec::pop).map(|prior| (2.0, 0, at, prior)));
            continue;
        }
        let Some(candidates) = by_path.get(finding.path.as_str()) else { continue };
        let words = Words::of(finding);
        for (prior, old_words) in candidates {
            let old_line = priors[*prior].tracked.finding.line();
            let apart = old_line.unwrap_or(0).abs_diff(finding.line().unwrap_or(0));
            pairs.extend(
                sameness(finding, &priors[*prior], || words.likeness(old_words)).map(|s| (s, apart, at, *prior)),
            );
        }
    }
    pairs.sort_by(|a: &(f64, u32, usize, usize), b| b.0.total_cmp(&a.0).then((a.1, a.2, a.3).cmp(&(b.1, b.2, b.3))));
    let (mut matches, mut used) = (vec![None; findings.len()], HashSet::new());
    for (_, _, finding, prior) in pairs {
        if matches[finding].is_none() && used.insert(prior) {
            matches[finding] = Some(prior);
        }
    }
    matches
}

/// How surely a finding repeats an earlier one, if it does.
fn sameness(finding: &Finding, prior: &Prior, likeness: impl FnOnce() -> f64) -> Option<f64> {
    let old = &prior.tracked.finding;
    let intact = prior.fate == Fate::Intact;
    let overlap = matches!((&finding.anchor, &old.anchor), (Some(new), Some(old)) if new.distance(old) == Some(0));
    let unplaced = finding.anchor.is_none() || old.anchor.is_none();
    if finding.unstructured {
        return None;
    }
    if finding.plain_title() == old.plain_title() {
        return (!intact || overlap || unplaced).then_some(2.0);
    }
    // The earlier finding is replaced, so a weaker one in other words may not take its place.
    let as_strong = finding.priority() <= old.priority() && (finding.is_live() || !old.is_live());
    let bar = match (intact, overlap || (!intact && wording::are_near(finding, old))) {
        (_, true) => ALIKE,
        (false, false) => VERY_ALIKE,
        (true, false) => return None,
    };
    let comparable = (as_strong || !intact) && !wording::name_different_things(finding, old);
    comparable.then(likeness).filter(|likeness| *likeness >= bar)
}
