//! What is particular to GitHub or to GitLab.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use reviewfleet_test_support::forge_double::{APP_ID, APP_LOGIN, Forge, ForgeDouble, State, app_private_key};
use serde_json::json;

use crate::fixture::{AFTER, BEFORE, Fixture, PATH, refusal};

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
        let mut fixture = Fixture::new(&github).await;
        assert_eq!(fixture.sign_in(credentials).check().await[0].1.as_deref(), Ok(login));
        let report = fixture.report(1, Ship, &["send(total)"]);
        let receipt = fixture.publish(&report).await;
        assert_eq!((receipt.event, receipt.inline), (event, 1));
        let posts = fixture.posts().await;
        assert!(posts.iter().all(|post| post.author == login));
        assert_eq!((fixture.publish(&report).await, fixture.posts().await), (receipt, posts));
    }
}

#[tokio::test]
async fn an_app_that_cannot_sign_in_says_why() {
    let github = ForgeDouble::github().await;
    let mut fixture = Fixture::new(&github).await;
    for (id, url, remedy) in
        [("1", fixture.pull.url.clone(), "app_id"), (APP_ID, github.url() + "/o/r/pull/1", "install it")]
    {
        let forges = fixture.sign_in(json!({"app_id": id, "app_private_key": app_private_key()}));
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
        let fixture = Fixture::with_files(&forge, &[(PATH, BEFORE)], &head).await;
        let report = fixture.report(1, Hold, &["generated(77)", "send(total)"]);
        assert_eq!(fixture.prepare(&report).await.in_summary, ["generated(77)"]);
        fixture.fail_once(
            |request| request.path.ends_with("/files") || request.path.ends_with("/diffs"),
            0,
            refusal(422, "no"),
        );
        assert_eq!(fixture.publish(&report).await.in_summary, 2);
    }
}

#[tokio::test]
async fn a_summary_is_not_doubled_once_someone_replies() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let fixture = Fixture::new(&forge).await;
        let report = fixture.report(1, Hold, &[]);
        fixture.publish(&report).await;
        forge.reply(&fixture.pull, "Thanks");
        assert!(fixture.prepare(&report).await.is_done, "nor is the new thread taken for a request for changes");
        fixture.publish(&report).await;
        assert_eq!(fixture.summaries().await, 1);
    }
}

#[tokio::test]
async fn gitlab_takes_an_approval_back_and_survives_a_refused_one() {
    let gitlab = ForgeDouble::gitlab().await;
    let fixture = Fixture::new(&gitlab).await;
    for (round, verdict, approvals) in [(1, Ship, 1), (2, Ship, 1), (3, Block, 0)] {
        assert!(fixture.publish(&fixture.report(round, verdict, &[])).await.notes.is_empty());
        assert_eq!(fixture.count(State::Approves).await, approvals);
    }
    fixture.fail_once(|request| request.path.ends_with("/approve"), 0, refusal(409, "SHA does not match"));
    assert_eq!(fixture.publish(&fixture.report(4, Ship, &[])).await.event, Event::Comment);
    assert_eq!((fixture.count(State::Approves).await, fixture.count(State::RequestsChanges).await), (0, 0));
}

#[tokio::test]
async fn a_line_with_a_secret_gets_its_comment_and_keeps_the_secret() {
    let (github, secret) = (ForgeDouble::github().await, format!("ghp{}{}", "_", "aB3".repeat(12)));
    let fixture =
        Fixture::with_files(&github, &[(PATH, BEFORE)], &[(PATH, &format!("login(\"{secret}\")\n{BEFORE}"))]).await;
    let mut report = fixture.report(1, Block, &["login("]);
    report.findings[0].replacement = Some("login(token)".into());
    let json = serde_json::to_string(&fixture.prepare(&report).await).unwrap();
    assert!(!json.contains(&secret) && !json.contains("```suggestion"), "{json}");
    assert_eq!(fixture.publish(&report).await.inline, 1);
}
