//! What the repository adds: cohorts, related code, lookups, rules, owners and repeated edits.

use reviewfleet_diff::{FileDiff, Hunk};
use reviewfleet_domain::change::{FileFacts, Passage, Related, Relation};
use reviewfleet_domain::report::FileStatus::{Repeated, Reused, Reviewed, Unreviewed};
use reviewfleet_domain::status::Status;
use serde_json::json;

use crate::harness::{CART, CART_LINES, World, cart, file, filler};
use crate::script::{Call, by_pass, division, fails, finds, says, silence, with};

const CALLER: &str = "def checkout(cart):\n    return average(cart.prices)\n";

fn uses(path: &str, used: &[&str], dependants: u32) -> FileFacts {
    FileFacts {
        path: path.into(),
        uses: used.iter().map(ToString::to_string).collect(),
        dependants,
        ..FileFacts::default()
    }
}

fn related(relation: Relation, path: &str, first_line: u32, text: &str) -> Related {
    Related {
        relation,
        symbol: "average".into(),
        near: 3,
        passage: Passage { path: path.into(), first_line, text: text.into() },
    }
}

fn with_context(context: Vec<Related>) -> World {
    let mut world = World::new("", [cart()]);
    world.change.facts = vec![FileFacts { path: CART.into(), context, ..FileFacts::default() }];
    world
}

fn linked() -> World {
    let mut world = World::new("", ["a/app.py", "a/app_test.py", "b/alone.py", "z/lib.py"].map(|path| filler(path, 2)));
    world.change.facts =
        vec![uses("a/app.py", &["z/lib.py"], 1), uses("a/app_test.py", &["a/app.py"], 0), uses("z/lib.py", &[], 9)];
    world
}

#[test]
fn a_cohort_is_read_dependencies_first_and_keeps_its_key_when_a_new_file_leads_it() {
    let mut world = linked();
    let first = world.round(silence).report.cohorts;
    let seen: Vec<_> = first.iter().map(|cohort| (cohort.files.join(" "), cohort.from_paths, cohort.impact)).collect();
    assert_eq!(seen, [("z/lib.py a/app.py a/app_test.py".into(), false, 10), ("b/alone.py".into(), true, 0)]);
    let diagram =
        "flowchart LR\n  n0[\"z/lib.py\"]\n  n1[\"a/app.py\"]\n  n2[\"a/app_test.py\"]\n  n1 --> n0\n  n2 --> n1\n";
    assert_eq!((first[0].diagram.as_deref(), first[1].diagram.as_deref()), (Some(diagram), None));

    world.change.files.push(filler("core.py", 2));
    world.change.facts.extend([uses("core.py", &["z/lib.py"], 50), uses("z/lib.py", &["core.py"], 9)]);
    let second = world.round(silence).report.cohorts;
    assert_eq!((&second[0].key, second[0].name.as_str(), second[0].files.len()), (&first[0].key, "core.py", 4));
}

#[test]
fn a_covered_file_is_read_again_when_what_it_uses_changes() {
    let mut world = linked();
    world.round(silence);
    world.change.files[3] = filler("z/lib.py", 3);
    assert_eq!(world.round(silence).files(), [Reviewed, Reused, Reused, Reviewed]);
}

#[test]
fn eight_flagged_files_a_round_are_read_again_but_not_for_a_rebase() {
    let covered = || (0..10).map(|n| filler(&format!("lib/f{n}.py"), 2));
    let mut world = World::new("", covered().chain([filler("app.py", 1)]));
    world.round(silence);
    let flags: Vec<_> = (0..10).map(|n| json!({"path": format!("lib/f{n}.py"), "why": "It may pass None."})).collect();
    world
        .push(covered().chain([filler("app.py", 2)]))
        .round(by_pass([("engineer", says(json!({"findings": [], "reread": flags})))]));
    assert!(world.round(silence).calls.is_empty());
    for (lines, expected) in [(3, 8), (4, 2), (5, 0)] {
        let round = world.push(covered().chain([filler("app.py", lines)])).round(silence);
        assert_eq!(round.files().iter().filter(|&&status| status == Reviewed).count(), 1 + expected);
        assert_eq!(round.of("engineer")[0].shows("It may pass None."), expected > 0);
    }
}

#[test]
fn related_code_is_shown_and_no_line_is_sent_twice() {
    let whole = "def average(prices):\n    total = sum(prices)\n    count = len(prices)\n    mean = total / count\n    return mean\n    unreachable()\n";
    let caller = || related(Relation::Caller, "shop/checkout.py", 7, CALLER);
    let mut world = with_context(vec![related(Relation::Enclosing, CART, 1, whole), caller(), caller()]);
    let round = world.round(by_pass([("engineer", finds([division("P1")]))]));
    for pass in ["engineer", "verify"] {
        let shared = &round.of(pass)[0].prompt.shared;
        let counts = ["total = sum(prices)", "6      unreachable()", "8      return average(cart.prices)"]
            .map(|line| shared.matches(line).count());
        assert_eq!(counts, [1, 1, 1], "{shared}");
    }
}

#[test]
fn a_finding_on_a_caller_follows_it_and_goes_when_it_is_mended() {
    let mut world = with_context(vec![related(Relation::Caller, "shop/checkout.py", 7, CALLER)]);
    let on_caller = with(division("P1"), json!({"path": "shop/checkout.py", "quote": "return average(cart.prices)"}));
    let first = world.round(by_pass([("engineer", finds([on_caller]))]));
    assert_eq!((first.only().path.as_str(), first.only().line), ("shop/checkout.py", Some(8)));

    world.change.facts[0].context[0].passage.first_line = 20;
    let rebased = world.round(silence);
    assert_eq!((&rebased.only().id, rebased.only().line, rebased.calls.len()), (&first.only().id, Some(21), 0));

    let elsewhere = world.push([cart(), file("shop/checkout.py", "+import os")]).round(silence);
    assert_eq!(elsewhere.only().status, Status::Confirmed, "an edit elsewhere in its file mends nothing");
    let mended = file("shop/checkout.py", "-    return average(cart.prices)\n+    return average(cart.prices or [0])");
    world.change.facts[0].context[0].passage.text = CALLER.replace("prices", "prices or [0]");
    assert_eq!(world.push([cart(), mended]).round(silence).only().status, Status::Resolved);
}

#[test]
fn lookups_end_when_nothing_new_is_asked_or_after_four_turns() {
    let read = |path: String| says(json!({"findings": [], "lookups": [{"kind": "read", "target": path}]}));
    let mut world = World::new("", [cart()]);
    world.repository.insert("rates.txt".into(), "the rates\n".into());
    let round = world.round(|call| read("rates.txt".into()).filter(|_| call.pass == "engineer"));
    assert_eq!(round.of("engineer").iter().map(|call| call.shows("1  the rates")).collect::<Vec<_>>(), [false, true]);

    let always_more = |call: &Call| read(format!("f{}", call.prompt.own.len())).filter(|_| call.pass == "engineer");
    let round = World::new("", [cart()]).round(always_more);
    let last_turns: Vec<bool> =
        round.of("engineer").iter().map(|call| call.shows("No turn of lookups is left")).collect();
    assert_eq!((last_turns, round.files()), (vec![false, false, false, true], vec![Reviewed]));
}

#[test]
fn a_verifier_can_refute_with_code_that_it_looked_up() {
    let mut world = World::new("", [cart()]);
    world.repository.insert("guard.py".into(), "assert prices\n".into());
    let round = world.round(|call| match call.pass.as_str() {
        "engineer" => finds([division("P1")]),
        "verify" if call.shows("assert prices") => call.rules(false, "assert prices", Some(0.1)),
        "verify" => says(json!({"rulings": [], "lookups": [{"kind": "read", "target": "guard.py"}]})),
        _ => None,
    });
    assert_eq!((round.only().status, round.degraded().len()), (Status::Refuted, 0));
}

#[test]
fn rules_go_with_their_own_folders_and_a_changed_rule_has_those_read_again() {
    let mut world = World::new("chunk_tokens = 200", ["pay/a.py", "web/b.py"].map(|path| filler(path, 15)));
    let rules = [("AGENTS.md", "No globals."), ("CLAUDE.md", "No globals.\r\n"), ("pay/REVIEW.md", "Count cents.")];
    world.change.base_files.extend(rules.map(|(path, text)| (path.into(), text.into())));
    let round = world.round(silence);
    let shown = |call: &&Call| ["No globals.", "Count cents."].map(|rule| call.prompt.shared.matches(rule).count());
    assert_eq!(round.of("engineer").iter().map(shown).collect::<Vec<_>>(), [[1, 1], [1, 0]]);
    world.change.base_files.insert("pay/REVIEW.md".into(), "Count whole cents.".into());
    assert_eq!(world.round(silence).files(), [Reviewed, Reused]);
}

fn more_copies(count: usize) -> impl Iterator<Item = FileDiff> {
    (0..count).map(|number| file(&format!("zone/{number}.py"), CART_LINES))
}

fn codemod() -> World {
    let moved = |path, new_start| {
        let mut copy: FileDiff = file(path, CART_LINES);
        copy.hunks[0].new_start = new_start;
        copy
    };
    let outlier = file("web/odd.py", &CART_LINES.replace("len(prices)\n", "len(prices) - 1\n"));
    let files = [cart(), moved("shop/copy.py", 11), moved("web/copy.py", 21), outlier];
    let mut world = World::new("", files.into_iter().chain(more_copies(17)));
    world.change.base_files.insert(".github/CODEOWNERS".into(), "* @all\n/web/ @web\n".into());
    world
}

#[test]
fn an_edit_that_repeats_is_read_once_and_its_finding_names_every_place_and_owner() {
    let round = codemod().round(by_pass([("engineer", finds([division("P1")]))]));
    assert_eq!(round.files(), [&[Reviewed, Repeated, Repeated, Reviewed][..], &[Repeated; 17]].concat());
    assert!(round.calls.iter().all(|call| !call.shows("copy.py")));
    assert!(round.of("engineer")[0].shows("len(prices) - 1"));
    let places: Vec<_> = round.only().also_at.iter().map(|place| (place.path.as_str(), place.line)).collect();
    assert_eq!(
        (&places[..2], places.len(), round.only().owners.join(" ")),
        (&[("shop/copy.py", 14), ("web/copy.py", 24)][..], 19, "@all @web".into())
    );

    let mut report = round.report;
    report.narrow_to("WEB");
    assert_eq!((report.findings.len(), report.files.len()), (1, 2));
}

#[test]
fn a_repeat_is_only_as_read_as_the_file_that_stands_for_it() {
    assert_eq!(codemod().round(by_pass([("engineer", fails())])).files(), [Unreviewed; 21]);
}

#[test]
fn a_copy_is_read_if_there_are_few_or_its_file_has_anything_else() {
    let few = World::new("", more_copies(19)).round(silence);
    assert_eq!(few.files(), [Reviewed; 19]);

    let mut mixed = file("mixed.py", "+import logging");
    mixed.hunks.extend(cart().hunks.into_iter().map(|hunk| Hunk { new_start: 40, ..hunk }));
    let in_mixed = with(division("P1"), json!({"path": "mixed.py"}));
    let mut world = World::new("", [mixed].into_iter().chain(more_copies(20)));
    let round = world.round(by_pass([("engineer", finds([in_mixed]))]));
    assert_eq!(round.files()[..3], [Reviewed, Reviewed, Repeated]);
    assert_eq!((round.only().path.as_str(), round.only().line, round.only().also_at.len()), ("mixed.py", Some(43), 0));
}

#[test]
fn code_that_fifty_files_depend_on_opens_the_ultra_tier() {
    for (dependants, runs) in [(49, false), (50, true)] {
        let mut world = World::new("[ultra]\nenabled = true\nauto = true", [cart()]);
        world.change.facts = vec![uses(CART, &[], dependants)];
        assert_eq!(world.round(silence).passes().contains("ultra-bugs"), runs);
    }
}

fn on_a_caller() -> World {
    let mut world = with_context(vec![related(Relation::Caller, "shop/checkout.py", 7, CALLER)]);
    let on_caller = with(division("P0"), json!({"path": "shop/checkout.py", "quote": "return average(cart.prices)"}));
    world.round(by_pass([("engineer", finds([on_caller]))]));
    world
}

#[test]
fn silence_resolves_no_finding_on_a_caller_but_a_fix_in_the_callee_does() {
    let mut world = on_a_caller();
    let guarded = file(CART, &format!("{CART_LINES}\n+    require_items(prices)"));
    assert_eq!(world.push([guarded.clone()]).round(silence).only().status, Status::Confirmed);
    let sees_fix = |call: &Call| call.rules(false, "require_items(prices)", None).filter(|_| call.pass == "recheck");
    assert_eq!(on_a_caller().push([guarded]).round(sees_fix).only().status, Status::Resolved);
    assert_eq!(on_a_caller().push([filler("other.py", 1)]).round(silence).only().status, Status::Resolved);
}

#[test]
fn coverage_alone_brings_back_what_was_found_outside_the_hunks_and_by_the_synthesis() {
    let rest = related(Relation::Enclosing, CART, 6, "    unreachable()\n");
    let mut first = with_context(vec![rest.clone()]);
    let outside =
        with(division("P1"), json!({"quote": "unreachable()", "title": "Dead code", "body": "It never runs."}));
    let synthesis = says(json!({"summary": "It averages.", "findings": [division("P1")]}));
    first.round(by_pass([("engineer", finds([outside])), ("synthesis", synthesis)]));

    let mut other_track = with_context(vec![rest]);
    other_track.coverage = first.coverage;
    let round = other_track.round(silence);
    assert_eq!((round.each(|finding| finding.line), round.calls.len()), (vec![Some(4), Some(6)], 0));
}

#[test]
fn a_finding_on_a_repeated_edit_lives_in_whichever_copy_is_left() {
    let copies =
        |paths: &[&str]| paths.iter().map(|path| file(path, CART_LINES)).chain(more_copies(19)).collect::<Vec<_>>();
    let mut world = World::new("", copies(&[CART, "web/copy.py"]));
    let id = world.round(by_pass([("engineer", finds([division("P1")]))])).only().id.clone();
    let in_first = with(division("P1"), json!({"path": "app/first.py"}));
    let joined =
        world.push(copies(&["app/first.py", CART, "web/copy.py"])).round(by_pass([("engineer", finds([in_first]))]));
    assert_eq!((&joined.only().id, joined.only().also_at.len()), (&id, 21));
    let left = world.push(copies(&["web/copy.py"])).round(silence);
    assert_eq!(
        (&left.only().id, left.only().path.as_str(), left.only().status),
        (&id, "web/copy.py", Status::Confirmed)
    );
}
