//! Who reads what, and what goes with the code.

use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::lint::LintNote;
use reviewfleet_domain::report::FileStatus;
use reviewfleet_domain::status::Status;

use crate::harness::*;
use crate::script::*;

#[test]
fn the_policy_decides_which_calls_are_made() {
    let cases = [
        ("", "engineer money"),
        ("level = 'balanced'", "engineer qa architect money"),
        ("level = 'thorough'", "engineer qa architect security performance money"),
        ("depth = 2", "questions engineer money"),
        ("depth = 3", "questions engineer sweep money"),
        ("reviewers = ['security', 'qa']", "qa security"),
        ("reviewers = ['spare']", "spare"),
    ];
    for (policy, passes) in cases {
        let world = World::new(policy, [cart()]).with_agent("money", "include: shop", "Count cents.");
        let mut world = world.with_agent("spare", "include: shop\nenabled: false", "Mind the stock.");
        assert_eq!(world.round(silence).passes(), format!("{passes} synthesis"), "{policy}");
    }
}

#[test]
fn an_unknown_reviewer_or_model_is_named() {
    assert!(World::new("reviewers = ['poet']", [cart()]).refusal().contains("no reviewer `poet`"));
    let world = World::new("", [cart()]).with_agent("money", "include: shop\nmodel: big", "Count cents.");
    assert!(world.refusal().contains("[models.big]"));
}

#[test]
fn an_agent_reads_its_own_files_on_its_own_model_and_is_verified_and_covered() {
    let fields = "include: shop\nexclude: '*.md'\npriority: P1\nmodel: big";
    let files = [cart(), filler("shop/notes.md", 1), filler("web/a.js", 1)];
    let mut world = World::new("", files).with_agent("money", fields, "Count cents.");
    world.models.named.insert("big".into(), model("big", 100_000, 8_192));
    let round = world.round(by_pass([("money", finds([rounding("P0")]))]));
    let call = round.of("money")[0];
    assert!(call.prompt.model.name == "big" && call.shows(CART) && !call.shows("notes.md") && !call.shows("a.js"));
    assert_eq!((round.only().priority, round.only().status), (Priority::P1, Status::Confirmed));
    assert_eq!(world.round(silence).passes(), "");
    assert_eq!(world.with_agent("money", fields, "Never use floats.").round(silence).passes(), "money synthesis");
}

#[test]
fn a_file_that_no_chosen_reviewer_includes_is_skipped() {
    let world = World::new("reviewers = ['money']", [cart(), filler("web/a.js", 1)]);
    let round = world.with_agent("money", "include: shop", "Count cents.").round(silence);
    assert_eq!(round.files(), [FileStatus::Reviewed, FileStatus::Skipped]);
}

#[test]
fn a_chunk_gets_only_its_own_checklists_and_lint_notes() {
    let policy = "chunk_tokens = 200\n[[checklists]]\ninclude = ['shop']\nitems = ['Prices are cents.']";
    let mut world = World::new(policy, ["shop/a.py", "svc/b.go", "svc/c.proto"].map(|path| filler(path, 15)));
    let note =
        |line, rule: &str| LintNote { path: "svc/b.go".into(), line, rule: rule.into(), message: "unused".into() };
    world.change.lint = vec![note(2, "NEAR"), note(500, "FAR")];
    let round = world.round(silence);
    let marks = ["Prices are cents.", "Python:", "Go:", "NEAR", "FAR", "Follow each changed field"];
    let shown = |call: &&Call| marks.into_iter().filter(|mark| call.shows(mark)).collect::<Vec<_>>().join(" ");
    let shown: Vec<String> = round.of("engineer").iter().map(shown).collect();
    assert_eq!(shown, ["Prices are cents. Python:", "Go: NEAR", "Follow each changed field"]);
}

#[test]
fn the_reviewers_of_a_chunk_share_all_but_their_briefs() {
    let round = World::new("level = 'balanced'", [cart()]).round(silence);
    let [engineer, qa] = ["engineer", "qa"].map(|pass| &round.of(pass)[0].prompt);
    assert!(engineer.reuse_shared && engineer.system == qa.system && engineer.shared == qa.shared);
    assert_ne!(engineer.hash(), qa.hash());
}
