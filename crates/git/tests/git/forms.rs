//! Line endings and encodings.

use reviewfleet_diff::{FileDiff, parse, to_patch};
use reviewfleet_test_support::git_fixture::{Fixture, numbered_lines, outline};

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

fn remarks(files: &[FileDiff]) -> Vec<String> {
    files.iter().map(|file| file.remarks().join("; ")).collect()
}

#[test]
fn an_edit_has_the_same_hunks_however_the_file_is_saved() {
    let old = numbered_lines("value", 40);
    let new = old.replace("= 5\n", "= 5\nnaïve = 1\n").replace("= 30\n", "= 0\n");
    let (little, big) = (u16::to_le_bytes, u16::to_be_bytes);
    let cases: [(Vec<u8>, Vec<u8>, &str); 6] = [
        (old.clone().into(), new.clone().into(), ""),
        (old.clone().into(), new.replace('\n', "\r\n").into(), "line endings changed from LF to CRLF"),
        (utf16(&old, little), utf16(&new, little), "saved as UTF-16"),
        (utf16(&old, big), new.clone().into(), "encoding changed from UTF-16 to UTF-8"),
        (
            old.clone().into(),
            utf16(&new.replace('\n', "\r\n"), little),
            "line endings changed from LF to CRLF; encoding changed from UTF-8 to UTF-16",
        ),
        (
            [old.as_bytes(), b"# caf\xe9\n"].concat(),
            [new.as_bytes(), b"# caf\xe9\n"].concat(),
            "not valid UTF-8, so some characters are shown as U+FFFD",
        ),
    ];
    let repo = Fixture::new();
    cases.iter().enumerate().for_each(|(name, (old, ..))| repo.write(&name.to_string(), old));
    repo.commit("Start", &[]);
    repo.git(&["switch", "-c", "topic"]);
    cases.iter().enumerate().for_each(|(name, (_, new, _))| repo.write(&name.to_string(), new));
    let files = repo.uncommitted().files;
    repo.commit("Edit", &[]);

    assert_eq!(remarks(&files), cases.map(|(.., remark)| remark));
    assert_eq!(files[0].hunks.len(), 2);
    for file in &files {
        assert_eq!(file.hunks, files[0].hunks, "{}", file.path);
    }
    assert_eq!(repo.committed().files, files);
    assert_eq!(parse(to_patch(&files).as_bytes()).unwrap(), files);
}

#[test]
fn a_conversion_alone_has_a_remark_and_no_hunk() {
    let repo = Fixture::on_topic(&[("a.sh", "a\nb\n"), ("b.ps1", "a\nb\n")]);
    repo.write("b.ps1", utf16("a\nb\n", u16::to_le_bytes));
    repo.commit("Convert", &[("a.sh", "a\r\nb\r\n")]);
    let files = repo.committed().files;
    assert_eq!(outline(&files), ["a.sh Modified Text +0 -0", "b.ps1 Modified Text +0 -0"]);
    assert_eq!(remarks(&files), ["line endings changed from LF to CRLF", "encoding changed from UTF-8 to UTF-16"]);
}

#[test]
fn a_long_file_is_not_invalid_for_where_its_sample_ends() {
    let repo = Fixture::on_topic(&[]);
    repo.commit("Add", &[("a.txt", &"文".repeat(100_000))]);
    assert_eq!(remarks(&repo.committed().files), [""]);
}

#[test]
fn what_git_would_convert_back_is_no_change() {
    let cases = [
        ("false", "", true),
        ("true", "", false),
        ("input", "", false),
        ("false", "* text=auto", false),
        ("false", "* eol=crlf", false),
        ("true", "* -text", true),
    ];
    for (autocrlf, attributes, is_change) in cases {
        let repo = Fixture::on_topic(&[("a.sh", "a\n"), (".gitattributes", attributes)]);
        repo.git(&["config", "core.autocrlf", autocrlf]);
        repo.write("a.sh", "a\r\nb\r\n");
        let files = repo.uncommitted().files;
        assert_eq!(outline(&files), ["a.sh Modified Text +1 -0"], "{autocrlf}, {attributes}");
        assert_eq!(files[0].form.line_endings.is_some(), is_change, "{autocrlf}, {attributes}");
    }
}
