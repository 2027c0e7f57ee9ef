//! Findings that need no model.

use std::collections::HashMap;

use reviewfleet_diff::{FileDiff, Lines};
use reviewfleet_domain::change::{Credential, Gathered};
use reviewfleet_domain::finding::{Author, Category, Finding, Opinion, Priority, Role};
use reviewfleet_domain::paths;

pub fn credentials(change: &Gathered, in_scope: impl Fn(&FileDiff) -> bool) -> Vec<Finding> {
    let mut by_path: HashMap<&str, Vec<&Credential>> = HashMap::new();
    for credential in &change.credentials {
        by_path.entry(&credential.path).or_default().push(credential);
    }
    let mut findings = Vec::new();
    for file in change.files.iter().filter(|file| in_scope(file)) {
        let Some(credentials) = by_path.get(file.path.as_str()) else { continue };
        let lines = Lines::of(file);
        findings.extend(credentials.iter().map(|credential| added_credential(credential, &lines)));
    }
    findings
}

fn added_credential(credential: &Credential, lines: &Lines) -> Finding {
    let (priority, confidence) = match credential {
        Credential { public: true, certain: true, .. } => (Priority::P2, 0.5),
        Credential { public: true, .. } => (Priority::P3, 0.5),
        Credential { certain: true, .. } => (Priority::P0, 0.9),
        Credential { path, .. } if paths::is_test(path) => (Priority::P2, 0.5),
        _ => (Priority::P1, 0.7),
    };
    let (title, body, failure_scenario) = if credential.public {
        (
            "Public or allowed value added",
            "Values of this kind are meant to be published, or the line is marked as allowed. Check that it grants no \
             more than anyone may have.",
            "If it is not public after all, anyone who can read the repository can use it.",
        )
    } else {
        (
            "Credential added",
            "Revoke it, and load its successor from the environment or a secret store. A later commit that removes it \
             leaves it in the history.",
            "Anyone who can read the repository or its history can use it.",
        )
    };
    let anchor = lines.at(credential.line);
    Finding {
        opinion: Opinion { author: Author::new("secrets", Role::Check), priority, confidence, ..Opinion::default() },
        category: Category::Security,
        tag: credential.tag,
        path: credential.path.clone(),
        quote: anchor.iter().flat_map(|anchor| anchor.quoted()).collect(),
        anchor,
        title: format!("{title}: {}", credential.kind),
        body: format!("{body} It was withheld from the model and from this report."),
        failure_scenario: failure_scenario.into(),
        ..Finding::default()
    }
}
