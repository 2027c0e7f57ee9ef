//! A GitHub App's token is reused until it nears its end.

use std::time::Duration;

use futures::future::try_join_all;
use reviewfleet_domain::ErrorKind;
use reviewfleet_forge::Forges;
use reviewfleet_test_support::forge_double::{APP_ID, Forge, ForgeDouble, app_private_key};
use serde_json::json;

use crate::fixture::{AFTER, BEFORE, Fixture, PATH};

async fn as_app(github: &ForgeDouble) -> (Fixture<'_>, Forges) {
    let mut fixture = Fixture::new(github).await;
    let forges = fixture.sign_in(json!({"app_id": APP_ID, "app_private_key": app_private_key()}));
    (fixture, forges)
}

/// How many tokens were asked for since the last call.
fn minted(fixture: &Fixture) -> usize {
    fixture.relay.take_requests().iter().filter(|request| request.path.ends_with("/access_tokens")).count()
}

#[tokio::test]
async fn many_callers_at_once_share_one_token() {
    let github = ForgeDouble::github().await;
    let (fixture, forges) = as_app(&github).await;
    let read = async |_| forges.clone().pull(&fixture.pull.url)?.details().await;
    try_join_all((0..8).map(read)).await.unwrap();
    let authorization = fixture.request.git_authorization().await.unwrap().unwrap();
    let header = format!("http.extraHeader=Authorization: {authorization}");
    let (pull, url) = (fixture.pull.clone(), fixture.request.clone_url());
    tokio::task::spawn_blocking(move || pull.git(&["-c", &header, "ls-remote", &url])).await.unwrap();
    assert_eq!(minted(&fixture), 1);
}

#[tokio::test]
async fn each_repository_has_its_own_token() {
    let github = ForgeDouble::github().await;
    let (fixture, forges) = as_app(&github).await;
    let other = github.open(&[(PATH, BEFORE)], &[(PATH, AFTER)]).await;
    for url in [&fixture.pull.url, &other.url, &fixture.pull.url, &other.url] {
        forges.pull(url).unwrap().details().await.unwrap();
    }
    assert_eq!(minted(&fixture), 2);
}

#[tokio::test]
async fn a_token_near_its_end_is_replaced() {
    let github = ForgeDouble::github().await;
    let (fixture, _) = as_app(&github).await;
    for (minutes_left, tokens) in [(15, 2), (25, 1)] {
        github.set_app_token_lifetime(&fixture.pull, Duration::from_secs(minutes_left * 60));
        fixture.request.details().await.unwrap();
        fixture.request.details().await.unwrap();
        assert_eq!(minted(&fixture), tokens, "{minutes_left} minutes left");
    }
}

#[tokio::test]
async fn an_expired_token_is_refused() {
    let github = ForgeDouble::github().await;
    let (fixture, _) = as_app(&github).await;
    github.set_app_token_lifetime(&fixture.pull, Duration::ZERO);
    assert_eq!(fixture.request.details().await.unwrap_err().kind, ErrorKind::Auth);
}

#[tokio::test]
async fn a_revoked_token_fails_only_once() {
    let github = ForgeDouble::github().await;
    let (fixture, _) = as_app(&github).await;
    fixture.request.details().await.unwrap();
    github.revoke_app_tokens(&fixture.pull);
    assert_eq!(fixture.request.details().await.unwrap_err().kind, ErrorKind::Auth);
    fixture.request.details().await.unwrap();
    assert_eq!(minted(&fixture), 2);
}
