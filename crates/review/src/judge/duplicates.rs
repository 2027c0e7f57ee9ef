//! Several reports of one defect: equal ones become one finding, and alike ones a group.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use reviewfleet_domain::finding::{Author, Finding, Fingerprint};
use reviewfleet_domain::outcome::TrackedFinding;
use reviewfleet_domain::plan::{Fate, Prior};
use reviewfleet_domain::report::Delta;
use reviewfleet_domain::status::{Confirmation, Status};

use crate::wording::{self, ALIKE, Words};

/// Makes one finding of reports with the same path, line and title.
pub fn merge_equal(findings: Vec<Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    let mut seen: HashMap<Fingerprint, usize> = HashMap::new();
    for mut finding in findings {
        match seen.entry(finding.fingerprint()) {
            Entry::Vacant(entry) => {
                entry.insert(merged.len());
                merged.push(finding);
            }
            Entry::Occupied(entry) => {
                let kept = &mut merged[*entry.get()];
                if by_authority(&finding, kept).is_lt() {
                    std::mem::swap(kept, &mut finding);
                }
                for opinion in finding.opinions() {
                    if kept.opinions().all(|kept| kept.author != opinion.author) {
                        kept.seconds.push(opinion.clone());
                    }
                }
            }
        }
    }
    merged
}

/// A verifier's word outweighs any number of reviewers.
fn by_authority(a: &Finding, b: &Finding) -> Ordering {
    let rank = |finding: &Finding| (!finding.standing.is_verified(), finding.standing.status() != Status::Refuted);
    rank(a).cmp(&rank(b)).then(a.by_seriousness(b))
}

/// What the last round grouped stays together, since the synthesis that said so may not run again.
pub fn earlier_groups(priors: &[Prior]) -> Vec<Vec<Fingerprint>> {
    let mut groups: BTreeMap<usize, Vec<Fingerprint>> = BTreeMap::new();
    for Prior { tracked, .. } in priors.iter().filter(|prior| prior.fate == Fate::Intact) {
        groups.entry(tracked.group).or_default().push(tracked.finding.fingerprint());
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// Numbers the groups, and lets independent reviewers in a group confirm each other.
pub fn group(findings: &mut [TrackedFinding], known_duplicates: &[Vec<Fingerprint>]) {
    let mut by_path: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, TrackedFinding { finding, delta, .. }) in findings.iter().enumerate() {
        if !finding.is_check() && !finding.unstructured && *delta != Delta::Resolved {
            by_path.entry(&finding.path).or_default().push(at);
        }
    }
    let mut groups = Groups::of(findings.len());
    for members in by_path.values().filter(|members| members.len() > 1) {
        groups.join_alike(findings, members);
    }
    for fingerprints in known_duplicates {
        let members = fingerprints.iter().filter_map(|(path, ..)| by_path.get(path.as_str())).flatten();
        let named: Vec<usize> =
            members.copied().filter(|&at| fingerprints.contains(&findings[at].finding.fingerprint())).collect();
        named.windows(2).for_each(|pair| groups.join(pair[0], pair[1]));
    }

    for (group, members) in groups.members.iter().enumerate() {
        let live = members.iter().map(|&at| &findings[at].finding).filter(|finding| finding.is_live());
        let peers: Vec<Author> = live.flat_map(Finding::opinions).map(|opinion| opinion.author.clone()).collect();
        for &at in members {
            findings[at].group = group;
            confirm_by_peer(&mut findings[at].finding, &peers);
        }
    }
}

fn confirm_by_peer(finding: &mut Finding, peers: &[Author]) {
    for peer in peers {
        if finding.standing.status() == Status::Open
            && let Some(confirmation) = Confirmation::by_peer(finding, peer)
        {
            let _ = confirmation.record("A separate reading found it too.");
        }
    }
}

struct Groups {
    of: Vec<usize>,
    members: Vec<Vec<usize>>,
}

impl Groups {
    fn of(count: usize) -> Self {
        Self { of: (0..count).collect(), members: (0..count).map(|at| vec![at]).collect() }
    }

    fn join(&mut self, a: usize, b: usize) {
        let (kept, gone) = (self.of[a].min(self.of[b]), self.of[a].max(self.of[b]));
        if kept != gone {
            for member in std::mem::take(&mut self.members[gone]) {
                self.of[member] = kept;
                self.members[kept].push(member);
            }
        }
    }

    /// Two groups join when their members are alike on average, so that one wordy report cannot chain two defects.
    fn join_alike(&mut self, findings: &[TrackedFinding], members: &[usize]) {
        let words: Vec<Words> = members.iter().map(|&at| Words::of(&findings[at].finding)).collect();
        let mut pairs: Vec<((usize, usize), f64)> = Vec::new();
        for (i, &a) in members.iter().enumerate() {
            for (j, &b) in members.iter().enumerate().skip(i + 1) {
                let (first, second) = (&findings[a].finding, &findings[b].finding);
                let same_place = || first.line() == second.line() && first.anchor.is_some();
                if wording::are_near(first, second) && (same_place() || !wording::name_different_things(first, second))
                {
                    pairs.push(((a, b), words[i].likeness(&words[j])));
                }
            }
        }
        let likeness: HashMap<(usize, usize), f64> = pairs.iter().copied().collect();
        pairs.retain(|(_, likeness)| *likeness >= ALIKE);
        pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
        for ((a, b), _) in pairs {
            let (ones, others) = (&self.members[self.of[a]], &self.members[self.of[b]]);
            let across = ones.iter().flat_map(|&a| others.iter().map(move |&b| (a.min(b), a.max(b))));
            if self.of[a] != self.of[b]
                && across.filter_map(|pair| likeness.get(&pair)).sum::<f64>()
                    >= ALIKE * (ones.len() * others.len()) as f64
            {
                self.join(a, b);
            }
        }
    }
}
