//! An approval stands only while the latest round ships.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::Verdict::{Block, Hold, Incomplete, Ship};
use reviewfleet_forge::Options;
use reviewfleet_test_support::forge_double::{Fault, Forge, ForgeDouble, State, User};
use reviewfleet_test_support::gitea::Gitea;
use serde_json::json;

use crate::fixture::{Fixture, OPTIONS, PATH, refusal};
use crate::host::Host;

pub async fn a_round_that_does_not_ship_takes_the_approval_back(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    for (round, verdict) in [(10, Hold), (20, Incomplete), (30, Block)] {
        fixture.publish(&fixture.report(round, Ship, &[])).await;
        assert!(fixture.try_publish(&fixture.report(round - 1, verdict, &[])).await.is_err());
        let unasked = Options { approve_on_ship: false, ..OPTIONS };
        fixture.publish_with(&fixture.report(round + 1, Ship, &[]), &unasked).await;
        assert_eq!(fixture.count(State::Approves).await, 1, "an older round, or one that ships, leaves it");

        let later = fixture.report(round + 2, verdict, &[]);
        assert!(fixture.prepare(&later).await.withdraws_approval, "{verdict}");
        assert_eq!(fixture.publish(&later).await.notes, [""; 0]);
        assert_eq!(fixture.count(State::Approves).await, 0, "{verdict}");
        assert!(fixture.prepare(&later).await.is_done, "{verdict}");
    }
}

pub async fn triage_takes_the_approval_back(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    let mut report = fixture.report(1, Ship, &["send(total)"]);
    fixture.publish(&report).await;
    report.verdict = Hold;
    assert_eq!(fixture.publish(&report).await.event, Event::Comment);
    assert_eq!((fixture.count(State::Approves).await, fixture.summaries().await), (0, 1));
    assert!(fixture.prepare(&report).await.is_done);

    report.verdict = Ship;
    assert_eq!((fixture.publish(&report).await.event, fixture.count(State::Approves).await), (Event::Approve, 1));
}

pub async fn any_reviewer_withdraws_its_request_on_gitea(gitea: &Gitea) {
    let fixture = Fixture::new(gitea).await;
    gitea.permit_reviewer(&fixture.pull, "write").await;
    fixture.publish(&fixture.report(1, Block, &["send(total)"])).await;
    let receipt = fixture.publish(&fixture.report(2, Hold, &["send(total)"])).await;
    assert!(receipt.withdrew_request && receipt.notes.is_empty(), "{receipt:?}");
    assert_eq!((fixture.count(State::RequestsChanges).await, fixture.lines_of("send(total)").await), (0, vec![4]));
}

pub async fn a_closed_pull_request_only_gets_comments_on_gitea(gitea: &Gitea) {
    let fixture = Fixture::new(gitea).await;
    gitea.call(User::Author, "PATCH", &fixture.pull, "pulls/1", json!({"state": "closed"})).await;
    assert_eq!(fixture.publish(&fixture.report(1, Block, &["send(total)"])).await.event, Event::Comment);
}

pub async fn any_reviewer_takes_its_approval_back_on_gitea(gitea: &Gitea) {
    let fixture = Fixture::new(gitea).await;
    gitea.permit_reviewer(&fixture.pull, "write").await;
    let standing = async || (fixture.count(State::Approves).await, fixture.count(State::RequestsChanges).await);
    fixture.publish(&fixture.report(1, Ship, &["send(total)"])).await;
    let holds = fixture.report(2, Hold, &["send(total)"]);
    assert_eq!(fixture.publish(&holds).await.notes, [""; 0]);
    assert_eq!((standing().await, fixture.lines_of("send(total)").await), ((0, 0), vec![4]));
    assert!(fixture.prepare(&holds).await.is_done);

    fixture.publish(&fixture.report(3, Ship, &[])).await;
    let holds = fixture.report(4, Hold, &[]);
    fixture.fail_once(|request| request.method == "DELETE", 0, Fault::LoseRequest);
    assert!(fixture.try_publish(&holds).await.is_err());
    fixture.publish(&holds).await;
    assert_eq!(standing().await, (0, 0));
}

#[tokio::test]
async fn on_a_protected_branch_a_request_for_changes_overrides_the_approval() {
    let github = ForgeDouble::github().await;
    let fixture = Fixture::new(&github).await;
    github.restrict_dismissals(&fixture.pull);
    let last_word =
        async || fixture.posts().await.iter().map(|post| post.state).rfind(|state| *state != State::Comment);
    for (round, verdict, requests) in [(1, Hold, 1), (3, Block, 2)] {
        fixture.publish(&fixture.report(round, Ship, &[])).await;
        assert_eq!(last_word().await, Some(State::Approves));
        let later = fixture.report(round + 1, verdict, &[]);
        assert_eq!(fixture.publish(&later).await.notes.concat().contains("overrides it"), verdict == Hold);
        assert_eq!(last_word().await, Some(State::RequestsChanges));
        assert_eq!(fixture.count(State::RequestsChanges).await, requests);
        assert!(fixture.prepare(&later).await.is_done);
    }
}

#[tokio::test]
async fn an_approval_that_cannot_be_taken_back_fails_the_publication() {
    let gitlab = ForgeDouble::gitlab().await;
    let fixture = Fixture::new(&gitlab).await;
    fixture.publish(&fixture.report(1, Ship, &[])).await;
    let holds = fixture.report(2, Hold, &[]);
    fixture.fail_once(|request| request.path.ends_with("/unapprove"), 0, refusal(404, "404 Not Found"));
    let error = fixture.try_publish(&holds).await.unwrap_err();
    assert!(error.kind == ErrorKind::Auth && error.message.contains("still stands"), "{error}");
    fixture.publish(&holds).await;
    assert_eq!((fixture.count(State::Approves).await, fixture.summaries().await), (0, 1));
}

#[tokio::test]
async fn the_approval_goes_even_if_the_review_cannot_be_posted() {
    let github = ForgeDouble::github().await;
    let mut fixture = Fixture::new(&github).await;
    fixture.publish(&fixture.report(1, Ship, &[])).await;
    github.leave_draft(&fixture.pull, PATH, "A person's half-written thought").await;
    let holds = fixture.report(2, Hold, &["send(total)"]);

    fixture.sign_in(json!({"token": github.workflow_token()}));
    assert!(!fixture.prepare(&holds).await.withdraws_approval, "another account's approval is not ours to take");
    fixture.sign_in(json!({"token": github.token(User::Reviewer)}));
    assert!(fixture.try_publish(&holds).await.is_err());
    assert_eq!(fixture.count(State::Approves).await, 0);
}

#[tokio::test]
async fn a_request_that_cannot_be_dismissed_is_not_reported_as_withdrawn() {
    let github = ForgeDouble::github().await;
    let fixture = Fixture::new(&github).await;
    github.restrict_dismissals(&fixture.pull);
    fixture.publish(&fixture.report(1, Block, &[])).await;
    let receipt = fixture.publish(&fixture.report(2, Hold, &[])).await;
    assert!(!receipt.withdrew_request && receipt.notes[0].contains("still stands"), "{receipt:?}");
}

#[tokio::test]
async fn a_request_that_a_person_has_dismissed_is_neither_posted_again_nor_reported_as_standing() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let fixture = Fixture::new(&forge).await;
        let report = fixture.report(1, Block, &[]);
        fixture.publish(&report).await;
        forge.dismiss_requests(&fixture.pull);
        for _ in 0..2 {
            let receipt = fixture.publish(&report).await;
            assert!(receipt.event == Event::Comment && receipt.notes[0].contains("dismissed"), "{receipt:?}");
            assert_eq!(fixture.count(State::RequestsChanges).await, 0);
        }
    }
}
