//! Coverage, and what becomes of a finding from one push to the next.

use reviewfleet_diff::{Change, FileDiff};
use reviewfleet_domain::report::{Delta, FileStatus, Verdict};
use reviewfleet_domain::status::Status;
use serde_json::json;

use crate::harness::*;
use crate::script::*;

/// A world whose first round found the division, and that finding's id.
fn found_in(diff: FileDiff) -> (World, String) {
    let mut world = World::new("", [diff]);
    let id = world.round(by_pass([("engineer", finds([division("P1")]))])).only().id.clone();
    (world, id)
}

fn edited(from: &str, to: &str) -> FileDiff {
    file(CART, &CART_LINES.replace(from, to))
}

fn guard() -> FileDiff {
    file("shop/checkout.py", "+require_items(prices)")
}

fn sees_the_fix(call: &Call) -> ScriptedReply {
    call.rules(false, "require_items(prices)", None).filter(|_| call.pass == "recheck")
}

#[test]
fn a_covered_file_is_not_sent_again_and_its_findings_move_with_their_lines() {
    let (mut world, id) = found_in(cart());
    world.change.files[0].hunks[0].new_start += 10;
    let round = world.round(silence);
    assert_eq!((round.passes(), round.files()), (String::new(), vec![FileStatus::Reused]));
    assert_eq!((&round.only().id, round.only().line, round.only().status), (&id, Some(14), Status::Confirmed));
}

#[test]
fn coverage_holds_only_for_the_same_patch_and_recipe() {
    type Edit = fn(&mut World);
    let cases: [(&str, Edit, bool); 6] = [
        ("a context line", |world| world.change.files[0] = edited("sum(", "fsum("), true),
        ("the model", |world| world.models.main = Some(model("other", 200_000, 8_192)), true),
        ("the reviewers", |world| world.policy.reviewers = vec!["engineer".into(), "qa".into()], true),
        ("the depth", |world| world.policy.depth = Some(2), true),
        ("the title", |world| world.change.title.clear(), false),
        ("a threshold", |world| world.policy.block_confidence = 0.5, false),
    ];
    for (case, edit, read_again) in cases {
        let (mut world, _) = found_in(cart());
        edit(&mut world);
        assert_eq!(world.round(silence).of("engineer").len(), usize::from(read_again), "{case}");
    }
}

#[test]
fn a_split_file_is_covered_when_all_its_parts_are() {
    let mut world = World::new("", [filler("big.py", 2_000)]);
    let first = world.round(|call| fails().filter(|_| call.pass == "engineer" && call.shows("value_02000")));
    let second = world.round(silence);
    assert_eq!((first.of("engineer").len(), first.files()), (3, vec![FileStatus::Unreviewed]));
    assert_eq!((second.of("engineer").len(), second.files()), (1, vec![FileStatus::Reviewed]));
}

#[test]
fn a_finding_keeps_its_id_until_its_code_changes_and_is_read_again() {
    let (shifted, fixed) = (edited(" def", "+import os\n def"), edited("/ count", "/ max(count, 1)"));
    let (moved, rewritten) = (renamed(CART, file("shop/basket.py", CART_LINES)), edited("mean = ", "result = "));
    let again = finds([with(reworded("P1"), json!({"quote": "total / count"}))]);
    let cases = [
        ("silence", shifted.clone(), None, (Delta::Carried, Some(5), Verdict::Hold)),
        ("reworded", shifted, again.clone(), (Delta::Carried, Some(5), Verdict::Hold)),
        ("renamed", moved.clone(), None, (Delta::Carried, Some(4), Verdict::Hold)),
        ("renamed and repeated", moved, again.clone(), (Delta::Carried, Some(4), Verdict::Hold)),
        ("changed and repeated", rewritten, again, (Delta::Carried, Some(4), Verdict::Hold)),
        ("changed but unread", fixed.clone(), fails(), (Delta::Carried, None, Verdict::Incomplete)),
        ("fixed", fixed, None, (Delta::Resolved, Some(4), Verdict::Ship)),
        ("its file left", filler("web/a.js", 1), None, (Delta::Resolved, Some(4), Verdict::Ship)),
    ];
    for (case, diff, answer, expected) in cases {
        let (mut world, id) = found_in(cart());
        let round = world.push([diff]).round(by_pass([("engineer", answer)]));
        assert_eq!((round.only().delta, round.only().line, round.report.verdict), expected, "{case}");
        assert_eq!(round.only().id, id, "{case}");
    }
}

#[test]
fn a_new_file_that_is_renamed_keeps_its_findings() {
    let added = |path| FileDiff { change: Change::Added, ..file(path, "+mean = total / count") };
    let (mut world, id) = found_in(added(CART));
    let round = world.push([added("shop/basket.py")]).round(silence);
    assert_eq!(round.each(|f| (&*f.id, &*f.path, f.delta)), [(&*id, "shop/basket.py", Delta::Carried)]);
}

#[test]
fn a_fix_that_went_unread_resolves_once_it_is_read_and_a_revert_brings_the_finding_back() {
    let (mut world, id) = found_in(cart());
    world.push([edited("/ count", "/ max(count, 1)")]).round(|_| fails());
    assert_eq!(world.round(silence).only().status, Status::Resolved);
    assert_eq!(world.round(silence).report.findings, []);
    assert_eq!(world.push([cart()]).round(silence).each(|f| (&f.id, f.status)), [(&id, Status::Confirmed)]);
}

#[test]
fn a_verifier_can_show_a_fix_elsewhere_in_the_cohort_and_coverage_does_not_undo_it() {
    let (mut world, _) = found_in(cart());
    let round = world.push([cart(), guard()]).round(sees_the_fix);
    let finding = round.only();
    assert_eq!((finding.status, finding.history.last().unwrap().by.as_str()), (Status::Resolved, "verifier"));
    assert_eq!(world.round(silence).report.findings, []);
}

#[test]
fn a_fix_needs_real_code_in_the_same_cohort() {
    for (other, rechecks) in [(filler("shop/tax.py", 1), 1), (FileDiff { path: "web/a.py".into(), ..guard() }, 0)] {
        let round = found_in(cart()).0.push([cart(), other]).round(sees_the_fix);
        assert_eq!((round.of("recheck").len(), round.report.verdict), (rechecks, Verdict::Hold));
    }
}

#[test]
fn reading_the_same_code_afresh_cannot_show_a_fix() {
    let (mut world, _) = found_in(file(CART, &format!("{CART_LINES}\n require_items(prices)")));
    world.coverage.clear();
    let round = world.round(sees_the_fix);
    assert_eq!((round.passes().as_str(), round.report.verdict), ("engineer synthesis", Verdict::Hold));
}

#[test]
fn a_search_for_the_fix_that_failed_is_made_again() {
    for pass in ["engineer", "recheck"] {
        let (mut world, _) = found_in(cart());
        assert!(world.push([cart(), guard()]).round(by_pass([(pass, fails())])).report.failing, "{pass}");
        assert_eq!(world.round(sees_the_fix).only().status, Status::Resolved, "{pass}");
    }
}
