//! Series of patches, as git writes them.

use reviewfleet_diff::{FileDiff, parse};
use reviewfleet_test_support::git_fixture::{Fixture, noise, numbered_lines, outline};

fn by_path(patch: &[u8]) -> Vec<FileDiff> {
    let mut files = parse(patch).unwrap();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

#[test]
fn a_series_equals_the_range() {
    let [edited, moved, gone, new] = ["edited", "moved", "gone", "new"].map(|name| numbered_lines(name, 40));
    let repo = Fixture::on_topic(&[("edited.py", &edited), ("a.py", &moved), ("gone.py", &gone), ("same.py", "1\n")]);
    repo.write("draft.png", noise(500));
    let first = [("edited.py", &*format!("{edited}debug()\n")), ("draft.py", &new), ("same.py", "2\n")];
    repo.commit("One", &first);
    let joined_first = repo.git_bytes(&["diff", "HEAD~", "HEAD"]);

    for (from, to) in [("a.py", "b.py"), ("draft.py", "new.py"), ("gone.py", "going.py")] {
        repo.git(&["mv", from, to]);
    }
    repo.commit("Two", &[("b.py", &moved.replace("= 9\n", "= 0\n"))]);
    let joined_second = repo.git_bytes(&["diff", "HEAD~", "HEAD"]);

    repo.git(&["mv", "b.py", "c.py"]);
    repo.git(&["rm", "draft.png", "going.py"]);
    repo.commit("Three", &[("edited.py", &edited.replace("= 3\n", "= 0\n")), ("same.py", "1\n")]);
    let joined = [joined_first, joined_second, repo.git_bytes(&["diff", "HEAD~", "HEAD"])].concat();

    let expected = repo.committed().files;
    assert_eq!(expected.len(), 4);
    assert_eq!(by_path(&repo.git_bytes(&["format-patch", "--stdout", "main"])), expected);
    assert_eq!(by_path(&joined), expected);
}

#[test]
fn a_log_is_read_from_its_oldest_commit() {
    let repo = Fixture::on_topic(&[("a.py", "1\n")]);
    repo.commit("One", &[("a.py", "2\n"), ("b.py", "2\n")]);
    repo.commit("Two", &[("a.py", "3\n"), ("b.py", "3\n")]);
    let files = by_path(&repo.git_bytes(&["log", "--patch", "main.."]));
    assert_eq!(outline(&files), ["a.py Modified Text +1 -1", "b.py Added Text +1 -0"]);
    assert_eq!(files, repo.committed().files);
}

#[test]
fn a_series_with_crlf_equals_the_range() {
    let repo = Fixture::on_topic(&[("converted", "a\nb\n"), ("windows", "a\r\nb\r\nc\r\n")]);
    repo.commit("One", &[("converted", "a\r\nb\r\n"), ("windows", "a\r\nB\r\nc\r\n")]);
    repo.commit("Two", &[("converted", "a\r\nc\r\n"), ("windows", "a\r\nB\r\nC\r\n")]);
    let expected = repo.committed().files;
    assert_eq!(outline(&expected), ["converted Modified Text +1 -1", "windows Modified Text +2 -2"]);
    assert_eq!(expected[0].remarks(), ["line endings changed from LF to CRLF"]);

    let series = String::from_utf8(repo.git_bytes(&["format-patch", "--stdout", "main"])).unwrap();
    assert_eq!(by_path(series.as_bytes()), expected);
    assert_eq!(by_path(series.replace('\n', "\r\n").as_bytes()), expected, "saved with CRLF");
}
