//! The lines that a prompt already shows, so that it is not sent one twice.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use reviewfleet_diff::{FileDiff, Hunk, Line, LineKind, NumberedLine};

/// Fewer lines than this are repeated, since a gap would save little and make the code harder to follow.
const MIN_LEFT_OUT_LINES: usize = 5;

/// The text of each line by its file and number. A diff may show a shortened form of a line, which then does not count.
#[derive(Default)]
pub struct Seen(HashMap<String, HashMap<u32, String>>);

/// Unchanged code without the lines that were seen.
pub struct Unseen {
    pub code: FileDiff,
    pub left_out: Vec<RangeInclusive<u32>>,
}

impl Seen {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> Self {
        let mut seen = Self::default();
        files.into_iter().for_each(|file| seen.add(file));
        seen
    }

    pub fn add(&mut self, file: &FileDiff) {
        let present = file.numbered().filter(|line| line.kind != LineKind::Removed);
        self.0.entry(file.path.clone()).or_default().extend(present.map(|line| (line.new, line.text.to_owned())));
    }

    pub fn subtract_from(&self, file: &FileDiff) -> Unseen {
        let known = self.0.get(&file.path);
        let has = |line: &NumberedLine| known.and_then(|lines| lines.get(&line.new)).is_some_and(|it| it == line.text);
        let (mut hunks, mut left_out) = (Vec::new(), Vec::new());
        for hunk in &file.hunks {
            let lines: Vec<NumberedLine> = hunk.numbered().collect();
            let mut open: Option<Hunk> = None;
            for run in lines.chunk_by(|a, b| has(a) == has(b)) {
                let first = run[0];
                if has(&first) && run.len() >= MIN_LEFT_OUT_LINES {
                    hunks.extend(open.take());
                    left_out.push(first.new..=run[run.len() - 1].new);
                    continue;
                }
                let heading = hunk.heading.clone();
                open.get_or_insert(Hunk { old_start: first.old, new_start: first.new, heading, lines: Vec::new() })
                    .lines
                    .extend(run.iter().map(|line| Line { kind: line.kind, text: line.text.to_owned() }));
            }
            hunks.extend(open);
        }
        Unseen { code: FileDiff { path: file.path.clone(), hunks, ..FileDiff::default() }, left_out }
    }
}
