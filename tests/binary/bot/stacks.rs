//! Code that was read for one pull request is not paid for again.

use serde_json::json;

use super::host::{OWNER, WRITER};
use super::project::Project;
use super::pull::{assert_says, eventually};
use crate::harness::changes::{BLOCKS, CLEAN, HOLDS};

#[tokio::test]
async fn a_stacked_pull_request_keeps_its_coverage_and_triage_when_it_is_retargeted() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let parent = shop.open_with(&[("cart.py", CLEAN)], json!({"head": "parent"})).await;
    parent.verdict_becomes("Ship").await;
    let calls = shop.sandbox.calls();
    let child = shop.open_with(&[("reset.py", BLOCKS)], json!({"base": "parent"})).await;
    child.verdict_becomes("Block").await;
    assert_eq!(shop.sandbox.read_since(calls), ["reset.py"]);
    child.reply(WRITER, "reset.py", "/reviewfleet dismiss Only tests call it").await;
    child.verdict_becomes("Ship").await;

    let (stacked, calls) = (child.review().await, shop.sandbox.calls());
    child.edit(json!({"base": "main"})).await;
    eventually("another review", async || child.summaries().await, |all| !all[0].body.contains(&stacked)).await;
    assert_says(&child.status().await, "success Ship");
    let report = shop.client(&format!("show {}", child.review().await)).await.report(0);
    assert_eq!(report.files(), ["cart.py reused", "reset.py reused"]);
    assert_eq!(report.findings(), ["reset.py 2 P0 dismissed"]);
    assert_eq!(shop.sandbox.read_since(calls), [""; 0]);
    assert_says(&child.thread("reset.py", 1).await[0], "**Dismissed**");
}

#[tokio::test]
async fn a_second_pull_request_with_the_same_patch_gets_its_findings_with_no_reading() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let first = shop.open(&[("cart.py", HOLDS)]).await;
    first.verdict_becomes("Hold").await;
    let calls = shop.sandbox.calls();
    let second = shop.open_with(&[("cart.py", HOLDS)], json!({"head": "again", "title": "Try it again"})).await;
    second.verdict_becomes("Hold").await;
    assert_eq!(second.commented_files().await, ["cart.py"]);
    assert_eq!(shop.sandbox.read_since(calls), [""; 0]);
}

#[tokio::test]
async fn a_commit_passes_only_once_every_open_pull_request_that_has_it_does() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let blocked = shop.open(&[("reset.py", BLOCKS)]).await;
    blocked.verdict_becomes("Block").await;
    shop.sandbox.repo.git("branch with-the-defect");
    shop.send(WRITER, &shop.name, "with-the-defect");
    blocked.push(&[("cart.py", CLEAN)]);
    blocked.verdict_becomes("Block").await;

    let harmless = blocked.also_into("with-the-defect").await;
    harmless.verdict_becomes("Ship").await;
    let shown = blocked.status().await;
    assert!(shown.starts_with("failure Block") && shown.contains("(pull request 1,"), "{shown}");
    blocked.visited().await;
    assert_eq!(blocked.status().await, shown);
    blocked.edit(json!({"state": "closed"})).await;
    harmless.status_becomes("success Ship").await;
}

#[tokio::test]
async fn a_push_that_is_undone_brings_back_the_verdict_before_it() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    let pull = shop.open(&[("cart.py", HOLDS)]).await;
    pull.verdict_becomes("Hold").await;
    pull.push(&[("cart.py", CLEAN)]);
    pull.verdict_becomes("Ship").await;
    shop.sandbox.repo.git("reset --hard HEAD~");
    shop.send(WRITER, &shop.name, "change");
    pull.verdict_becomes("Hold").await;
    assert_says(&pull.status().await, "failure Hold");
}

#[tokio::test]
async fn an_override_lapses_when_the_pull_request_is_retargeted() {
    let shop = Project::new(&[]).await;
    let _bot = shop.install_and_serve(&[]).await;
    shop.sandbox.repo.git("branch experiments main");
    shop.send(WRITER, &shop.name, "experiments");
    let pull = shop.open_with(&[("reset.py", BLOCKS)], json!({"base": "experiments"})).await;
    pull.verdict_becomes("Block").await;
    pull.command(OWNER, "/reviewfleet override It is only an experiment").await;
    pull.status_becomes("success Overridden").await;
    pull.edit(json!({"base": "main"})).await;
    pull.status_becomes("failure Block").await;
}
