//! Registering the webhook or the App on GitHub and GitLab, and checking them.

use reqwest::redirect::Policy;
use reviewfleet_domain::ErrorKind;
use reviewfleet_forge::Repository;
use reviewfleet_test_support::forge_double::{APP_ID, Access, App, Forge, ForgeDouble, Happening, User};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::fixture::{AFTER, BEFORE, Fixture, PATH, app_credentials};

/// Nothing is sent there.
const PUBLIC_URL: &str = "https://review.example.com";
const HOOK_URL: &str = "https://review.example.com/hooks/test";

fn repository(fixture: &mut Fixture, mut credentials: Value, secret: &str) -> Repository {
    credentials["webhook_secret"] = json!(secret);
    fixture.sign_in(credentials);
    fixture.request.repository()
}

/// Does what the browser does, and returns where it is sent next.
async fn post_manifest(url: &str, manifest: &str) -> String {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
    let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("manifest", manifest).finish();
    let response = client.post(url).body(form).send().await.unwrap();
    assert_eq!(response.status(), 302, "{:?}", response.text().await);
    response.headers()["location"].to_str().unwrap().to_owned()
}

#[tokio::test]
async fn installing_again_replaces_the_hook_of_the_repository_or_its_owner() {
    for for_owner in [false, true] {
        for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
            let (mut fixture, token) = (Fixture::new(&forge).await, json!({"token": forge.token(User::Author)}));
            let error = repository(&mut fixture, token.clone(), "first").check_hook(PUBLIC_URL).await.unwrap_err();
            assert!(error.message.contains("reviewfleet bot install"), "{error}");
            for secret in ["first", "second"] {
                let repository = repository(&mut fixture, token.clone(), secret);
                let place = if for_owner { format!("{}/author", forge.url()) } else { repository.url() };
                assert_eq!(repository.install_hook(PUBLIC_URL, for_owner).await, Ok(place));
                assert_eq!(repository.check_hook(PUBLIC_URL).await, Ok("its webhook is registered"));
                for happening in [Happening::Opened, Happening::IssueCommented] {
                    assert_eq!(forge.subscribers(&fixture.pull, happening), [(HOOK_URL.into(), secret.into())]);
                }
            }
        }
    }
}

#[tokio::test]
async fn a_hook_needs_an_administrator_of_the_repository_but_not_of_its_owner() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let mut fixture = Fixture::new(&forge).await;
        let repository = repository(&mut fixture, json!({"token": forge.token(User::Reviewer)}), "secret");
        let error = repository.install_hook(PUBLIC_URL, true).await.unwrap_err();
        assert!(error.kind == ErrorKind::Auth && error.message.contains("administrator's token"), "{error}");
        assert!(repository.check_hook(PUBLIC_URL).await.unwrap().contains("not checked"));
        forge.set_role(&fixture.pull, User::Reviewer.name(), Access::Admin);
        assert_eq!(repository.install_hook(PUBLIC_URL, true).await, Ok(repository.url()));
    }
}

#[tokio::test]
async fn an_account_that_may_only_read_is_told_which_role_it_lacks() {
    for (forge, role) in [(ForgeDouble::github().await, "Write role"), (ForgeDouble::gitlab().await, "Developer role")]
    {
        let fixture = Fixture::new(&forge).await;
        assert_eq!(fixture.request.repository().check_permissions().await, Ok(()));
        forge.set_role(&fixture.pull, User::Reviewer.name(), Access::Triage);
        let error = fixture.request.repository().check_permissions().await.unwrap_err();
        assert!(error.kind == ErrorKind::Auth && error.message.contains(role), "{error}");
        assert!(fixture.posts().await.is_empty() && forge.statuses(&fixture.pull).is_empty());
    }
}

#[tokio::test]
async fn what_an_app_lacks_is_named() {
    let github = ForgeDouble::github().await;
    let mut fixture = Fixture::new(&github).await;
    let repository = repository(&mut fixture, app_credentials(), "secret");
    type Change = fn(&mut App);
    let cases: [(Change, &str); 5] = [
        (|app| app.hook_url.clear(), "no webhook for https://review.example.com/hooks/test"),
        (|app| app.hook_url.push_str("ing"), "mend it in the App's settings"),
        (|app| app.events.retain(|event| event != "merge_group"), "lacks the event merge_group;"),
        (|app| app.permissions["checks"] = json!("read"), "lacks the permission `checks: write`"),
        (|app| app.permissions["contents"] = json!(null), "lacks the permission `contents: read`"),
    ];
    let check = async || repository.check_permissions().await.and(repository.check_hook(PUBLIC_URL).await);
    for (change, words) in cases {
        github.change_app(|app| *app = App { hook_url: HOOK_URL.into(), ..App::default() });
        assert_eq!(check().await, Ok("its webhook is registered"));
        github.change_app(change);
        let error = check().await.unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}

#[tokio::test]
async fn an_app_reaches_all_repositories_of_its_installation_unless_that_is_suspended() {
    let github = ForgeDouble::github().await;
    let mut fixture = Fixture::new(&github).await;
    let forges = fixture.sign_in(app_credentials());
    for _ in 0..3 {
        github.open(&[(PATH, BEFORE)], &[(PATH, AFTER)]).await;
    }
    for (is_suspended, count) in [(false, 4), (true, 0)] {
        github.change_app(|app| app.is_suspended = is_suspended);
        let reached = forges.reachable(&[format!("{}/author/*", github.url())]).await;
        assert_eq!(reached.into_iter().collect::<Result<Vec<_>, _>>().unwrap().len(), count);
    }
}

#[tokio::test]
async fn the_manifest_makes_an_app_that_passes_every_check() {
    let github = ForgeDouble::github().await;
    let mut fixture = Fixture::new(&github).await;
    let forges = fixture.sign_in(json!({}));
    assert_eq!(forges.needs_app("test"), Ok(true));
    let registration = forges.register_app("test", Some("shop"), PUBLIC_URL, "http://127.0.0.1/created").unwrap();
    assert_eq!(registration.form_url, format!("{}/organizations/shop/settings/apps/new", github.url()));

    let back = post_manifest(&registration.form_url, &registration.manifest.to_string()).await;
    let code = back.strip_prefix("http://127.0.0.1/created?code=").unwrap();
    let app = registration.finish(code).await.unwrap();
    let install_url = fixture.relay.api_url().replace("/api/v3", "/github-apps/fleet/installations/new");
    assert_eq!((&*app.id, app.install_url), (APP_ID, install_url));
    assert!(registration.finish(code).await.is_err(), "a code is good once");

    let credentials = json!({"app_id": app.id, "app_private_key": app.private_key.expose_secret()});
    let repository = repository(&mut fixture, credentials, app.webhook_secret.expose_secret());
    assert_eq!(repository.check_permissions().await, Ok(()));
    assert_eq!(repository.check_hook(PUBLIC_URL).await, Ok("its webhook is registered"));
}
