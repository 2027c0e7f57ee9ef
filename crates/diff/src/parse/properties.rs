use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::parse;
use super::tests::readable_patches;
use crate::{Change, FileDiff, Hunk, Line, LineKind, to_patch};

fn survives_being_written(patch: &[u8]) -> Result<(), TestCaseError> {
    if let Ok(files) = parse(patch) {
        prop_assert_eq!(parse(to_patch(&files).as_bytes()), Ok(files));
    }
    Ok(())
}

fn any_file() -> impl Strategy<Value = FileDiff> {
    let path = || "[ab/ \"\\\\\t\r\n\x01é]{1,8}";
    let kind = select(vec![LineKind::Added, LineKind::Removed, LineKind::Context]);
    let line = (kind, "(-- |\\+\\+ |@@ |\\\\)?[a é]{0,4}").prop_map(|(kind, text)| Line { kind, text });
    let hunk = (1..99u32, 1..99u32, "[a@]{0,3}", prop::collection::vec(line, 1..6))
        .prop_map(|(old_start, new_start, heading, lines)| Hunk { old_start, new_start, heading, lines });
    let change = select(vec![Change::Added, Change::Deleted, Change::Modified, Change::Renamed, Change::Copied]);
    (path(), path(), change, prop::collection::vec(hunk, 0..3)).prop_map(|(path, old_path, change, hunks)| {
        let old_path = matches!(change, Change::Renamed | Change::Copied).then_some(old_path);
        FileDiff { path, old_path, change, hunks, ..FileDiff::default() }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn any_file_is_read_back(file in any_file()) {
        let files = vec![file];
        prop_assert_eq!(parse(to_patch(&files).as_bytes()), Ok(files));
    }

    #[test]
    fn any_bytes_give_files_or_an_error(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        survives_being_written(&bytes)?;
    }

    #[test]
    fn a_mangled_patch_gives_files_or_an_error(
        patches in prop::collection::vec(select(readable_patches()), 1..4),
        edits in prop::collection::vec((any::<Index>(), 0..12usize, "[-+ \n\r\t\"/\\\\0é]{0,2}"), 0..4),
    ) {
        let mut patch = patches.concat().into_bytes();
        for (at, length, replacement) in edits {
            let start = at.index(patch.len() + 1);
            patch.splice(start..patch.len().min(start + length), replacement.bytes());
        }
        survives_being_written(&patch)?;
    }

    #[test]
    fn an_uncounted_changed_line_is_never_dropped(file in any_file(), at: Index, sign in "[-+]") {
        let patch = to_patch(&[file]);
        let mut lines: Vec<&str> = patch.lines().collect();
        let extra = format!("{sign}extra");
        lines.insert(1 + at.index(lines.len()), &extra);
        if let Ok(files) = parse(lines.join("\n").as_bytes()) {
            prop_assert!(files.iter().flat_map(FileDiff::numbered).any(|line| line.text == "extra"));
        }
    }
}
