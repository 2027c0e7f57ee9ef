//! Follows each file through the commits of a patch, and gives their combined effect on it.

use std::collections::{BTreeMap, HashMap};

use super::{MAX_BYTES, MAX_FILES, ParseError, Section};
use crate::{Change, FileDiff};

#[derive(Default)]
pub struct Series {
    /// What the finished commits did, in order of appearance. A file that came to nothing leaves a gap.
    files: Vec<Option<Section>>,
    /// The position of the file that last had each path.
    positions: HashMap<String, usize>,
    /// The sections of one commit take effect together: all of its renames and copies start from the state before it.
    commit: Vec<Section>,
    in_commit: HashMap<String, usize>,
    copied_bytes: usize,
}

impl Series {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.commit.is_empty()
    }

    pub fn add(&mut self, section: Section) -> Result<(), ParseError> {
        if self.starts_commit(&section) {
            self.end_commit()?;
        }
        if self.commit.len() == MAX_FILES {
            return Err(ParseError::TooManyFiles);
        }
        self.in_commit.insert(section.file.path.clone(), self.commit.len());
        self.commit.push(section);
        Ok(())
    }

    /// Diffs that were joined have no message between them. But in one commit, git names each path once, and does not
    /// rename a file that it has already written.
    fn starts_commit(&self, section: &Section) -> bool {
        let source = section.file.old_path.as_ref().and_then(|path| self.commit.get(*self.in_commit.get(path)?));
        let is_pure_rename = section.file.change == Change::Renamed && section.ids.is_none();
        let is_written = |source: &Section| source.ids.as_ref().is_some_and(|(old, new)| old != new);
        self.in_commit.contains_key(&section.file.path)
            || source.is_some_and(|source| is_written(source) && (is_pure_rename || section.follows(source)))
    }

    pub fn end_commit(&mut self) -> Result<(), ParseError> {
        self.in_commit = HashMap::new();
        let commit = std::mem::take(&mut self.commit);
        // A file may be copied and also renamed, so the copies are made first.
        let copies = commit.iter().map(|section| self.copy_source(section)).collect::<Result<Vec<_>, _>>()?;
        let moved: Vec<_> = commit.iter().map(|section| self.take_source(section)).collect();
        for ((section, copy), moved) in commit.into_iter().zip(copies).zip(moved) {
            match copy.or(moved) {
                Some(source) => source.then(section).into_iter().for_each(|section| self.place(section)),
                None => self.place(section),
            }
        }
        Ok(())
    }

    /// The position of the file that a rename or a copy starts from, if an earlier commit touched it.
    fn source(&self, section: &Section, change: Change) -> Option<usize> {
        let position =
            *self.positions.get(section.file.old_path.as_ref().filter(|_| section.file.change == change)?)?;
        self.files[position].as_ref().is_some_and(|source| source.file.change != Change::Deleted).then_some(position)
    }

    fn copy_source(&mut self, section: &Section) -> Result<Option<Section>, ParseError> {
        let source = self.source(section, Change::Copied).and_then(|position| self.files[position].clone());
        self.copied_bytes += source.as_ref().map_or(0, |source| source.file.size());
        if self.copied_bytes > MAX_BYTES { Err(ParseError::TooLarge) } else { Ok(source) }
    }

    fn take_source(&mut self, section: &Section) -> Option<Section> {
        let position = self.source(section, Change::Renamed)?;
        self.files[position].take()
    }

    fn place(&mut self, section: Section) {
        let known = self.positions.get(&section.file.path).map(|&position| &mut self.files[position]);
        // `git log` lists the newest commit first.
        let is_older = |known: &Section| known.follows(&section) && !section.follows(known);
        // A deleted file stays apart until the end, since whatever takes its path may move on.
        match known.filter(|slot| slot.as_ref().is_some_and(|it| it.file.change != Change::Deleted || is_older(it))) {
            Some(slot) => {
                let is_older = slot.as_ref().is_some_and(is_older);
                *slot = slot.take().and_then(|known| if is_older { section.then(known) } else { known.then(section) });
            }
            None => {
                self.positions.insert(section.file.path.clone(), self.files.len());
                self.files.push(Some(section));
            }
        }
    }

    pub fn finish(mut self) -> Result<Vec<FileDiff>, ParseError> {
        self.end_commit()?;
        // A deleted file and the one that has its path in the end are one file.
        let (mut first_positions, mut files) = (HashMap::new(), BTreeMap::<usize, Section>::new());
        for (position, section) in self.files.into_iter().flatten().enumerate() {
            let position = *first_positions.entry(section.file.path.clone()).or_insert(position);
            let joined = match files.remove(&position) {
                Some(other) if section.file.change == Change::Deleted => section.then(other),
                Some(other) => other.then(section),
                None => Some(section),
            };
            files.extend(joined.map(|section| (position, section)));
        }
        if files.len() > MAX_FILES {
            return Err(ParseError::TooManyFiles);
        }
        Ok(files.into_values().filter_map(Section::finish).collect())
    }
}
