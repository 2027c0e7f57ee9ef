//! What the code graph does in any language: its passages, budgets and cache, and the files that it leaves out.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use reviewfleet_codegraph::Tree;
use reviewfleet_domain::change::{FileFacts, Relation};
use reviewfleet_git::Comparison;
use reviewfleet_redact::REDACTED;
use reviewfleet_test_support::git_fixture::{Fixture, noise, numbered_lines};
use reviewfleet_test_support::random::{ALPHANUMERIC, random};
use tempfile::TempDir;

const CALLER: &str = "from cards import charge\n\n\ndef buy(cart):\n    return charge(cart)\n";

fn library(parameters: &str) -> String {
    format!("def charge({parameters}):\n    pass\n")
}

fn facts_in(tree: &Tree, change: &Comparison) -> Vec<FileFacts> {
    let empty = change.files.iter().map(|file| FileFacts { path: file.path.clone(), ..FileFacts::default() });
    let mut facts: Vec<_> = empty.collect();
    tree.add_graph(&change.files, &mut facts, &change.merge_base, &|path| !path.starts_with("unwanted")).unwrap();
    facts
}

pub fn facts(fixture: &Fixture, cache: Option<&Path>) -> Vec<FileFacts> {
    let change = fixture.committed();
    facts_in(&Tree::at(fixture.open(), &change.head, cache), &change)
}

/// Such as `Caller shop.py:4-5`.
fn places(facts: &FileFacts) -> Vec<String> {
    let places = facts.context.iter().map(|it| {
        let (path, first) = (&it.passage.path, it.passage.first_line);
        format!("{:?} {path}:{first}-{}", it.relation, first + it.passage.text.lines().count() as u32 - 1)
    });
    places.collect()
}

fn cache_files(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache.join("graph")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn very_long_functions_show_their_heads_and_the_nearby_part_in_order_of_use() {
    let filler = numbered_lines("    a_long_step", 130);
    let file = |parameters, line| {
        format!(
            "from rates import convert\ndef run():\n{filler}    {line}\n{filler}def quiet():\n    {line}\n{}",
            library(parameters)
        )
    };
    let fixture = Fixture::on_topic(&[
        ("cards.py", &file("amount", "pass")),
        ("rates.py", "# Rounds down.\ndef convert():\n    pass\n"),
        ("a_test.py", CALLER),
        ("b.py", "import cards\ncards.quiet()\n"),
        ("c.py", &format!("import cards\ndef buy(\n    cart,\n):\n{filler}    cards.charge(1)\n{filler}")),
    ]);
    fixture.commit("Edit", &[("cards.py", &file("amount, currency", "convert()"))]);
    let [facts] = &facts(&fixture, None)[..] else { panic!("one file changed") };
    let expected = [
        "Enclosing cards.py:2-2",
        "Enclosing cards.py:108-129",
        "Enclosing cards.py:137-148",
        "Caller c.py:2-4",
        "Caller c.py:132-138",
        "Callee rates.py:1-3",
        "Caller b.py:1-2",
        "Test a_test.py:4-5",
    ];
    assert_eq!(places(facts), expected);
    assert_eq!(facts.context.iter().map(|it| it.near).collect::<Vec<_>>(), [133, 133, 133, 265, 265, 133, 265, 265]);
    assert_eq!((facts.dependants, &facts.untested[..]), (3, &["run".to_owned(), "quiet".to_owned()][..]));
}

/// The facts of the first file, after `old` became `new` in it.
fn facts_after_edit(files: &[(&str, &str)], old: &str, new: &str) -> FileFacts {
    let fixture = Fixture::on_topic(files);
    fixture.commit("Edit", &[(files[0].0, &files[0].1.replace(old, new))]);
    facts(&fixture, None).remove(0)
}

#[test]
fn a_long_function_is_shown_whole_and_its_near_part_comes_first() {
    let filler = numbered_lines("    step", 60);
    let facts = facts_after_edit(&[("a.py", &format!("def run():\n{filler}    old\n{filler}"))], "old", "new");
    let lines = ["1-1", "37-58", "66-77", "2-36", "78-122"];
    assert_eq!(places(&facts), lines.map(|it| format!("Enclosing a.py:{it}")));
}

#[test]
fn a_block_is_found_by_its_indentation_where_there_is_no_grammar() {
    let (filler, other) = (numbered_lines("  step", 5), numbered_lines("other", 900));
    for (path, head, end) in [("a.lua", "function run()", "end"), ("a.tf", "resource \"a\" \"b\" {", "}")] {
        let text = format!("first\n{head}\n{filler}  old\n{filler}{end}\n{other}");
        let facts = facts_after_edit(&[(path, &text)], "old", "new");
        assert_eq!(places(&facts), [format!("Enclosing {path}:2-4"), format!("Enclosing {path}:12-14")][..]);
    }
}

#[test]
fn the_rest_of_a_file_is_shown_only_for_small_code_in_a_small_change() {
    let many_lines = numbered_lines("added", 4_000);
    let cases = [
        ("a.py", 10, "new", true),
        ("a.py", 900, "new", false),
        ("a.py", 10, many_lines.as_str(), false),
        ("a_test.py", 10, "new", false),
        ("a.md", 10, "new", false),
        ("a.json", 10, "new", false),
    ];
    for (path, lines, new, is_shown) in cases {
        let facts = facts_after_edit(&[(path, &format!("old\n{}", numbered_lines("line", lines)))], "old", new);
        let expected = Vec::from_iter(is_shown.then_some("RestOfFile a.py:5-11"));
        assert_eq!(places(&facts), expected, "{path} of {lines} lines");
    }
}

#[test]
fn mocks_and_bundles_are_no_callers() {
    let library = library("amount");
    let users = ["dist/all.py", "mocks/shop.py", "shop.py", "shop_mock.py", "vendor/shop.py"].map(|it| (it, CALLER));
    let facts = facts_after_edit(&[&[("cards.py", library.as_str())][..], &users].concat(), "amount", "cents");
    assert_eq!(places(&facts), ["Caller shop.py:4-5"]);
}

#[test]
fn only_changed_behaviour_in_a_package_with_tests_is_untested() {
    let code = "import os\nLIMIT = 1\nclass Cart:\n    size = 2\ndef run():\n    \"\"\"Runs\n    now.\"\"\"\n    \
                import sys\n    # Why.\n    return 3\n";
    let files = [("shop/cart.py", code), ("pay/test_pay.py", "pass\n")];
    for old in ["os", "1", "2", "now", "sys", "Why"] {
        assert_eq!(facts_after_edit(&files, old, "other").untested, [""; 0], "{old}");
    }
    let fixture = Fixture::on_topic(&files);
    fixture.commit("Edit", &[("shop/cart.py", &code.replace('3', "4"))]);
    let change = fixture.committed();
    for (package, expected) in [("", &["run"][..]), ("shop", &[])] {
        let mut facts = [FileFacts { package: package.into(), ..FileFacts::default() }];
        let tree = Tree::at(fixture.open(), &change.head, None);
        tree.add_graph(&change.files, &mut facts, &change.merge_base, &|_| true).unwrap();
        assert_eq!(facts[0].untested, expected, "in the package {package:?}");
    }
}

#[test]
fn a_helper_is_tested_through_its_file_if_a_test_names_that() {
    let code = "def helper():\n    return 1\ndef total():\n    return helper()\n";
    for (test, expected) in [("import cart\n", &[][..]), ("import other\n", &["helper"])] {
        assert_eq!(facts_after_edit(&[("cart.py", code), ("test_it.py", test)], "1", "2").untested, expected);
    }
}

#[test]
fn an_edit_between_the_methods_of_a_class_shows_none_of_its_users() {
    let user = ("shop.py", "from cart import Cart\nCart()\n");
    for (method, expected) in [("", &["Caller shop.py:1-2"][..]), ("    def run(self): pass\n", &[])] {
        let facts = facts_after_edit(&[("cart.py", &format!("class Cart:\n    size = 1\n{method}")), user], "1", "2");
        assert_eq!(places(&facts), expected);
    }
}

#[test]
fn a_deleted_or_moved_file_shows_who_still_imports_it() {
    for command in [&["rm", "cards.py"][..], &["mv", "cards.py", "plastic.py"]] {
        let fixture = Fixture::on_topic(&[("cards.py", &library("amount")), ("shop.py", CALLER)]);
        fixture.git(command);
        fixture.commit("Edit", &[]);
        assert_eq!(places(&facts(&fixture, None)[0]), ["Caller shop.py:4-5", "Caller shop.py:1-3"], "{command:?}");
    }
}

#[test]
fn uncommitted_work_has_the_graph_of_its_commit() {
    let fixture = Fixture::on_topic(&[("cards.py", &library("amount")), ("shop.py", CALLER), ("old.py", CALLER)]);
    fixture.write("cards.py", library("amount, currency"));
    fixture.write("shop.py", format!("import os\n{CALLER}"));
    fixture.write("new.py", "import shop\nshop.buy(1)\n");
    fixture.git(&["rm", "old.py"]);
    let change = fixture.uncommitted();
    let patched = facts_in(&Tree::patched(fixture.open(), &change.merge_base, &change.files, None).unwrap(), &change);
    assert_eq!(places(&patched[0]), ["Caller shop.py:5-6"]);
    fixture.commit("Edit", &[]);
    assert_eq!(patched, facts(&fixture, None));
}

#[test]
fn odd_files_are_just_not_in_the_graph() {
    let fixture = Fixture::on_topic(&[("cards.py", &library("amount"))]);
    fixture.write("binary.py", noise(5_000));
    symlink("cards.py", fixture.path("link.py")).unwrap();
    let indented: String = (0..300).map(|depth| format!("{}def inner():\n", " ".repeat(depth))).collect();
    fixture.commit(
        "Edit",
        &[
            ("broken.go", &"} ) ] ? ? @\n".repeat(200)),
            ("deep.js", &format!("x = {}1{}", "[\n".repeat(20_000), "]\n".repeat(20_000))),
            ("deep.py", &format!("{indented}{}pass\n", " ".repeat(300))),
            ("huge.py", &numbered_lines("a_long_name", 30_000)),
            ("marked.py", "\u{feff}def größe(é):\r\n    return é\r\n"),
            ("minified.js", &"function a(){b()};".repeat(500)),
            ("notes.ex", "def charge; end\n"),
            ("unwanted.py", CALLER),
        ],
    );
    fixture.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},module.py", "1".repeat(40))]);
    fixture.git(&["commit", "--message", "Add a submodule"]);
    let facts = facts(&fixture, None);
    let in_graph: Vec<_> = facts.iter().filter(|it| it.in_graph).map(|it| it.path.as_str()).collect();
    assert_eq!((facts.len(), in_graph), (11, vec!["deep.js", "deep.py", "marked.py"]));
}

#[test]
fn context_keeps_to_its_budget_and_every_file_gets_some() {
    for (libraries, limit) in [(1, 14_100), (8, 14_200)] {
        let fixture = Fixture::new();
        let padding = format!("    # {}\n", "word ".repeat(40)).repeat(3);
        let write =
            |parameters| (0..libraries).for_each(|it| fixture.write(&format!("cards{it}.py"), library(parameters)));
        write("amount");
        for (library, user) in (0..libraries).flat_map(|library| (0..15).map(move |user| (library, user))) {
            let text = format!(
                "import cards{library}\ndef buy():\n{padding}    cards{library}.charge(1)\n{padding}    pass\n"
            );
            fixture.write(&format!("shop{library}/user{user}.py"), text);
        }
        fixture.commit("Start", &[]);
        fixture.git(&["switch", "-c", "topic"]);
        write("amount, currency");
        fixture.commit("Edit", &[]);
        let facts = facts(&fixture, None);
        let sizes: Vec<usize> =
            facts.iter().map(|it| it.context.iter().map(|it| it.passage.text.len()).sum()).collect();
        assert!((limit * 3 / 4..=limit).contains(&sizes.iter().sum::<usize>()), "{sizes:?}");
        assert!(sizes.iter().all(|size| *size > 0), "{sizes:?}");
    }
}

#[test]
fn neither_a_passage_nor_the_cache_holds_a_secret() {
    let mut rng = fastrand::Rng::with_seed(1);
    let key: Vec<_> = (0..20).map(|_| random(&mut rng, ALPHANUMERIC, 64)).collect();
    let (token, kind) = (["ghp", &random(&mut rng, ALPHANUMERIC, 36)].join("_"), "RSA PRIVATE KEY");
    let pem = format!("-----BEGIN {kind}-----\n{}\n-----END {kind}-----", key.join("\n"));
    let caller = format!("import cards\ndef buy():\n    key = '''{pem}'''\n    cards.charge(key, {token})\n");
    // Enough source for its outline to be worth caching.
    let large = [CALLER, &numbered_lines("a_setting", 3_000)].concat();
    let fixture = Fixture::on_topic(&[("cards.py", &library("amount")), ("shop.py", &caller), ("large.py", &large)]);
    fixture.commit("Edit", &[("cards.py", &library("amount, currency"))]);
    let cache = tempfile::tempdir().unwrap();
    let said = format!("{:?}", facts(&fixture, Some(cache.path())));
    assert!(said.contains(&format!("cards.charge(key, {REDACTED})")), "{said}");
    let stored: Vec<u8> = cache_files(cache.path()).iter().flat_map(|file| fs::read(file).unwrap()).collect();
    assert!(stored.contains_str("charge"));
    assert!(key.iter().chain([&token]).all(|secret| !said.contains(secret) && !stored.contains_str(secret)));
}

/// A repository that is large enough to be cached, its facts without a cache, and an empty cache.
fn cacheable() -> (Fixture, Vec<FileFacts>, TempDir) {
    let fixture = Fixture::new();
    (0..400).for_each(|it| fixture.write(&format!("other/{it}.py"), format!("def charge(): return {it}\n")));
    let large = [CALLER, &numbered_lines("a_setting", 3_000)].concat();
    fixture.commit("Start", &[("cards.py", &library("amount")), ("shop.py", &large)]);
    fixture.git(&["switch", "-c", "topic"]);
    fixture.commit("Edit", &[("cards.py", &library("amount, currency"))]);
    let (expected, cache) = (facts(&fixture, None), tempfile::tempdir().unwrap());
    assert_eq!(places(&expected[0]), ["Caller shop.py:4-5"]);
    (fixture, expected, cache)
}

#[test]
fn several_reviews_can_fill_the_cache_at_once() {
    let (fixture, expected, cache) = cacheable();
    let check = || assert_eq!(facts(&fixture, Some(cache.path())), expected);
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(check))));
}

#[test]
fn only_its_owner_can_read_the_cache() {
    let (fixture, _, cache) = cacheable();
    facts(&fixture, Some(cache.path()));
    let modes = cache_files(cache.path()).into_iter().map(|file| file.metadata().unwrap().permissions().mode() & 0o077);
    assert_eq!(modes.max(), Some(0));
}

#[test]
fn a_damaged_cache_changes_no_answer() {
    let (fixture, expected, cache) = cacheable();
    facts(&fixture, Some(cache.path()));
    type Damage = fn(&mut Vec<u8>);
    let damages: [(_, Damage); 3] = [
        ("cut", |it| it.truncate(it.len() / 2)),
        ("one bit", |it| *it.last_mut().unwrap() ^= 1),
        ("empty", Vec::clear),
    ];
    for (case, damage) in damages {
        for file in cache_files(cache.path()) {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(facts(&fixture, Some(cache.path())), expected, "{case}");
    }
}

#[test]
fn a_cache_that_is_not_a_folder_changes_no_answer() {
    let (fixture, expected, _) = cacheable();
    assert_eq!(facts(&fixture, Some(&fixture.path("shop.py"))), expected);
}

#[test]
fn with_a_warm_cache_a_file_that_is_not_shown_is_not_read() {
    let (fixture, expected, cache) = cacheable();
    facts(&fixture, Some(cache.path()));
    let id = fixture.git(&["rev-parse", "HEAD:other/399.py"]);
    fs::remove_file(fixture.path(&format!(".git/objects/{}/{}", &id[..2], &id[2..]))).unwrap();
    assert_eq!(facts(&fixture, Some(cache.path())), expected);
}

#[test]
fn a_partial_clone_is_not_fetched_whole() {
    let origin =
        Fixture::on_topic(&[("cards.py", &library("amount")), ("shop.py", CALLER), ("far/shop.py", "charge = 1\n")]);
    origin.commit("Edit", &[("cards.py", &library("amount, currency"))]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let clone = Fixture::made_by(&["clone", "--filter=blob:none", "--sparse", &origin.url()]);
    clone.git(&["branch", "main", "origin/main"]);
    clone.git(&["remote", "set-head", "origin", "main"]);
    let facts = facts(&clone, None);
    assert!(facts[0].context.iter().any(|it| it.relation == Relation::Caller));
    assert_eq!(clone.git(&["rev-list", "--objects", "--missing=print", "HEAD"]).matches('?').count(), 1);
}
