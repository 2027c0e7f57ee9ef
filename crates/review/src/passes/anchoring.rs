//! Puts what a model claims on a line of the diff.

use reviewfleet_diff::{Anchor, FileDiff, LineKind, Lines};
use reviewfleet_domain::finding::{Finding, OtherPlace};
use reviewfleet_domain::job::Reviewer;
use reviewfleet_domain::json;
use serde_json::Value;

use crate::answer::{self, Claim, ClaimedPlace};

const REDACTED: &str = "[REDACTED]";
const MAX_OTHER_PLACES: usize = 20;

/// The findings of an answer, each with the position of its file, and how many could not be read.
pub fn findings(answer: &Value, reviewer: &Reviewer, files: &[&FileDiff]) -> (Vec<(usize, Finding)>, usize) {
    let items: Vec<&Value> = json::items(&answer["findings"]).collect();
    let claims = items.iter().filter_map(|item| answer::claim(item, &reviewer.author));
    let mut placed: Vec<(usize, Finding)> = claims.map(|claim| anchor(claim, files)).collect();
    for (_, finding) in &mut placed {
        finding.opinion.priority = finding.priority().max(reviewer.ceiling);
        if finding.failure_scenario.is_empty() {
            finding.demote("it gives no failure scenario");
        }
    }
    let malformed = items.len() - placed.len();
    (placed, malformed)
}

/// Returns the position of the finding's file too, or else 0.
fn anchor(Claim { mut finding, place, other_places }: Claim, files: &[&FileDiff]) -> (usize, Finding) {
    let (file_at, anchor) = locate(&place, files);
    finding.path = file_at.map_or(&place.path, |at| &files[at].path).clone();
    finding.replacement = file_at.zip(anchor.as_ref()).and_then(|(at, anchor)| replacement(&place, anchor, files[at]));
    let mut is_whole_fix = finding.replacement.is_some() && other_places.len() <= MAX_OTHER_PLACES;
    if anchor.is_none() {
        let missing =
            if file_at.is_some() { "Its quote is not in the diff" } else { "Its file was not among those shown" };
        finding.notes.push(format!("{missing}, so it has no line."));
    }
    (finding.anchor, finding.quote) = (anchor, place.quote);

    for claimed in other_places.iter().take(MAX_OTHER_PLACES) {
        let other = other_place(claimed, files).filter(|other| !overlaps_a_place(other, &finding));
        is_whole_fix &= !claimed.is_edited || other.as_ref().is_some_and(|other| other.replacement.is_some());
        finding.other_places.extend(other);
    }
    if !is_whole_fix {
        finding.drop_fix();
    }
    (file_at.unwrap_or(0), finding)
}

fn other_place(claimed: &ClaimedPlace, files: &[&FileDiff]) -> Option<OtherPlace> {
    let (Some(at), Some(anchor)) = locate(claimed, files) else { return None };
    let replacement = replacement(claimed, &anchor, files[at]);
    // A report's places count lines of the new file.
    (anchor.kind != LineKind::Removed).then(|| OtherPlace { path: files[at].path.clone(), anchor, replacement })
}

fn overlaps_a_place(new: &OtherPlace, finding: &Finding) -> bool {
    finding.places().any(|(path, anchor, _)| path == new.path && anchor.distance(&new.anchor) == Some(0))
}

/// The position of the file that a place is in, and its lines there.
fn locate(place: &ClaimedPlace, files: &[&FileDiff]) -> (Option<usize>, Option<Anchor>) {
    let named = named_files(&place.path, files);
    let searched = if named.is_empty() { (0..files.len()).collect() } else { named.clone() };
    let anchor = |at: usize| Some((at, Lines::of(files[at]).find(&place.quote, place.line)?));
    let mut hits: Vec<(usize, Anchor)> = searched.into_iter().filter_map(anchor).collect();
    // Under an invented path, a quote is only evidence if one file alone has it.
    if hits.iter().any(|(at, _)| files[*at].path != files[hits[0].0].path) {
        hits.clear();
    }
    let hit = hits.into_iter().min_by_key(|(_, anchor)| {
        let apart = place.line.map(|line| line.abs_diff(anchor.line));
        (anchor.kind == LineKind::Removed, anchor.kind != LineKind::Added, apart)
    });
    let (at, anchor) = hit.unzip();
    (at.or(named.first().copied()), anchor)
}

/// The parts of the one file that a path means, by the strictest reading that finds any.
fn named_files(path: &str, files: &[&FileDiff]) -> Vec<usize> {
    let bare = ["./", "a/", "b/", "/"].iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(path);
    let tail = format!("/{bare}");
    let readings: [&dyn Fn(&FileDiff) -> bool; 4] = [
        &|file| file.path == path,
        &|file| file.path == bare,
        &|file| file.old_path.as_deref().is_some_and(|old| old == path || old == bare),
        &|file| file.path.ends_with(&tail),
    ];
    let matching = |reading: &dyn Fn(&FileDiff) -> bool| (0..files.len()).filter(|&at| reading(files[at])).collect();
    let is_one_file =
        |found: &Vec<usize>| !found.is_empty() && found.iter().all(|&at| files[at].path == files[found[0]].path);
    readings.into_iter().map(matching).find(is_one_file).unwrap_or_default()
}

/// A replacement is safe to apply only over whole lines that were quoted in full and hide no secret. It is UTF-8,
/// which would damage a file in any other encoding.
fn replacement(place: &ClaimedPlace, anchor: &Anchor, file: &FileDiff) -> Option<String> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let (code, replacement) = (anchor.code(), place.replacement.as_ref()?);
    let is_safe = file.is_utf8()
        && anchor.kind != LineKind::Removed
        && squeezed(&code) == squeezed(&place.quote)
        && !code.contains(REDACTED)
        && !code.contains(crate::shown::LEFT_OUT)
        && !replacement.contains(REDACTED);
    is_safe.then(|| indented_like(anchor.quoted().next().unwrap_or_default(), replacement))
}

/// Models write spaces where a file has tabs, and leave out the indentation of a single line.
fn indented_like(original: &str, replacement: &str) -> String {
    let indentation = &original[..original.len() - original.trim_start().len()];
    let spaces = |line: &str| line.len() - line.trim_start_matches(' ').len();
    if replacement.lines().count() == 1 && !replacement.starts_with([' ', '\t']) {
        return format!("{indentation}{replacement}");
    }
    let tabs = indentation.len();
    if tabs == 0 || indentation.contains(' ') || spaces(replacement) == 0 || !spaces(replacement).is_multiple_of(tabs) {
        return replacement.to_owned();
    }
    let width = spaces(replacement) / tabs;
    let with_tabs = |line: &str| "\t".repeat(spaces(line) / width) + &line[spaces(line) / width * width..];
    replacement.lines().map(with_tabs).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_takes_the_indentation_of_the_file() {
        let cases = [
            ("\t\tcall()", "        if ok {\n            call()\n        }", "\t\tif ok {\n\t\t\tcall()\n\t\t}"),
            ("\tcall()", "\tother()", "\tother()"),
            ("\tcall()", "other()", "\tother()"),
            ("    call()", "other()", "    other()"),
            ("    call()", "  other()", "  other()"),
            ("call()", "if ok:\n    call()", "if ok:\n    call()"),
        ];
        for (original, replacement, expected) in cases {
            assert_eq!(indented_like(original, replacement), expected, "{replacement:?}");
        }
    }
}
