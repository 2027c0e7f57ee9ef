//! Finds the last round's findings, and those of coverage, in this round's code.

use std::collections::{BTreeMap, HashMap};

use reviewfleet_diff::{Anchor, Change, FileDiff, LineKind, Lines};
use reviewfleet_domain::change::{Gathered, Passage};
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::outcome::{Outcome, TrackedFinding};
use reviewfleet_domain::partial::Fix;
use reviewfleet_domain::plan::{Fate, PlannedFile, Prior};
use reviewfleet_domain::status::Status;
use reviewfleet_domain::triage::Event;

use crate::judge;

/// This round's code: the diff, and the related code around it.
pub struct Code<'a> {
    change: &'a Gathered,
    by_path: HashMap<&'a str, &'a FileDiff>,
    lines: HashMap<&'a str, Lines<'a>>,
    passages: HashMap<&'a str, Vec<&'a Passage>>,
}

impl<'a> Code<'a> {
    pub fn of(change: &'a Gathered) -> Self {
        let mut passages: HashMap<&str, Vec<&Passage>> = HashMap::new();
        for related in change.facts.iter().flat_map(|facts| &facts.context) {
            passages.entry(&related.passage.path).or_default().push(&related.passage);
        }
        let by_path = change.files.iter().map(|file| (file.path.as_str(), file)).collect();
        Self { change, by_path, lines: HashMap::new(), passages }
    }

    /// Whether the line that showed a fix is still there.
    pub fn holds(&mut self, fix: &Fix) -> bool {
        self.diff_of(&fix.path).is_some_and(|lines| lines.find(&fix.quote, None).is_some())
            || Lines::of(&self.around(&fix.path)).find(&fix.quote, None).is_some()
    }

    /// The findings of a covered piece, at their present lines.
    pub fn reuse(
        &mut self,
        mut findings: Vec<Finding>,
        piece: Option<&FileDiff>,
        fixed: &BTreeMap<String, Fix>,
    ) -> Vec<Finding> {
        let piece = piece.filter(|_| !findings.is_empty()).map(|piece| (&piece.path, Lines::of(piece)));
        findings.retain_mut(|finding| {
            let is_in_piece = |finding: &mut Finding| {
                piece.as_ref().is_some_and(|(path, lines)| **path == finding.path && follow(finding, lines))
            };
            // The piece is unchanged, but other code that a finding sits on may not be.
            !fixed.contains_key(&finding.mark())
                && (finding.anchor.is_none()
                    || is_in_piece(finding)
                    || self.follow_in_diff(finding)
                    || self.follow_outside(finding)
                    || !self.by_path.contains_key(finding.path.as_str()))
        });
        findings.iter_mut().for_each(|finding| self.follow_other_places(finding));
        findings
    }

    /// Moves a finding's other places with their code, and drops those whose code is gone.
    fn follow_other_places(&mut self, finding: &mut Finding) {
        for mut place in std::mem::take(&mut finding.other_places) {
            let in_diff = self.diff_of(&place.path).and_then(|lines| lines.follow(&place.anchor));
            let is_untouched =
                place.anchor.kind == LineKind::Context && !self.by_path.contains_key(place.path.as_str());
            let untouched = is_untouched.then(|| place.anchor.clone());
            match in_diff.or_else(|| Lines::of(&self.around(&place.path)).follow(&place.anchor)).or(untouched) {
                // The finding has moved here, since its first place was fixed.
                Some(anchor) if place.path == finding.path && finding.line() == Some(anchor.line) => finding.drop_fix(),
                Some(anchor) => {
                    place.anchor = anchor;
                    place.replacement = place.replacement.filter(|_| finding.replacement.is_some());
                    finding.other_places.push(place);
                }
                None if place.replacement.is_some() => finding.drop_fix(),
                None => {}
            }
        }
    }

    /// Moves a finding with its code, and says whether that code is still there.
    fn follow(&mut self, tracked: &mut TrackedFinding) -> bool {
        if self.follow_in_diff(&mut tracked.finding) {
            return true;
        }
        // Code outside the hunks is absent from the diff for as long as nobody touches it.
        let removed = tracked.finding.anchor.clone().map(|anchor| Anchor { kind: LineKind::Removed, ..anchor });
        let is_removed = self
            .diff_of(&tracked.finding.path)
            .zip(removed)
            .is_some_and(|(lines, removed)| lines.follow(&removed).is_some());
        let is_untouched = tracked.outside_hunks && !is_removed;
        if is_untouched {
            self.follow_outside(&mut tracked.finding);
        }
        is_untouched
    }

    /// A repeated edit is still there while any of its copies is.
    fn follow_to_a_copy(&mut self, tracked: &mut TrackedFinding) -> bool {
        let moved = tracked.also_at.iter().find_map(|place| {
            let mut copy = Finding { path: place.path.clone(), ..tracked.finding.clone() };
            self.follow_in_diff(&mut copy).then_some(copy)
        });
        moved.map(|copy| tracked.finding = copy).is_some()
    }

    fn follow_in_diff(&mut self, finding: &mut Finding) -> bool {
        self.diff_of(&finding.path).is_some_and(|lines| follow(finding, lines))
    }

    fn follow_outside(&self, finding: &mut Finding) -> bool {
        follow(finding, &Lines::of(&self.around(&finding.path)))
    }

    fn diff_of(&mut self, path: &str) -> Option<&Lines<'a>> {
        let file = *self.by_path.get(path)?;
        Some(self.lines.entry(&file.path).or_insert_with(|| Lines::of(file)))
    }

    fn around(&self, path: &str) -> FileDiff {
        let passages = self.passages.get(path).into_iter().flatten();
        FileDiff {
            hunks: passages.flat_map(|passage| passage.as_diff("", |_| true).hunks).collect(),
            ..FileDiff::default()
        }
    }
}

pub fn relocate(earlier: Outcome, triage: &[Event], code: &mut Code) -> Vec<Prior> {
    let (files, by_path) = (&code.change.files, code.by_path.clone());
    let renamed = files.iter().filter(|file| file.change == Change::Renamed);
    let by_old_path: HashMap<&str, &FileDiff> =
        renamed.filter_map(|file| Some((file.old_path.as_deref()?, file))).collect();
    let earlier_files: HashMap<&str, _> = earlier
        .files
        .iter()
        .zip(&earlier.patch_hashes)
        .map(|(file, hash)| (file.path.as_str(), (file, hash)))
        .collect();
    // A file that the change adds and later renames is, against the base, simply a new file.
    let arrivals = files.iter().filter(|file| file.change == Change::Added && !earlier_files.contains_key(&*file.path));
    let arrivals: HashMap<String, &FileDiff> = arrivals.map(|file| (file.patch_hash(), file)).collect();
    let file_now = |path: &str| {
        let was = earlier_files.get(path);
        let base_path = was.and_then(|(file, _)| file.old_path.as_deref()).unwrap_or(path);
        (by_path.get(path).or_else(|| by_old_path.get(base_path)))
            .or_else(|| by_path.get(base_path))
            .or_else(|| arrivals.get(was?.1))
            .copied()
    };

    let mut triaged = earlier.findings.clone();
    judge::apply_triage(&mut triaged, triage);
    let mut priors = Vec::new();
    for (mut tracked, triaged) in earlier.findings.into_iter().zip(triaged) {
        let is_closed = tracked.finding.standing.status() == Status::Resolved && !triaged.finding.is_live();
        if tracked.finding.unstructured || is_closed {
            continue;
        }
        let was = earlier_files.get(tracked.finding.path.as_str());
        let cause = tracked.finding.cause.as_deref().and_then(file_now);
        let file = file_now(&tracked.finding.path);
        tracked.finding.cause = cause.map(|file| file.path.clone());
        tracked.finding.path = file.map_or(tracked.finding.path, |file| file.path.clone());

        let is_intact = match (file, tracked.finding.anchor.is_some()) {
            // A check runs afresh in every round.
            _ if tracked.finding.is_check() => false,
            (Some(file), false) => was.is_some_and(|(_, hash)| **hash == file.patch_hash()) && !tracked.awaits_reading,
            (None, false) => false,
            // A finding on a file that is not in the change stands while the file that led to it is.
            (None, true) if cause.is_none() => code.follow_to_a_copy(&mut tracked),
            (_, true) => code.follow(&mut tracked) || code.follow_to_a_copy(&mut tracked),
        };
        code.follow_other_places(&mut tracked.finding);
        let fate = match file {
            _ if is_intact => Fate::Intact,
            Some(_) => Fate::CodeChanged,
            None => Fate::FileLeft,
        };
        priors.push(Prior { tracked, fate });
    }
    priors
}

/// For each file, whether it is as the last round left it. A round with unfinished work vouches for no file, since the
/// search for a fix may be what it left undone.
pub fn unchanged_files(earlier: &Outcome, files: &[PlannedFile]) -> Vec<bool> {
    let finished =
        earlier.has_every_chunk() && earlier.degradations.iter().all(|degradation| degradation.pass != "verification");
    let hashes: HashMap<&String, &String> =
        earlier.files.iter().map(|file| &file.path).zip(&earlier.patch_hashes).collect();
    files.iter().map(|now| finished && hashes.get(&now.file.path) == Some(&&now.patch_hash)).collect()
}

fn follow(finding: &mut Finding, lines: &Lines) -> bool {
    let moved = finding.anchor.as_ref().and_then(|anchor| lines.follow(anchor));
    let found = moved.is_some();
    finding.anchor = moved.or(finding.anchor.take());
    found
}
