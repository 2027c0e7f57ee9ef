//! What a reviewer is shown of a file: its diff without the bulk that says nothing, and with what no line says.
//!
//! Every line that stays keeps its number. A note is a hunk without lines, so it travels and hashes like any other.

mod deleted;
mod encoded;
mod lineless;
pub mod notebook;

use std::borrow::Cow;

use reviewfleet_diff::{FileDiff, Hunk, Line, LineKind, NumberedLine};
use reviewfleet_domain::change::FileFacts;

pub use encoded::LEFT_OUT;
pub use lineless::{becomes_link, may_leave_references};

pub struct Shown<'a> {
    pub diff: Cow<'a, FileDiff>,
    /// What was left out or added. The reviewer and the report both get these.
    pub notes: Vec<String>,
}

/// A diff with less in it, and a phrase that says what is gone.
type Shortened = (FileDiff, String);

#[derive(Clone, Copy)]
pub struct Options {
    /// Policy wants every line read.
    pub is_whole: bool,
    /// Its old lines belong to a file that must not be sent.
    pub hides_old_lines: bool,
}

impl<'a> Shown<'a> {
    pub fn of(file: &'a FileDiff, facts: &FileFacts, options: Options) -> Self {
        let mut shown = Self { diff: Cow::Borrowed(file), notes: lineless::notes(file, facts) };
        if options.hides_old_lines && file.count(LineKind::Removed) > 0 {
            let note = "its removed lines are left out, since policy excludes the old path".to_owned();
            let mut kept = keeping(file, |line| line.kind != LineKind::Removed);
            // Git takes a heading from the old file.
            kept.hunks.iter_mut().for_each(|hunk| hunk.heading.clear());
            shown.shorten(|_| Some((kept, note)));
        }
        if !options.is_whole {
            shown.shorten(|diff| notebook::without_outputs(diff, facts));
            shown.shorten(deleted::as_definitions);
            shown.shorten(encoded::without_blocks);
            shown.shorten(encoded::without_runs);
        }
        shown
    }

    fn shorten(&mut self, shorter: impl FnOnce(&FileDiff) -> Option<Shortened>) {
        if let Some((diff, note)) = shorter(&self.diff) {
            self.diff = Cow::Owned(diff);
            self.notes.push(note);
        }
    }

    /// The diff with its notes at the top.
    pub fn into_diff(self) -> Cow<'a, FileDiff> {
        let Self { mut diff, notes } = self;
        if !notes.is_empty() {
            let (old_start, new_start) = diff.hunks.first().map_or((1, 1), |hunk| (hunk.old_start, hunk.new_start));
            let heading = format!("Note: {}.", notes.join("; "));
            diff.to_mut().hunks.insert(0, Hunk { old_start, new_start, heading, lines: Vec::new() });
        }
        diff
    }
}

/// Only the lines that `keep` accepts, which is asked once for each, in order. What has no changed line left goes too.
fn keeping(file: &FileDiff, mut keep: impl FnMut(&NumberedLine) -> bool) -> FileDiff {
    let mut hunks = Vec::new();
    for hunk in &file.hunks {
        let lines: Vec<(bool, NumberedLine)> = hunk.numbered().map(|line| (keep(&line), line)).collect();
        let runs = lines.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0);
        hunks.extend(runs.filter(|run| run.iter().any(|(_, line)| line.kind != LineKind::Context)).map(|run| Hunk {
            old_start: run[0].1.old,
            new_start: run[0].1.new,
            heading: hunk.heading.clone(),
            lines: run.iter().map(|(_, line)| Line { kind: line.kind, text: line.text.to_owned() }).collect(),
        }));
    }
    file.with_hunks(hunks)
}

fn changed_lines(file: &FileDiff) -> usize {
    file.count(LineKind::Added) + file.count(LineKind::Removed)
}
