//! No prompt passes the window of its model, or 80,000 tokens.

use reviewfleet_domain::change::{FileFacts, Passage, Related};
use reviewfleet_domain::lint::LintNote;
use reviewfleet_domain::text::tokens_in;
use reviewfleet_domain::triage::Dismissal;
use reviewfleet_review::prompt::Shape;
use serde_json::json;

use crate::harness::*;
use crate::script::*;

fn long(word: &str) -> String {
    format!("{word} ").repeat(1_000)
}

/// A change in which everything that goes into a prompt is larger than it may be.
fn crowded(window: u32, agent_window: u32, lines: usize, brief_bytes: usize) -> World {
    let policy = format!(
        "depth = 3\nchunk_tokens = 32000\nultra.enabled = true\n[[checklists]]\ninclude = ['*']\nitems = {:?}",
        vec!["check ".repeat(30); 80]
    );
    let folders = (0..12).map(|n| filler(&format!("{}{n}/a.py", "folder".repeat(30)), 1));
    let files = [filler(CART, lines)].into_iter().chain(folders);
    let mut world =
        World::new(&policy, files).with_agent("money", "include: shop\nmodel: own", &"x".repeat(brief_bytes));
    world.models.main = Some(model("main", window, 1_000));
    world.models.named.insert("own".into(), model("own", agent_window, 1_000));
    world.change.description = long("intent");
    world.change.labels = vec!["review:ultra".into()];
    world.change.lint = vec![LintNote { path: CART.into(), message: long("lint"), ..LintNote::default() }; 60];
    let caller = |n| Related {
        near: 1,
        passage: Passage { path: format!("c{n}.py"), first_line: 1, text: "call()\n".repeat(20) },
        ..Related::default()
    };
    let (history, context) = (vec![long("fix"); 60], (0..200).map(caller).collect());
    world.change.facts = vec![FileFacts { path: CART.into(), history, context, ..FileFacts::default() }];
    world.change.base_files.extend(["AGENTS.md", "shop/REVIEW.md"].map(|path| (path.into(), long(path))));
    world.repository.insert("long.py".into(), "looked_up()\n".repeat(100));
    world.memory = vec![Dismissal { path: CART.into(), title: long("old"), ..Dismissal::default() }; 20];
    world
}

fn wordy(call: &Call) -> ScriptedReply {
    let finding = |n| {
        let words = json!({"title": format!("{} {n} {}", call.pass, "-".repeat(300)), "quote": "q".repeat(700), "body": "-".repeat(1_300),
            "failure_scenario": long("f")});
        with(division("P1"), words)
    };
    match call.prompt.shape {
        _ if !call.is_reminder() => text("Let me think."),
        Shape::Questions => says(json!({"questions": vec![long("why"); 20]})),
        Shape::Findings if call.pass == "ultra-comments" => {
            let read = |n| json!({"kind": "read", "target": format!("long.py:{}", call.prompt.own.len() + n)});
            says(json!({"findings": [], "lookups": (0..9).map(read).collect::<Vec<_>>()}))
        }
        Shape::Findings if ["ultra-rules", "ultra-history"].contains(&&*call.pass) => None,
        Shape::Findings if call.shows("\n1 +value_00001") && call.shows("=== shop") => finds((0..9).map(finding)),
        Shape::Synthesis => says(json!({"summary": long("summary"), "walkthrough": vec![long("point"); 9],
            "findings": (0..9).map(finding).collect::<Vec<_>>()})),
        _ => None,
    }
}

#[test]
fn every_prompt_fits_whatever_goes_into_it() {
    let cases = [
        // window, the agent's window, changed lines, the agent's brief
        (3_800, 3_800, 40, 100),
        (4_096, 4_096, 100, 1_000),
        (8_192, 8_192, 400, 12_000),
        (200_000, 3_700, 100, 100),
        (1_000_000, 1_000_000, 3_500, 15_000),
    ];
    for (window, agent_window, lines, brief_bytes) in cases {
        let mut world = crowded(window, agent_window, lines, brief_bytes);
        let first = world.round(wordy);
        world.change.files[1].hunks[0].lines[0].text.push('2');
        world.change.files.push(filler("shop/tax.py", lines));
        let second = world.round(wordy);
        assert!(first.report.complete && !second.of("recheck").is_empty(), "{window}");
        assert!(first.degraded().iter().all(|pass| *pass == "rules"), "{window}");
        for Call { pass, prompt } in first.calls.iter().chain(&second.calls) {
            let room = (prompt.model.context_window - prompt.model.max_output_tokens).min(80_000);
            let tokens = tokens_in(prompt.bytes());
            assert!(tokens <= room.into(), "{pass} takes {tokens} of {room} tokens");
        }
    }
}

#[test]
fn a_small_window_still_shows_the_questions_pass_some_code() {
    let mut world = World::new("depth = 2", [filler("big.py", 100)]);
    world.models.main = Some(model("main", 3_800, 1_000));
    assert!(world.round(silence).of("questions")[0].shows("value_00001"));
}

#[test]
fn a_window_with_no_room_for_code_names_the_settings() {
    let mut world = World::new("", [cart()]);
    world.models.main = Some(model("main", 8_192, 8_192));
    assert!(world.refusal().contains("`model.context_window`"));
}

fn verified_within(window: u32) -> World {
    let mut world = World::new("verifier_model = 'checker'", [cart(), filler("shop/tax.py", 400)]);
    world.models.named.insert("checker".into(), model("checker", window, 1_000));
    world
}

#[test]
fn chunks_shrink_to_the_window_of_a_small_verifier() {
    let script = |call: &Call| finds([division("P1")]).filter(|_| call.pass == "engineer" && call.shows(CART));
    let [large, small] = [200_000, 5_000].map(|window| verified_within(window).round(script));
    assert!(large.report.chunks.len() == 1 && small.report.chunks.len() > 3, "{}", small.passes());
    let verify = small.of("verify")[0];
    assert!(verify.prompt.model.name == "checker" && verify.shows("mean = total / count"));
    assert!(tokens_in(verify.prompt.bytes()) <= 4_000);
}

#[test]
fn a_verifier_with_no_room_for_code_is_named() {
    assert!(verified_within(2_000).refusal().contains("the window of `checker`"));
}
