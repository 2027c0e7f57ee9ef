//! On GitLab a status is a job, and must not hide the project's own pipeline.

use reviewfleet_domain::publication::CommitStatus;
use reviewfleet_domain::publication::StatusState::{self, Failure, Pending, Success};
use reviewfleet_test_support::forge_double::PipelineKind::{Branch, External, InFork, MergeRequest, MergedResults};
use reviewfleet_test_support::forge_double::{Forge, ForgeDouble};

use crate::fixture::{Fixture, PATH};

async fn show(fixture: &Fixture<'_>, state: StatusState, description: &str) {
    fixture.request.show_status(&fixture.pull.head(), &CommitStatus::new(state, description)).await.unwrap();
}

#[tokio::test]
async fn a_status_joins_the_pipeline_that_decides_the_merge() {
    let gitlab = ForgeDouble::gitlab().await;
    for kinds in [&[Branch][..], &[Branch, MergeRequest], &[MergedResults], &[Branch, MergedResults]] {
        let fixture = Fixture::new(&gitlab).await;
        let pipelines: Vec<_> = kinds.iter().map(|kind| (gitlab.run_pipeline(&fixture.pull, *kind), *kind)).collect();
        for writes in [1, 0] {
            show(&fixture, Failure, "Block").await;
            assert_eq!(fixture.take_writes().len(), writes, "{kinds:?}");
        }
        let deciding = pipelines.last().copied();
        assert_eq!(gitlab.head_pipeline(&fixture.pull), deciding);
        assert_eq!(gitlab.statuses(&fixture.pull)[0].pipeline, deciding.map(|(id, _)| id));
    }
}

#[tokio::test]
async fn a_pipeline_that_starts_later_gets_the_status_too() {
    let gitlab = ForgeDouble::gitlab().await;
    let fixture = Fixture::new(&gitlab).await;
    let outdated = gitlab.run_pipeline(&fixture.pull, MergeRequest);
    gitlab.push(&fixture.pull, &[(PATH, "pushed()\n")]).await;
    show(&fixture, Failure, "Block").await;
    let (made, kind) = gitlab.head_pipeline(&fixture.pull).unwrap();
    assert!(made != outdated && kind == External);

    let later = gitlab.run_pipeline(&fixture.pull, MergeRequest);
    show(&fixture, Failure, "Block").await;
    let pipelines: Vec<_> = gitlab.statuses(&fixture.pull).iter().map(|status| status.pipeline).collect();
    assert_eq!(pipelines, [Some(made), Some(later)]);
}

#[tokio::test]
async fn a_status_that_stays_open_survives_refused_transitions() {
    let gitlab = ForgeDouble::gitlab().await;
    let fixture = Fixture::new(&gitlab).await;
    let steps = [
        (Pending, "Waiting", "pending Waiting"),
        (Pending, "Reviewing", "running Reviewing"),
        (Pending, "Hold", "running Reviewing"),
        (Success, "Ship", "success Ship"),
        (Pending, "Reviewing", "pending Reviewing"),
    ];
    for (state, description, shown) in steps {
        show(&fixture, state, description).await;
        let newest = gitlab.statuses(&fixture.pull).pop().unwrap();
        assert_eq!(format!("{} {}", newest.state, newest.description), shown);
    }
}

#[tokio::test]
async fn the_commit_of_a_fork_that_is_closed_to_us_gets_its_status_in_the_project() {
    let gitlab = ForgeDouble::gitlab().await;
    for kind in [None, Some(InFork)] {
        let fixture = Fixture::new(&gitlab).await;
        gitlab.move_to_fork(&fixture.pull);
        let pipeline = kind.map(|kind| (gitlab.run_pipeline(&fixture.pull, kind), kind));
        for _ in 0..2 {
            show(&fixture, Failure, "Block").await;
        }
        let states: Vec<_> = gitlab.statuses(&fixture.pull).into_iter().map(|status| status.state).collect();
        assert_eq!((states, gitlab.head_pipeline(&fixture.pull)), (vec!["failed".to_owned()], pipeline));
    }
}
