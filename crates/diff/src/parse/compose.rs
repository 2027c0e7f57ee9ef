//! Makes one set of hunks out of two that apply one after the other.

use std::collections::BTreeSet;

use crate::{Hunk, Line, LineKind, NumberedLine};

/// The hunks from the earlier ones' old file to the later ones' new file. A line that the earlier ones add and the
/// later ones remove is in none. `None` if the two disagree about the file between them.
pub fn composed(earlier: &[Hunk], later: &[Hunk]) -> Option<Vec<Hunk>> {
    use LineKind::{Added, Context, Removed};

    let mut out = ComposedHunks { hunks: Vec::new(), old: 1, between: 1, new: 1 };
    let added = earlier.iter().flat_map(Hunk::numbered).filter(|line| line.kind == Added);
    let added: BTreeSet<&str> = added.map(|line| line.text).collect();
    // A heading quotes a line. If an earlier commit added that line, the series may remove it again, so it is not
    // shown.
    let is_added = |heading: &str| added.range(heading..).next().is_some_and(|line| line.starts_with(heading));
    let mut earlier = earlier.iter().flat_map(|hunk| rows(hunk, &hunk.heading)).peekable();
    let mut later =
        later.iter().flat_map(|hunk| rows(hunk, if is_added(&hunk.heading) { "" } else { &hunk.heading })).peekable();

    // Both are walked in the order of the file between them. Lines that it lacks go before its next line.
    loop {
        let first = earlier.peek().map(|(line, _)| (line.new, if line.kind == Removed { 0 } else { 2 }));
        let second = later.peek().map(|(line, _)| (line.old, if line.kind == Added { 1 } else { 2 }));
        let Some(next) = first.into_iter().chain(second).min() else { break };
        let (first, second) = (earlier.next_if(|_| first == Some(next)), later.next_if(|_| second == Some(next)));
        let (line, heading) = first.or(second)?;
        if second.is_some_and(|(other, _)| other.text != line.text) {
            return None;
        }
        let kind = |row: Option<(NumberedLine, _)>| row.map_or(Context, |(line, _)| line.kind);
        out.skip_to(next.0, heading)?;
        match (kind(first), kind(second)) {
            (Added, Removed) => {}
            (Context, kind) | (kind, _) => out.push(kind, line.text),
        }
        out.between = out.between.checked_add(u32::from(kind(first) != Removed && kind(second) != Added))?;
    }
    out.hunks.retain(|hunk| !hunk.lines.is_empty());
    Some(out.hunks)
}

fn rows<'a>(hunk: &'a Hunk, heading: &'a str) -> impl Iterator<Item = (NumberedLine<'a>, &'a str)> {
    hunk.numbered().map(move |line| (line, heading))
}

/// The hunks so far, and the number of the next line in each of the three versions.
struct ComposedHunks {
    hunks: Vec<Hunk>,
    old: u32,
    between: u32,
    new: u32,
}

impl ComposedHunks {
    /// Lines that neither patch shows end a hunk.
    fn skip_to(&mut self, between: u32, heading: &str) -> Option<()> {
        let gap = between.checked_sub(self.between)?;
        (self.old, self.between, self.new) = (self.old.checked_add(gap)?, between, self.new.checked_add(gap)?);
        if gap > 0 || self.hunks.is_empty() {
            let heading = heading.to_owned();
            self.hunks.push(Hunk { old_start: self.old, new_start: self.new, heading, lines: Vec::new() });
        }
        Some(())
    }

    fn push(&mut self, kind: LineKind, text: &str) {
        self.old = self.old.saturating_add(u32::from(kind != LineKind::Added));
        self.new = self.new.saturating_add(u32::from(kind != LineKind::Removed));
        if let Some(hunk) = self.hunks.last_mut() {
            hunk.lines.push(Line { kind, text: text.to_owned() });
        }
    }
}

/// For hunks that cannot be composed, so that none of their lines is lost: the earlier ones, numbered as the later ones
/// leave the file, and then the later ones.
pub fn side_by_side(earlier: &[Hunk], later: Vec<Hunk>) -> Vec<Hunk> {
    // From each of these old lines on, the file is shifted by so much.
    let edits = later.iter().flat_map(Hunk::numbered).filter(|line| line.kind != LineKind::Context);
    let shifts = edits.map(|line| match line.kind {
        LineKind::Added => (line.old, i64::from(line.new) + 1 - i64::from(line.old)),
        _ => (line.old.saturating_add(1), i64::from(line.new) - 1 - i64::from(line.old)),
    });
    let shifts: Vec<(u32, i64)> = shifts.collect();
    let shift_at =
        |line: u32| shifts[..shifts.partition_point(|(from, _)| *from <= line)].last().map_or(0, |(_, by)| *by);

    let mut hunks = Vec::new();
    for hunk in earlier {
        let lines: Vec<_> = hunk.numbered().collect();
        hunks.extend(lines.chunk_by(|a, b| shift_at(a.new) == shift_at(b.new)).map(|run| Hunk {
            old_start: run[0].old,
            new_start: u32::try_from(i64::from(run[0].new) + shift_at(run[0].new)).unwrap_or(1).max(1),
            heading: hunk.heading.clone(),
            lines: run.iter().map(|line| Line { kind: line.kind, text: line.text.to_owned() }).collect(),
        }));
    }
    hunks.extend(later);
    hunks
}
