//! One appearance of a file in a patch, and how two of them become one.

use super::compose::{composed, side_by_side};
use crate::Form;
use crate::binary::is_binary;
use crate::{Change, Content, FileDiff, Hunk, LineEndings, LineKind};

/// A series of patches has one section for each commit that touches the file. A change of file type has two.
#[derive(Clone, Default)]
pub struct Section {
    pub file: FileDiff,
    pub old_mode: Option<String>,
    pub new_mode: Option<String>,
    /// The ids of the old and the new content, from git's `index` line.
    pub ids: Option<(String, String)>,
    /// The endings of the old and the new lines that it shows.
    pub endings: (Option<LineEndings>, Option<LineEndings>),
    pub composition: Composition,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Composition {
    #[default]
    AsWritten,
    Composed,
    /// Made of sections that do not fit together, and all of their lines are kept.
    SideBySide,
}

impl Section {
    pub fn new(path: &str, change: Change, content: Content) -> Self {
        Self { file: FileDiff { path: path.to_owned(), change, content, ..FileDiff::default() }, ..Self::default() }
    }

    /// Whether the ids show that this starts where `other` ends. Git abbreviates them to any length.
    pub fn follows(&self, other: &Self) -> bool {
        self.ids.as_ref().zip(other.ids.as_ref()).is_some_and(|((start, _), (_, end))| is_same_id(start, end))
    }

    /// What this and a later section do together. `None` for a file that is created and deleted again.
    pub fn then(self, later: Self) -> Option<Self> {
        use Change::{Added, Copied, Deleted, Modified, Renamed};

        let (first, second) = (self.file, later.file);
        let fits = self.composition.max(later.composition) != Composition::SideBySide;
        let hunks = fits.then(|| composed(&first.hunks, &second.hunks)).flatten();
        let origin = first.old_path.unwrap_or_else(|| first.path.clone());
        let (change, path, old_path) = match (first.change, second.change) {
            (Added | Copied, Deleted) if hunks.is_some() => return None,
            (Added | Copied, Deleted) | (Deleted, Added) => (Modified, second.path, None),
            (Renamed, Deleted) => (Deleted, origin, None),
            (Modified | Deleted, change) => (change, second.path, second.old_path),
            (Added, _) => (Added, second.path, None),
            _ if origin == second.path => (Modified, second.path, None),
            (Copied, _) | (_, Copied) => (Copied, second.path, Some(origin)),
            (Renamed, _) => (Renamed, second.path, Some(origin)),
        };

        let mut form = first.form;
        if !second.hunks.is_empty() || second.form.line_endings.is_some() {
            form.has_crlf = second.form.has_crlf;
        }
        form.line_endings = match (first.form.line_endings, second.form.line_endings) {
            _ if matches!(change, Added | Deleted) => None,
            _ if first.change == Deleted => self.endings.0.zip(later.endings.1).filter(|(old, new)| old != new),
            (Some((old, _)), Some((_, new))) => Some((old, new)).filter(|_| old != new || old == LineEndings::Mixed),
            (first, second) => first.or(second),
        };
        // A later section that shows no invalid bytes says nothing of the rest of the file.
        if first.change == Deleted || second.form.encodings != Default::default() {
            form.encodings.1 = second.form.encodings.1;
        }
        if first.form.encodings == Default::default() && first.change != Deleted {
            form.encodings.0 = second.form.encodings.0;
        }
        let content = if second.content == Content::Text { first.content } else { second.content };
        Some(Self {
            composition: if hunks.is_some() { Composition::Composed } else { Composition::SideBySide },
            old_mode: self.old_mode.or(later.old_mode).filter(|_| change != Added),
            new_mode: later.new_mode.or(self.new_mode).filter(|_| change != Deleted),
            ids: match (self.ids, later.ids) {
                (Some((old, _)), Some((_, new))) => Some((old, new)),
                (first, second) => first.or(second),
            },
            endings: (self.endings.0.or(later.endings.0), later.endings.1.or(self.endings.1)),
            file: FileDiff {
                hunks: hunks.unwrap_or_else(|| side_by_side(&first.hunks, second.hunks)),
                path,
                old_path,
                change,
                content,
                mode_change: None,
                form,
            },
        })
    }

    /// `None` for a file that a series leaves as it was.
    pub fn finish(self) -> Option<FileDiff> {
        let mut file = self.file;
        file.mode_change = self.old_mode.zip(self.new_mode).filter(|(old, new)| old != new);
        match file.change {
            Change::Added => file.form.encodings.0 = file.form.encodings.1,
            Change::Deleted => file.form.encodings.1 = file.form.encodings.0,
            _ => {}
        }
        if self.composition == Composition::Composed {
            file.hunks = file.hunks.iter().flat_map(Hunk::rediffed).collect();
            let has_same_id = self.ids.map(|(old, new)| is_same_id(&old, &new));
            let has_same_content = match file.content {
                Content::Text => Form { has_crlf: false, ..file.form }.is_ordinary() || has_same_id == Some(true),
                _ => has_same_id == Some(true),
            };
            if has_same_content
                && file.hunks.is_empty()
                && file.change == Change::Modified
                && file.mode_change.is_none()
            {
                return None;
            }
        }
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
        if file.content != Content::Text {
            file.form = Default::default();
        }
        Some(file)
    }
}

fn is_same_id(one: &str, other: &str) -> bool {
    !one.is_empty() && !other.is_empty() && (one.starts_with(other) || other.starts_with(one))
}
