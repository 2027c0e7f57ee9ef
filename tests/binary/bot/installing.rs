//! `bot install`, `doctor`, the webhook's signature, and one pattern for a whole organisation.

use serde_json::json;

use super::host::{BOT, OWNER};
use super::project::{Project, Settings};
use super::pull::assert_says;
use crate::harness::changes::HOLDS;

/// The checks that fail, a line for each. The scripted model does not pass its trial, which is left out.
async fn complaints(shop: &Project, settings: &Settings<'_>) -> String {
    let checks = shop.operator("doctor --format json", settings).await.value()["checks"].take();
    let failed = checks.as_array().unwrap().iter().filter(|check| check["ok"] == false);
    let lines = failed.map(|check| format!("{}: {}\n", check["name"].as_str().unwrap(), check["detail"]));
    lines.filter(|line| !line.starts_with("model ")).collect()
}

#[tokio::test]
async fn installing_needs_an_administrator_and_leaves_one_hook_however_often_it_runs() {
    let shop = Project::new(&[]).await;
    shop.operator("bot install --format json", &[]).await.fails("auth", &["an administrator's token"]);
    assert_eq!(shop.install(&[("FORGES__OWN__WEBHOOK_SECRET", "an-earlier-secret")]).await, json!([shop.url()]));
    let _bot = shop.install_and_serve(&[]).await;
    let hooks = shop.get("hooks").await;
    assert_eq!(hooks.as_array().unwrap().len(), 1);
    assert_eq!(hooks[0]["config"]["url"], format!("http://{}/hooks/own", shop.address));
    shop.open(&[("cart.py", HOLDS)]).await.verdict_becomes("Hold").await;
}

#[tokio::test]
async fn doctor_names_what_is_wrong_with_the_webhook() {
    let shop = Project::new(&[]).await;
    shop.permit(BOT, "admin").await;
    let at_first = complaints(&shop, &[]).await;
    assert_says(&at_first, "no bot takes deliveries");
    assert_says(&at_first, "sees no webhook");
    let _bot = shop.install_and_serve(&[]).await;
    assert_eq!(complaints(&shop, &[]).await, "");

    let hook = format!("hooks/{}", shop.get("hooks").await[0]["id"]);
    shop.call(OWNER, "PATCH", &hook, json!({"events": ["push"], "active": false})).await;
    let of_hook = complaints(&shop, &[]).await;
    for lack in ["the event pull_request_sync", "being active", "reviewfleet bot install"] {
        assert_says(&of_hook, lack);
    }
}

#[tokio::test]
async fn doctor_names_each_permission_that_the_account_lacks() {
    let shop = Project::of_organisation().await;
    let _bot = shop.install_and_serve(&[]).await;
    assert_eq!(complaints(&shop, &[]).await, "");

    let token = shop.host.gitea().add_account("narrow", "read:repository,read:issue,read:user");
    shop.permit("narrow", "read").await;
    let of_account = complaints(&shop, &[("FORGES__OWN__TOKEN", &token)]).await;
    for lack in ["write access", "write:repository", "write:issue", "read:organization", "readers (write)"] {
        assert_says(&of_account, lack);
    }
}

#[tokio::test]
async fn a_delivery_without_the_right_signature_is_refused() {
    let shop = Project::new(&[]).await;
    let _bot = shop.start("serve", &[]).await;
    let event = json!({"repository": {"full_name": shop.name}, "pull_request": {"number": 1}});
    let wrong = "0".repeat(64);
    for (forge, signature) in [("own", &*wrong), ("own", "not hex"), ("own", ""), ("unknown", &wrong)] {
        let request = shop.host.client.post(format!("http://{}/hooks/{forge}", shop.address)).json(&event);
        let response = request.header("x-gitea-signature", signature).send().await.unwrap();
        assert_eq!(response.status(), 401, "{forge} {signature}");
    }
}

#[tokio::test]
async fn one_pattern_covers_an_organisations_later_repositories_and_the_tenants_file_says_who_pays() {
    let shop = Project::of_organisation().await;
    let organisation = format!("{}/{}", shop.host.url(), shop.owner());
    let (pattern, file) = (format!("{organisation}/*"), shop.sandbox.path("tenants.toml"));
    let (mut tenants, mut tokens) = (String::new(), Vec::new());
    let owns = [format!("['{}']\npays_for_bot = true", shop.url()), format!("['{pattern}']")];
    for (tenant, repositories) in ["shop", "company"].into_iter().zip(owns) {
        let made = shop.sandbox.json("token").await.exits(0).value();
        let lead = format!("tokens.lead = {{ sha256 = [{}], permissions = ['read'] }}", made["sha256"]);
        tenants.push_str(&format!("[tenants.{tenant}]\nrepositories = {repositories}\n{lead}\n"));
        tokens.push(made["token"].as_str().unwrap().to_owned());
    }
    std::fs::write(&file, tenants).unwrap();
    let settings = [("REPOSITORIES", &*pattern), ("TENANTS_FILE", file.to_str().unwrap())];
    assert_eq!(shop.install(&settings).await, json!([organisation]));
    let _bot = shop.start("serve", &settings).await;

    let later = shop.sibling().await;
    for (project, token) in [&shop, &later].into_iter().zip(tokens) {
        let pull = project.open(&[("cart.py", HOLDS)]).await;
        pull.verdict_becomes("Hold").await;
        let listed = shop.client("list").env("REVIEWFLEET_TOKEN", token).await.report(0);
        assert_eq!(listed.rows("reviews", &["id"]), [pull.review().await]);
    }
    assert_eq!(shop.client("list").await.report(0)["reviews"], json!([]));
}
