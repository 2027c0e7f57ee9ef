//! A repository that lacks some content, by damage or as a partial clone, answers what it can and says what it cannot.

use reviewfleet_codegraph::Tree;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::lookup::LookupKind::{self, Read, Search, Symbol};
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::policy::Policy;
use reviewfleet_gather::Checkout;
use reviewfleet_git::Comparison;
use reviewfleet_test_support::git_fixture::{Fixture, range};

fn shop() -> Fixture {
    let origin = Fixture::on_topic(&[
        ("cards.py", "def charge(amount):\n    return amount\n"),
        ("shop.py", "from cards import charge\n\n\ndef checkout(cart):\n    return charge(cart.total)\n"),
        ("far/away.py", "def distant():\n    return 'charge'\n"),
        ("far/other.py", "def other():\n    return 2\n"),
    ]);
    origin.commit("Edit", &[("cards.py", "def charge(amount, currency):\n    return amount\n")]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    origin
}

fn gather(fixture: &Fixture, comparison: Comparison) -> (Gathered, Tree) {
    let (checkout, mut change) = Checkout::of_comparison(fixture.open(), comparison);
    let tree = checkout.complete(&mut change, &Policy::default(), None).unwrap();
    (change, tree)
}

fn ask(tree: &Tree, kind: LookupKind, target: &str) -> Found {
    tree.look_up(&Lookup { kind, target: target.into(), ..Lookup::default() }).unwrap()
}

fn assert_answers_without(files: usize, (change, tree): &(Gathered, Tree)) {
    assert!(change.facts[0].context.iter().any(|related| related.passage.path == "shop.py"));
    assert_eq!((tree.missing_sources(), change.facts[0].untested.len()), (files, 0));
    for (kind, target, has_passages) in
        [(Search, "charge", true), (Symbol, "checkout", true), (Symbol, "distant", false)]
    {
        let found = ask(tree, kind, target);
        assert!(found.note.contains(&format!("Not searched: {files} file")), "{found:?}");
        assert_eq!(!found.passages.is_empty(), has_passages, "{found:?}");
    }
}

#[test]
fn a_lost_blob_costs_only_its_own_file() {
    let fixture = shop();
    let id = fixture.git(&["rev-parse", "HEAD:far/away.py"]);
    std::fs::remove_file(fixture.path(&format!(".git/objects/{}/{}", &id[..2], &id[2..]))).unwrap();
    assert_answers_without(1, &gather(&fixture, fixture.committed()));
}

#[test]
fn a_sparse_partial_clone_fetches_only_the_change_and_what_is_read() {
    let origin = shop();
    let clone = Fixture::made_by(&["clone", "--filter=blob:none", "--sparse", &origin.url()]);
    let lacking = || clone.git(&["rev-list", "--objects", "--missing=print", "HEAD"]).matches('?').count();
    let committed = gather(&clone, clone.open().compare(&range("origin/main", "HEAD")).unwrap());
    assert_answers_without(2, &committed);

    clone.write("cards.py", "def charge(amount, currency, fee):\n    return amount\n");
    let uncommitted = gather(&clone, clone.uncommitted());
    assert_eq!(uncommitted.0.files.len(), 1, "what is not checked out is not deleted");
    assert_answers_without(2, &uncommitted);
    assert_eq!(lacking(), 2);
    assert!(ask(&committed.1, Read, "far/away.py").passages[0].text.contains("distant"));
    assert_eq!(lacking(), 1);
}

#[test]
fn a_partial_clone_finds_the_contract_that_uses_a_changed_fragment() {
    let document = "openapi: 3.0.0\ninfo: {title: t, version: '1'}\npaths:\n  /a:\n    get:\n      responses:\n        \
                    '200':\n          description: ok\n          content:\n            application/json:\n              \
                    schema: {$ref: 'order.yaml'}\n";
    let order = |kind| format!("type: object\nproperties:\n  id: {{type: {kind}}}\n");
    let (mut files, before) = (vec![("api/shop.yaml", document), ("notes.txt", "far\n")], order("string"));
    files.extend([("api/order.yaml", before.as_str()), ("a.json", "1"), ("b.json", "2"), ("c.json", "3")]);
    let origin = Fixture::on_topic(&files);
    origin.commit("Edit", &[("api/order.yaml", &order("integer"))]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let clone = Fixture::made_by(&["clone", "--bare", "--filter=blob:none", &origin.url()]);
    let (change, _) = gather(&clone, clone.open().compare(&range("main", "topic")).unwrap());
    assert_eq!(change.comparisons[0].items.len(), 1, "{:?}", change.comparisons);
    // The clone's own, the change's, and one for all the documents.
    assert!(clone.git(&["count-objects", "-v"]).contains("packs: 3\n"));
}
