//! Findings with several places, and their fixes.

use serde_json::{Value, json};

use crate::harness::{CART, World, cart, file};
use crate::script::{by_pass, division, finds, says, silence, with};

const TAX: &str = "shop/tax.py";

fn tax() -> reviewfleet_diff::FileDiff {
    file(TAX, "+rate = levy / count")
}

fn in_both(quote: &str) -> Value {
    let other = json!({"path": TAX, "line": 1, "quote": quote, "replacement": "rate = levy / (count or 1)"});
    with(division("P2"), json!({"replacement": "    mean = total / (count or 1)", "other_places": [other]}))
}

#[test]
fn a_fix_in_two_files_is_one_patch_that_keeps_each_files_line_endings() {
    let mut tax = tax();
    tax.form.has_crlf = true;
    let round = World::new("", [cart(), tax]).round(by_pass([("engineer", finds([in_both("rate = levy / count")]))]));
    let patch = "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -4,1 +4,1 @@\n-    mean = total / count\n+    mean = total / (count or 1)\n\
        --- a/shop/tax.py\n+++ b/shop/tax.py\n@@ -1,1 +1,1 @@\n-rate = levy / count\r\n+rate = levy / (count or 1)\r\n";
    assert_eq!((round.only().diff.as_deref(), &round.only().replacement), (Some(patch), &None));
}

#[test]
fn a_fix_with_a_place_that_cannot_be_found_is_not_offered_in_part() {
    let round = World::new("", [cart(), tax()]).round(by_pass([("engineer", finds([in_both("invented()")]))]));
    assert_eq!((&round.only().diff, &round.only().replacement, round.only().also_at.len()), (&None, &None, 0));
}

#[test]
fn a_fix_that_deletes_a_line_elsewhere_is_not_offered_in_part() {
    let mut claim = in_both("rate = levy / count");
    claim["other_places"][0]["replacement"] = "".into();
    let round = World::new("", [cart(), tax()]).round(by_pass([("engineer", finds([claim]))]));
    assert_eq!((&round.only().diff, &round.only().replacement, round.only().also_at.len()), (&None, &None, 1));
}

#[test]
fn another_place_goes_when_the_change_no_longer_adds_its_line() {
    let mut world = World::new("", [cart(), tax()]);
    world.round(by_pass([("engineer", finds([in_both("rate = levy / count")]))]));
    let reverted = world.push([cart()]).round(silence);
    assert_eq!((reverted.only().also_at.len(), &reverted.only().diff), (0, &None));
}

#[test]
fn another_place_follows_its_code_and_takes_the_fix_with_it_when_it_goes() {
    let mut world = World::new("", [cart(), tax()]);
    world.round(by_pass([("engineer", finds([in_both("rate = levy / count")]))]));
    let moved = world.push([cart(), file(TAX, "+levy = 1\n+rate = levy / count")]).round(silence);
    assert_eq!((&*moved.only().also_at[0].path, moved.only().also_at[0].line), (TAX, 2));
    let gone = world.push([cart(), file(TAX, "+rate = 0")]).round(silence);
    assert_eq!((gone.only().also_at.len(), &gone.only().diff), (0, &None));
}

#[test]
fn findings_of_one_cause_in_two_files_become_one_that_lists_both_places() {
    let in_tax = with(division("P2"), json!({"path": TAX, "quote": "rate = levy / count", "confidence": 0.8}));
    let synthesis = says(json!({"summary": "It divides.", "duplicates": [{"numbers": [1, 2]}]}));
    let script = by_pass([("engineer", finds([division("P2"), in_tax])), ("synthesis", synthesis)]);
    let findings = World::new("", [cart(), tax()]).round(script).report.findings;
    assert_eq!((&*findings[0].path, &*findings[0].also_at[0].path), (CART, TAX));
    assert_eq!(findings[1].duplicate_of.as_ref(), Some(&findings[0].id));
}

#[test]
fn a_finding_that_moves_onto_its_other_place_lists_it_no_more_and_drops_its_fix() {
    const LINE: &str = "mean = total / count";
    let other = json!({"path": TAX, "line": 1, "quote": LINE, "replacement": "mean = 0"});
    let claim = with(division("P2"), json!({"replacement": "    mean = 0", "other_places": [other]}));
    let tax = || file(TAX, &format!("+    {LINE}"));
    let mut world = World::new("", [cart(), tax()]);
    let first = world.round(by_pass([("engineer", finds([claim]))]));
    assert!(first.only().also_at.len() == 1 && first.only().diff.is_some());

    let second = world.push([file(CART, "+mean = 0"), tax()]).round(silence);
    let moved = second.only();
    assert_eq!((&moved.id, &*moved.path, moved.line, moved.status.is_live()), (&first.only().id, TAX, Some(1), true));
    assert_eq!((moved.also_at.len(), &moved.diff, &moved.replacement), (0, &None, &None));
}
