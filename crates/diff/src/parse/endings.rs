//! Finds a change of line endings, and takes the lines that changed in nothing else out of the hunks.

use std::collections::HashSet;

use super::Section;
use crate::{Hunk, Line, LineEndings, LineKind};

/// How a line of the patch ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// With this many CRs and an LF.
    Newline(u8),
    /// It is the last line of a file that has no final newline.
    Absent,
    /// It is the last line of a patch that has none.
    Unknown,
}

/// The hunks of one file, with the ending of each line.
pub struct HunksWithEndings {
    pub hunks: Vec<(Hunk, Vec<Ending>)>,
    /// The CRs that every line has, hunk headers included, because the patch itself was saved with CRLF.
    pub own_returns: u8,
}

impl HunksWithEndings {
    /// Gives the section its hunks, in which a line that changed only in its ending counts as unchanged.
    pub fn normalize_into(self, section: &mut Section) {
        let sides = (self.of_side(LineKind::Added), self.of_side(LineKind::Removed));
        section.endings = sides;
        section.file.form.has_crlf |= sides.1 == Some(LineEndings::Crlf);
        let differing = sides.0.zip(sides.1).filter(|&(old, new)| old != new || old == LineEndings::Mixed);
        let Some((old, new)) = differing else { return self.copy_into(section) };
        let mut hunks = Vec::new();
        let mut has_converted_lines = false;
        for (hunk, endings) in &self.hunks {
            if old == LineEndings::Cr || new == LineEndings::Cr {
                // Git sees a file with CR endings as one line. If it was also edited, it stays one line, since findings
                // use git's line numbers.
                has_converted_lines = true;
                if !parts(hunk, LineKind::Added).eq(parts(hunk, LineKind::Removed)) {
                    hunks.push(hunk.clone());
                }
            } else if self.converts(hunk, endings) {
                has_converted_lines = true;
                hunks.extend(hunk.rediffed());
            } else {
                hunks.push(hunk.clone());
            }
        }
        // An ordinary edit of a file that already had both endings is no change of them.
        let change = differing.filter(|_| has_converted_lines || old != LineEndings::Mixed);
        (section.file.hunks, section.file.form.line_endings) = (hunks, change.or(section.file.form.line_endings));
    }

    /// Gives the section its hunks as the patch has them.
    pub fn copy_into(self, section: &mut Section) {
        section.file.hunks = self.hunks.into_iter().map(|(hunk, _)| hunk).collect();
    }

    fn is_crlf(&self, ending: Ending) -> Option<bool> {
        if let Ending::Newline(returns) = ending { Some(returns > self.own_returns) } else { None }
    }

    fn of_side(&self, other_side: LineKind) -> Option<LineEndings> {
        let lines = self.hunks.iter().flat_map(|(hunk, endings)| hunk.lines.iter().zip(endings));
        let mut lines = lines.filter(|(line, _)| line.kind != other_side).peekable();
        if lines.peek().is_some_and(|(line, ending)| **ending == Ending::Absent && line.text.contains('\r')) {
            return Some(LineEndings::Cr);
        }
        let endings = lines.filter_map(|(_, ending)| self.is_crlf(*ending));
        let endings = endings.map(|is_crlf| if is_crlf { LineEndings::Crlf } else { LineEndings::Lf });
        endings.reduce(|so_far, next| if so_far == next { next } else { LineEndings::Mixed })
    }

    /// Whether the hunk removes a line and adds it with another ending.
    fn converts(&self, hunk: &Hunk, endings: &[Ending]) -> bool {
        let changed = |kind| {
            let lines = hunk.lines.iter().zip(endings).filter(move |(line, _)| line.kind == kind);
            lines.filter_map(|(Line { text, .. }, ending)| Some((text.as_str(), self.is_crlf(*ending)?)))
        };
        let removed: HashSet<_> = changed(LineKind::Removed).collect();
        changed(LineKind::Added).any(|(text, is_crlf)| removed.contains(&(text, !is_crlf)))
    }
}

/// The lines of one side, where a CR also ends a line.
fn parts(hunk: &Hunk, other_side: LineKind) -> impl Iterator<Item = &str> {
    hunk.lines.iter().filter(move |line| line.kind != other_side).flat_map(|line| line.text.split('\r'))
}
