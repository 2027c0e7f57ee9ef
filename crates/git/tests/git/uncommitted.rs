//! Comparing the work tree.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use reviewfleet_git::{Range, Repository};
use reviewfleet_test_support::git_fixture::{Fixture, numbered_lines, outline};

fn dates(folder: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(dates(&path));
        }
        found.insert(path.clone(), path.metadata().unwrap().modified().unwrap());
    }
    found
}

#[test]
fn every_kind_of_edit_is_seen_and_the_repository_is_untouched() {
    let moved = numbered_lines("moved", 20);
    let repo = Fixture::on_topic(&[
        (".gitignore", "*.log\n"),
        ("staged", "1\n"),
        ("unstaged", "2\n"),
        ("touched", "3\n"),
        ("old", &moved),
        ("to_folder", "4\n"),
        ("to_file/a", "5\n"),
        ("windows", "6\n7\n"),
    ]);
    repo.write("staged", "1\nmore\n");
    repo.git(&["add", "staged"]);
    fs::rename(repo.path("old"), repo.path("new \"name\"")).unwrap();
    fs::remove_file(repo.path("to_folder")).unwrap();
    fs::remove_dir_all(repo.path("to_file")).unwrap();
    let edits = [("unstaged", "8\n"), ("touched", "3\n"), ("to_folder/a", "9\n"), ("to_file", "10\n"), ("a.log", "11")];
    edits.iter().for_each(|(name, content)| repo.write(name, content));
    repo.write("windows", "6\r\n7\r\n12\r\n");
    repo.git(&["init", "nested"]);

    let before = dates(&repo.path(".git"));
    let inner = Repository::discover(&repo.path("to_folder")).unwrap();
    let comparison = inner.compare(&Range::Uncommitted { base: None }).unwrap();
    assert_eq!(dates(&repo.path(".git")), before);
    let expected = [
        "new \"name\" Renamed Text +0 -0",
        "staged Modified Text +1 -0",
        "to_file Added Text +1 -0",
        "to_file/a Deleted Text +0 -1",
        "to_folder Deleted Text +0 -1",
        "to_folder/a Added Text +1 -0",
        "unstaged Modified Text +1 -1",
        "windows Modified Text +1 -0",
    ];
    assert_eq!(outline(&comparison.files), expected);
    assert_eq!((comparison.base, comparison.head), (repo.git(&["rev-parse", "HEAD"]), String::new()));
}

#[test]
fn symlinks_are_not_followed() {
    let outside = tempfile::tempdir().unwrap();
    fs::write(outside.path().join("a"), "private\n").unwrap();
    let repo = Fixture::on_topic(&[("folder/a", "1\n"), ("file", "2\n")]);
    repo.git(&["rm", "--cached", "file"]);
    fs::remove_dir_all(repo.path("folder")).unwrap();
    fs::remove_file(repo.path("file")).unwrap();
    symlink(outside.path(), repo.path("folder")).unwrap();
    symlink(outside.path().join("a"), repo.path("file")).unwrap();
    let files = repo.uncommitted().files;
    assert_eq!(outline(&files), ["file Modified Text +1 -1", "folder Added Text +1 -0", "folder/a Deleted Text +0 -1"]);
    assert!(files.iter().flat_map(|file| file.numbered()).all(|line| line.text != "private"));
}

#[test]
fn it_works_before_the_first_commit() {
    let repo = Fixture::new();
    assert_eq!(repo.uncommitted().files, []);
    repo.write("staged", "1\n");
    repo.git(&["add", "staged"]);
    repo.write("untracked", "2\n");
    let comparison = repo.uncommitted();
    assert_eq!(outline(&comparison.files), ["staged Added Text +1 -0", "untracked Added Text +1 -0"]);
    assert_eq!((&*comparison.base, comparison.branch.as_deref()), ("", Some("main")));
}

#[test]
fn a_base_adds_the_commits_of_the_branch() {
    let repo = Fixture::on_topic(&[]);
    repo.commit("Add a", &[("a", "1\n")]);
    repo.write("b", "2\n");
    let comparison = repo.open().compare(&Range::Uncommitted { base: Some("main".into()) }).unwrap();
    assert_eq!(outline(&comparison.files), ["a Added Text +1 -0", "b Added Text +1 -0"]);
    assert_eq!(comparison.title, "Add a");
}

#[test]
fn conflicts_submodules_and_sparse_checkouts_are_read_as_git_reads_them() {
    let repo = Fixture::on_topic(&[("a", "1\n"), ("hidden/b", "2\n")]);
    let library = |args: &[&str]| repo.git(&[&["-C", "library"], args].concat());
    repo.git(&["init", "library"]);
    library(&["commit", "--allow-empty", "-m", "One"]);
    repo.commit("Edit", &[("a", "2\n")]);
    library(&["commit", "--allow-empty", "-m", "Two"]);
    repo.git(&["update-index", "--skip-worktree", "hidden/b"]);
    fs::remove_dir_all(repo.path("hidden")).unwrap();
    repo.write("a", "3\n");
    repo.git(&["add", "a"]);
    repo.write(".git/patch", repo.git(&["diff", "main", "--", "a"]) + "\n");
    repo.git(&["restore", "--staged", "--worktree", "a"]);
    repo.git(&["-c", "alias.conflict=!git apply --3way .git/patch || true", "conflict"]);
    assert_ne!(repo.git(&["ls-files", "--unmerged"]), "");
    repo.write("a", "resolved\n");
    assert_eq!(outline(&repo.uncommitted().files), ["a Modified Text +1 -1", "library Modified Submodule +0 -0"]);
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_decode_alike_stay_apart() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let repo = Fixture::new();
    for name in [b"a\xfe", b"a\xff"] {
        fs::write(repo.root().join(OsStr::from_bytes(name)), "1\n").unwrap();
    }
    assert_eq!(outline(&repo.uncommitted().files), ["a\u{fffd} Added Text +1 -0", "a\\xff Added Text +1 -0"]);
}
