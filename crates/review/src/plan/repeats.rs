//! Hunks that are identical in several files. One is read, and stands for the others.

use std::collections::HashMap;

use reviewfleet_diff::{Anchor, FileDiff, Line, LineKind};
use serde::{Deserialize, Serialize};

use crate::report::Place;

/// One edit, and every place that has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeat {
    /// Its length in the old file and in the new one.
    pub lines: (u32, u32),
    pub copies: Vec<Occurrence>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrence {
    pub path: String,
    /// Its first line in the old file and in the new one.
    pub start: (u32, u32),
}

#[derive(Default)]
pub struct Repeats {
    pub all: Vec<Repeat>,
    /// For each repeat, the files that have it, in the order in which they were given.
    holders: Vec<Vec<usize>>,
    /// The repeat that a file's hunk belongs to.
    of_hunk: HashMap<(usize, usize), usize>,
}

impl Repeats {
    /// Takes each file with its number and the hash of its rules: under other rules, the same edit is another question.
    pub fn find<'a>(files: impl Iterator<Item = (usize, &'a FileDiff, &'a str)>) -> Self {
        let mut groups: Vec<Vec<(usize, &FileDiff, usize)>> = Vec::new();
        let mut by_text: HashMap<(&str, &[Line]), usize> = HashMap::new();
        for (number, file, rules) in files {
            for (at, hunk) in file.hunks.iter().enumerate() {
                let group = *by_text.entry((rules, &hunk.lines)).or_insert(groups.len());
                groups.resize_with(groups.len().max(group + 1), Vec::new);
                groups[group].push((number, file, at));
            }
        }
        let mut repeats = Self::default();
        for group in groups.into_iter().filter(|group| group.iter().any(|(number, ..)| *number != group[0].0)) {
            let lines = &group[0].1.hunks[group[0].2].lines;
            let without = |kind| lines.iter().filter(|line| line.kind != kind).count() as u32;
            let copy = |&(_, file, at): &(usize, &FileDiff, usize)| Occurrence {
                path: file.path.clone(),
                start: (file.hunks[at].old_start, file.hunks[at].new_start),
            };
            repeats.of_hunk.extend(group.iter().map(|&(number, _, at)| ((number, at), repeats.all.len())));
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

    /// The other file in which this hunk is read, if it is not read here.
    pub fn read_in(&self, readers: &[Option<usize>], file: usize, hunk: usize) -> Option<usize> {
        readers[*self.of_hunk.get(&(file, hunk))?].filter(|&reader| reader != file)
    }
}

impl Repeat {
    /// The same line in the other copies, if the anchor lies in `copy`.
    pub fn other_places(&self, copy: &Occurrence, anchor: &Anchor) -> Option<Vec<Place>> {
        let side = |(old, new): (u32, u32)| if anchor.kind == LineKind::Removed { old } else { new };
        let offset = anchor.line.checked_sub(side(copy.start)).filter(|&offset| offset < side(self.lines))?;
        let place =
            |other: &Occurrence| Place { path: other.path.clone(), line: side(other.start).saturating_add(offset) };
        Some(self.copies.iter().filter(|other| *other != copy).map(place).collect())
    }
}
