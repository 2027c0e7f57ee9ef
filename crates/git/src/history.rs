//! Finds the commits behind the lines that a change touches.

use std::cmp::Reverse;
use std::time::Duration;

use bstr::ByteSlice;
use reviewfleet_diff::{FileDiff, Hunk, LineKind};
use reviewfleet_redact::redact_text;

use crate::Repository;

const MAX_COMMITS: usize = 5;
const MAX_HUNKS: usize = 500;
const MAX_SUBJECT_CHARS: usize = 200;
const SHORT_ID_DIGITS: usize = 7;
/// Blame can take minutes in a long history or a partial clone, and a review can do without it.
const TIME_LIMIT: Duration = Duration::from_secs(10);

impl Repository {
    /// `abc1234 subject` for the newest commits that last touched the old lines of the hunks. Empty on any trouble.
    ///
    /// The old line numbers must be those of `commit`, so it is usually the merge base.
    pub fn history(&self, commit: &str, file: &FileDiff) -> Vec<String> {
        let ranges: Vec<_> = file.hunks.iter().filter_map(old_range).take(MAX_HUNKS).collect();
        if ranges.is_empty() {
            return Vec::new();
        }
        let Ok(commit) = self.id_of(commit) else { return Vec::new() };
        let blame = self
            .git("blame")
            .args(["--incremental", "--no-textconv", "--no-ignore-revs-file", "--encoding=UTF-8"])
            .args(ranges)
            .args([&commit, "--", file.path_before()]);
        newest_commits(&blame.bytes_within(TIME_LIMIT).unwrap_or_default().to_str_lossy())
    }
}

fn old_range(hunk: &Hunk) -> Option<String> {
    let count = hunk.lines.iter().filter(|line| line.kind != LineKind::Added).count();
    (count > 0).then(|| format!("-L{},+{count}", hunk.old_start))
}

/// Each entry starts with a commit id, and the first for each commit goes on with its details.
fn newest_commits(blame: &str) -> Vec<String> {
    let (mut id, mut time) = ("", 0_i64);
    let mut commits = Vec::new();
    for (key, value) in blame.lines().filter_map(|line| line.split_once(' ')) {
        match key {
            "committer-time" => time = value.parse().unwrap_or_default(),
            "summary" => commits.push((time, id, value)),
            _ if key.len() >= 40 => id = key,
            _ => {}
        }
    }
    commits.sort_by_key(|(time, ..)| Reverse(*time));
    let describe = |(_, id, subject)| format!("{id:.SHORT_ID_DIGITS$} {:.MAX_SUBJECT_CHARS$}", redact_text(subject));
    commits.into_iter().take(MAX_COMMITS).map(describe).collect()
}
