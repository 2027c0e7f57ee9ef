//! Path filters that can match nothing.

use reviewfleet_diff::FileDiff;
use reviewfleet_gather::{Checkout, KnownPaths};
use reviewfleet_test_support::git_fixture::Fixture;

#[test]
fn a_filter_must_be_able_to_match_and_the_error_suggests_the_fix() {
    let repo = Fixture::on_topic(&[("docs/a.md", "a\n"), ("services/pay/web/cart.js", "b\n"), ("gone.c", "c\n")]);
    repo.git(&["rm", "gone.c"]);
    repo.commit("Edit", &[("services/pay/cards.py", "d\n")]);
    let (checkout, mut change) = Checkout::of_comparison(repo.open(), repo.committed());
    let cases = [
        ("*.py", None),
        ("*.md", None),
        ("*.{py,go}", None),
        ("*.c", None),
        ("web", None),
        ("/docs/", None),
        ("*.py,*.js", Some("an argument of its own, as in '*.py' '*.js'")),
        ("docs *.go", Some("as in 'docs', and leave out those that match nothing")),
        ("*.pyy", Some("`*.pyy` matches no file in this repository or change; did you mean `*.py`?")),
        ("*.PY", Some("did you mean `*.py`?")),
        (".py", Some("did you mean `*.py`?")),
        ("'*.py'", Some("did you mean `*.py`?")),
        (r".*\.py$", Some("did you mean `*.py`?")),
        ("servcies/pay", Some("`servcies/pay` is no path in this repository or change; did you mean `services/pay`?")),
        (r"services\pay", Some("did you mean `services/pay`?")),
        ("pay/web", Some("did you mean `**/pay/web`?")),
        ("services/*.js", Some("did you mean `services/**/*.js`?")),
        ("docs/*.go", Some("paths start at its root")),
        ("main", Some("branches go after --base")),
    ];
    for (pattern, expected) in cases {
        change.paths = vec![pattern.to_owned()];
        let message = checkout.check_paths(&change).err().map(|error| error.message);
        let is_right = match (&message, expected) {
            (Some(message), Some(expected)) => message.contains(expected),
            (message, expected) => message.is_none() && expected.is_none(),
        };
        assert!(is_right, "{pattern}: {message:?}");
    }
}

#[test]
fn without_a_repository_a_filter_must_match_the_patch() {
    let files = [FileDiff { path: "pay/cards.py".into(), ..FileDiff::default() }];
    let of_patch = KnownPaths::new(&files, None);
    assert_eq!(["*.py", "*.md"].map(|pattern| of_patch.can_match(pattern).unwrap()), [true, false]);
    assert!(of_patch.refusal("*.md").unwrap().message.contains("run this in the patch's repository"));
}
