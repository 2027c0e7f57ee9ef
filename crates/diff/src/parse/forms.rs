//! Tests of line endings and encodings.

use super::{parse, parse_keeping_endings};
use crate::{FileDiff, LineKind, to_patch};

fn edit(hunks: &[u8]) -> Vec<u8> {
    [b"--- a/f\n+++ b/f\n", hunks].concat()
}

fn changed_lines(file: &FileDiff) -> String {
    let changed = file.numbered().filter(|line| line.kind != LineKind::Context);
    changed.map(|line| format!("{}{}:{}", line.kind.sign(), line.number(), line.text)).collect::<Vec<_>>().join(" ")
}

/// Each case has a name, hunks, the changed lines that are left, and the remarks.
#[rustfmt::skip]
const CASES: &[(&str, &[u8], &str, &str)] = &[
    ("to CRLF", b"@@ -1,2 +1,2 @@\n-a\n-b\n+a\r\n+b\r\n", "", "line endings changed from LF to CRLF"),
    ("to LF, with edits", b"@@ -1,3 +1,4 @@\n-a\r\n-b\r\n-c\r\n+new\n+a\n+b\n+d\n", "+1:new -3:c +4:d", "line endings changed from CRLF to LF"),
    ("with no line in common", b"@@ -1 +1 @@\n-a\n+b\r\n", "-1:a +1:b", "line endings changed from LF to CRLF"),
    ("no final newline", b"@@ -1,2 +1,2 @@\n-a\n+a\r\n b\n\\ No newline at end of file\n", "", "line endings changed from LF to CRLF"),
    ("one line", b"@@ -7,2 +7,2 @@\n a\n-b\n+b\r\n", "", "line endings changed from LF to a mix of LF and CRLF"),
    ("both ways", b"@@ -1,2 +1,2 @@\n-a\r\n-b\n+a\n+b\r\n", "", "some line endings changed between LF and CRLF"),
    ("to CR", b"@@ -1,2 +1 @@\n-a\n-b\n+a\rb\r\n\\ No newline at end of file\n", "", "line endings changed from LF to CR"),
    ("to CR, with an edit", b"@@ -1,2 +1 @@\n-a\n-b\n+a\rc\r\n\\ No newline at end of file\n", "-1:a -2:b +1:a\rc", "line endings changed from LF to CR"),
    ("an edit of a CRLF file", b"@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n", "-2:b +2:c", ""),
    ("an edit of a mixed file", b"@@ -1,2 +1,2 @@\n a\r\n-b\n+c\r\n", "-2:b +2:c", ""),
    ("a final newline", b"@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\r\n", "-1:a +1:a", ""),
    ("Latin-1", b"@@ -1,2 +1,2 @@\n caf\xe9\n-a\n+b\n", "-2:a +2:b", "not valid UTF-8, so some characters are shown as U+FFFD"),
    ("from Latin-1", b"@@ -1 +1 @@\n-\xe9\n+\xc3\xa9\n", "-1:\u{fffd} +1:é", "the old version is not valid UTF-8, so some characters are shown as U+FFFD"),
    ("a true U+FFFD beside a file in Latin-1", b"@@ -0,0 +1 @@\n+\xef\xbf\xbd\n--- a/g\n+++ b/g\n@@ -0,0 +1 @@\n+\xe9\n", "+1:\u{fffd}", ""),
];

#[test]
fn what_hunks_cannot_show_is_said_in_a_remark() {
    for (case, hunks, lines, remarks) in CASES {
        let patch = edit(hunks);
        let files = parse(&patch).unwrap();
        assert_eq!((&*changed_lines(&files[0]), &*files[0].remarks().join("; ")), (*lines, *remarks), "{case}");
        assert_eq!(parse(to_patch(&files).as_bytes()).as_ref(), Ok(&files), "{case}, written");
        let windows = patch.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        assert_eq!(parse(&windows), Ok(files), "{case}, saved with CRLF");
    }
}

#[test]
fn the_form_counts_in_the_hash() {
    let hash = |hunks: &[u8]| parse(&edit(hunks)).unwrap()[0].patch_hash();
    assert_eq!(hash(b"@@ -1 +1 @@\n-a\r\n+b\r\n"), blake3::hash(b"@\n-a\n+b\n").to_hex().as_str());
    assert_ne!(hash(b"@@ -1 +1 @@\n-a\n+b\r\n"), hash(b"@@ -1 +1 @@\n-a\n+b\n"));
    assert_ne!(hash(b"@@ -1 +1 @@\n-a\n+a\r\n"), hash(b"@@ -1 +1 @@\n-a\r\n+a\n"));
}

#[test]
fn a_forges_view_keeps_the_converted_lines() {
    let files = parse_keeping_endings(&edit(b"@@ -1 +1 @@\n-a\n+a\r\n")).unwrap();
    assert_eq!(changed_lines(&files[0]), "-1:a +1:a");
}
