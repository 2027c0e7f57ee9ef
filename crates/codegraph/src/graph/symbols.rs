//! Tells which definitions the hunks of a file touch, and how.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use reviewfleet_diff::{Change, FileDiff, Hunk, LineKind};

use crate::languages::Language;
use crate::syntax::{Definition, Kind, Outline, Reach};

/// What is likeliest to break a caller comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum How {
    Removed,
    Signature,
    Body,
    Added,
    Comment,
}

pub struct Touched {
    /// Its position in the outline: the old one if it was removed.
    pub definition: usize,
    pub how: How,
    /// Its changed lines in each hunk, by their new numbers. Never empty.
    pub places: Vec<RangeInclusive<u32>>,
}

/// The lines of the new file that a hunk shows. It is empty if the hunk shows none.
pub fn shown(hunk: &Hunk) -> std::ops::Range<u32> {
    let count = hunk.lines.iter().filter(|line| line.kind != LineKind::Removed).count();
    hunk.new_start..hunk.new_start.saturating_add(count as u32)
}

/// Without the old outline, removed lines count for the definition that is now in their place.
pub fn touched(diff: &FileDiff, language: Language, new: Option<&Outline>, old: Option<&Outline>) -> Vec<Touched> {
    let (new_side, old_side) = (new.map(Side::new).unwrap_or_default(), old.map(Side::new).unwrap_or_default());
    let knows_old = old.is_some() || diff.count(LineKind::Removed) == 0;
    let mut found = Found::default();
    for (number, hunk) in diff.hunks.iter().enumerate() {
        let last_shown = shown(hunk).last().unwrap_or(hunk.new_start);
        for line in hunk.numbered().filter(|line| line.kind != LineKind::Context && !line.text.trim().is_empty()) {
            let is_old = line.kind == LineKind::Removed && old.is_some();
            let (side, at) = if is_old { (&old_side, line.old) } else { (&new_side, line.new) };
            let Some((index, definition)) = side.at(at) else { continue };
            let in_head = (definition.head.0..=definition.head.1).contains(&at);
            let is_new = knows_old
                && line.kind == LineKind::Added
                && at == definition.head.0
                && old_side.like(definition).is_none();
            let how = match definition.kind {
                _ if (language.is_comment)(line.text.trim()) => How::Comment,
                _ if is_new => How::Added,
                Kind::Function if in_head => How::Signature,
                _ => How::Body,
            };
            let successor = if is_old { new_side.nearest_like(definition, line.new) } else { Some(index) };
            let (index, how) = successor.map_or((index, How::Removed), |index| (index, how));
            found.add(index, how, number, line.new.min(last_shown));
        }
    }
    // Whoever still imports the old path has lost everything in it.
    if diff.change == Change::Renamed {
        let near = diff.hunks.first().map_or(1, |hunk| hunk.new_start);
        old_side.by_name.values().flatten().for_each(|&index| found.add(index, How::Removed, 0, near));
    }
    let mut touched: Vec<_> = found.0.into_values().map(|(touched, _)| touched).collect();
    touched.sort_by_key(|it| it.how);
    touched
}

/// By whether it was removed and its position, each with the last hunk that touched it.
#[derive(Default)]
struct Found(BTreeMap<(bool, usize), (Touched, usize)>);

impl Found {
    fn add(&mut self, definition: usize, how: How, hunk: usize, line: u32) {
        let new = || (Touched { definition, how, places: vec![line..=line] }, hunk);
        let (touched, last_hunk) = self.0.entry((how == How::Removed, definition)).or_insert_with(new);
        touched.how = if how == How::Added || touched.how == How::Added { How::Added } else { how.min(touched.how) };
        match touched.places.last_mut() {
            Some(place) if *last_hunk == hunk => *place = *place.start()..=line.max(*place.end()),
            _ => touched.places.push(line..=line),
        }
        *last_hunk = hunk;
    }
}

#[derive(Default)]
struct Side<'a> {
    definitions: &'a [Definition],
    by_line: Vec<Option<usize>>,
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> Side<'a> {
    fn new(outline: &'a Outline) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, it) in outline.definitions.iter().enumerate().filter(|(_, it)| it.reach != Reach::Local) {
            by_name.entry((&*it.owner, &*it.name)).or_default().push(index);
        }
        Self { definitions: &outline.definitions, by_line: outline.definitions_by_line(), by_name }
    }

    fn at(&self, line: u32) -> Option<(usize, &'a Definition)> {
        self.by_line.get(line as usize).copied().flatten().map(|index| (index, &self.definitions[index]))
    }

    fn like(&self, other: &'a Definition) -> Option<&[usize]> {
        self.by_name.get(&(&*other.owner, &*other.name)).map(Vec::as_slice)
    }

    /// Overloads share a name.
    fn nearest_like(&self, other: &'a Definition, line: u32) -> Option<usize> {
        let all = self.like(other)?;
        let started = all.partition_point(|&index| self.definitions[index].first <= line);
        all.get(started.saturating_sub(1)).copied()
    }
}
