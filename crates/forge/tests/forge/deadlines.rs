//! A forge that keeps us waiting. The clock is stopped once it does, and then jumps from timer to timer.

use std::sync::Arc;

use reviewfleet_domain::report::Verdict::Hold;
use reviewfleet_domain::{Error, ErrorKind};
use reviewfleet_test_support::forge_double::{APP_ID, Fault, ForgeDouble, Request, app_private_key};
use serde_json::json;
use tokio::sync::Notify;

use crate::fixture::{Fixture, is_write};

/// Publishes while the first chosen request hangs, and returns how that failed.
async fn publish_with_hang(fixture: &Fixture<'_>, chosen: fn(&Request) -> bool) -> Error {
    let (hanging, mut is_first) = (Arc::new(Notify::new()), true);
    let seen = hanging.clone();
    fixture.relay.script(move |request| {
        (chosen(request) && std::mem::take(&mut is_first)).then(|| {
            seen.notify_one();
            Fault::Hang
        })
    });
    let stop_clock = async {
        hanging.notified().await;
        tokio::time::pause();
    };
    let report = fixture.report(1, Hold, &[]);
    let (outcome, ()) = tokio::join!(fixture.try_publish(&report), stop_clock);
    tokio::time::resume();
    outcome.unwrap_err()
}

#[tokio::test]
async fn a_request_that_hangs_is_given_up_and_not_sent_again() {
    let github = ForgeDouble::github().await;
    let cases: [fn(&Request) -> bool; 3] = [
        |request| request.path.ends_with("/access_tokens"),
        |request| request.path.ends_with("/reviews"),
        |request| is_write(request) && request.path.ends_with("/comments"),
    ];
    for chosen in cases {
        let mut fixture = Fixture::new(&github).await;
        fixture.sign_in(json!({"app_id": APP_ID, "app_private_key": app_private_key()}));
        let error = publish_with_hang(&fixture, chosen).await;
        assert!(error.kind == ErrorKind::Unavailable && error.message.contains("did not answer in time"), "{error}");
        assert_eq!(fixture.relay.take_requests().iter().filter(|request| chosen(request)).count(), 1);
        fixture.publish(&fixture.report(1, Hold, &[])).await;
        assert_eq!(fixture.summaries().await, 1);
    }
}

#[tokio::test]
async fn a_publication_has_a_deadline_of_its_own() {
    let github = ForgeDouble::github().await;
    let fixture = Fixture::new(&github).await;
    let report = fixture.report(1, Hold, &[]);
    // Pages without end, each of which comes in good time.
    let (next, asked) = (("link", "<x?page=2>; rel=\"next\"".to_owned()), Arc::new(Notify::new()));
    let seen = asked.clone();
    fixture.relay.script(move |request| {
        seen.notify_one();
        let page = Fault::Answer { status: 200, headers: vec![next.clone()], body: "[]".into() };
        request.path.ends_with("/reviews").then_some(page)
    });
    let pass_time = async {
        loop {
            asked.notified().await;
            tokio::time::pause();
            tokio::time::advance(std::time::Duration::from_secs(5)).await;
            tokio::time::resume();
        }
    };
    let error = tokio::select! {
        outcome = fixture.try_publish(&report) => outcome.unwrap_err(),
        never = pass_time => never,
    };
    assert!(error.retryable && error.message.contains("more than 10 min"), "{error}");
}
