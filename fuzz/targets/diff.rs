//! Whatever parses as a diff can be written, saved on Windows, split and quoted without losing a changed line.

#![no_main]

use std::collections::{BTreeMap, HashSet};

use reviewfleet_diff::{FileDiff, LineKind, Lines, parse, to_patch};

libfuzzer_sys::fuzz_target!(|patch: &[u8]| {
    let parsed = parse(patch);
    if let Ok(text) = str::from_utf8(patch) {
        assert_eq!(parse(text.replace('\n', "\r\n").as_bytes()), parsed, "CRLF changed the result");
    }
    let Ok(files) = parsed else { return };
    assert_eq!(parse(to_patch(&files).as_bytes()).as_ref(), Ok(&files), "writing changed the files");

    let mut paths = HashSet::new();
    for file in &files {
        assert!(!file.path.is_empty() && paths.insert(&file.path), "a path is empty or repeated");
        let parts = file.split(patch.len() % 256);
        assert_eq!(changed_text(&parts), changed_text([file]), "splitting lost or moved a line");

        let lines = Lines::of(file);
        for line in file.numbered().filter(|line| !line.text.trim().is_empty()).take(8) {
            let anchor = lines.find(line.text, Some(line.number())).expect("a line is not found by its text");
            assert!(anchor.line <= anchor.end_line, "an anchor runs backwards");
            assert!(lines.follow(&anchor).is_some(), "an anchor is lost although nothing moved");
        }
    }
});

fn changed_text<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> BTreeMap<(char, u32), String> {
    let mut text: BTreeMap<_, String> = BTreeMap::new();
    for line in files.into_iter().flat_map(FileDiff::numbered).filter(|line| line.kind != LineKind::Context) {
        text.entry((line.kind.sign(), line.number())).or_default().push_str(line.text);
    }
    text
}
