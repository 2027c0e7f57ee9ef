//! Where reviewers read the same lines very differently, a person should look.

use std::collections::BTreeMap;

use reviewfleet_domain::finding::{Kind, Opinion};
use reviewfleet_domain::outcome::TrackedFinding;
use reviewfleet_domain::report::Disagreement;

pub fn find(findings: &[TrackedFinding]) -> Vec<Disagreement> {
    let mut by_path: BTreeMap<&str, Vec<&TrackedFinding>> = BTreeMap::new();
    for tracked in findings.iter().filter(|tracked| tracked.finding.is_live() && !tracked.finding.is_check()) {
        by_path.entry(&tracked.finding.path).or_default().push(tracked);
    }
    let mut found: BTreeMap<(&str, u32), Disagreement> = BTreeMap::new();
    for (path, findings) in by_path {
        for (at, one) in findings.iter().enumerate() {
            // A finding is compared with itself too, since it may hold several opinions.
            for other in &findings[at..] {
                let (Some(here), Some(there)) = (&one.finding.anchor, &other.finding.anchor) else { continue };
                let mut pairs = one.finding.opinions().flat_map(|a| other.finding.opinions().map(move |b| (a, b)));
                if here.distance(there) == Some(0)
                    && let Some((a, b)) = pairs.find(|(a, b)| differ(a, b))
                {
                    let line = here.line.max(there.line);
                    let description = format!(
                        "{} sees a {} {}, {} a {} {}",
                        a.author.name, a.priority, a.kind, b.author.name, b.priority, b.kind
                    );
                    let entry = Disagreement { path: path.to_owned(), line, findings: Vec::new(), description };
                    let ids = &mut found.entry((path, line)).or_insert(entry).findings;
                    for id in [&one.id, &other.id] {
                        if !ids.contains(id) {
                            ids.push(id.clone());
                        }
                    }
                }
            }
        }
    }
    found.into_values().collect()
}

fn differ(a: &Opinion, b: &Opinion) -> bool {
    let kinds = matches!((a.kind, b.kind), (Kind::Bug, Kind::Suggestion) | (Kind::Suggestion, Kind::Bug));
    a.author != b.author && (kinds || (a.priority as u8).abs_diff(b.priority as u8) >= 2)
}
