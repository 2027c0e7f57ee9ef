//! The pass that answers a person's reply to a finding.

use reviewfleet_domain::partial::Partial;
use reviewfleet_domain::reply::Reply;
use reviewfleet_domain::thread::{Question, ThreadMessage};
use reviewfleet_review::passes::{self, NoReply};
use reviewfleet_review::{plan, prompt};
use serde_json::json;

use crate::harness::{CART, World, cart, model};
use crate::prompts::whole;
use crate::script::*;

/// A reviewed cart, and a thread on its finding in which a person and the model take turns.
fn thread(messages: &[&str]) -> (World, Question) {
    let mut world = World::new("", [cart()]);
    let finding = world.round(by_pass([("engineer", finds([division("P1")]))])).only().clone();
    let code = "def average(prices):\n    total = sum(prices)\n    count = len(prices)\n    mean = total / count\n";
    world.repository.insert(CART.into(), code.into());
    let message = |(at, text): (usize, &&str)| ThreadMessage { text: (*text).into(), is_ours: at % 2 == 1 };
    (world, Question { finding, thread: messages.iter().enumerate().map(message).collect() })
}

fn ask(world: &World, question: Question, script: impl Fn(&Call) -> ScriptedReply + Sync) -> (Partial, Vec<Call>) {
    let (change, model) = (&world.change, world.models.main.as_ref().unwrap());
    let planned = plan::for_question(question, &change.title, &world.policy, model, change.lacks_repository);
    let ask = Scripted {
        script: &script,
        lanes: Vec::new(),
        repository: world.repository.clone(),
        calls: Default::default(),
        discarded: Default::default(),
    };
    let partial = futures::executor::block_on(passes::run(&ask, &planned.briefing, &planned.jobs[0]));
    (partial, ask.calls.into_inner().unwrap())
}

#[test]
fn one_call_shows_the_finding_its_code_and_the_thread() {
    let (world, question) = thread(&["A cart is never empty.", "What keeps it from that?", "The page checks it."]);
    let (partial, calls) = ask(&world, question, silence);
    assert_eq!((partial.answer.as_deref(), calls.len()), (Some("An empty cart has no count."), 1));
    insta::assert_snapshot!("answer", whole(&calls[0].prompt));
}

#[test]
fn the_answer_is_the_one_that_follows_the_lookups() {
    let (mut world, question) = thread(&["The page checks it."]);
    world.repository.insert("shop/page.py".into(), "require_items(cart)\n".into());
    world.repository.insert(CART.into(), (1..=12).map(|n| format!("step_{n}()\n")).collect());
    let reads = ["shop/page.py", CART].map(|target| json!({"kind": "read", "target": target}));
    let (partial, calls) = ask(&world, question, |call| match call.shows("require_items") {
        true => says(json!({"answer": "You are right.", "lookups": []})),
        false => says(json!({"answer": "", "lookups": reads})),
    });
    assert_eq!((partial.answer.as_deref(), calls.len()), (Some("You are right."), 2));
    assert!(calls[1].shows("Shown above: lines 1-12."), "{}", calls[1].prompt.own);
}

#[test]
fn without_a_repository_the_model_has_the_excerpt_and_is_told_of_no_lookups() {
    let (mut world, question) = thread(&["Why?"]);
    world.change.lacks_repository = true;
    let (_, calls) = ask(&world, question, silence);
    assert!(calls[0].shows("4 +    mean = total / count") && !calls[0].shows("The code around it"));
    assert!(calls[0].prompt.system.contains("There are none in this review"));
}

#[test]
fn a_long_thread_loses_its_oldest_messages() {
    let messages: Vec<String> = (0..99).map(|n| format!("Message {n}: {}", "It is fine. ".repeat(300))).collect();
    let (world, question) = thread(&messages.iter().map(String::as_str).collect::<Vec<_>>());
    let own = ask(&world, question, silence).1.remove(0).prompt.own;
    let shown: Vec<usize> =
        own.lines().filter_map(|line| line.strip_prefix("Message ")?.split_once(':')?.0.parse().ok()).collect();
    assert!((5..99).contains(&shown.len()) && shown.iter().copied().eq(99 - shown.len()..99), "{shown:?}");
}

#[test]
fn the_prompt_fits_any_window_and_always_has_the_last_message() {
    let long = "It is fine. ".repeat(1_300);
    for window in [3_800, 4_096, 8_192, 200_000] {
        for earlier in ["No.", &long] {
            for last in ["The last.".to_owned(), format!("The last. {long}")] {
                let (mut world, mut question) = thread(&[vec![earlier; 98], vec![&last]].concat());
                world.models.main = Some(model("main", window, 1_000));
                world.change.title = "t".repeat(200);
                world.repository.insert(CART.into(), "a_line_of_code()\n".repeat(100));
                let finding = &mut question.finding;
                (finding.title, finding.body, finding.failure_scenario) = ("t".repeat(200), long.clone(), long.clone());
                finding.excerpt[0].text.clone_from(&long);

                let call = ask(&world, question, silence).1.remove(0);
                let (bytes, room) = (call.prompt.bytes(), prompt::room(&call.prompt.model));
                assert!(bytes <= room && call.shows("The last."), "{bytes} of {room} bytes in a window of {window}");
            }
        }
    }
}

#[test]
fn a_long_answer_is_cut_and_loses_its_control_characters() {
    let (world, question) = thread(&["Why?"]);
    let (partial, _) = ask(&world, question, |_| says(json!({"answer": "It \u{1b}raises. ".repeat(1_000)})));
    let answer = partial.answer.unwrap();
    assert!((1_000..2_600).contains(&answer.len()) && !answer.contains('\u{1b}'), "{answer}");
}

#[test]
fn a_model_that_gives_no_usable_answer_leaves_none() {
    let cases = [
        // the reply, the calls, and whether the job is only halted
        (fails(), 1, false),
        (Some(Ok(Reply::Refused)), 1, false),
        (text("Well."), 2, false),
        (Some(Ok(Reply::CutOff)), 2, false),
        (Some(Err(NoReply::Halted)), 1, true),
    ];
    for (reply, count, is_halted) in cases {
        let (world, question) = thread(&["Why?"]);
        let (partial, calls) = ask(&world, question, |_| reply.clone());
        assert_eq!((partial.answer, calls.len(), partial.halted), (None, count, is_halted), "{reply:?}");
    }
}
