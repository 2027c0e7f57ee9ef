//! An approval stands only while the latest round ships.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::Verdict::{Block, Hold, Incomplete, Ship};
use reviewfleet_forge::Options;
use reviewfleet_test_support::forge_double::{Fault, Forge, ForgeDouble, State, User};
use reviewfleet_test_support::gitea::Gitea;
use serde_json::json;

use crate::scene::{OPTIONS, PATH, Scene, refusal};

pub async fn a_round_that_does_not_ship_takes_the_approval_back(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    for (round, verdict) in [(10, Hold), (20, Incomplete), (30, Block)] {
        scene.publish(&scene.report(round, Ship, &[])).await;
        scene.publish(&scene.report(round - 1, verdict, &[])).await;
        let unasked = Options { approve_on_ship: false, ..OPTIONS };
        let ships_too = scene.request.prepare(&scene.report(round + 1, Ship, &[]), &unasked).await.unwrap();
        scene.request.publish(&ships_too).await.unwrap();
        assert_eq!(scene.count(State::Approves).await, 1, "an older round, or one that ships, leaves it");

        let later = scene.report(round + 2, verdict, &[]);
        assert!(scene.prepare(&later).await.withdraws_approval, "{verdict}");
        assert_eq!(scene.publish(&later).await.notes, [""; 0]);
        assert_eq!(scene.count(State::Approves).await, 0, "{verdict}");
        assert!(scene.prepare(&later).await.is_done, "{verdict}");
    }
}

pub async fn triage_takes_the_approval_back(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    let mut report = scene.report(1, Ship, &["send(total)"]);
    scene.publish(&report).await;
    report.verdict = Hold;
    assert_eq!(scene.publish(&report).await.event, Event::Comment);
    assert_eq!((scene.count(State::Approves).await, scene.summaries().await), (0, 1));
    assert!(scene.prepare(&report).await.is_done);

    report.verdict = Ship;
    let again = scene.publish(&report).await;
    assert!(again.event == Event::Comment && again.notes[0].contains("only one review"), "{again:?}");
}

pub async fn any_reviewer_takes_its_approval_back_on_gitea(gitea: &Gitea) {
    let scene = Scene::new(gitea).await;
    gitea.permit_reviewer(&scene.pull, "write").await;
    let standing = async || (scene.count(State::Approves).await, scene.count(State::RequestsChanges).await);
    scene.publish(&scene.report(1, Ship, &["send(total)"])).await;
    let holds = scene.report(2, Hold, &["send(total)"]);
    assert_eq!(scene.publish(&holds).await.notes, [""; 0]);
    assert_eq!((standing().await, scene.lines_of("send(total)").await), ((0, 0), vec![4]));
    assert!(scene.prepare(&holds).await.is_done);

    scene.publish(&scene.report(3, Ship, &[])).await;
    let holds = scene.report(4, Hold, &[]);
    scene.fail_once(|request| request.method == "DELETE", 0, Fault::LoseRequest);
    assert!(scene.try_publish(&holds).await.is_err());
    scene.publish(&holds).await;
    assert_eq!(standing().await, (0, 0));
}

#[tokio::test]
async fn on_a_protected_branch_a_request_for_changes_overrides_the_approval() {
    let github = ForgeDouble::github().await;
    let scene = Scene::new(&github).await;
    github.restrict_dismissals(&scene.pull);
    let last_word = async || scene.posts().await.iter().map(|post| post.state).rfind(|state| *state != State::Comment);
    for (round, verdict, requests) in [(1, Hold, 1), (3, Block, 2)] {
        scene.publish(&scene.report(round, Ship, &[])).await;
        assert_eq!(last_word().await, Some(State::Approves));
        let later = scene.report(round + 1, verdict, &[]);
        assert_eq!(scene.publish(&later).await.notes.concat().contains("overrides it"), verdict == Hold);
        assert_eq!(last_word().await, Some(State::RequestsChanges));
        assert_eq!(scene.count(State::RequestsChanges).await, requests);
        assert!(scene.prepare(&later).await.is_done);
    }
}

#[tokio::test]
async fn an_approval_that_cannot_be_taken_back_fails_the_publication() {
    let gitlab = ForgeDouble::gitlab().await;
    let scene = Scene::new(&gitlab).await;
    scene.publish(&scene.report(1, Ship, &[])).await;
    let holds = scene.report(2, Hold, &[]);
    scene.fail_once(|request| request.path.ends_with("/unapprove"), 0, refusal(404, "404 Not Found"));
    let error = scene.try_publish(&holds).await.unwrap_err();
    assert!(error.kind == ErrorKind::Auth && error.message.contains("still stands"), "{error}");
    scene.publish(&holds).await;
    assert_eq!((scene.count(State::Approves).await, scene.summaries().await), (0, 2));
}

#[tokio::test]
async fn the_approval_goes_even_if_the_review_cannot_be_posted() {
    let github = ForgeDouble::github().await;
    let mut scene = Scene::new(&github).await;
    scene.publish(&scene.report(1, Ship, &[])).await;
    github.leave_draft(&scene.pull, PATH, "A person's half-written thought").await;
    let holds = scene.report(2, Hold, &[]);

    scene.sign_in(json!({"token": github.workflow_token()}));
    assert!(!scene.prepare(&holds).await.withdraws_approval, "another account's approval is not ours to take");
    scene.sign_in(json!({"token": github.token(User::Reviewer)}));
    assert!(scene.try_publish(&holds).await.is_err());
    assert_eq!(scene.count(State::Approves).await, 0);
}
