//! Which pull requests get a review, and what the status says of the others.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::host::{OWNER, WRITER};
use super::project::Project;
use super::pull::assert_says;
use crate::harness::changes::{BLOCKS, CLEAN, HOLDS};
use crate::harness::until;

#[tokio::test]
async fn a_draft_is_reviewed_when_it_is_ready() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open_with(&[("cart.py", HOLDS)], json!({"title": "WIP: Change the shop"})).await;
    pull.status_becomes("pending Waiting until it is no longer a draft").await;
    assert_eq!(shop.sandbox.calls(), 0);
    pull.edit(json!({"title": "Change the shop"})).await;
    pull.verdict_becomes("Hold").await;
}

#[tokio::test]
async fn a_label_that_policy_leaves_out_passes_unread_until_it_is_taken_off() {
    let shop = Project::new(&[(".reviewfleet.toml", "[pull_requests]\nskip_labels = ['no-review']\n")]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let label = shop.call(OWNER, "POST", "labels", json!({"name": "no-review", "color": "#808080"})).await;
    let pull = shop.open_with(&[("reset.py", BLOCKS)], json!({"labels": [label["id"]]})).await;
    pull.status_becomes("success Not reviewed").await;
    assert_eq!(shop.sandbox.calls(), 0);
    shop.call(WRITER, "DELETE", &format!("issues/1/labels/{}", label["id"]), Value::Null).await;
    pull.verdict_becomes("Block").await;
    assert_says(&pull.status().await, "failure Block");
}

#[tokio::test]
async fn an_advisory_review_says_everything_and_passes() {
    let shop = Project::new(&[(".reviewfleet.toml", "[pull_requests]\nadvisory = true\n")]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open(&[("reset.py", BLOCKS)]).await;
    assert_says(&pull.verdict_becomes("Block").await.body, "advisory");
    assert_says(&pull.status().await, "success Advisory only. Block");
    assert_eq!(pull.commented_files().await, ["reset.py"]);
    assert_eq!(shop.get("pulls/1/reviews").await[0]["state"], "COMMENT");
}

#[tokio::test]
async fn a_review_that_is_over_its_budget_does_not_pass() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[("MAX_COST", "0.000001")]).await;
    let pull = shop.open(&[("cart.py", CLEAN)]).await;
    let summary = pull.verdict_becomes("Incomplete").await.body;
    assert_says(&pull.status().await, "error Incomplete");
    assert_says(&summary, "used up its budget");
    assert_says(&summary, "Not read (1 file)");
    assert!(!summary.contains("max_cost") && !summary.contains("--max-cost"), "{summary}");
    assert_eq!(shop.sandbox.calls(), 0);
}

#[tokio::test]
async fn closing_cancels_the_review_and_reopening_resumes_it() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    shop.sandbox.model.hold();
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    shop.sandbox.model.wait_for_calls(1).await;
    pull.edit(json!({"state": "closed"})).await;
    pull.status_becomes("error Cancelled").await;
    shop.sandbox.model.release();
    let listed = shop.client("list").await.report(0).rows("reviews", &["id"]);
    let cancelled = shop.client(&format!("show {} --wait", listed[0])).await.report(1);
    assert_eq!(cancelled["state"], "cancelled");
    assert_eq!(pull.summaries().await, []);

    pull.edit(json!({"state": "open"})).await;
    pull.verdict_becomes("Hold").await;
    assert_eq!([pull.review().await], listed[..]);
}

#[tokio::test]
async fn a_pull_request_from_before_the_bot_is_left_alone_until_its_next_push() {
    let shop = Project::new(&[]).await;
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    let earlier_command = pull.say(WRITER, "/reviewfleet review").await;
    // Gitea counts in whole seconds.
    let second = || UNIX_EPOCH.elapsed().unwrap().as_secs();
    let opened = second();
    until("the next second", async || second() > opened).await;
    let _bot = shop.install_and_serve(&[]).await;
    pull.visited().await;
    assert_eq!((pull.status().await, shop.sandbox.calls()), (String::new(), 0));
    assert!(shop.get(&format!("issues/comments/{earlier_command}/reactions")).await[0].is_null());

    pull.command(OWNER, "/reviewfleet override It cannot wait").await;
    pull.status_becomes("success Overridden").await;
    pull.push(&[("reset.py", BLOCKS)]);
    pull.verdict_becomes("Block").await;
}

#[tokio::test]
async fn the_sweep_alone_finds_a_pull_request_a_push_and_a_command() {
    let shop = Project::new(&[]).await;
    let _bot = shop.start("serve", &[("BOT__SWEEP_SECONDS", "1")]).await;
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    pull.verdict_becomes("Hold").await;
    pull.push(&[("reset.py", BLOCKS)]);
    pull.verdict_becomes("Block").await;
    pull.reply(WRITER, "reset.py", "/reviewfleet dismiss Only tests call it").await;
    pull.verdict_becomes("Hold").await;
    assert_eq!(shop.get("hooks").await, json!([]));
}
