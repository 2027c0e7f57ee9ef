//! Reading, searching and finding symbols, at a commit and with a diff applied.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use reviewfleet_codegraph::Tree;
use reviewfleet_domain::lookup::LookupKind::{self, Base, List, Read, Search, Symbol};
use reviewfleet_domain::lookup::{Found, Lookup, MAX_RESULT_BYTES};
use reviewfleet_domain::policy::{Exclusions, Policy};
use reviewfleet_git::Error;
use reviewfleet_redact::REDACTED;
use reviewfleet_test_support::git_fixture::{Fixture, noise, numbered_lines};
use reviewfleet_test_support::git_server::{GitServer, MAX_SILENCE, Pace};
use reviewfleet_test_support::random::{ALPHANUMERIC, random};

fn tree(fixture: &Fixture) -> Tree {
    Tree::at(fixture.open(), &fixture.git(&["rev-parse", "HEAD"]), None)
}

fn ask(tree: &Tree, kind: LookupKind, target: &str) -> Found {
    let found = tree.look_up(&Lookup { kind, target: target.into(), ..Lookup::default() }).unwrap();
    assert!(found.passages.iter().map(|it| it.text.len()).sum::<usize>() <= MAX_RESULT_BYTES);
    found
}

/// Such as `a.py:3+2` for two lines.
fn places(found: &Found) -> String {
    let places = found.passages.iter().map(|it| format!("{}:{}+{}", it.path, it.first_line, it.text.lines().count()));
    places.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_lookup_has_its_passages_and_a_note() {
    let fixture = Fixture::new();
    fixture.write("image.png", [b"needle".to_vec(), noise(3_000)].concat());
    symlink("long.txt", fixture.path("link.txt")).unwrap();
    symlink("src", fixture.path("folder")).unwrap();
    fixture.commit(
        "Start",
        &[
            ("README.md", "needle\n"),
            ("a_test.py", "needle\ndef total(): pass\n"),
            ("long.txt", &numbered_lines("line", 500)),
            ("src/cart.rs", "// needle\nimpl Cart {\n    /// Sums.\n    fn total() {\n    }\n}\n"),
            ("src/order.go", "package src\nfunc (o Order) total() {}\nvar x = total()\n"),
            ("src/tax.ex", "def levy\nend\nlevying\n"),
            ("wide.txt", &format!("{}\n", "é".repeat(200)).repeat(50)),
        ],
    );
    fixture.write("untracked.txt", "needle\n");
    let absent = "No tracked regular file";
    let cases = [
        (Read, "./long.txt:10-12", "long.txt:10+3", "has 500 lines"),
        (Read, "long.txt", "long.txt:1+400", "ask for read `long.txt:401-500`"),
        (Read, "long.txt:4294967295", "", "has 500 lines"),
        (Read, "wide.txt", "wide.txt:1+39", "ask for read `wide.txt:40-50`"),
        (Read, "image.png", "", "binary"),
        (Read, "link.txt", "", absent),
        (Read, "folder/cart.rs", "", absent),
        (Read, "src/../long.txt", "", absent),
        (Read, "/long.txt", "", absent),
        (Read, ".git/config", "", absent),
        (Read, "untracked.txt", "", absent),
        (Read, "src", "", absent),
        (List, "./src/", "", "3 names.\ncart.rs\norder.go\ntax.ex"),
        (List, ".", "", "long.txt\nsrc/\nwide.txt"),
        (List, "sr", "", "No folder"),
        (List, "..", "", "No folder"),
        (Search, "needle", "src/cart.rs:1+1 a_test.py:1+1 README.md:1+1", "Found 3 lines in 3 files"),
        (Search, "n.edle", "", "Nothing matches"),
        (Search, "long.txt", "", "Nothing matches"),
        (Search, " ", "", "one line"),
        (Symbol, "total", "src/cart.rs:3+3 src/order.go:2+1 a_test.py:2+1", "Found 3 definitions"),
        (Symbol, "Order.total()", "src/order.go:2+1", "Found 1 definition"),
        (Symbol, "levy", "src/tax.ex:1+1", "the word was searched for"),
        (Symbol, "::", "", "Give the name"),
    ];
    let tree = tree(&fixture);
    for (kind, target, expected, note) in cases {
        let found = ask(&tree, kind, target);
        assert_eq!(places(&found), expected, "{target}");
        assert!(found.note.contains(note), "{target}: {}", found.note);
    }
}

#[test]
fn hits_are_spread_over_files_and_shown_within_long_lines() {
    let fixture = Fixture::new();
    let long_line = format!("{0}needle{0}", "é ".repeat(5_000));
    fixture.commit("Start", &[("a.py", &"needle\n".repeat(500)), ("b.py", &long_line)]);
    let found = ask(&tree(&fixture), Search, "needle");
    assert!(found.note.starts_with("Showing 40 of 501 lines in 2 files."), "{}", found.note);
    assert!(found.passages.last().is_some_and(|it| it.path == "b.py" && it.text.contains("needle")));
}

fn search(tree: &Tree, within: &str) -> Found {
    tree.look_up(&Lookup { kind: Search, target: "needle".into(), within: within.into() }).unwrap()
}

/// The targets that a note offers for the rest.
fn offered(found: &Found) -> Vec<String> {
    let quoted = found.note.split('`').skip(1).step_by(2);
    quoted.filter(|it| *it != "within").map(String::from).collect()
}

#[test]
fn following_the_notes_of_a_search_finds_every_hit() {
    let fixture = Fixture::new();
    (0..90).for_each(|it| fixture.write(&format!("src/part{}/{it}.py", it % 3), "needle\nneedle\n"));
    fixture.commit("Start", &[("src/long.py", &"needle\n".repeat(100)), ("srcs/other.py", "needle\n")]);
    let tree = tree(&fixture);
    for (start, expected) in [("", 281), ("src", 280), ("src/long.py", 100), ("src/long.py:11-60", 50)] {
        let pages = std::iter::successors(Some(search(&tree, start)), |it| Some(search(&tree, offered(it).first()?)));
        let hits: Vec<_> = pages.take(20).flat_map(|it| it.passages).map(|it| (it.path, it.first_line)).collect();
        assert_eq!((hits.len(), BTreeSet::from_iter(&hits).len()), (expected, expected), "within {start:?}");
    }
    assert!(search(&tree, "nowhere").note.contains("names no tracked file"));
}

#[test]
fn a_search_leaves_out_generated_files_unless_it_names_one() {
    let generated = ["api.go", "app.js", "dist/a.js", "marked.py", "yarn.lock"];
    let fixture = Fixture::on_topic(&[
        (".gitattributes", "marked.py linguist-generated\n"),
        ("a.py", "needle\n"),
        ("api.go", "// Code generated by a tool. DO NOT EDIT.\nneedle\n"),
        ("app.js", &"needle();".repeat(500)),
        ("dist/a.js", "needle\n"),
        ("marked.py", "needle\n"),
        ("yarn.lock", "needle\n"),
    ]);
    let tree = tree(&fixture).changed_from("main");
    let found = search(&tree, "");
    assert_eq!(places(&found), "a.py:1+1");
    assert_eq!(BTreeSet::from_iter(offered(&found)), generated.map(String::from).into());
    for within in generated.into_iter().chain(["dist"]) {
        assert_eq!(search(&tree, within).passages.len(), 1, "{within}");
    }
}

#[test]
fn a_long_listing_says_how_to_get_the_rest() {
    let fixture = Fixture::new();
    (0..60).for_each(|it| fixture.write(&format!("many/{it:0100}"), ""));
    fixture.commit("Start", &[]);
    let tree = tree(&fixture);
    let first = ask(&tree, List, "many");
    let second = ask(&tree, List, &offered(&first)[0]);
    assert!(first.note.len() <= 4_000 && offered(&second).is_empty());
    let names: BTreeSet<_> = [&first, &second].into_iter().flat_map(|it| it.note.lines().skip(1)).collect();
    assert_eq!(names.len(), 60);
}

#[test]
fn a_copy_of_a_listed_tree_hides_what_it_also_excludes() {
    let fixture = Fixture::on_topic(&[("open.py", "shown\n"), ("private/b.py", "hidden\n")]);
    let whole = tree(&fixture);
    assert!(ask(&whole, List, ".").note.contains("private"));
    let policy = Policy { exclude: vec!["private/".into()], ..Policy::default() };
    let note = ask(&whole.also_excluding(&Exclusions::of(&policy).unwrap()), List, ".").note;
    assert!(note.contains("open.py") && !note.contains("private"), "{note}");
}

#[test]
fn the_base_is_read_under_either_name_redacted_and_without_what_is_excluded() {
    let token = ["ghp", &random(&mut fastrand::Rng::with_seed(1), ALPHANUMERIC, 36)].join("_");
    let secret = format!("key = '{token}'\n");
    let fixture = Fixture::on_topic(&[("a.py", &secret), ("old.py", "moved\n"), ("private/b.py", "hidden\n")]);
    fixture.git(&["mv", "old.py", "new.py"]);
    fixture.git(&["mv", "private/b.py", "b.py"]);
    fixture.commit("Edit", &[("a.py", "key = None\n"), ("added.py", "added\n"), ("private/c.py", "")]);
    let change = fixture.committed();
    let patched = Tree::patched(fixture.open(), &change.merge_base, &change.files, None).unwrap();
    let policy = Policy { exclude: vec!["private/".into()], ..Policy::default() };
    for tree in [tree(&fixture).changed_from(&change.merge_base), patched] {
        let tree = tree.excluding(Exclusions::of(&policy).unwrap());
        let cases = [
            ("a.py:1-1", &format!("key = '{REDACTED}'\n")[..]),
            ("old.py", "moved\n"),
            ("new.py", "moved\n"),
            ("added.py", "may be new"),
            ("private/b.py", "excludes"),
            ("b.py", "excludes"),
        ];
        for (target, expected) in cases {
            let found = ask(&tree, Base, target);
            let text = found.passages.first().map_or(&found.note, |it| &it.text);
            assert!(text.contains(expected), "{target}: {found:?}");
        }
        assert!(!ask(&tree, List, ".").note.contains("private"));
    }
}

#[test]
fn a_secret_can_be_neither_read_nor_guessed() {
    let mut rng = fastrand::Rng::with_seed(1);
    let key: Vec<_> = (0..6).map(|_| random(&mut rng, ALPHANUMERIC, 64)).collect();
    let (password, kind) = (random(&mut rng, ALPHANUMERIC, 14), "RSA PRIVATE KEY");
    let token = ["ghp", &random(&mut rng, ALPHANUMERIC, 36)].join("_");
    let fixture = Fixture::new();
    fixture.commit(
        "Start",
        &[
            ("key.pem", &format!("-----BEGIN {kind}-----\r\n{}\r\n-----END {kind}-----\r\n", key.join("\r\n"))),
            ("settings.yaml", &format!("password: {password}\n")),
            ("a.py", &format!("{token} = 1\n")),
        ],
    );
    let tree = tree(&fixture);
    assert_eq!(ask(&tree, Read, "key.pem:4-4").passages[0].text, format!("{REDACTED}\n"));
    assert_eq!(ask(&tree, Search, "password: ").passages[0].text, format!("password: {REDACTED}\n"));
    for guess in [&key[2][..9], &key[2], &format!("password: {}", &password[..1]), &password, &token] {
        for kind in [Search, Symbol] {
            assert_eq!(ask(&tree, kind, guess), ask(&tree, kind, "wrong_guess"), "{guess}");
        }
    }
}

#[test]
fn a_diff_is_applied_in_memory_or_leaves_its_file_unknown() {
    let fixture = Fixture::new();
    let files = ["edited", "misfit", "deleted", "moved"].map(|path| (path, "one\r\ntwo\r\nthree"));
    let base = fixture.commit("Start", &files);
    let edit = |path, old| {
        format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -2 +2,2 @@\n-{old}\n+2\n+2.5\n")
    };
    let diff = [
        &edit("edited", "two"),
        &edit("misfit", "other"),
        &edit("absent", "two"),
        "diff --git a/deleted b/deleted\ndeleted file mode 100644\n--- a/deleted\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n",
        "diff --git a/moved b/there\nsimilarity index 100%\nrename from moved\nrename to there\n",
        "diff --git a/added b/added\nnew file mode 100644\n--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+three\n",
    ];
    let files = reviewfleet_diff::parse(diff.concat().as_bytes()).unwrap();
    let tree = Tree::patched(fixture.open(), &base, &files, None).unwrap();
    let cases = [
        ("edited", "one\n2\n2.5\nthree\n"),
        ("there", "one\ntwo\nthree\n"),
        ("added", "three\n"),
        ("misfit", "not known"),
        ("absent", "not known"),
        ("deleted", "No tracked"),
        ("moved", "No tracked"),
    ];
    for (path, expected) in cases {
        let found = ask(&tree, Read, path);
        assert!(found.passages.first().map_or(found.note.contains(expected), |it| it.text == expected), "{found:?}");
    }
    assert_eq!(places(&ask(&tree, Search, "three")), "added:1+1 edited:4+1 there:3+1");
}

#[test]
fn a_lost_blob_is_an_error_and_not_an_empty_answer() {
    let fixture = Fixture::new();
    fixture.commit("Start", &[("a.py", "def total(): pass\n")]);
    let id = fixture.git(&["rev-parse", "HEAD:a.py"]);
    std::fs::remove_file(fixture.path(&format!(".git/objects/{}/{}", &id[..2], &id[2..]))).unwrap();
    assert!(tree(&fixture).look_up(&Lookup { kind: Read, target: "a.py".into(), ..Lookup::default() }).is_err());
}

#[test]
fn an_unknown_commit_is_an_error_and_not_an_empty_answer() {
    let fixture = Fixture::on_topic(&[("a.py", "def total(): pass\n")]);
    let unknown = Tree::at(fixture.open(), &"1".repeat(40), None);
    for (kind, target) in [(Read, "a.py"), (Search, "total"), (Symbol, "total")] {
        assert!(unknown.look_up(&Lookup { kind, target: target.into(), ..Lookup::default() }).is_err(), "{kind:?}");
    }
}

#[test]
fn utf16_is_read_searched_and_redacted() {
    let secret = format!("gh{}_{}", "p", random(&mut fastrand::Rng::with_seed(1), ALPHANUMERIC, 36));
    let text = format!("\u{feff}key = '{secret}'\r\n\r\ndef total():\r\n    return needle\r\n");
    let fixture = Fixture::new();
    fixture.write("a.py", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    fixture.commit("Start", &[]);
    let tree = tree(&fixture);
    assert_eq!(ask(&tree, Read, "a.py:1-1").passages[0].text, format!("key = '{REDACTED}'\n"));
    assert_eq!(places(&ask(&tree, Search, "needle")), "a.py:4+1");
    assert_eq!(places(&ask(&tree, Symbol, "total")), "a.py:3+2");
}

#[test]
fn only_the_first_lookup_waits_for_a_silent_server() {
    let origin = Fixture::on_topic(&[("near.py", "one\n"), ("far/away.py", "two\n")]);
    let server = GitServer::start(&origin, Pace::Fast);
    let clone = Fixture::made_by(&["clone", "--sparse", "--filter=blob:none", &server.url()]);
    server.set_pace(Pace::SilentAfter(0));
    let tree = Tree::at(clone.open().with_max_silence(MAX_SILENCE), "HEAD", None);
    let read = |path: &str| tree.look_up(&Lookup { kind: Read, target: path.into(), ..Lookup::default() });
    assert!(matches!(read("far/away.py"), Err(Error::Stalled(_))));
    assert!(matches!(read("far/away.py"), Err(Error::Failed { .. } | Error::MissingObject(_))));
    assert_eq!(read("near.py").unwrap().passages[0].text, "one\n");
}
