//! The hunks of a codemod, which are identical in many files. One is read, and stands for the others.
//!
//! The same edit can be right in one file and wrong in the next. So a file that is read is shown whole, and a file goes
//! unread only if it has nothing but such hunks.

use std::collections::{HashMap, HashSet};

use reviewfleet_diff::{FileDiff, Hunk, Line, LineKind};
use reviewfleet_domain::paths;
use reviewfleet_domain::plan::{Occurrence, Repeat};

/// Fewer copies than this are cheap to read, and were likely made by hand.
const MIN_COPIES: usize = 20;

/// A file's number, its diff and the hash of its rules: under other rules, the same edit is another question.
type Candidate<'a> = (usize, &'a FileDiff, &'a str);

#[derive(Default)]
pub struct Repeats {
    pub all: Vec<Repeat>,
    /// For each repeat, the files that have it, in the order in which they were given.
    holders: Vec<Vec<usize>>,
    /// The repeats that make up a file.
    of_file: HashMap<usize, Vec<usize>>,
}

/// Equal for copies. A hunk without lines is a note, and what that means depends on the kind of file.
fn edit<'a>(rules: &'a str, file: &'a FileDiff, hunk: &'a Hunk) -> (&'a str, &'a [Line], Option<[&'a str; 2]>) {
    (rules, &hunk.lines, hunk.lines.is_empty().then(|| [&hunk.heading, paths::extension(&file.path)]))
}

impl Repeats {
    pub fn find(mut files: Vec<Candidate>) -> Self {
        let mut copies: HashMap<_, usize> = HashMap::new();
        for &(_, file, rules) in &files {
            let edits: HashSet<_> = file.hunks.iter().map(|hunk| edit(rules, file, hunk)).collect();
            edits.into_iter().for_each(|edit| *copies.entry(edit).or_default() += 1);
        }
        files.retain(|(_, file, rules)| file.hunks.iter().all(|hunk| copies[&edit(rules, file, hunk)] >= MIN_COPIES));

        let mut groups: Vec<Vec<(usize, &FileDiff, usize)>> = Vec::new();
        let mut by_text = HashMap::new();
        for (number, file, rules) in files {
            for (at, hunk) in file.hunks.iter().enumerate() {
                let group = *by_text.entry(edit(rules, file, hunk)).or_insert(groups.len());
                groups.resize_with(groups.len().max(group + 1), Vec::new);
                groups[group].push((number, file, at));
            }
        }
        let mut repeats = Self::default();
        for group in groups {
            let lines = &group[0].1.hunks[group[0].2].lines;
            let without = |kind| lines.iter().filter(|line| line.kind != kind).count() as u32;
            let copy = |&(_, file, at): &(usize, &FileDiff, usize)| Occurrence {
                path: file.path.clone(),
                start: (file.hunks[at].old_start, file.hunks[at].new_start),
            };
            group.iter().for_each(|(number, ..)| repeats.of_file.entry(*number).or_default().push(repeats.all.len()));
            repeats.holders.push(group.iter().map(|(number, ..)| *number).collect());
            repeats.all.push(Repeat {
                lines: (without(LineKind::Added), without(LineKind::Removed)),
                copies: group.iter().map(copy).collect(),
            });
        }
        repeats
    }

    /// For each repeat, the first of its files that a lane reads.
    pub fn readers(&self, reads: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
        self.holders.iter().map(|holders| holders.iter().copied().find(|&file| reads(file))).collect()
    }

    /// The other files in which this one's hunks are read. None if it is read itself.
    pub fn read_in(&self, readers: &[Option<usize>], file: usize) -> Vec<usize> {
        let mut others: Vec<usize> =
            self.of_file.get(&file).into_iter().flatten().filter_map(|&it| readers[it]).collect();
        others.sort_unstable();
        others.dedup();
        if others.contains(&file) { Vec::new() } else { others }
    }
}
