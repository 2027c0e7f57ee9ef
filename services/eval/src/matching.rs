//! Matches the findings of one review to the labels of its case, one to one.

use reviewfleet_domain::report::ReportedFinding;
use reviewfleet_domain::status::Status;
use serde::Serialize;

use crate::{Label, LineSpan, Subject};

/// How many lines from a label a finding may be.
const NEAR: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Matches {
    pub hits: Vec<Hit>,
    pub misses: Vec<Miss>,
    pub extras: Vec<Extra>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// Its position among the labels of the case, from 0.
    pub label: usize,
    pub note: String,
    pub finding: String,
    pub place: String,
    pub title: String,
    /// The label does not say what it is about, so the finding may be about something else.
    pub by_place_alone: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Miss {
    pub label: usize,
    pub place: String,
    pub note: String,
    /// What came closest, for whoever checks the matching.
    pub hint: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Extra {
    pub finding: String,
    pub place: String,
    pub title: String,
}

/// Counts the findings that a report shows without `--all`, each with its duplicates. Later triage is ignored.
pub fn match_findings(labels: &[Label], findings: &[ReportedFinding]) -> Matches {
    let unrefuted = || findings.iter().filter(|finding| finding.status != Status::Refuted);
    let shown: Vec<_> = unrefuted().filter(|finding| finding.duplicate_of.is_none() && !finding.folded).collect();
    let candidates = |label: &Label| {
        let nearest = |original: &ReportedFinding| {
            let group =
                unrefuted().filter(|one| one.id == original.id || one.duplicate_of.as_ref() == Some(&original.id));
            group.filter_map(|finding| fit(label, finding)).min()
        };
        let mut near: Vec<_> = shown.iter().enumerate().filter_map(|(at, one)| Some((nearest(one)?, at))).collect();
        near.sort_unstable();
        near.into_iter().map(|(_, at)| at).collect()
    };
    let candidates: Vec<Vec<usize>> = labels.iter().map(candidates).collect();
    let mut label_of = vec![None; shown.len()];
    for label in 0..labels.len() {
        assign(label, &candidates, &mut label_of, &mut vec![false; shown.len()]);
    }

    let mut matches = Matches::default();
    for (finding, label) in shown.into_iter().zip(label_of) {
        let place = places(finding).next().map_or_else(|| finding.path.clone(), |place| place.to_string());
        let (finding, title) = (finding.id.clone(), finding.title.clone());
        match label {
            Some(label) => {
                let (note, by_place_alone) = (labels[label].note.clone(), labels[label].subject == Subject::Unknown);
                matches.hits.push(Hit { label, note, finding, place, title, by_place_alone });
            }
            None => matches.extras.push(Extra { finding, place, title }),
        }
    }
    for (at, label) in labels.iter().enumerate().filter(|(at, _)| matches.hits.iter().all(|hit| hit.label != *at)) {
        let place = label.places.first().map(LineSpan::to_string).unwrap_or_default();
        let hint =
            if candidates[at].is_empty() { hint(label, findings) } else { Some("its finding counts for another") };
        matches.misses.push(Miss { label: at, place, note: label.note.clone(), hint });
    }
    matches
}

/// Gives the label a finding, and moves other labels on to make room, so that as many as possible have one.
fn assign(label: usize, candidates: &[Vec<usize>], label_of: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    let free = candidates[label].iter().copied().find(|&finding| label_of[finding].is_none());
    let taken = free.or_else(|| {
        candidates[label].iter().copied().find(|&finding| {
            !std::mem::replace(&mut tried[finding], true)
                && label_of[finding].is_some_and(|other| assign(other, candidates, label_of, tried))
        })
    });
    taken.inspect(|&finding| label_of[finding] = Some(label)).is_some()
}

fn hint(label: &Label, findings: &[ReportedFinding]) -> Option<&'static str> {
    match findings.iter().find(|finding| fit(label, finding).is_some()) {
        Some(finding) if finding.status == Status::Refuted => Some("found, but refuted"),
        Some(_) => Some("found, but folded"),
        None => findings.iter().find_map(|one| distance(label, one)).map(|_| "a finding there is worded otherwise"),
    }
}

/// The distance in lines, if both place and subject agree.
fn fit(label: &Label, finding: &ReportedFinding) -> Option<u32> {
    distance(label, finding).filter(|_| label.subject.fits(&label.note, &format!("{} {}", finding.title, finding.body)))
}

fn distance(label: &Label, finding: &ReportedFinding) -> Option<u32> {
    let between = |a: &LineSpan, b: &LineSpan| {
        let lines = a.first.saturating_sub(b.last).max(b.first.saturating_sub(a.last));
        (a.path == b.path && a.removed == b.removed && lines <= NEAR).then_some(lines)
    };
    places(finding).filter_map(|found| label.places.iter().filter_map(|place| between(place, &found)).min()).min()
}

fn places(finding: &ReportedFinding) -> impl Iterator<Item = LineSpan> {
    let own = finding.line.map(|line| (&finding.path, line, finding.end_line.unwrap_or(line).max(line)));
    let others = finding.also_at.iter().map(|other| (&other.path, other.line, other.line));
    let removed = finding.on_removed_line;
    own.into_iter().chain(others).map(move |(path, first, last)| LineSpan { path: path.clone(), first, last, removed })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(line: u32, words: &[&str]) -> Label {
        let place = LineSpan { path: "a.py".into(), first: line, last: line, removed: false };
        let words: Vec<String> = words.iter().map(ToString::to_string).collect();
        let subject = if words.is_empty() { Subject::Unknown } else { Subject::Words(words) };
        Label { places: vec![place], note: String::new(), subject }
    }

    fn finding(line: u32, title: &str) -> ReportedFinding {
        let (id, path) = (format!("{line} {title}"), "a.py".into());
        ReportedFinding { id, path, line: Some(line), title: title.into(), ..ReportedFinding::default() }
    }

    fn counts(labels: &[Label], findings: &[ReportedFinding]) -> [usize; 3] {
        let matches = match_findings(labels, findings);
        [matches.hits.len(), matches.misses.len(), matches.extras.len()]
    }

    #[test]
    fn a_hit_needs_the_place_and_the_subject() {
        let right = || finding(10, "Divides by zero");
        let cases = [
            (finding(12, "Divides by zero"), [1, 0, 0], None),
            (ReportedFinding { line: Some(2), end_line: Some(8), ..right() }, [1, 0, 0], None),
            (ReportedFinding { status: Status::Dismissed, ..right() }, [1, 0, 0], None),
            (finding(13, "Divides by zero"), [0, 1, 1], None),
            (ReportedFinding { path: "b.py".into(), ..right() }, [0, 1, 1], None),
            (ReportedFinding { on_removed_line: true, ..right() }, [0, 1, 1], None),
            (ReportedFinding { line: None, ..right() }, [0, 1, 1], None),
            (finding(10, "A poor name"), [0, 1, 1], Some("a finding there is worded otherwise")),
            (ReportedFinding { folded: true, ..right() }, [0, 1, 0], Some("found, but folded")),
            (ReportedFinding { status: Status::Refuted, ..right() }, [0, 1, 0], Some("found, but refuted")),
        ];
        for (finding, expected, hint) in cases {
            let (labels, findings) = ([label(10, &["zero"])], [finding]);
            assert_eq!(counts(&labels, &findings), expected, "{findings:?}");
            assert_eq!(match_findings(&labels, &findings).misses.first().and_then(|miss| miss.hint), hint);
        }
    }

    #[test]
    fn each_is_matched_once_and_as_many_as_can_be() {
        assert_eq!(counts(&[label(10, &[]), label(11, &[])], &[finding(10, "a")]), [1, 1, 0]);
        assert_eq!(counts(&[label(10, &[])], &[finding(10, "a"), finding(11, "b")]), [1, 0, 1]);
        // The first label's nearest finding is the only one that the second can have.
        assert_eq!(counts(&[label(10, &[]), label(12, &[])], &[finding(10, "a"), finding(8, "b")]), [2, 0, 0]);
    }

    #[test]
    fn a_duplicate_matches_for_its_original_and_is_no_extra() {
        let original = finding(14, "It crashes");
        let duplicate = ReportedFinding { duplicate_of: Some(original.id.clone()), ..finding(10, "By zero") };
        assert_eq!(counts(&[label(10, &["zero"])], &[original, duplicate]), [1, 0, 0]);
    }
}
