//! What a model is told of its lookups.

use serde_json::{Value, json};

use crate::harness::{World, cart, file};
use crate::script::{Call, says, silence};

fn reads(paths: impl Iterator<Item = usize>) -> Value {
    json!({"findings": [], "lookups": paths.map(|n| json!({"kind": "read", "target": format!("{n}.txt")})).collect::<Vec<_>>()})
}

#[test]
fn a_lookup_past_the_limit_is_said_to_be_dropped_and_can_be_asked_for_again() {
    let mut world = World::new("", [cart()]);
    world.repository = (0..23).map(|n| (format!("{n}.txt"), format!("note_{n}_\n"))).collect();
    let round = world.round(|call| says(reads(0..23)).filter(|_| call.pass == "engineer"));
    let [first, second, third] = round.of("engineer")[..] else { panic!("{}", round.passes()) };
    assert!(first.prompt.system.contains("20 lookups each"));
    assert!(second.shows("note_19_") && !second.shows("note_20_") && second.shows("3 of your lookups were not run"));
    assert!(third.shows("note_22_") && !third.shows("were not run"));
}

#[test]
fn each_turn_says_how_many_are_left() {
    let always_more =
        |call: &Call| says(reads([call.prompt.own.len()].into_iter())).filter(|_| call.pass == "engineer");
    let round = World::new("", [cart()]).round(always_more);
    let notices = ["2 more turns", "1 more turn ", "No turn of lookups is left"];
    assert_eq!(round.of("engineer").len(), 4);
    assert!(round.of("engineer")[1..].iter().zip(notices).all(|(call, notice)| call.shows(notice)));
}

#[test]
fn without_a_repository_the_reviewer_is_told_beforehand() {
    let mut world = World::new("", [cart()]);
    world.change.lacks_repository = true;
    assert!(world.round(silence).calls[0].prompt.system.contains("There are none in this review"));
}

fn numbered(lines: std::ops::RangeInclusive<usize>, sign: &str) -> String {
    lines.map(|n| format!("{sign}step_{n}_()\n")).collect()
}

#[test]
fn a_result_leaves_out_what_the_prompt_already_shows() {
    let mut world = World::new("", [file("steps.py", &numbered(1..=9, "+"))]);
    world.repository = [("steps.py".into(), numbered(1..=12, ""))].into();
    let reads = |kind| json!({"findings": [], "lookups": [{"kind": kind, "target": "steps.py"}]});
    let turn = |world: &mut World, kind| {
        world.coverage.clear();
        world.round(|call| says(reads(kind)).filter(|_| call.pass == "engineer")).of("engineer")[1].prompt.own.clone()
    };
    let present = turn(&mut world, "read");
    assert!(
        present.contains("Shown above: lines 1-9.") && present.contains("10  step_10_") && !present.contains("step_9_")
    );
    assert!(turn(&mut world, "base").contains("step_9_"));

    // The diff shows another text on those lines, as it does for a notebook.
    world.repository = [("steps.py".into(), numbered(2..=12, ""))].into();
    assert!(turn(&mut world, "read").contains("step_9_"));
}
