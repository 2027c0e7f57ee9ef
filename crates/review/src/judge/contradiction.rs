//! A reviewer sees one chunk, and easily takes a file that it was not shown for one that was not changed.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::finding::Finding;
use crate::kinds;
use crate::report::File;

static NOT_UPDATED: LazyLock<Regex> = LazyLock::new(|| {
    let denial = r"(?:\bnot|n't|\bnever|\bwithout|\bno|\bmissing|\b(?:fails?|failed|forg[eo]ts?) to)";
    let verb = r"(?:updat|chang|modif|touch|adjust|regenerat)";
    Regex::new(&format!(r"(?i){denial}\s+(?:\w+\s+){{0,2}}{verb}|\bun(?:changed|touched|modified)\b"))
        .expect("the pattern is valid")
});

/// In "the cache is not updated when client.py writes", the file is in another clause than the denial.
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\n;,]|\. | (?:but|so|when|whenever|while|if|unless|because|since|after|before) ")
        .expect("the pattern is valid")
});

/// Lowers each P0 and P1 that says a file was not updated, when the change does update it.
pub fn demote<'a>(findings: impl Iterator<Item = &'a mut Finding>, files: &[File]) {
    let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
    for file in files {
        by_name.entry(kinds::file_name(&file.path)).or_default().push(&file.path);
    }
    for finding in findings.filter(|finding| finding.priority().is_serious() && !finding.is_check()) {
        let text = format!("{}\n{}", finding.title, finding.body);
        let clauses = CLAUSE_END.split(&text);
        let words = clauses.filter(|clause| NOT_UPDATED.is_match(clause)).flat_map(|clause| {
            clause.split(|c: char| c.is_whitespace() || "`'\"():".contains(c)).map(|word| word.trim_end_matches('.'))
        });
        let changed = words.filter(|word| word.contains(['.', '/'])).find_map(|word| {
            let is_meant = |path: &&&str| **path == word || path.ends_with(&format!("/{word}"));
            let meant: Vec<&&str> = by_name.get(kinds::file_name(word))?.iter().filter(is_meant).collect();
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
    use crate::finding::{Opinion, Priority};

    #[test]
    fn only_a_claim_that_the_change_contradicts_is_lowered() {
        let files = ["src/api.py", "src/client.py"].map(|path| File { path: path.into(), ..File::default() });
        let cases = [
            ("The signature changed, but src/client.py was not updated.", Priority::P2),
            ("`client.py` hasn't been changed to match", Priority::P2),
            ("It renames the field without updating client.py", Priority::P2),
            ("docs/client.py was not updated.", Priority::P1),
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
