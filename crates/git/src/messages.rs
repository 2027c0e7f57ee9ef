//! Reads the messages of a range's commits, and which changed files each commit touches.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::change::CommitMessage;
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

impl Repository {
    /// The title and the commits. The oldest commit gives the title, so that later pushes keep it. Merges are left out,
    /// as a rebase drops them.
    pub(crate) fn messages(
        &self,
        scratch: &Scratch,
        [base, head]: [&str; 2],
        files: &[FileDiff],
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
        let Some((_, oldest)) = newest_first.last() else { return Ok(Default::default()) };
        let title = cut(cleaned(oldest).lines().next().unwrap_or_default(), MAX_TITLE_BYTES);

        let mut touched = touched_files(scratch, newest_first.iter().map(|(id, _)| *id), files);
        let (mut commits, mut room, mut room_for_paths) = (Vec::new(), MESSAGES_BYTES, PATHS_BYTES);
        for (id, message) in newest_first {
            let message = cut(&cleaned(message), MAX_MESSAGE_BYTES);
            let Some(left) = room.checked_sub(message.len()) else { break };
            room = left;
            let fits = |path: &&str| room_for_paths.checked_sub(path.len()).map(|left| room_for_paths = left).is_some();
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

/// Keeps whole sentences, paragraphs and items of a list. Only a text that starts with none of them is cut at a word.
fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(limit)];
    let sentence = [". ", ".\n", "! ", "? ", "。"].iter().filter_map(|end| Some(start.rfind(end)? + end.len()));
    let paragraph = ["\n\n", "\n- ", "\n* "].iter().filter_map(|next| start.rfind(next));
    let end = sentence.chain(paragraph).max().or_else(|| start.rfind(char::is_whitespace)).unwrap_or(start.len());
    format!("{} […]", start[..end].trim_end())
}
