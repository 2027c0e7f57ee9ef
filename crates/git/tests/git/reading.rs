//! Files, folders, marks, history and identity.

use std::os::unix::fs::symlink;

use reviewfleet_git::Mark;
use reviewfleet_test_support::git_fixture::{Fixture, numbered_lines, strings};

fn tree() -> Fixture {
    let repo = Fixture::new();
    symlink("top", repo.path("link")).unwrap();
    symlink("a", repo.path("linked")).unwrap();
    let large = "x".repeat(20 << 20);
    repo.commit("Start", &[("top", "1"), ("a/large", &large), ("a/new\nline", "2"), ("a/b/c/deep", "3")]);
    repo.write("untracked", "4");
    repo
}

#[test]
fn only_regular_tracked_files_are_read() {
    let wanted = ["top", "a/large", "a/new\nline", "a/b/c/deep"];
    let refused = ["link", "linked/large", "a", "a/../top", "./top", "/top", "a//large", "untracked", "top/", ""];
    let files = tree().open().read_files("HEAD", &strings(&[&wanted[..], &refused].concat()), 3).unwrap();
    let files: Vec<_> = files.iter().map(|(path, bytes)| (path.as_str(), str::from_utf8(bytes).unwrap())).collect();
    assert_eq!(files, [("a/b/c/deep", "3"), ("a/large", "xxxx"), ("a/new\nline", "2"), ("top", "1")]);
}

#[test]
fn folders_list_their_own_files() {
    let repo = tree();
    let mut folders = strings(&["", "a/b/c", "a/b/c/", "a/b", "linked", "top", "..", "/a"]);
    folders.extend((0..50_000).map(|number| format!("absent/{number}")));
    assert_eq!(repo.open().list_folders("HEAD", &folders).unwrap(), ["a/b/c/deep", "top"]);
    assert_eq!(repo.open().list_folders("", &folders).unwrap(), [""; 0]);
    assert!(repo.open().list_folders(&"1".repeat(40), &folders).is_err());
}

#[test]
fn marks_come_from_one_commit() {
    let top = "[attr]built linguist-generated\n*.pb.go built\nlib/** linguist-vendored=true\n*.min gitlab-generated\n";
    let nested = "own.c -linguist-vendored\n*.pb.go linguist-generated=false\n";
    let repo = Fixture::on_topic(&[(".gitattributes", top), ("lib/.gitattributes", nested)]);
    repo.commit("Exempt", &[(".gitattributes", "* linguist-generated\n")]);
    repo.write(".git/info/attributes", "* linguist-generated\n");
    let paths = strings(&["a.c", "new/a.pb.go", "lib/x/a.c", "lib/own.c", "lib/a.pb.go", "a.min", "../a.min"]);
    let marks = repo.open().marked("main", &paths).unwrap();
    let expected = [
        ("a.min", Mark::Generated),
        ("lib/a.pb.go", Mark::Vendored),
        ("lib/x/a.c", Mark::Vendored),
        ("new/a.pb.go", Mark::Generated),
    ];
    assert_eq!(marks, expected.map(|(path, mark)| (path.to_owned(), mark)).into());
}

#[test]
fn history_names_the_commits_behind_the_old_lines() {
    let repo = Fixture::new();
    let mut code = numbered_lines("a", 40);
    let mut edit = |message: &str, from: &str| {
        code = code.replace(from, "= 0\n");
        format!("{:.7} {message}", repo.commit(message, &[("a.py", &code)]))
    };
    let (start, near, _) = (edit("Start", "absent"), edit("Near", "= 9\n"), edit("Far", "= 30\n"));
    repo.git(&["switch", "-c", "topic"]);
    edit("Edit", "= 10\n");
    repo.git(&["mv", "a.py", "b.py"]);
    repo.commit("Move", &[]);
    let file = &repo.committed().files[0];
    assert_eq!(repo.open().history("main", file), [near, start]);
    assert_eq!(repo.open().history("absent", file), [""; 0]);
}

#[test]
fn identity_is_the_origin_or_the_root_commit() {
    let repo = Fixture::new();
    assert_eq!(repo.open().identity(), "");
    let root = repo.commit("Start", &[]);
    repo.commit("More", &[]);
    assert_eq!(repo.open().identity(), root);
    repo.git(&["remote", "add", "origin", "git@example.invalid:org/app.git"]);
    assert_eq!(repo.open().identity(), "example.invalid/org/app");
}
