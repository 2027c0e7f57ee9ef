//! Real code from all over a change, for the passes that look at the whole of it.

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::CommitMessage;
use reviewfleet_domain::job::Sample;
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::paths::Risk;
use reviewfleet_domain::text;

use super::risk::lines_of_logic;
use crate::prompt;

const MAX_TOKENS: u32 = 16_000;
/// Less than this of a file says nothing.
const MIN_SHARE_BYTES: usize = 1_500;
/// So that a sample of a huge change still holds files that belong together.
const FILES_A_TURN: usize = 4;

/// Changed logic comes before tests, fixtures and docs. Within each of those the cohorts take turns, in the order
/// given. Small files are shown whole, and large ones share what is left.
pub fn take(cohorts: &[Vec<(Risk, &FileDiff)>], commits: &[CommitMessage], model: &ModelSpec) -> Sample {
    let mut room = text::bytes_in(MAX_TOKENS).min(prompt::free_room(model) / 2);
    let min_share = MIN_SHARE_BYTES.min(room);
    let mut turns: Vec<((Risk, usize), usize, &FileDiff)> = Vec::new();
    for (cohort, files) in cohorts.iter().enumerate() {
        let mut files = files.clone();
        files.sort_by_key(|(risk, _)| *risk);
        turns.extend(
            files
                .into_iter()
                .enumerate()
                .map(|(place, (risk, file))| ((risk.max(Risk::Source), place / FILES_A_TURN), cohort, file)),
        );
    }
    let total_files = turns.len();
    let excerpted = turns.iter().map(|(_, _, file)| file.size()).sum::<usize>() > room;

    turns.sort_by_key(|&(turn, cohort, _)| (turn, cohort));
    let mut needed = 0;
    turns.retain(|(_, _, file)| {
        needed += file.size().min(min_share);
        needed <= room
    });
    turns.sort_by_key(|&(_, cohort, _)| cohort);

    let mut by_size: Vec<usize> = (0..turns.len()).collect();
    by_size.sort_by_cached_key(|&at| turns[at].2.size());
    let mut shown = vec![None; turns.len()];
    for (served, &at) in by_size.iter().enumerate() {
        let (file, share) = (turns[at].2, room / (turns.len() - served));
        shown[at] = if file.size() <= share {
            Some(file.clone())
        } else {
            file.split(share).into_iter().rev().max_by_key(lines_of_logic)
        };
        room = room.saturating_sub(shown[at].as_ref().map_or(0, FileDiff::size));
    }
    let subjects = commits.iter().map(|commit| commit.message.lines().next().unwrap_or_default().to_owned());
    let commits = text::fitting(subjects, &mut (prompt::free_room(model) / 40));
    Sample { commits, files: shown.into_iter().flatten().collect(), total_files, excerpted }
}
