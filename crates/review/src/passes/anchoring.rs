//! Puts what a model claims on a line of the diff.

use reviewfleet_diff::{Anchor, FileDiff, LineKind, Lines};
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::job::Reviewer;
use reviewfleet_domain::json;
use serde_json::Value;

use crate::answer::{self, Claim};

const REDACTED: &str = "[REDACTED]";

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

fn anchor(Claim { mut finding, line }: Claim, files: &[&FileDiff]) -> (usize, Finding) {
    let named = named_files(&finding.path, files);
    let searched = if named.is_empty() { (0..files.len()).collect() } else { named.clone() };
    let anchor = |at: usize| Some((at, Lines::of(files[at]).find(&finding.quote, line)?));
    let mut hits: Vec<(usize, Anchor)> = searched.into_iter().filter_map(anchor).collect();
    // Under an invented path, a quote is only evidence if one file alone has it.
    if hits.iter().any(|(at, _)| files[*at].path != files[hits[0].0].path) {
        hits.clear();
    }
    let hit = hits.into_iter().min_by_key(|(_, anchor)| {
        (anchor.kind != LineKind::Added, anchor.kind == LineKind::Removed, line.map(|line| line.abs_diff(anchor.line)))
    });
    let file_at = hit.as_ref().map(|(at, _)| *at).or(named.first().copied());
    if let Some(file_at) = file_at {
        finding.path.clone_from(&files[file_at].path);
    }
    finding.anchor = hit.map(|(_, anchor)| anchor);
    if finding.anchor.is_none() {
        let missing =
            if file_at.is_some() { "Its quote is not in the diff" } else { "Its file was not among those shown" };
        finding.notes.push(format!("{missing}, so it has no line."));
    }
    if !file_at.is_some_and(|file_at| replaces_exactly(&finding, files[file_at])) {
        finding.replacement = None;
    }
    (file_at.unwrap_or(0), finding)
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
fn replaces_exactly(finding: &Finding, file: &FileDiff) -> bool {
    let (Some(anchor), Some(replacement)) = (&finding.anchor, &finding.replacement) else { return false };
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let code = anchor.code();
    file.is_utf8()
        && anchor.kind != LineKind::Removed
        && squeezed(&code) == squeezed(&finding.quote)
        && !code.contains(REDACTED)
        && !code.contains(crate::shown::LEFT_OUT)
        && !replacement.contains(REDACTED)
}
