//! Splits a file's diff into parts that fit a prompt. Every changed line lands in a part.

use crate::{FileDiff, Hunk, Line, LineKind};

/// What a line and a hunk cost beyond their text. Fixed, so that moving a hunk never moves a part's boundary.
const LINE_OVERHEAD: usize = 6;
const HUNK_OVERHEAD: usize = 8;
const MIN_PART_BYTES: usize = 64;

impl Hunk {
    /// About how many bytes the hunk takes in a prompt.
    pub fn size(&self) -> usize {
        HUNK_OVERHEAD
            + self.heading.len()
            + self.lines.iter().map(|line| line.text.len() + LINE_OVERHEAD).sum::<usize>()
    }

    fn split(&self, limit: usize) -> Vec<Self> {
        let mut parts: Vec<Self> = Vec::new();
        let mut room = 0;
        for line in self.numbered() {
            // Each slice of an over-long line fills a part, and all keep the line's number.
            for (slice_number, text) in slices(line.text, limit).enumerate() {
                let size = text.len() + LINE_OVERHEAD;
                if size > room || slice_number > 0 {
                    let heading = self.heading.clone();
                    room = limit.saturating_sub(HUNK_OVERHEAD + heading.len());
                    parts.push(Self { old_start: line.old, new_start: line.new, heading, lines: Vec::new() });
                }
                room = room.saturating_sub(size);
                if let Some(part) = parts.last_mut() {
                    part.lines.push(Line { kind: line.kind, text: text.to_owned() });
                }
            }
        }
        parts.retain(|part| part.lines.iter().any(|line| line.kind != LineKind::Context));
        parts
    }
}

fn slices(text: &str, limit: usize) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (slice, after) = rest?.split_at(rest?.floor_char_boundary(limit));
        rest = Some(after).filter(|after| !after.is_empty());
        Some(slice)
    })
}

impl FileDiff {
    /// About how many bytes the file takes in a prompt.
    pub fn size(&self) -> usize {
        HUNK_OVERHEAD + self.path.len() + self.hunks.iter().map(Hunk::size).sum::<usize>()
    }

    /// Parts of about `limit` bytes at most: split by hunk, then by line, then within a line.
    pub fn split(&self, limit: usize) -> Vec<Self> {
        let limit = limit.max(MIN_PART_BYTES);
        let mut parts: Vec<Vec<Hunk>> = Vec::new();
        let mut room = 0;
        for hunk in &self.hunks {
            for hunk in if hunk.size() > limit { hunk.split(limit) } else { vec![hunk.clone()] } {
                let size = hunk.size();
                match parts.last_mut() {
                    Some(part) if size <= room => part.push(hunk),
                    _ => {
                        parts.push(vec![hunk]);
                        room = limit;
                    }
                }
                room = room.saturating_sub(size);
            }
        }
        if parts.is_empty() {
            parts.push(Vec::new());
        }
        parts.into_iter().map(|hunks| self.with_hunks(hunks)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::file::tests::file;

    fn changed_text<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> BTreeMap<(char, u32), String> {
        let mut text: BTreeMap<_, String> = BTreeMap::new();
        for line in files.into_iter().flat_map(FileDiff::numbered).filter(|line| line.kind != LineKind::Context) {
            text.entry((line.kind.sign(), line.number())).or_default().push_str(line.text);
        }
        text
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(100) })]

        #[test]
        fn parts_fit_and_keep_every_changed_line_at_its_number(
            lines in prop::collection::vec("[-+ ][a-zé文 ]{0,150}", 1..40),
            limit in 64usize..900,
        ) {
            let whole = file(7, &lines.iter().map(String::as_str).collect::<Vec<_>>());
            let parts = whole.split(limit);
            prop_assert_eq!(changed_text(&parts), changed_text([&whole]));
            prop_assert!(parts.iter().all(|part| part.size() <= limit + 40));
        }
    }
}
