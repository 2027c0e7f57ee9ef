//! Lookups in a change that came without its repository. All there is to read is the diff and its related code.

use std::collections::BTreeMap;

use reviewfleet_diff::LineKind;
use reviewfleet_domain::change::{Gathered, Passage};
use reviewfleet_domain::lookup::{Found, Lookup, LookupKind, MAX_RESULT_BYTES};
use reviewfleet_domain::policy::Exclusions;
use reviewfleet_domain::text::take_room;
use reviewfleet_domain::{generated, paths};

const MAX_KEPT_BYTES: usize = 16 << 20;
const MAX_HITS: usize = 30;
const CAVEAT: &str = "Only the change itself is at hand, not the repository, so what is missing here may still exist.";

/// The new side of every hunk, and the related code, as far as that is worth storing.
pub fn passages(change: &Gathered, excluded: &Exclusions) -> Vec<Passage> {
    let files = change.files.iter().filter(|file| !generated::is_lockfile(&file.path));
    let hunks = files.flat_map(|file| file.hunks.iter().map(move |hunk| (file, hunk))).map(|(file, hunk)| {
        let lines = hunk.lines.iter().filter(|line| line.kind != LineKind::Removed);
        let text = lines.flat_map(|line| [line.text.as_str(), "\n"]).collect();
        Passage { path: file.path.clone(), first_line: hunk.new_start, text }
    });
    let related = change.facts.iter().flat_map(|facts| &facts.context).map(|related| related.passage.clone());
    let mut room = MAX_KEPT_BYTES;
    hunks
        .chain(related)
        .filter(|passage| !excluded.matches(&passage.path))
        .filter(|passage| take_room(&mut room, passage.text.len()))
        .collect()
}

pub fn look_up(passages: &[Passage], lookup: &Lookup) -> Found {
    if matches!(lookup.kind, LookupKind::Base | LookupKind::List) {
        return Found { is_from_upload: true, ..Found::nothing(CAVEAT) };
    }
    let (wanted, first, last) = lookup.range();
    let is_read = lookup.kind == LookupKind::Read;
    let within = Lookup { target: lookup.within.clone(), ..Lookup::default() };
    let within = within.range().0.trim_end_matches('/');
    let is_within =
        |path: &str| within == "." || path == within || paths::folders_above(path).any(|folder| folder == within);
    let passages = passages
        .iter()
        .filter(|passage| is_within(&passage.path))
        .filter(|passage| if is_read { passage.path == wanted } else { passage.text.contains(&lookup.target) });
    let lines = passages
        .flat_map(|p| (p.first_line..u32::MAX).zip(p.text.lines()).map(|(number, text)| ((&p.path, number), text)));
    let hits = lines.filter(
        |((_, number), text)| if is_read { (first..=last).contains(number) } else { text.contains(&lookup.target) },
    );
    let mut room = MAX_RESULT_BYTES;
    let hits = hits.take(if is_read { usize::MAX } else { MAX_HITS });
    let hits: BTreeMap<_, _> = hits.take_while(|(_, text)| take_room(&mut room, text.len() + 1)).collect();

    let hits: Vec<_> = hits.into_iter().collect();
    let passage = |run: &[((&String, u32), &str)]| Passage {
        path: run[0].0.0.clone(),
        first_line: run[0].0.1,
        text: run.iter().flat_map(|(_, text)| [*text, "\n"]).collect(),
    };
    Found {
        passages: hits.chunk_by(|(a, _), (b, _)| (a.0, a.1 + 1) == *b).map(passage).collect(),
        note: CAVEAT.to_owned(),
        is_from_upload: true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_finds_what_was_uploaded_and_says_that_this_is_not_all() {
        let passage = |first_line, text: &str| Passage { path: "a.py".into(), first_line, text: text.into() };
        let passages = [
            passage(10, "def pay():\n    charge()\n"),
            passage(11, "    charge()\n    log()\n"),
            passage(40, "charge = 1\n"),
        ];
        let cases = [
            (LookupKind::Read, "a.py:11-20", "", vec![passage(11, "    charge()\n    log()\n")]),
            (LookupKind::Search, "charge", "lib/", vec![]),
            (LookupKind::Search, "charge", "a.py", vec![passage(11, "    charge()\n"), passage(40, "charge = 1\n")]),
            (LookupKind::Read, "b.py", "", vec![]),
        ];
        for (kind, target, within, expected) in cases {
            assert_eq!(
                look_up(&passages, &Lookup { kind, target: target.into(), within: within.into() }),
                Found { passages: expected, note: CAVEAT.into(), is_from_upload: true }
            );
        }
    }
}
