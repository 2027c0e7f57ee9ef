//! GitHub's checks, statuses and merge queue, and what an App may do to a thread.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::CommitStatus;
use reviewfleet_domain::publication::StatusState::{Error, Failure, Pending, Success};
use reviewfleet_domain::report::Verdict::Hold;
use reviewfleet_domain::status::Status;
use reviewfleet_forge::QueueEntry;
use reviewfleet_test_support::forge_double::ForgeDouble;
use serde_json::json;

use crate::fixture::{Fixture, app_credentials, deciding};

async fn as_app(github: &ForgeDouble) -> Fixture<'_> {
    let mut fixture = Fixture::new(github).await;
    fixture.sign_in(app_credentials());
    fixture
}

#[tokio::test]
async fn an_app_updates_its_check_and_starts_another_only_to_run_again() {
    let github = ForgeDouble::github().await;
    let fixture = as_app(&github).await;
    let steps = [
        (Pending, "Waiting", &["in_progress"][..]),
        (Pending, "Reviewing", &["in_progress"]),
        (Failure, "Block", &["failure"]),
        (Success, "Ship", &["success"]),
        (Pending, "Reviewing", &["success", "in_progress"]),
        (Error, "Incomplete", &["success", "failure"]),
    ];
    for (state, description, states) in steps {
        for writes in [1, 0] {
            fixture.request.show_status(&fixture.pull.head(), &CommitStatus::new(state, description)).await.unwrap();
            assert_eq!(fixture.take_writes().len(), writes, "{description}");
        }
        let checks = github.statuses(&fixture.pull);
        assert_eq!(checks.iter().map(|check| &check.state).collect::<Vec<_>>(), states);
        let newest = checks.last().unwrap();
        assert_eq!((newest.is_check, &*newest.description, &*newest.external_id), (true, description, "1"));
    }
}

#[tokio::test]
async fn a_status_that_may_not_be_set_is_noted_in_a_publication_and_an_error_on_its_own() {
    let github = ForgeDouble::github().await;
    github.change_app(|app| app.permissions["checks"] = json!(null));
    for credentials in [json!({"token": github.workflow_token()}), app_credentials()] {
        let mut fixture = Fixture::new(&github).await;
        fixture.sign_in(credentials);
        let receipt = fixture.publish_with(&fixture.report(1, Hold, &["send(total)"]), &deciding()).await;
        assert_eq!((&receipt.status, receipt.inline), (&None, 1));
        assert!(receipt.notes[0].contains("the status was not set"), "{receipt:?}");
        let error = fixture.request.show_status(&fixture.pull.head(), &CommitStatus::default()).await.unwrap_err();
        assert!(error.kind == ErrorKind::Auth && error.message.contains("for an App to checks"), "{error}");
    }
}

#[tokio::test]
async fn an_app_resolves_a_thread_only_with_write_access_to_contents() {
    for (contents, resolved) in [("read", 0), ("write", 1)] {
        let github = ForgeDouble::github().await;
        github.change_app(|app| app.permissions["contents"] = json!(contents));
        let fixture = as_app(&github).await;
        let mut report = fixture.report(1, Hold, &["send(total)"]);
        fixture.publish(&report).await;
        report.findings[0].status = Status::Dismissed;
        assert_eq!(
            (fixture.publish(&report).await.closed, github.resolved_threads(&fixture.pull).len()),
            (1, resolved)
        );
        assert!(fixture.comment_of("send(total)").await.contains("**Dismissed**"));
        assert!(fixture.prepare(&report).await.is_done);
    }
}

#[tokio::test]
async fn the_merge_queue_is_read_from_its_refs_and_its_commit_gets_the_check() {
    let github = ForgeDouble::github().await;
    let fixture = as_app(&github).await;
    let repository = fixture.request.repository();
    fixture.pull.git(&["branch", "gh-readonly-queue-notes/pr-7-draft"]);
    assert_eq!(repository.merge_queue().await.unwrap(), []);

    let commit = github.enqueue(&fixture.pull);
    let entry = QueueEntry { number: 1, commit: commit.clone(), parent: fixture.pull.base() };
    assert_eq!(repository.merge_queue().await.unwrap(), [entry]);
    repository.show_status(&commit, &CommitStatus::new(Success, "Passed")).await.unwrap();
    let checks: Vec<_> = github.statuses(&fixture.pull).into_iter().map(|check| (check.commit, check.state)).collect();
    assert_eq!(checks, [(commit, "success".to_owned())]);
}
