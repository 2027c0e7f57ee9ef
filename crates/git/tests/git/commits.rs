//! Comparing two commits.

use std::fs;
use std::os::unix::fs::symlink;

use reviewfleet_diff::{MAX_BYTES, ParseError, parse};
use reviewfleet_git::{Error, Range, Repository};
use reviewfleet_test_support::git_fixture::{Fixture, noise, numbered_lines, outline, range, strings};

#[test]
fn the_diff_is_the_one_that_git_prints() {
    let (moved, edited) = (numbered_lines("moved", 40), numbered_lines("edited", 40));
    let repo = Fixture::on_topic(&[
        ("old.py", &moved),
        ("before.py", &edited),
        ("gone.py", "gone\n"),
        ("emptied.py", "b\n"),
        ("run.sh", "c\n"),
    ]);
    for name in ["café/文件.py", "q\"uote.py", "tab\there.py", "with space.py", "-dash.py", "new\nline", "back\\slash"]
    {
        repo.write(name, format!("name = {name:?}"));
    }
    repo.write("latin1.py", b"# caf\xe9\nx = 1\n");
    repo.write("logo.png", noise(3000));
    repo.git(&["mv", "old.py", "new.py"]);
    repo.git(&["rm", "before.py", "gone.py"]);
    symlink("new.py", repo.path("link")).unwrap();
    let after = edited.replace("= 20\n", "= 0\n");
    repo.commit(
        "Edit",
        &[("after.py", &after), ("crlf.py", "a\r\n"), ("plus.c", "++ a;\n-- b;\n"), ("emptied.py", "")],
    );
    repo.git(&["update-index", "--chmod=+x", "run.sh"]);
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},library", "1".repeat(40))]);
    repo.git(&["commit", "-m", "Modes"]);

    let expected = parse(&repo.git_bytes(&["diff", "main...topic"])).unwrap();
    assert_eq!(expected.len(), 18);
    assert_eq!(repo.committed().files, expected);
}

#[test]
fn content_decides_what_is_binary() {
    let repo = Fixture::on_topic(&[("was_text", "text\n"), ("gone.bin", "\0\0\0\0"), ("was_data", "\0\0\0\0\0")]);
    fs::remove_file(repo.path("gone.bin")).unwrap();
    repo.write("was_text", noise(500));
    repo.write("no_nul.bin", noise(20_000).into_iter().filter(|byte| *byte != 0).collect::<Vec<_>>());
    fs::File::create(repo.path("huge.bin")).unwrap().set_len(MAX_BYTES as u64 + 1).unwrap();
    repo.write("nul.py", "a = 1 # \0\nb = 2\n");
    repo.write("was_data", "code()\n");
    let files = repo.uncommitted().files;
    repo.commit("Edit", &[]);
    let expected = [
        "gone.bin Deleted Binary +0 -0",
        "huge.bin Added Binary +0 -0",
        "no_nul.bin Added Binary +0 -0",
        "nul.py Added Text +2 -0",
        "was_data Modified Text +1 -0",
        "was_text Modified Binary +0 -0",
    ];
    assert_eq!(outline(&files), expected);
    assert_eq!(outline(&repo.committed().files), expected);
}

#[test]
fn too_much_text_is_refused() {
    let repo = Fixture::on_topic(&[]);
    repo.write("0.txt", "a line of text.\n".repeat(2 << 20));
    for number in 1..9 {
        fs::hard_link(repo.path("0.txt"), repo.path(&format!("{number}.txt"))).unwrap();
    }
    repo.commit("Add", &[]);
    assert!(matches!(repo.open().compare(&range("main", "topic")), Err(Error::Diff(ParseError::TooLarge))));
}

#[test]
fn a_comparison_names_its_commits_and_keeps_its_words_through_a_rebase() {
    let repo = Fixture::on_topic(&[("a", "1\n")]);
    let fork = repo.git(&["rev-parse", "HEAD"]);
    let first = repo.commit("Add b\n\nBecause.", &[("b", "1\n")]);
    let head = repo.commit("Add c", &[("c", "2\n")]);
    repo.git(&["switch", "main"]);
    let tip = repo.commit("Move on", &[("a", "2\n")]);
    repo.git(&["switch", "topic"]);

    let before = repo.committed();
    assert_eq!([&before.base, &before.merge_base, &before.head], [&tip, &fork, &head]);
    assert_eq!(before.ancestors, [first, fork]);
    assert_eq!(before.head_time.to_string(), repo.git(&["log", "-1", "--format=%ct"]));
    let commits: Vec<_> = before.commits.iter().map(|it| (&*it.message, it.paths.join(" "))).collect();
    assert_eq!(commits, [("Add b\n\nBecause.", "b".to_owned()), ("Add c", "c".to_owned())]);
    assert_eq!(before.title, "Add b");
    assert_eq!(outline(&before.files), ["b Added Text +1 -0", "c Added Text +1 -0"]);

    repo.git(&["rebase", "main"]);
    let after = repo.committed();
    assert_eq!((after.title, after.commits, after.files), (before.title, before.commits, before.files));
}

#[test]
fn a_commit_names_only_files_of_the_change_and_by_their_last_names() {
    let text = numbered_lines("line", 20);
    let repo = Fixture::on_topic(&[("old", &text)]);
    repo.commit("Edit", &[("old", &format!("{text}more\n")), ("draft", "1\n")]);
    repo.git(&["mv", "old", "new"]);
    repo.git(&["rm", "draft"]);
    repo.commit("Move", &[("odd name", "2\n")]);
    let paths: Vec<_> = repo.committed().commits.into_iter().map(|it| it.paths).collect();
    assert_eq!(paths, [strings(&["new"]), strings(&["new", "odd name"])]);
}

#[test]
fn a_single_commit_does_not_name_uncommitted_files() {
    let repo = Fixture::on_topic(&[]);
    repo.commit("Add a", &[("a", "1\n")]);
    repo.write("b", "2\n");
    let change = repo.open().compare(&Range::Uncommitted { base: Some("main".into()) }).unwrap();
    assert_eq!((change.files.len(), &change.commits[0].paths), (2, &strings(&["a"])));
}

#[test]
fn in_a_treeless_clone_each_message_may_concern_any_file() {
    let origin = Fixture::on_topic(&[("start", "0\n")]);
    origin.commit("Add a\n\nBecause.", &[("a", "1\n")]);
    origin.commit("Add b", &[("b", "2\n")]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let clone = Fixture::made_by(&["clone", "--bare", "--filter=tree:0", &origin.url()]);
    let change = clone.open().compare(&range("main", "topic")).unwrap();
    let commits: Vec<_> = change.commits.iter().map(|it| (&*it.message, it.paths.join(" "))).collect();
    assert_eq!(commits, [("Add a\n\nBecause.", "a b".to_owned()), ("Add b", "a b".to_owned())]);
    assert_eq!(change.title, "Add a");
}

#[test]
fn long_messages_end_with_a_whole_sentence_and_the_newest_are_kept() {
    let repo = Fixture::on_topic(&[]);
    for number in 0..30 {
        let message = format!("Step {number}\n\n{}", "This is one more sentence. ".repeat(200));
        repo.commit(&message, &[("a", &number.to_string())]);
    }
    let change = repo.committed();
    assert_eq!((&*change.title, change.commits.len()), ("Step 0", 25));
    let newest = &change.commits[24].message;
    assert!(newest.starts_with("Step 29") && newest.ends_with("sentence. […]"), "{newest}");
}

#[test]
fn branches_lose_their_remote() {
    let origin = Fixture::on_topic(&[]);
    origin.git(&["branch", "fix/it"]);
    origin.git(&["tag", "v1"]);
    let clone = Fixture::made_by(&["clone", &origin.url()]);
    let cases = [("HEAD", Some("topic")), ("origin/fix/it", Some("fix/it")), ("v1", None), ("HEAD~0", None)];
    for (head, branch) in cases {
        assert_eq!(clone.open().compare(&range("origin/main", head)).unwrap().branch.as_deref(), branch, "{head}");
    }
}

#[test]
fn a_detached_head_has_no_branch() {
    let clone = Fixture::on_topic(&[]);
    clone.git(&["switch", "--detach"]);
    assert_eq!(clone.committed().branch, None);
}

#[test]
fn the_remote_says_which_branch_is_the_default() {
    let origin = Fixture::on_topic(&[]);
    let tip = origin.commit("Ahead of main", &[]);
    assert_eq!(Fixture::made_by(&["clone", &origin.url()]).committed().base, tip);
}

#[test]
fn bare_partial_and_sha256_repositories_are_read() {
    let origin = Fixture::made_by(&["init", "--initial-branch=main", "--object-format=sha256"]);
    origin.write("folder/a", "1\n");
    assert_eq!(outline(&origin.uncommitted().files), ["folder/a Added Text +1 -0"]);
    origin.commit("Start", &[]);
    origin.git(&["switch", "-c", "topic"]);
    origin.commit("Edit", &[("folder/a", "2\n")]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    for filter in ["--no-filter", "--filter=blob:none", "--filter=tree:0"] {
        let clone = Fixture::made_by(&["clone", "--bare", filter, &origin.url()]);
        let repository = clone.open();
        let files = repository.compare(&range("main", "topic")).unwrap().files;
        assert_eq!(outline(&files), ["folder/a Modified Text +1 -1"], "{filter}");
        assert_eq!(repository.read_files("main", &strings(&["folder/a"]), 9).unwrap()["folder/a"], b"1\n");
        assert!(matches!(repository.compare(&Range::Uncommitted { base: None }), Err(Error::NoWorkTree(_))));
    }
}

#[test]
fn errors_name_the_remedy() {
    let repo = Fixture::on_topic(&[]);
    repo.commit("Ahead", &[]);
    let shallow = Fixture::made_by(&["clone", "--depth=1", "--no-single-branch", &repo.url()]);
    repo.git(&["switch", "--orphan", "other"]);
    repo.commit("Unrelated", &[]);
    let (empty, odd) = (Fixture::new(), Fixture::made_by(&["init", "--initial-branch=odd"]));
    odd.commit("Start", &[]);
    let cases = [
        (&repo, range("mian", "topic"), "git fetch"),
        (&repo, range("--output=written", "topic"), "names no commit"),
        (&repo, range("main", "^topic"), "names no commit"),
        (&repo, range("main..topic", "topic"), "names no commit"),
        (&repo, range("", "topic"), "names no commit"),
        (&repo, range("@{upstream}", "topic"), "names no commit"),
        (&repo, range("main", "other"), "unrelated histories"),
        (&shallow, range("origin/main", "HEAD"), "--unshallow"),
        (&odd, Range::Commits { base: None, head: None }, "--base"),
        (&empty, Range::Commits { base: None, head: None }, "commit first"),
    ];
    for (repo, range, remedy) in cases {
        let message = repo.open().compare(&range).unwrap_err().to_string();
        assert!(message.contains(remedy), "{range:?}: {message}");
    }
}

#[test]
fn a_folder_that_is_absent_or_outside_a_repository_is_refused() {
    let outside = tempfile::tempdir().unwrap();
    assert!(Repository::discover(outside.path()).unwrap_err().is_no_repository());
    assert!(matches!(Repository::discover(&outside.path().join("absent")), Err(Error::NoFolder(_))));
}
