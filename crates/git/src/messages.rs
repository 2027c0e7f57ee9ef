//! Reads the messages of a range's commits, and which changed files each commit touches.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::CommitMessage;
use reviewfleet_domain::text::{cut_at_sentence, take_room};
use reviewfleet_redact::redact_text;

use crate::scratch::Scratch;
use crate::{Error, Repository};

const MAX_COMMITS: usize = 200;
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const MAX_TITLE_BYTES: usize = 300;
const MAX_MESSAGE_BYTES: usize = 4_000;
/// A message is redacted before it is cut, and no secret that starts in the part that is kept is longer than this.
const MAX_REDACTED_BYTES: usize = 64_000;
/// These two limits apply to all commits together.
const MESSAGES_BYTES: usize = 100_000;
const PATHS_BYTES: usize = 2 << 20;
const CUT_NOTICE: &str = " […]";

impl Repository {
    /// The title and the commits. The oldest commit gives the title, so that later pushes keep it. Merges are left out,
    /// as a rebase drops them.
    pub(crate) fn messages(
        &self,
        scratch: &Scratch,
        [base, head]: [&str; 2],
        files: &[FileDiff],
        has_uncommitted: bool,
    ) -> Result<(String, Vec<CommitMessage>), Error> {
        let output = self
            .git("rev-list")
            .args(["--no-merges", "--topo-order", "--no-commit-header", "--encoding=UTF-8", "--format=%H %B%x00"])
            .args([&format!("--max-count={MAX_COMMITS}"), head, "--not", base, "--"])
            .bytes_up_to(MAX_OUTPUT_BYTES)?;
        let output = output.to_str_lossy();
        // A record without its end was cut, perhaps within a secret.
        let records = output.split_inclusive('\0').filter_map(|record| record.strip_suffix('\0'));
        let newest_first: Vec<_> = records.filter_map(|record| record.trim_start().split_once(' ')).collect();
        let Some((&(oldest_id, oldest), newer)) = newest_first.split_last() else { return Ok(Default::default()) };
        let oldest = cleaned(oldest);
        let title = cut_at_sentence(oldest.lines().next().unwrap_or_default(), MAX_TITLE_BYTES, CUT_NOTICE);

        // A commit that is the whole change touches all of its files, so git need not be asked.
        let mut touched = if newer.is_empty() && oldest_id == head && !has_uncommitted {
            HashMap::new()
        } else {
            touched_files(scratch, newest_first.iter().map(|(id, _)| *id), files)
        };
        let (mut commits, mut room, mut room_for_paths) = (Vec::new(), MESSAGES_BYTES, PATHS_BYTES);
        for (id, message) in newer.iter().map(|&(id, message)| (id, cleaned(message))).chain([(oldest_id, oldest)]) {
            let message = cut_at_sentence(&message, MAX_MESSAGE_BYTES, CUT_NOTICE);
            if !take_room(&mut room, message.len()) {
                break;
            }
            let fits = |path: &&str| take_room(&mut room_for_paths, path.len());
            // If nothing is known of a commit's files, its message may concern any of them.
            let all = || files.iter().map(|file| file.path.as_str()).collect();
            let paths = touched.remove(id).unwrap_or_else(all).into_iter().take_while(fits).map(String::from).collect();
            commits.push(CommitMessage { message, paths });
        }
        commits.reverse();
        Ok((title, commits))
    }
}

/// The changed files that each commit touches, under either of their names. It is empty if a partial clone lacks the
/// commits' trees, which are not worth a fetch.
fn touched_files<'a, 'c>(
    scratch: &Scratch,
    commits: impl Iterator<Item = &'c str>,
    files: &'a [FileDiff],
) -> HashMap<String, BTreeSet<&'a str>> {
    let old_names = files.iter().map(|file| (file.path_before().as_str(), file.path.as_str()));
    let names: HashMap<_, _> = old_names.chain(files.iter().map(|file| (&*file.path, &*file.path))).collect();
    // No path starts with a slash, so that marks a commit.
    let git = scratch.git("log").args(["--no-walk=unsorted", "--name-only", "--no-renames", "-z", "--format=/%H"]);
    let output = git.args(commits).args(["--"]).bytes_up_to(MAX_OUTPUT_BYTES).unwrap_or_default();
    let mut touched: Vec<(String, BTreeSet<&str>)> = Vec::new();
    for field in output.to_str_lossy().split('\0').map(|field| field.trim_start_matches('\n')) {
        if let Some(id) = field.strip_prefix('/') {
            touched.push((id.to_owned(), BTreeSet::new()));
        } else if let Some((_, paths)) = touched.last_mut() {
            paths.extend(names.get(field));
        }
    }
    touched.into_iter().collect()
}

fn cleaned(message: &str) -> String {
    let text = redact_text(&message[..message.floor_char_boundary(MAX_REDACTED_BYTES)]);
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("(cherry picked from commit ")).collect();
    lines.join("\n").trim().to_owned()
}
