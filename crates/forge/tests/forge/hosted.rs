//! What is particular to GitHub or to GitLab.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::{Event, Publication};
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use reviewfleet_test_support::forge_double::{APP_ID, APP_LOGIN, Forge, ForgeDouble, State, app_private_key};
use serde_json::json;

use crate::scene::{AFTER, BEFORE, PATH, Scene, refusal};

#[tokio::test]
async fn bots_know_their_own_comments() {
    let github = ForgeDouble::github().await;
    let cases = [
        (json!({"app_id": APP_ID, "app_private_key": app_private_key()}), APP_LOGIN, Event::Approve),
        (
            json!({"app_id": APP_ID, "app_private_key": app_private_key().replace('\n', "\\n")}),
            APP_LOGIN,
            Event::Approve,
        ),
        (json!({"token": github.workflow_token()}), "github-actions[bot]", Event::Comment),
    ];
    for (credentials, login, event) in cases {
        let mut scene = Scene::new(&github).await;
        assert_eq!(scene.sign_in(credentials).check().await[0].1.as_deref(), Ok(login));
        let report = scene.report(1, Ship, &["send(total)"]);
        let receipt = scene.publish(&report).await;
        assert_eq!((receipt.event, receipt.inline), (event, 1));
        assert!(scene.prepare(&report).await.is_done && scene.posts().await.iter().all(|post| post.author == login));
    }
}

#[tokio::test]
async fn an_app_that_cannot_sign_in_says_why() {
    let github = ForgeDouble::github().await;
    let mut scene = Scene::new(&github).await;
    for (id, url, remedy) in
        [("1", scene.pull.url.clone(), "app_id"), (APP_ID, github.url() + "/o/r/pull/1", "install it")]
    {
        let forges = scene.sign_in(json!({"app_id": id, "app_private_key": app_private_key()}));
        let error = forges.pull(&url).unwrap().details().await.unwrap_err();
        assert!(error.kind == ErrorKind::Auth && error.message.contains(remedy), "{error}");
    }
}

#[tokio::test]
async fn a_diff_that_is_too_large_to_give_costs_only_its_own_comments() {
    let huge: String = (0..20_001).map(|number| format!("generated({number})\n")).collect();
    let names: Vec<String> = (0..301).map(|number| format!("many/{number}")).collect();
    let mut head: Vec<_> = names.iter().map(|name| (name.as_str(), "text\n")).collect();
    head.extend([(PATH, AFTER), ("huge.py", &huge)]);
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let scene = Scene::with_files(&forge, &[(PATH, BEFORE)], &head).await;
        let report = scene.report(1, Hold, &["generated(77)", "send(total)"]);
        assert_eq!(scene.prepare(&report).await.in_summary, ["generated(77)"]);
        scene.fail_once(
            |request| request.path.ends_with("/files") || request.path.ends_with("/diffs"),
            0,
            refusal(422, "no"),
        );
        assert_eq!(scene.publish(&report).await.in_summary, 2);
    }
}

#[tokio::test]
async fn a_summary_is_not_doubled_once_someone_replies() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let scene = Scene::new(&forge).await;
        let report = scene.report(1, Hold, &[]);
        scene.publish(&report).await;
        forge.reply(&scene.pull, "Thanks");
        assert!(scene.prepare(&report).await.is_done, "nor is the new thread taken for a request for changes");
        scene.publish(&report).await;
        assert_eq!(scene.summaries().await, 1);
    }
}

#[tokio::test]
async fn gitlab_takes_an_approval_back_and_survives_a_refused_one() {
    let gitlab = ForgeDouble::gitlab().await;
    let scene = Scene::new(&gitlab).await;
    for (round, verdict, approvals) in [(1, Ship, 1), (2, Ship, 1), (3, Block, 0)] {
        assert!(scene.publish(&scene.report(round, verdict, &[])).await.notes.is_empty());
        assert_eq!(scene.count(State::Approves).await, approvals);
    }
    scene.fail_once(|request| request.path.ends_with("/approve"), 0, refusal(409, "SHA does not match"));
    assert_eq!(scene.publish(&scene.report(4, Ship, &[])).await.event, Event::Comment);
    assert_eq!((scene.count(State::Approves).await, scene.count(State::RequestsChanges).await), (0, 0));
}

#[tokio::test]
async fn a_line_with_a_secret_gets_its_comment_and_keeps_the_secret() {
    let (github, secret) = (ForgeDouble::github().await, format!("ghp{}{}", "_", "aB3".repeat(12)));
    let scene =
        Scene::with_files(&github, &[(PATH, BEFORE)], &[(PATH, &format!("login(\"{secret}\")\n{BEFORE}"))]).await;
    let mut report = scene.report(1, Block, &["login("]);
    report.findings[0].replacement = Some("login(token)".into());
    let json = serde_json::to_string(&scene.prepare(&report).await).unwrap();
    assert!(!json.contains(&secret) && !json.contains("```suggestion"), "{json}");
    assert_eq!(scene.request.publish(&serde_json::from_str::<Publication>(&json).unwrap()).await.unwrap().inline, 1);
}
