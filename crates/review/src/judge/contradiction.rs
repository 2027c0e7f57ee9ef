//! A reviewer sees one chunk, and easily takes a file that it was not shown for one that was not changed.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::paths;
use reviewfleet_domain::report::File;

/// The file has to be what the denial is about. In "the cache is not updated when client.py writes", it is not.
static NOT_UPDATED: LazyLock<Regex> = LazyLock::new(|| {
    let file = r"[`'\x22]?([\w./-]*[./][\w-]+)[`'\x22]?";
    let done = "(?:updated|changed|modified|touched|adjusted|regenerated)";
    let doing = "(?:updat|chang|modify|touch|adjust|regenerat)(?:e|ing)?";
    let passive = format!(
        r"{file},? (?:\w+ ){{0,2}}?(?:(?:not|never|\w+n't) (?:\w+ ){{0,2}}?{done}|un(?:changed|touched|modified))\b"
    );
    let active = format!(
        r"(?:\bnot|n't|\bnever|\bwithout|\b(?:fails?|failed|forg[eo]ts?) to) (?:also )?{doing} (?:the )?{file}"
    );
    Regex::new(&format!("(?i){passive}|{active}")).expect("the pattern is valid")
});

/// Lowers each P0 and P1 that says a file was not updated, when the change does update it.
pub fn demote<'a>(findings: impl Iterator<Item = &'a mut Finding>, files: &[File]) {
    let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
    for file in files {
        by_name.entry(paths::file_name(&file.path)).or_default().push(&file.path);
    }
    for finding in findings.filter(|finding| finding.priority().is_serious() && !finding.is_check()) {
        let text = format!("{}\n{}", finding.title, finding.body);
        let mut named = NOT_UPDATED.captures_iter(&text).filter_map(|claim| claim.get(1).or(claim.get(2)));
        let changed = named.find_map(|word| {
            let word = word.as_str();
            let is_meant = |path: &&&str| **path == word || path.ends_with(&format!("/{word}"));
            let meant: Vec<&&str> = by_name.get(paths::file_name(word))?.iter().filter(is_meant).collect();
            (!meant.contains(&&finding.path.as_str())).then(|| meant.first().copied())?
        });
        if let Some(path) = changed {
            finding.demote(&format!("it says that {path} was not updated, but this change updates it"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use reviewfleet_domain::finding::{Opinion, Priority};

    #[test]
    fn only_a_claim_that_the_change_contradicts_is_lowered() {
        let files = ["src/api.py", "src/client.py"].map(|path| File { path: path.into(), ..File::default() });
        let cases = [
            ("The signature changed, but src/client.py was not updated.", Priority::P2),
            ("`client.py` hasn't been changed to match", Priority::P2),
            ("It renames the field without updating client.py", Priority::P2),
            ("docs/client.py was not updated.", Priority::P1),
            ("No lock around updates to the balance in client.py", Priority::P1),
            ("client.py reads a total that is not updated.", Priority::P1),
            ("The caller in client.py is unchanged, and was not updated.", Priority::P2),
            ("worker.py was not updated.", Priority::P1),
            ("The cache in api.py is not updated after a write.", Priority::P1),
            ("The cache is not updated when client.py writes.", Priority::P1),
            ("client.py passes a string. The total is not updated.", Priority::P1),
        ];
        for (body, expected) in cases {
            let opinion = Opinion { priority: Priority::P1, ..Opinion::default() };
            let mut finding = Finding { opinion, path: "src/api.py".into(), body: body.into(), ..Finding::default() };
            demote([&mut finding].into_iter(), &files);
            assert_eq!(
                (finding.priority(), finding.notes.len()),
                (expected, usize::from(expected == Priority::P2)),
                "{body}"
            );
        }
    }
}
