//! A pull request shows the latest truth as its head moves.

use super::host::WRITER;
use super::project::Project;
use super::pull::assert_says;
use crate::harness::changes::{BLOCKS, CLEAN, HOLDS};

#[tokio::test]
async fn one_summary_and_one_comment_for_each_finding_follow_a_push_and_a_force_push() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[("BOT__QUIET_SECONDS", "1")]).await;
    shop.sandbox.model.hold();
    let pull = shop.open(&[("cart.py", HOLDS), ("reset.py", BLOCKS)]).await;
    pull.status_becomes("pending Reviewing").await;
    shop.sandbox.model.release();
    let first = pull.verdict_becomes("Block").await;
    assert_says(&pull.status().await, "failure Block");
    assert_says(&first.body, &format!("http://{}/reviews/{}", shop.address, pull.review().await));
    assert_eq!(pull.commented_files().await, ["cart.py", "reset.py"]);

    let calls = shop.sandbox.calls();
    pull.push(&[("reset.py", CLEAN)]);
    let second = pull.verdict_becomes("Hold").await;
    assert_says(&pull.status().await, "failure Hold");
    assert_says(&second.body, "Fixed since the last push (1)");
    assert_says(&pull.thread("reset.py", 1).await[0], "**Fixed** as of");
    assert!(!pull.thread("cart.py", 1).await[0].contains("Fixed"));
    assert_eq!(shop.sandbox.read_since(calls), ["reset.py"]);

    let tax = "def tax(price):\n    return price / 0  # P1: The tax divides by zero\n";
    pull.force_push(&[("cart.py", HOLDS), ("reset.py", CLEAN), ("tax.py", tax)]);
    let third = pull.verdict_becomes("Hold").await;
    assert_says(&third.body, "New since the last push (1)");
    assert!(!third.body.contains("Fixed since"), "{}", third.body);
    assert_eq!(pull.commented_files().await, ["cart.py", "reset.py", "tax.py"]);

    pull.force_push(&[("reset.py", CLEAN)]);
    let last = pull.verdict_becomes("Ship").await;
    assert_says(&pull.status().await, "success Ship");
    pull.on_lines().await.iter().for_each(|comment| assert_says(&comment.body, "** as of"));
    assert_eq!([second.id, third.id, last.id], [first.id; 3]);
    assert_eq!(pull.answers().await, []);
}

#[tokio::test]
async fn a_force_push_back_to_an_earlier_commit_brings_its_verdict_back() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open(&[("reset.py", BLOCKS)]).await;
    pull.verdict_becomes("Block").await;
    pull.push(&[("reset.py", CLEAN)]);
    pull.verdict_becomes("Ship").await;

    shop.sandbox.repo.git("reset --hard HEAD~");
    shop.send(WRITER, &shop.name, "change");
    pull.verdict_becomes("Block").await;
    assert_says(&pull.status().await, "failure Block");
    assert!(!pull.thread("reset.py", 1).await[0].contains("Fixed"));
}
