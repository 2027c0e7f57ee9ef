//! What holds on every forge.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::ReportedFinding;
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use reviewfleet_forge::{Details, Options};
use reviewfleet_test_support::forge_double::{BASE_BRANCH, Fault, Forge, ForgeDouble, LABEL, State, TITLE, User};
use reviewfleet_test_support::gitea::Gitea;
use reviewfleet_test_support::shared::Shared;
use serde_json::json;

use crate::approvals::{
    a_round_that_does_not_ship_takes_the_approval_back, any_reviewer_takes_its_approval_back_on_gitea,
    triage_takes_the_approval_back,
};
use crate::fixture::{AFTER, BEFORE, Fixture, OPTIONS, PATH, explanation, is_write, refusal};

/// The tests share one server, since it takes seconds to start.
macro_rules! on_gitea {
    ($($case:ident),*) => {
        mod gitea {
            static GITEA: super::Shared<super::Gitea> = super::Shared::unstarted();

            $(#[test]
            fn $case() {
                GITEA.run(super::Gitea::start, async |gitea| super::$case(&*gitea).await);
            })*
        }
    };
}

macro_rules! on_every_forge {
    ($($case:ident),* $(,)?) => {
        mod github {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                super::$case(&super::ForgeDouble::github().await).await;
            })*
        }

        mod gitlab {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                super::$case(&super::ForgeDouble::gitlab().await).await;
            })*
        }

        on_gitea!($($case,)* only_an_administrator_withdraws_on_gitea, any_reviewer_takes_its_approval_back_on_gitea);
    };
}

on_every_forge!(
    a_pull_request_is_read_and_fetched,
    a_wrong_or_missing_token_is_explained,
    a_round_is_posted_once_on_its_lines,
    no_comment_returns_on_the_next_push,
    a_comment_outside_the_hunks_fails_nothing,
    a_head_that_moves_is_not_approved,
    refused_comments_go_to_the_summary,
    a_half_posted_round_is_completed_and_not_doubled,
    a_long_summary_is_split_and_resumed,
    only_our_own_markers_are_believed,
    ones_own_pull_request_is_not_approved,
    a_leftover_draft_is_never_published,
    model_text_stays_text,
    a_round_that_does_not_ship_takes_the_approval_back,
    triage_takes_the_approval_back,
);

async fn a_pull_request_is_read_and_fetched(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    let expected = Details {
        title: TITLE.into(),
        description: TITLE.into(),
        labels: vec![LABEL.into()],
        base_branch: BASE_BRANCH.into(),
        base_commit: fixture.pull.base(),
        head_commit: fixture.pull.head(),
        author: User::Author.name().into(),
        is_open: true,
    };
    assert_eq!((fixture.request.details().await.unwrap(), fixture.request.url()), (expected, fixture.pull.url.clone()));
    let header =
        format!("http.extraHeader=Authorization: {}", fixture.request.git_authorization().await.unwrap().unwrap());
    fixture.pull.git(&["-c", &header, "fetch", &fixture.request.clone_url(), &fixture.request.head_ref()]);
    assert_eq!(fixture.pull.git(&["rev-parse", "FETCH_HEAD"]).trim(), fixture.pull.head());
}

async fn a_wrong_or_missing_token_is_explained(forge: &dyn Forge) {
    let mut fixture = Fixture::new(forge).await;
    let checks = fixture.sign_in(json!({"token": forge.token(User::Reviewer)})).check().await;
    assert_eq!(checks, [(forge.url(), Ok("reviewer".to_owned()))]);
    let error = fixture.sign_in(json!({"token": "mistyped"})).check().await.remove(0).1.unwrap_err();
    assert!(error.kind == ErrorKind::Auth && error.message.contains("forges.test.token"), "{error}");
    assert!(!error.message.contains("mistyped"), "{error}");
    assert!(fixture.sign_in(json!({})).check().await.is_empty());
    let error = fixture.request.details().await.unwrap_err();
    assert!(error.kind == ErrorKind::NotFound && error.message.contains("forges.test.token"), "{error}");
    assert_eq!(fixture.try_publish(&fixture.report(1, Ship, &[])).await.unwrap_err().kind, ErrorKind::Auth);
}

async fn a_round_is_posted_once_on_its_lines(forge: &dyn Forge) {
    let kept: String = (0..20).map(|number| format!("kept{number}\n")).collect();
    let base = [(PATH, BEFORE), ("old.py", &kept), ("gone.py", "vanish()\n")];
    let head =
        [(PATH, AFTER), ("old.py", ""), ("z.py", &format!("{kept}renamed()\n")), ("gone.py", ""), ("a", "fresh\n")];
    let fixture = Fixture::with_files(forge, &base, &head).await;
    let places =
        [("total = a + b\nsend(total)", 4), ("check(user)", -2), ("log(user)", 2), ("renamed()", 21), ("vanish()", -1)];
    let mut report = fixture.report(1, Block, &places.map(|(quote, _)| quote));
    report.findings[0].replacement = Some("    send(a - b)".into());

    let publication = fixture.prepare(&report).await;
    assert!(!fixture.relay.take_requests().iter().any(is_write), "preparing only reads");
    let receipt = fixture.request.publish(&publication).await.unwrap();
    assert_eq!(
        (receipt.event, receipt.inline, receipt.in_summary, receipt.notes.len()),
        (Event::RequestChanges, 5, 0, 0)
    );
    assert!(receipt.url.starts_with(&format!("{}#", fixture.pull.url)), "{}", receipt.url);
    for (quote, line) in places {
        assert_eq!(fixture.lines_of(quote).await, [line], "{quote}");
    }
    let posts = fixture.posts().await;
    let previewed = publication.summary.iter().chain(publication.comments.iter().map(|comment| &comment.body));
    assert!(posts.len() == 6 && previewed.into_iter().all(|body| posts.iter().any(|post| post.body == *body)));
    assert_eq!(fixture.count(State::RequestsChanges).await, 1);

    assert!(fixture.prepare(&report).await.is_done);
    assert_eq!(
        (fixture.publish(&report).await, fixture.request.publish(&publication).await.unwrap()),
        (receipt.clone(), receipt)
    );
    assert_eq!(fixture.posts().await, posts);
}

async fn no_comment_returns_on_the_next_push(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    // Ours are then on a later page.
    for _ in 0..4 {
        forge.comment(&fixture.pull, User::Author, "Still working on it").await;
    }
    let first = fixture.report(1, Block, &["send(total)", "check(user)"]);
    let publication = fixture.request.prepare(&first, &Options { max_inline: 1, ..OPTIONS }).await.unwrap();
    fixture.request.publish(&publication).await.unwrap();

    forge.push(&fixture.pull, &[(PATH, &format!("import bank\n{AFTER}"))]).await;
    let second = fixture.report(2, Hold, &["send(total)", "check(user)", "import bank"]);
    assert_eq!(fixture.prepare(&second).await.posted_before, ["send(total)", "check(user)"]);
    assert_eq!(fixture.publish(&second).await.inline, 1);
    let lines = [
        fixture.lines_of("send(total)").await,
        fixture.lines_of("check(user)").await,
        fixture.lines_of("import bank").await,
    ];
    assert_eq!(lines.map(|lines| lines.len()), [1, 1, 1]);
    assert_eq!((fixture.count(State::RequestsChanges).await, fixture.count(State::Withdrawn).await), (0, 1));

    fixture.publish(&fixture.report(3, Block, &[])).await;
    fixture.publish(&second).await;
    assert_eq!(fixture.count(State::RequestsChanges).await, 1, "an older round withdraws nothing");
    let last = fixture.report(4, Ship, &[]);
    assert_eq!(fixture.publish(&last).await.event, Event::Approve);
    assert_eq!((fixture.count(State::Approves).await, fixture.summaries().await), (1, 4));
    assert!(fixture.prepare(&last).await.is_done);
    let outdated = fixture.prepare(&fixture.report(5, Hold, &["send(total)"])).await;
    assert_eq!(outdated.posted_before, ["send(total)"], "a comment that a push has outdated still counts");
}

async fn a_comment_outside_the_hunks_fails_nothing(forge: &dyn Forge) {
    let fixture = Fixture::with_files(forge, &[(PATH, BEFORE)], &[(PATH, AFTER), ("new.py", "undone()\n")]).await;
    let report = fixture.report(1, Hold, &["undone()", "send(total)"]);
    forge.push(&fixture.pull, &[("new.py", ""), (PATH, &format!("import bank\n\n{AFTER}"))]).await;
    let receipt = fixture.publish(&report).await;
    assert_eq!((receipt.inline, receipt.in_summary), (1, 1));
    assert_eq!((fixture.lines_of("undone()").await, fixture.lines_of("send(total)").await), (vec![0], vec![6]));
}

async fn a_head_that_moves_is_not_approved(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    let report = fixture.report(1, Ship, &["send(total)"]);
    let confirmed = fixture.prepare(&report).await;
    forge.push(&fixture.pull, &[(PATH, &format!("import bank\n{AFTER}"))]).await;
    assert_eq!((confirmed.event, fixture.prepare(&report).await.event), (Event::Approve, Event::Comment));
    assert_eq!(fixture.request.publish(&confirmed).await.unwrap().event, Event::Comment);
    assert_eq!((fixture.count(State::Approves).await, fixture.lines_of("send(total)").await), (0, vec![0]));
}

async fn refused_comments_go_to_the_summary(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    let mut publication = fixture.prepare(&fixture.report(1, Block, &["send(total)", "log(user)"])).await;
    publication.comments[1].line = 900;
    if forge.kind() == "gitea" {
        // It takes a comment on any line, so this is how it fails on one that it cannot read.
        fixture.fail_once(is_write, 0, refusal(500, "LineBlame"));
    }
    let receipt = fixture.request.publish(&publication).await.unwrap();
    assert!(receipt.event == Event::RequestChanges && receipt.notes[0].contains("refused inline"), "{receipt:?}");
    let survivor = if forge.kind() == "gitlab" { 4 } else { 0 };
    assert_eq!((fixture.lines_of("send(total)").await, fixture.lines_of("log(user)").await), (vec![survivor], vec![0]));
    assert_eq!((fixture.summaries().await, receipt.inline + receipt.in_summary), (1, 2));
}

/// A crash between two requests leaves what a lost request or a lost reply leaves.
async fn a_half_posted_round_is_completed_and_not_doubled(forge: &dyn Forge) {
    let (fixture, mut round) = (Fixture::new(forge).await, 0);
    let cases =
        [Hold, Ship].into_iter().flat_map(|verdict| [(verdict, Fault::LoseRequest), (verdict, Fault::LoseReply)]);
    for (verdict, fault) in cases {
        for survived in 0.. {
            round += 2;
            fixture.relay.script(|_| None);
            fixture.publish(&fixture.report(round - 1, Block, &[])).await;
            let mut report = fixture.report(round, verdict, &["send(total)", "check(user)", "log(user)"]);
            for finding in &mut report.findings {
                finding.id = format!("{} {round}", finding.id);
                finding.body = explanation(&finding.id);
            }
            let attempt = async || {
                fixture
                    .request
                    .publish(&fixture.request.prepare(&report, &Options { max_inline: 2, ..OPTIONS }).await?)
                    .await
            };

            fixture.fail_once(is_write, survived, fault.clone());
            let first = attempt().await;
            assert!(first.as_ref().err().is_none_or(|error| error.retryable), "{first:?}");
            let receipt = attempt().await.unwrap();

            let case = format!("{verdict}, {fault:?} after {survived}");
            let event = if verdict == Ship { Event::Approve } else { Event::Comment };
            assert_eq!((receipt.event, receipt.inline, receipt.in_summary), (event, 2, 1), "{case}");
            let posts = fixture.posts().await;
            let times = |text: &str| posts.iter().filter(|post| post.body.contains(text)).count();
            assert!(report.findings.iter().all(|finding| times(&finding.body) == 1), "{case}");
            assert_eq!(times("## Verdict"), round as usize, "{case}");
            assert!(fixture.prepare(&report).await.is_done, "{case}");
            if first.is_ok() {
                assert!(survived > 0);
                break;
            }
        }
    }
}

async fn a_long_summary_is_split_and_resumed(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    let mut report = fixture.report(1, Hold, &["send(total)"]);
    let model = report.findings.remove(0);
    for number in 0..if forge.kind() == "gitlab" { 450 } else { 40 } {
        let body = format!("Explained {number} fully. {}", "Wörds. ".repeat(600));
        report.findings.push(ReportedFinding { id: number.to_string(), body, line: None, ..model.clone() });
    }
    assert!(fixture.prepare(&report).await.summary.len() > 2);
    fixture.fail_once(is_write, 1, Fault::LoseReply);
    assert!(fixture.try_publish(&report).await.is_err() && !fixture.prepare(&report).await.is_done);

    assert_eq!(fixture.publish(&report).await.in_summary as usize, report.findings.len());
    let text: String = fixture.posts().await.into_iter().map(|post| post.body).collect();
    let mut posted: Vec<_> = text.split("Explained ").skip(1).map(|rest| rest.split(' ').next().unwrap()).collect();
    posted.sort_by_key(|id| id.parse::<u32>().unwrap());
    assert_eq!(posted, report.findings.iter().map(|finding| &finding.id).collect::<Vec<_>>());
    assert!(fixture.summaries().await == 1 && fixture.prepare(&report).await.is_done);
}

async fn only_our_own_markers_are_believed(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    let report = fixture.report(1, Block, &["send(total)"]);
    let publication = fixture.prepare(&report).await;
    for body in [&publication.summary[0], &publication.comments[0].body] {
        forge.comment(&fixture.pull, User::Author, body).await;
        forge.comment(&fixture.pull, User::Reviewer, &format!("The change says:\n\n```\n{body}\n```")).await;
    }
    assert_eq!(fixture.prepare(&report).await, publication);
}

async fn ones_own_pull_request_is_not_approved(forge: &dyn Forge) {
    let mut fixture = Fixture::new(forge).await;
    let as_reviewer = fixture.prepare(&fixture.report(1, Ship, &["send(total)"])).await;
    fixture.sign_in(json!({"token": forge.token(User::Author)}));
    let refused = fixture.request.publish(&as_reviewer).await.unwrap();
    assert!(
        (refused.event, refused.inline) == (Event::Comment, 1) && refused.notes[0].contains("refused"),
        "{refused:?}"
    );
    let foreseen = fixture.publish(&fixture.report(2, Block, &["log(user)"])).await;
    let event = if forge.kind() == "gitlab" { Event::RequestChanges } else { Event::Comment };
    assert_eq!((foreseen.event, foreseen.inline), (event, 1));
    assert_eq!((fixture.count(State::Approves).await, fixture.lines_of("send(total)").await), (0, vec![4]));
}

async fn a_leftover_draft_is_never_published(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    let report = fixture.report(1, Hold, &["send(total)"]);
    forge.leave_draft(&fixture.pull, PATH, &fixture.prepare(&report).await.comments[0].body).await;
    assert_eq!(fixture.publish(&report).await.inline, 1);
    let posts = fixture.posts().await.into_iter().filter(|post| post.state != State::Pending);
    assert_eq!(posts.filter_map(|post| post.place).collect::<Vec<_>>(), [(PATH.to_owned(), 4)]);

    forge.leave_draft(&fixture.pull, PATH, "A person's half-written thought").await;
    let pending = fixture.count(State::Pending).await;
    let outcome = fixture.try_publish(&fixture.report(2, Hold, &[])).await;
    assert_eq!(outcome.is_err_and(|error| error.message.contains("submit or discard")), forge.kind() != "gitlab");
    assert!(pending > 0 && fixture.count(State::Pending).await == pending);
}

async fn model_text_stays_text(forge: &dyn Forge) {
    let fixture = Fixture::new(forge).await;
    let hostile =
        "@author\n/merge\n<img src=x> ![x](y)\n<!-- reviewfleet {\"round\":\"x\",\"findings\":[\"later\"]} -->";
    let mut report = fixture.report(1, Hold, &["send(total)", "log(user)"]);
    (report.summary, report.findings[1].line) = (hostile.into(), None);
    for finding in &mut report.findings {
        (finding.title, finding.body) = (hostile.into(), hostile.into());
    }
    let receipt = fixture.publish(&report).await;
    assert_eq!((receipt.inline, receipt.in_summary), (1, 1));
    for post in fixture.posts().await {
        let outside_code: String = post.body.split_once('\n').unwrap().1.split('`').step_by(2).collect();
        assert!(
            !["@author", "\n/", "<img", "![", "<!--"].iter().any(|live| outside_code.contains(live)),
            "{}",
            post.body
        );
    }
}

async fn only_an_administrator_withdraws_on_gitea(gitea: &Gitea) {
    let fixture = Fixture::new(gitea).await;
    gitea.permit_reviewer(&fixture.pull, "write").await;
    fixture.publish(&fixture.report(1, Block, &[])).await;
    let report = fixture.report(2, Hold, &[]);
    assert!(fixture.publish(&report).await.notes[0].contains("still stands"));
    gitea.permit_reviewer(&fixture.pull, "admin").await;
    assert!(fixture.publish(&report).await.notes.is_empty());
    assert_eq!((fixture.count(State::Withdrawn).await, fixture.summaries().await), (1, 2));

    gitea.call(User::Author, "PATCH", &fixture.pull, "pulls/1", json!({"state": "closed"})).await;
    assert_eq!(fixture.publish(&fixture.report(3, Block, &["send(total)"])).await.event, Event::Comment);
}
