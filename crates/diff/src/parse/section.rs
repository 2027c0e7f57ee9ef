//! Gathers a patch's sections into one file for each path.

use std::collections::HashMap;

use super::{MAX_FILES, ParseError, series};
use crate::{Change, Content, FileDiff, LineKind, is_binary};

/// One appearance of a file in a patch. A series has one for each commit, and a change of type has two.
#[derive(Default)]
pub struct Section {
    pub file: FileDiff,
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
}

impl Section {
    pub fn new(path: &str, change: Change, content: Content) -> Self {
        Self { file: FileDiff { path: path.to_owned(), change, content, ..FileDiff::default() }, ..Self::default() }
    }

    fn absorb(&mut self, later: Self) {
        let file = &mut self.file;
        if matches!(later.file.change, Change::Modified) {
            file.hunks = series::renumbered(std::mem::take(&mut file.hunks), &later.file.hunks);
        }
        match (file.change, later.file.change) {
            (Change::Deleted, Change::Added) => file.change = Change::Modified,
            (_, Change::Modified) => {}
            (Change::Modified | Change::Deleted, change) | (_, change @ Change::Deleted) => {
                (file.change, file.old_path) = (change, later.file.old_path);
            }
            _ => {}
        }
        if later.file.content != Content::Text {
            file.content = later.file.content;
        }
        file.hunks.extend(later.file.hunks);
        self.old_mode = self.old_mode.take().or(later.old_mode);
        self.new_mode = later.new_mode.or(self.new_mode.take());
    }

    fn finish(self) -> FileDiff {
        let mut file = self.file;
        file.mode_change = self.old_mode.zip(self.new_mode).filter(|(old, new)| old != new);
        if !file.hunks.is_empty() {
            // What the file becomes decides, so that source code is read even where it replaces data.
            let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
            let is_emptied = lines.clone().all(|line| line.kind == LineKind::Removed);
            let judged = lines.filter(|line| is_emptied || line.kind != LineKind::Removed);
            file.content = Content::Text;
            if is_binary(judged.map(|line| line.text.as_str())) {
                (file.content, file.hunks) = (Content::Binary, Vec::new());
            }
        }
        file
    }
}

#[derive(Default)]
pub struct Files {
    sections: Vec<Section>,
    positions: HashMap<String, usize>,
}

impl Files {
    pub fn add(&mut self, section: Section) -> Result<(), ParseError> {
        let position = *self.positions.entry(section.file.path.clone()).or_insert(self.sections.len());
        match self.sections.get_mut(position) {
            Some(earlier) => earlier.absorb(section),
            None if position == MAX_FILES => return Err(ParseError::TooManyFiles),
            None => self.sections.push(section),
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<FileDiff> {
        self.sections.into_iter().map(Section::finish).collect()
    }
}
