//! A GitHub App's token is reused until it nears its end.

use std::time::Duration;

use futures::future::try_join_all;
use reviewfleet_domain::ErrorKind;
use reviewfleet_forge::Forges;
use reviewfleet_test_support::forge_double::{APP_ID, Forge, ForgeDouble, app_private_key};
use serde_json::json;

use crate::scene::{AFTER, BEFORE, PATH, Scene};

async fn as_app(github: &ForgeDouble) -> (Scene<'_>, Forges) {
    let mut scene = Scene::new(github).await;
    let forges = scene.sign_in(json!({"app_id": APP_ID, "app_private_key": app_private_key()}));
    (scene, forges)
}

/// How many tokens were asked for since the last call.
fn minted(scene: &Scene) -> usize {
    scene.relay.take_requests().iter().filter(|request| request.path.ends_with("/access_tokens")).count()
}

#[tokio::test]
async fn many_callers_at_once_share_one_token() {
    let github = ForgeDouble::github().await;
    let (scene, forges) = as_app(&github).await;
    let read = async |_| forges.clone().pull(&scene.pull.url)?.details().await;
    try_join_all((0..8).map(read)).await.unwrap();
    let authorization = scene.request.git_authorization().await.unwrap().unwrap();
    let header = format!("http.extraHeader=Authorization: {authorization}");
    let (pull, url) = (scene.pull.clone(), scene.request.clone_url());
    tokio::task::spawn_blocking(move || pull.git(&["-c", &header, "ls-remote", &url])).await.unwrap();
    assert_eq!(minted(&scene), 1);
}

#[tokio::test]
async fn each_repository_has_its_own_token() {
    let github = ForgeDouble::github().await;
    let (scene, forges) = as_app(&github).await;
    let other = github.open(&[(PATH, BEFORE)], &[(PATH, AFTER)]).await;
    for url in [&scene.pull.url, &other.url, &scene.pull.url, &other.url] {
        forges.pull(url).unwrap().details().await.unwrap();
    }
    assert_eq!(minted(&scene), 2);
}

#[tokio::test]
async fn a_token_near_its_end_is_replaced() {
    let github = ForgeDouble::github().await;
    let (scene, _) = as_app(&github).await;
    for (minutes_left, tokens) in [(15, 2), (25, 1)] {
        github.set_app_token_lifetime(&scene.pull, Duration::from_secs(minutes_left * 60));
        scene.request.details().await.unwrap();
        scene.request.details().await.unwrap();
        assert_eq!(minted(&scene), tokens, "{minutes_left} minutes left");
    }
}

#[tokio::test]
async fn an_expired_token_is_refused() {
    let github = ForgeDouble::github().await;
    let (scene, _) = as_app(&github).await;
    github.set_app_token_lifetime(&scene.pull, Duration::ZERO);
    assert_eq!(scene.request.details().await.unwrap_err().kind, ErrorKind::Auth);
}

#[tokio::test]
async fn a_revoked_token_fails_only_once() {
    let github = ForgeDouble::github().await;
    let (scene, _) = as_app(&github).await;
    scene.request.details().await.unwrap();
    github.revoke_app_tokens(&scene.pull);
    assert_eq!(scene.request.details().await.unwrap_err().kind, ErrorKind::Auth);
    scene.request.details().await.unwrap();
    assert_eq!(minted(&scene), 2);
}
