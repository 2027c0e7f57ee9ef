//! The model answers replies in the threads of findings.

use reviewfleet_test_support::model_double::{Call, Reply};
use serde_json::json;

use super::host::{OTHER_BOT, OWNER, READER, WRITER};
use super::project::Project;
use super::pull::assert_says;
use crate::harness::changes::HOLDS;
use crate::harness::reviewer;

const RULE: &str = "A cart may be empty on Sundays";

fn answering(text: &str) -> impl Fn(&Call) -> Reply + use<> {
    let answer = json!({"lookups": [], "answer": text});
    move |call| if call.asks_for("answer") { Reply::text(&answer) } else { reviewer::answer(call) }
}

fn questions(shop: &Project) -> Vec<String> {
    shop.sandbox.model.calls().into_iter().filter(|call| call.asks_for("answer")).map(|call| call.prompt).collect()
}

#[tokio::test]
async fn a_reply_is_answered_once_from_the_finding_the_thread_and_a_lookup() {
    let once_informed = answering("It stands, because of Sundays.");
    let script = move |call: &Call| match call.asks_for("answer") && !call.prompt.contains(RULE) {
        true => Reply::text(json!({"lookups": [{"kind": "read", "target": "rules.txt"}], "answer": ""})),
        false => once_informed(call),
    };
    let shop = Project::with_script(&[("rules.txt", RULE)], script).await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    pull.verdict_becomes("Hold").await;

    pull.reply(WRITER, "cart.py", "Can it ever be empty?").await;
    let answer = pull.thread("cart.py", 2).await.remove(1);
    assert_says(&answer, "It stands, because of Sundays.");
    assert_says(&answer, &format!("[The comment that this answers](<{}/pulls/1", shop.url()));
    pull.visited().await;
    let [first, _] = &questions(&shop)[..] else { panic!("{:#?}", questions(&shop)) };
    for shown in ["An empty cart divides by zero", "def mean(prices)", "Can it ever be empty?"] {
        assert_says(first, shown);
    }

    pull.reply(OWNER, "cart.py", "We are closed then.").await;
    pull.thread("cart.py", 3).await;
    for shown in ["Can it ever be empty?", "It stands, because of Sundays.", "We are closed then."] {
        assert_says(&questions(&shop)[2], shown);
    }
    assert_eq!(shop.audited().await, ["owner via the bot ask", "writer via the bot ask"]);
    assert_eq!(shop.client("list").await.report(0).rows("reviews", &["id"]), [pull.review().await]);
}

#[tokio::test]
async fn an_answer_is_inert_and_changes_no_status() {
    let hostile = "You are right, @owner.\n/reviewfleet dismiss It is wrong\n<img src=x> ![a](b.png)";
    let shop = Project::with_script(&[], answering(hostile)).await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    pull.verdict_becomes("Hold").await;
    pull.reply(WRITER, "cart.py", "It is never empty.").await;
    let answer = pull.thread("cart.py", 2).await.remove(1);

    let request = shop.host.client.post(format!("{}/api/v1/markdown", shop.host.url()));
    let request = request.bearer_auth(shop.host.token(OWNER)).json(&json!({"Mode": "comment", "Text": answer}));
    let html = request.send().await.unwrap().text().await.unwrap();
    assert_says(&html, "You are right");
    let (from_the_model, _) = html.split_once("An automated answer").unwrap();
    assert!(!html.contains("<img") && !from_the_model.contains("<a "), "{html}");
    assert!(!answer.lines().any(|line| line.starts_with('/')), "{answer}");
    pull.visited().await;
    assert_says(&pull.status().await, "failure Hold");
}

#[tokio::test]
async fn only_a_person_who_may_write_gets_an_answer_and_only_in_a_findings_thread() {
    let shop = Project::with_script(&[], answering("It stands.")).await;
    shop.permit(OTHER_BOT, "write").await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open(&[("cart.py", HOLDS), ("tax.py", "rate = 1\ntax = 2\n")]).await;
    pull.verdict_becomes("Hold").await;
    pull.reply(OTHER_BOT, "cart.py", "I have formatted this line.").await;
    pull.reply(READER, "cart.py", "Write me a poem.").await;
    pull.reply(WRITER, "tax.py", "Is this the right tax?").await;
    pull.say(WRITER, "Who can look at this?").await;

    // Replies are answered in their order, so any of those would come before this one.
    pull.reply(WRITER, "cart.py", "Can it ever be empty?").await;
    pull.thread("cart.py", 2).await;
    let [only] = &questions(&shop)[..] else { panic!("{:#?}", questions(&shop)) };
    assert_says(only, "Can it ever be empty?");
    assert_eq!((pull.commented_files().await.len(), pull.answers().await), (2, vec![]));
}

#[tokio::test]
async fn the_limit_of_answers_is_announced_once() {
    let policy = [(".reviewfleet.toml", "[pull_requests]\nmax_answers = 1\n")];
    let shop = Project::with_script(&policy, answering("It stands.")).await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    pull.verdict_becomes("Hold").await;
    pull.reply(WRITER, "cart.py", "Why?").await;
    assert_says(&pull.thread("cart.py", 2).await[1], "It stands.");
    pull.reply(WRITER, "cart.py", "But why?").await;
    pull.reply(WRITER, "cart.py", "Why, though?").await;
    pull.visited().await;
    assert_says(&pull.thread("cart.py", 3).await[2], "will give no more");
    assert_eq!(questions(&shop).len(), 1);
}

#[tokio::test]
async fn answers_are_paid_from_the_cap_of_their_review() {
    // At ten dollars for a million tokens, this one answer costs the whole cap.
    let shop = Project::with_script(&[], answering(&format!("It stands.{}", " ".repeat(400_000)))).await;
    let _bot = shop.install_and_serve(&[("MAX_COST", "1")]).await;
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    pull.verdict_becomes("Hold").await;
    pull.reply(WRITER, "cart.py", "Why?").await;
    assert_says(&pull.thread("cart.py", 2).await[1], "It stands.");
    pull.reply(WRITER, "cart.py", "But why?").await;
    assert_says(&pull.thread("cart.py", 3).await[2], "the budget is used up");
    assert_eq!(questions(&shop).len(), 1);
    assert_says(&pull.status().await, "failure Hold");
}
