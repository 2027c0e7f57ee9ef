//! Which webhooks are believed, and what each of them wakes.

use reviewfleet_domain::publication::CommitStatus;
use reviewfleet_domain::report::Verdict::Block;
use reviewfleet_forge::{Delivery, Forges, HookEvent};
use reviewfleet_test_support::forge_double::Happening::{
    CheckRerun, Closed, Enqueued, IssueCommented, Opened, PipelineStarted, Posted, Pushed, SuiteRerun,
};
use reviewfleet_test_support::forge_double::{Forge, ForgeDouble, PipelineKind, User, VISITOR, Webhook};
use serde_json::{Value, json};

use crate::fixture::{Fixture, PATH, app_credentials};

const SECRET: &str = "a secret of the hook";

async fn listening(forge: &ForgeDouble, mut credentials: Value) -> (Fixture<'_>, Forges) {
    let mut fixture = Fixture::new(forge).await;
    credentials["webhook_secret"] = json!(SECRET);
    let forges = fixture.sign_in(credentials);
    (fixture, forges)
}

fn read(forges: &Forges, name: &str, Webhook { headers, body }: &Webhook) -> String {
    let describe = |event: &HookEvent| match event {
        HookEvent::Changed(pull) => format!("changed {}", pull.url()),
        HookEvent::Rerun(pull) => format!("rerun {}", pull.url()),
        HookEvent::MergeQueue(repository) => format!("queue {}", repository.url()),
        HookEvent::Pipeline(_, commit) => format!("pipeline of a commit of {} digits", commit.len()),
    };
    match forges.read_delivery(name, headers, body.as_bytes()) {
        Delivery::Unsigned => "unsigned".into(),
        Delivery::NotJson => "not JSON".into(),
        Delivery::Events(events) => events.iter().map(describe).collect(),
    }
}

#[tokio::test]
async fn only_a_delivery_with_the_forges_own_secret_is_read() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let (mut fixture, forges) = listening(&forge, json!({})).await;
        let without_secret = fixture.sign_in(json!({"webhook_secret": ""}));
        let signed = |secret| forge.webhook(&fixture.pull, Opened, secret);
        assert_eq!(read(&forges, "test", &signed(SECRET)), format!("changed {}", fixture.pull.url));
        let cases = [
            (&forges, "test", signed("another secret")),
            (&forges, "test", Webhook { headers: Default::default(), ..signed(SECRET) }),
            (&forges, "unknown", signed(SECRET)),
            (&without_secret, "test", signed("")),
        ];
        for (number, (forges, name, webhook)) in cases.iter().enumerate() {
            assert_eq!(read(forges, name, webhook), "unsigned", "{number}");
        }
        // GitLab's header does not depend on the body.
        let altered = Webhook { body: "payload=%7B%7D".into(), ..signed(SECRET) };
        assert_eq!(read(&forges, "test", &altered), if forge.kind() == "github" { "unsigned" } else { "not JSON" });
    }
}

#[tokio::test]
async fn whatever_people_do_to_a_pull_request_wakes_it_and_our_own_posts_do_not() {
    for forge in [ForgeDouble::github().await, ForgeDouble::gitlab().await] {
        let (fixture, forges) = listening(&forge, json!({"token": forge.token(User::Reviewer)})).await;
        let (pull, woken) = (&fixture.pull, |what| read(&forges, "test", &forge.webhook(&fixture.pull, what, SECRET)));
        fixture.publish(&fixture.report(1, Block, &["send(total)"])).await;
        let ours = fixture.posts().await.len();
        for happening in (1..=ours).map(Posted).chain([IssueCommented]) {
            assert_eq!(woken(happening), "", "{happening:?}");
        }
        forge.comment(pull, User::Author, "A review").await;
        let said = [ours + 1, forge.say(pull, VISITOR, "Hello"), forge.say_on_line(pull, VISITOR, (PATH, 4), "Why?")];
        for happening in said.map(Posted).into_iter().chain([Opened, Pushed, Closed]) {
            assert_eq!(woken(happening), format!("changed {}", pull.url), "{happening:?}");
        }
    }
}

#[tokio::test]
async fn github_asks_for_a_rerun_and_for_the_merge_queue() {
    let github = ForgeDouble::github().await;
    let (fixture, forges) = listening(&github, app_credentials()).await;
    let woken = |happening| read(&forges, "test", &github.webhook(&fixture.pull, happening, SECRET));
    let (rerun, repository) = (format!("rerun {}", fixture.pull.url), fixture.request.repository());
    fixture.request.show_status(&fixture.pull.head(), &CommitStatus::default()).await.unwrap();
    assert_eq!([woken(CheckRerun), woken(SuiteRerun)], [&*rerun; 2]);
    github.move_to_fork(&fixture.pull);
    assert_eq!(woken(CheckRerun), rerun, "the check itself names the pull request");

    let group = github.enqueue(&fixture.pull);
    assert_eq!(woken(Enqueued), format!("queue {}", repository.url()));
    repository.show_status(&group, &CommitStatus::default()).await.unwrap();
    assert_eq!(woken(CheckRerun), format!("queue {}", repository.url()), "a group's check is of no one pull request");
}

#[tokio::test]
async fn a_pipeline_names_its_merge_request_or_else_its_commit() {
    let gitlab = ForgeDouble::gitlab().await;
    let (fixture, forges) = listening(&gitlab, json!({})).await;
    let cases = [
        (PipelineKind::MergeRequest, format!("changed {}", fixture.pull.url)),
        (PipelineKind::Branch, "pipeline of a commit of 40 digits".into()),
    ];
    for (kind, expected) in cases {
        gitlab.run_pipeline(&fixture.pull, kind);
        assert_eq!(read(&forges, "test", &gitlab.webhook(&fixture.pull, PipelineStarted, SECRET)), expected);
    }
}
