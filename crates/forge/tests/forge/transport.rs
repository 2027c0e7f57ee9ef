//! Redirects, links, rate limits and failures. Every server here is the test's own.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::report::ReviewState;
use reviewfleet_domain::report::Verdict::Hold;
use reviewfleet_test_support::forge_double::{Fault, Forge, ForgeDouble, Relay, User};

use crate::fixture::{Fixture, is_write, refusal};

fn answer(status: u16, header: &'static str, value: &str, body: &str) -> Fault {
    Fault::Answer { status, headers: vec![(header, value.into())], body: body.into() }
}

#[tokio::test]
async fn a_token_follows_no_redirect_to_another_server() {
    let gitlab = ForgeDouble::gitlab().await;
    let (fixture, elsewhere) = (Fixture::new(&gitlab).await, Relay::start(&gitlab).await);
    fixture.fail_once(|_| true, 0, answer(307, "location", &elsewhere.api_url(), ""));
    assert_eq!(fixture.request.details().await.unwrap_err().kind, ErrorKind::Config);
    assert!(elsewhere.take_requests().is_empty());
}

#[tokio::test]
async fn a_token_follows_no_link_to_another_server() {
    let gitlab = ForgeDouble::gitlab().await;
    let (fixture, elsewhere) = (Fixture::new(&gitlab).await, Relay::start(&gitlab).await);
    let link = format!("<{}/discussions?page=2>; rel=\"next\"", elsewhere.api_url());
    fixture.fail_once(|request| request.path.ends_with("/discussions"), 0, answer(200, "link", &link, "[]"));
    fixture.prepare(&fixture.report(1, Hold, &[])).await;
    assert!(fixture.relay.take_requests().iter().any(|request| request.query == "page=2"));
    assert!(elsewhere.take_requests().is_empty());
}

#[tokio::test]
async fn a_moved_or_limited_write_is_sent_again_and_a_lost_read_too() {
    let github = ForgeDouble::github().await;
    let fixture = Fixture::new(&github).await;
    let moved = format!("/api/v3/repos/renamed/{}/issues/1/comments", fixture.pull.name);
    let is_read: fn(&_) -> bool = |request| !is_write(request);
    let cases = [
        (is_write as fn(&_) -> bool, answer(301, "location", &moved, "")),
        (is_write, answer(403, "retry-after", "1", "")),
        (is_read, Fault::LoseReply),
        (is_read, refusal(502, "Bad Gateway")),
    ];
    for ((chosen, fault), round) in cases.into_iter().zip(1..) {
        fixture.fail_once(chosen, 0, fault);
        fixture.publish(&fixture.report(round, Hold, &[])).await;
        assert!(fixture.summary().await.contains(&format!("round-{round}")));
    }
}

#[tokio::test]
async fn failures_name_a_remedy_and_no_token() {
    let github = ForgeDouble::github().await;
    let (fixture, token) = (Fixture::new(&github).await, github.token(User::Reviewer));
    let cases = [
        (answer(429, "retry-after", "3000", ""), ErrorKind::Unavailable, "try again in 50 min"),
        (refusal(403, &format!("{token} may not\u{1b}[2J")), ErrorKind::Auth, "write access to pull requests"),
        (refusal(502, "Bad Gateway"), ErrorKind::Unavailable, "posts nothing twice"),
        (refusal(422, "Issue is locked"), ErrorKind::Input, "Issue is locked"),
        (answer(200, "content-type", "text/html", "<p>Sign in"), ErrorKind::Config, "api_url"),
    ];
    for (fault, kind, remedy) in cases {
        fixture.fail_once(is_write, 0, fault);
        let error = fixture.try_publish(&fixture.report(1, Hold, &[])).await.unwrap_err();
        assert!(error.kind == kind && error.message.contains(remedy), "{error}");
        assert!(!error.message.contains(&token) && !error.message.contains('\u{1b}'), "{error}");
    }
    assert!(fixture.posts().await.is_empty());
}

#[tokio::test]
async fn a_running_review_is_not_published() {
    let github = ForgeDouble::github().await;
    let fixture = Fixture::new(&github).await;
    let mut report = fixture.report(1, Hold, &[]);
    report.state = ReviewState::InProgress;
    assert_eq!(fixture.try_publish(&report).await.unwrap_err().kind, ErrorKind::Input);
}
