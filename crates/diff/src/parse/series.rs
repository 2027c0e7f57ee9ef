//! In a series of patches, a later one moves the lines of an earlier one.

use crate::{Hunk, Line, LineKind};

/// The earlier hunks, numbered as the later ones leave the file. A hunk is cut wherever they add or remove within it.
pub fn renumbered(earlier: Vec<Hunk>, later: &[Hunk]) -> Vec<Hunk> {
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
    hunks
}

#[cfg(test)]
mod tests {
    use crate::{Lines, parse};

    #[test]
    fn a_line_of_the_first_patch_has_the_number_that_the_last_one_gives_it() {
        let series = "--- /dev/null\n+++ b/a\n@@ -0,0 +1,4 @@\n+one\n+two\n+three\n+four\n\
            --- a/a\n+++ b/a\n@@ -1,3 +1,4 @@\n one\n+first\n+second\n two\n-three\n";
        let files = parse(series.as_bytes()).unwrap();
        let lines = ["one", "two", "four", "second"].map(|quote| Lines::of(&files[0]).find(quote, None).unwrap().line);
        assert_eq!(lines, [1, 4, 5, 3]);
    }
}
