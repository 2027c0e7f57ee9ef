//! Tells which definitions the hunks of a file touch, and how.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use reviewfleet_diff::{Change, FileDiff, Hunk, LineKind};

use crate::languages::Language;
use crate::syntax::{Definition, Kind, Outline};

/// How a change edits a definition. The edit that is likeliest to break a caller comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Removed,
    Signature,
    Body,
    Added,
    /// Only comments or imports.
    Comment,
}

pub struct Touched {
    /// Its position in the outline: the old one if it was removed.
    pub definition: usize,
    pub edit: Edit,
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
    let (new_side, old_side) = (new.map(Version::new).unwrap_or_default(), old.map(Version::new).unwrap_or_default());
    let knows_old = old.is_some() || diff.count(LineKind::Removed) == 0;
    let mut found = Touches::default();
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
            let is_inert = if is_old { old } else { new }.is_some_and(|outline| outline.is_inert(at));
            let edit = match definition.kind {
                _ if is_inert || (language.is_comment)(line.text.trim()) => Edit::Comment,
                _ if is_new => Edit::Added,
                Kind::Function if in_head => Edit::Signature,
                _ => Edit::Body,
            };
            let successor = if is_old { new_side.nearest_like(definition, line.new) } else { Some(index) };
            let (index, edit) = successor.map_or((index, Edit::Removed), |index| (index, edit));
            found.add(index, edit, number, line.new.min(last_shown));
        }
    }
    // For a file that still imports the old path, every definition counts as removed.
    if diff.change == Change::Renamed {
        let near = diff.hunks.first().map_or(1, |hunk| hunk.new_start);
        old_side.by_name.values().flatten().for_each(|&index| found.add(index, Edit::Removed, 0, near));
    }
    let mut touched: Vec<_> = found.0.into_values().map(|(touched, _)| touched).collect();
    touched.sort_by_key(|it| it.edit);
    touched
}

/// The touched definitions so far, each with the last hunk that touched it. The key is whether it was removed, and its
/// position.
#[derive(Default)]
struct Touches(BTreeMap<(bool, usize), (Touched, usize)>);

impl Touches {
    fn add(&mut self, definition: usize, edit: Edit, hunk: usize, line: u32) {
        let new = || (Touched { definition, edit, places: vec![line..=line] }, hunk);
        let (touched, last_hunk) = self.0.entry((edit == Edit::Removed, definition)).or_insert_with(new);
        touched.edit =
            if edit == Edit::Added || touched.edit == Edit::Added { Edit::Added } else { edit.min(touched.edit) };
        match touched.places.last_mut() {
            Some(place) if *last_hunk == hunk => *place = *place.start()..=line.max(*place.end()),
            _ => touched.places.push(line..=line),
        }
        *last_hunk = hunk;
    }
}

#[derive(Default)]
struct Version<'a> {
    definitions: &'a [Definition],
    by_line: Vec<Option<usize>>,
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> Version<'a> {
    fn new(outline: &'a Outline) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, it) in outline.definitions.iter().enumerate().filter(|(_, it)| !it.is_local()) {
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

    /// The definition with the same owner and name. Among overloads, it is the last that starts by this line.
    fn nearest_like(&self, other: &'a Definition, line: u32) -> Option<usize> {
        let all = self.like(other)?;
        let started = all.partition_point(|&index| self.definitions[index].first <= line);
        all.get(started.saturating_sub(1)).copied()
    }
}
