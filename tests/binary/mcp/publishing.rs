//! Nothing reaches a forge but what the user has seen and accepted.

use reviewfleet_test_support::forge_double::{Forge, ForgeDouble, Pull, User};
use rmcp::model::{CallToolResponse, ElicitResult, ElicitationAction, ProtocolVersion};
use serde_json::{Value, json};

use super::agent::{Agent, PROTOCOLS, Setup, assert_fails, request};
use crate::harness::changes::HOLDS;
use crate::harness::{Report, Sandbox};

const CONFIRMED: &str = "An empty cart divides by zero";
/// No verifier sees a P2, so with one reviewer it stays open.
const OPEN: &str = "The rate has no name";

struct Reviewed {
    agent: Agent,
    review: Report,
    forge: ForgeDouble,
    pull: Pull,
    _sandbox: Sandbox,
}

impl Reviewed {
    async fn new(set_up: impl FnOnce(Setup) -> Setup) -> Self {
        let (sandbox, forge) = (Sandbox::new().await, ForgeDouble::github().await);
        let rate = format!("rate = 3  # P2: {OPEN}\n");
        let pull = forge.open(&[("README.md", "A shop.\n")], &[("cart.py", HOLDS), ("tax.py", &rate)]).await;
        let setup = (Setup::new(&sandbox).set("FORGES__WORK__KIND", forge.kind()))
            .set("FORGES__WORK__URL", &forge.url())
            .set("FORGES__WORK__TOKEN", &forge.token(User::Reviewer));
        let agent = set_up(setup.set("REVIEWERS", "engineer")).start().await;
        let review = agent.call("review", json!({"pr": pull.url, "level": "thorough"})).await;
        assert_eq!(review.findings(), ["cart.py 2 P1 confirmed", "tax.py 1 P2 open"]);
        Self { agent, review, forge, pull, _sandbox: sandbox }
    }

    fn arguments(&self) -> Value {
        json!({"review": self.review.id()})
    }

    async fn posted(&self) -> String {
        self.forge.posts(&self.pull).await.into_iter().map(|post| post.body).collect()
    }
}

fn answer(action: ElicitationAction, post: bool) -> ElicitResult {
    ElicitResult::new(action).with_content(json!({"post": post}))
}

#[tokio::test]
async fn what_the_user_accepts_is_posted_once() {
    for protocol in &PROTOCOLS {
        let it = Reviewed::new(|setup| setup.speaking(protocol)).await;
        let user = async {
            let question = it.agent.question().await;
            assert_eq!(it.posted().await, "");
            question.answer.send(answer(ElicitationAction::Accept, true)).unwrap();
            question.message
        };
        let (published, shown) = tokio::join!(it.agent.call("publish", it.arguments()), user);
        assert_eq!((&published["status"], &published["inline"]), (&json!("posted"), &json!(1)));
        let posted = it.posted().await;
        assert!(shown.contains(&it.pull.url) && shown.contains(CONFIRMED) && !shown.contains(OPEN), "{shown}");
        assert!(posted.contains(CONFIRMED) && !posted.contains(OPEN), "{posted}");

        assert_eq!(it.agent.call("publish", it.arguments()).await["status"], "posted_before");
        assert_eq!(it.posted().await, posted);
    }
}

#[tokio::test]
async fn anything_but_a_yes_posts_nothing() {
    for protocol in &PROTOCOLS {
        let it = Reviewed::new(|setup| setup.speaking(protocol)).await;
        let answers = [
            answer(ElicitationAction::Decline, true),
            answer(ElicitationAction::Cancel, true),
            answer(ElicitationAction::Accept, false),
            ElicitResult::new(ElicitationAction::Accept),
        ];
        for answer in answers {
            let user = async { it.agent.question().await.answer.send(answer).unwrap() };
            assert_fails(tokio::join!(it.agent.try_call("publish", it.arguments()), user).0, "input", "did not accept");
        }
        assert_eq!(it.posted().await, "");
    }
}

#[tokio::test]
async fn a_yes_to_a_review_that_has_changed_since_posts_nothing() {
    for protocol in &PROTOCOLS {
        let it = Reviewed::new(|setup| setup.speaking(protocol)).await;
        let slow_user = async {
            let question = it.agent.question().await;
            let finding = it.review.finding_in("tax.py");
            it.agent.call("triage", json!({"review": it.review.id(), "finding": finding, "action": "confirm"})).await;
            question.answer.send(answer(ElicitationAction::Accept, true)).unwrap();
        };
        assert_fails(tokio::join!(it.agent.try_call("publish", it.arguments()), slow_user).0, "input", "changed after");
        assert_eq!(it.posted().await, "");
    }
}

#[tokio::test]
async fn an_answer_counts_only_for_the_question_that_was_put() {
    let it = Reviewed::new(|setup| setup.speaking(&ProtocolVersion::V_2026_07_28)).await;
    let asked = it.agent.client.call_tool_once(request("publish", it.arguments())).await.unwrap();
    let CallToolResponse::InputRequired(asked) = asked else { panic!("{asked:?}") };
    let handle = asked.request_state.unwrap();
    let cases =
        [("made up", "consensus", "not open"), (&handle, "all_open", "changed"), (&handle, "consensus", "not open")];
    for (handle, selection, phrase) in cases {
        let yes = [("post".to_owned(), json!(answer(ElicitationAction::Accept, true)))];
        let call = request("publish", json!({"review": it.review.id(), "selection": selection}));
        let call = call.with_request_state(handle).with_input_responses(yes.into());
        assert_fails(it.agent.client.call_tool(call).await.unwrap(), "input", phrase);
    }
    assert_eq!(it.posted().await, "");
}

#[tokio::test]
async fn a_client_that_cannot_ask_can_only_preview() {
    for protocol in &PROTOCOLS {
        let it = Reviewed::new(|setup| setup.speaking(protocol).without_elicitation()).await;
        let id = it.review.id();
        assert_fails(
            it.agent.try_call("publish", it.arguments()).await,
            "config",
            &format!("reviewfleet publish {id}"),
        );
        let preview = it.agent.call("publish", json!({"review": id, "preview": true, "selection": "all_open"})).await;
        assert!(preview["status"] == "previewed" && preview["text"].as_str().unwrap().contains(OPEN), "{preview:?}");
        assert_eq!(it.posted().await, "");
    }
}
