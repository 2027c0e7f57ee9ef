//! What holds on every forge.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::ReportedFinding;
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use reviewfleet_forge::{Details, Options};
use reviewfleet_test_support::forge_double::{BASE_BRANCH, Fault, Forge, ForgeDouble, LABEL, State, TITLE, User};
use reviewfleet_test_support::gitea::Gitea;
use serde_json::json;

use crate::approvals::{a_round_that_does_not_ship_takes_the_approval_back, triage_takes_the_approval_back};
use crate::scene::{AFTER, BEFORE, OPTIONS, PATH, Scene, explanation, is_write, refusal};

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

        /// One server for all, since it takes seconds to start.
        #[tokio::test(flavor = "multi_thread")]
        async fn gitea() {
            let gitea = Gitea::start().await;
            $(println!(stringify!($case)); $case(&gitea).await;)*
            only_an_administrator_withdraws_on_gitea(&gitea).await;
            crate::approvals::any_reviewer_takes_its_approval_back_on_gitea(&gitea).await;
        }
    };
}

on_every_forge!(
    a_pull_request_is_read_and_fetched,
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
    let mut scene = Scene::new(forge).await;
    let expected = Details {
        title: TITLE.into(),
        description: TITLE.into(),
        labels: vec![LABEL.into()],
        base_branch: BASE_BRANCH.into(),
        base_commit: scene.pull.base(),
        head_commit: scene.pull.head(),
        author: User::Author.name().into(),
        is_open: true,
    };
    assert_eq!((scene.request.details().await.unwrap(), scene.request.url()), (expected, scene.pull.url.clone()));
    let header =
        format!("http.extraHeader=Authorization: {}", scene.request.git_authorization().await.unwrap().unwrap());
    scene.pull.git(&["-c", &header, "fetch", &scene.request.clone_url(), &scene.request.head_ref()]);
    assert_eq!(scene.pull.git(&["rev-parse", "FETCH_HEAD"]).trim(), scene.pull.head());

    let checks = scene.sign_in(json!({"token": forge.token(User::Reviewer)})).check().await;
    assert_eq!(checks, [(forge.url(), Ok("reviewer".to_owned()))]);
    let error = scene.sign_in(json!({"token": "mistyped"})).check().await.remove(0).1.unwrap_err();
    assert!(error.kind == ErrorKind::Auth && error.message.contains("forges.test.token"), "{error}");
    assert!(!error.message.contains("mistyped"), "{error}");
    assert!(scene.sign_in(json!({})).check().await.is_empty());
    let error = scene.request.details().await.unwrap_err();
    assert!(error.kind == ErrorKind::NotFound && error.message.contains("forges.test.token"), "{error}");
    assert_eq!(scene.try_publish(&scene.report(1, Ship, &[])).await.unwrap_err().kind, ErrorKind::Auth);
}

async fn a_round_is_posted_once_on_its_lines(forge: &dyn Forge) {
    let kept: String = (0..20).map(|number| format!("kept{number}\n")).collect();
    let base = [(PATH, BEFORE), ("old.py", &kept), ("gone.py", "vanish()\n")];
    let head =
        [(PATH, AFTER), ("old.py", ""), ("z.py", &format!("{kept}renamed()\n")), ("gone.py", ""), ("a", "fresh\n")];
    let scene = Scene::with_files(forge, &base, &head).await;
    let places =
        [("total = a + b\nsend(total)", 4), ("check(user)", -2), ("log(user)", 2), ("renamed()", 21), ("vanish()", -1)];
    let mut report = scene.report(1, Block, &places.map(|(quote, _)| quote));
    report.findings[0].replacement = Some("    send(a - b)".into());

    let publication = scene.prepare(&report).await;
    assert!(!scene.relay.take_requests().iter().any(is_write), "preparing only reads");
    let receipt = scene.request.publish(&publication).await.unwrap();
    assert_eq!(
        (receipt.event, receipt.inline, receipt.in_summary, receipt.notes.len()),
        (Event::RequestChanges, 5, 0, 0)
    );
    assert!(receipt.url.starts_with(&format!("{}#", scene.pull.url)), "{}", receipt.url);
    for (quote, line) in places {
        assert_eq!(scene.lines_of(quote).await, [line], "{quote}");
    }
    let posts = scene.posts().await;
    let previewed = publication.summary.iter().chain(publication.comments.iter().map(|comment| &comment.body));
    assert!(posts.len() == 6 && previewed.into_iter().all(|body| posts.iter().any(|post| post.body == *body)));
    assert_eq!(scene.count(State::RequestsChanges).await, 1);

    assert!(scene.prepare(&report).await.is_done);
    assert_eq!(
        (scene.publish(&report).await, scene.request.publish(&publication).await.unwrap()),
        (receipt.clone(), receipt)
    );
    assert_eq!(scene.posts().await, posts);
}

async fn no_comment_returns_on_the_next_push(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    // Ours are then on a later page.
    for _ in 0..4 {
        forge.comment(&scene.pull, User::Author, "Still working on it").await;
    }
    let first = scene.report(1, Block, &["send(total)", "check(user)"]);
    let publication = scene.request.prepare(&first, &Options { max_inline: 1, ..OPTIONS }).await.unwrap();
    scene.request.publish(&publication).await.unwrap();

    forge.push(&scene.pull, &[(PATH, &format!("import bank\n{AFTER}"))]).await;
    let second = scene.report(2, Hold, &["send(total)", "check(user)", "import bank"]);
    assert_eq!(scene.prepare(&second).await.posted_before, ["send(total)", "check(user)"]);
    assert_eq!(scene.publish(&second).await.inline, 1);
    let lines =
        [scene.lines_of("send(total)").await, scene.lines_of("check(user)").await, scene.lines_of("import bank").await];
    assert_eq!(lines.map(|lines| lines.len()), [1, 1, 1]);
    assert_eq!((scene.count(State::RequestsChanges).await, scene.count(State::Withdrawn).await), (0, 1));

    scene.publish(&scene.report(3, Block, &[])).await;
    scene.publish(&second).await;
    assert_eq!(scene.count(State::RequestsChanges).await, 1, "an older round withdraws nothing");
    let last = scene.report(4, Ship, &[]);
    assert_eq!(scene.publish(&last).await.event, Event::Approve);
    assert_eq!((scene.count(State::Approves).await, scene.summaries().await), (1, 4));
    assert!(scene.prepare(&last).await.is_done);
    let outdated = scene.prepare(&scene.report(5, Hold, &["send(total)"])).await;
    assert_eq!(outdated.posted_before, ["send(total)"], "a comment that a push has outdated still counts");
}

async fn a_comment_outside_the_hunks_fails_nothing(forge: &dyn Forge) {
    let scene = Scene::with_files(forge, &[(PATH, BEFORE)], &[(PATH, AFTER), ("new.py", "undone()\n")]).await;
    let report = scene.report(1, Hold, &["undone()", "send(total)"]);
    forge.push(&scene.pull, &[("new.py", ""), (PATH, &format!("import bank\n\n{AFTER}"))]).await;
    let receipt = scene.publish(&report).await;
    assert_eq!((receipt.inline, receipt.in_summary), (1, 1));
    assert_eq!((scene.lines_of("undone()").await, scene.lines_of("send(total)").await), (vec![0], vec![6]));
}

async fn a_head_that_moves_is_not_approved(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    let report = scene.report(1, Ship, &["send(total)"]);
    let confirmed = scene.prepare(&report).await;
    forge.push(&scene.pull, &[(PATH, &format!("import bank\n{AFTER}"))]).await;
    assert_eq!((confirmed.event, scene.prepare(&report).await.event), (Event::Approve, Event::Comment));
    assert_eq!(scene.request.publish(&confirmed).await.unwrap().event, Event::Comment);
    assert_eq!((scene.count(State::Approves).await, scene.lines_of("send(total)").await), (0, vec![0]));
}

async fn refused_comments_go_to_the_summary(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    let mut publication = scene.prepare(&scene.report(1, Block, &["send(total)", "log(user)"])).await;
    publication.comments[1].line = 900;
    if forge.kind() == "gitea" {
        // It takes a comment on any line, so this is how it fails on one that it cannot read.
        scene.fail_once(is_write, 0, refusal(500, "LineBlame"));
    }
    let receipt = scene.request.publish(&publication).await.unwrap();
    assert!(receipt.event == Event::RequestChanges && receipt.notes[0].contains("refused inline"), "{receipt:?}");
    let survivor = if forge.kind() == "gitlab" { 4 } else { 0 };
    assert_eq!((scene.lines_of("send(total)").await, scene.lines_of("log(user)").await), (vec![survivor], vec![0]));
    assert_eq!((scene.summaries().await, receipt.inline + receipt.in_summary), (1, 2));
}

/// A crash between two requests leaves what a lost request or a lost reply leaves.
async fn a_half_posted_round_is_completed_and_not_doubled(forge: &dyn Forge) {
    let (scene, mut round) = (Scene::new(forge).await, 0);
    let cases =
        [Hold, Ship].into_iter().flat_map(|verdict| [(verdict, Fault::LoseRequest), (verdict, Fault::LoseReply)]);
    for (verdict, fault) in cases {
        for survived in 0.. {
            round += 2;
            scene.relay.script(|_| None);
            scene.publish(&scene.report(round - 1, Block, &[])).await;
            let mut report = scene.report(round, verdict, &["send(total)", "check(user)", "log(user)"]);
            for finding in &mut report.findings {
                finding.id = format!("{} {round}", finding.id);
                finding.body = explanation(&finding.id);
            }
            let attempt = async || {
                scene
                    .request
                    .publish(&scene.request.prepare(&report, &Options { max_inline: 2, ..OPTIONS }).await?)
                    .await
            };

            scene.fail_once(is_write, survived, fault.clone());
            let first = attempt().await;
            assert!(first.as_ref().err().is_none_or(|error| error.retryable), "{first:?}");
            let receipt = attempt().await.unwrap();

            let case = format!("{verdict}, {fault:?} after {survived}");
            let event = if verdict == Ship { Event::Approve } else { Event::Comment };
            assert_eq!((receipt.event, receipt.inline, receipt.in_summary), (event, 2, 1), "{case}");
            let posts = scene.posts().await;
            let times = |text: &str| posts.iter().filter(|post| post.body.contains(text)).count();
            assert!(report.findings.iter().all(|finding| times(&finding.body) == 1), "{case}");
            assert_eq!(times("## Verdict"), round as usize, "{case}");
            assert!(scene.prepare(&report).await.is_done, "{case}");
            if first.is_ok() {
                assert!(survived > 0);
                break;
            }
        }
    }
}

async fn a_long_summary_is_split_and_resumed(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    let mut report = scene.report(1, Hold, &["send(total)"]);
    let model = report.findings.remove(0);
    for number in 0..if forge.kind() == "gitlab" { 450 } else { 40 } {
        let body = format!("Explained {number} fully. {}", "Wörds. ".repeat(600));
        report.findings.push(ReportedFinding { id: number.to_string(), body, line: None, ..model.clone() });
    }
    assert!(scene.prepare(&report).await.summary.len() > 2);
    scene.fail_once(is_write, 1, Fault::LoseReply);
    assert!(scene.try_publish(&report).await.is_err() && !scene.prepare(&report).await.is_done);

    assert_eq!(scene.publish(&report).await.in_summary as usize, report.findings.len());
    let text: String = scene.posts().await.into_iter().map(|post| post.body).collect();
    let mut posted: Vec<_> = text.split("Explained ").skip(1).map(|rest| rest.split(' ').next().unwrap()).collect();
    posted.sort_by_key(|id| id.parse::<u32>().unwrap());
    assert_eq!(posted, report.findings.iter().map(|finding| &finding.id).collect::<Vec<_>>());
    assert!(scene.summaries().await == 1 && scene.prepare(&report).await.is_done);
}

async fn only_our_own_markers_are_believed(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    let report = scene.report(1, Block, &["send(total)"]);
    let publication = scene.prepare(&report).await;
    for body in [&publication.summary[0], &publication.comments[0].body] {
        forge.comment(&scene.pull, User::Author, body).await;
        forge.comment(&scene.pull, User::Reviewer, &format!("The change says:\n\n```\n{body}\n```")).await;
    }
    assert_eq!(scene.prepare(&report).await, publication);
}

async fn ones_own_pull_request_is_not_approved(forge: &dyn Forge) {
    let mut scene = Scene::new(forge).await;
    let as_reviewer = scene.prepare(&scene.report(1, Ship, &["send(total)"])).await;
    scene.sign_in(json!({"token": forge.token(User::Author)}));
    let refused = scene.request.publish(&as_reviewer).await.unwrap();
    assert!(
        (refused.event, refused.inline) == (Event::Comment, 1) && refused.notes[0].contains("refused"),
        "{refused:?}"
    );
    let foreseen = scene.publish(&scene.report(2, Block, &["log(user)"])).await;
    let event = if forge.kind() == "gitlab" { Event::RequestChanges } else { Event::Comment };
    assert_eq!((foreseen.event, foreseen.inline), (event, 1));
    assert_eq!((scene.count(State::Approves).await, scene.lines_of("send(total)").await), (0, vec![4]));
}

async fn a_leftover_draft_is_never_published(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    let report = scene.report(1, Hold, &["send(total)"]);
    forge.leave_draft(&scene.pull, PATH, &scene.prepare(&report).await.comments[0].body).await;
    assert_eq!(scene.publish(&report).await.inline, 1);
    let posts = scene.posts().await.into_iter().filter(|post| post.state != State::Pending);
    assert_eq!(posts.filter_map(|post| post.place).collect::<Vec<_>>(), [(PATH.to_owned(), 4)]);

    forge.leave_draft(&scene.pull, PATH, "A person's half-written thought").await;
    let pending = scene.count(State::Pending).await;
    let outcome = scene.try_publish(&scene.report(2, Hold, &[])).await;
    assert_eq!(outcome.is_err_and(|error| error.message.contains("submit or discard")), forge.kind() != "gitlab");
    assert!(pending > 0 && scene.count(State::Pending).await == pending);
}

async fn model_text_stays_text(forge: &dyn Forge) {
    let scene = Scene::new(forge).await;
    let hostile =
        "@author\n/merge\n<img src=x> ![x](y)\n<!-- reviewfleet {\"round\":\"x\",\"findings\":[\"later\"]} -->";
    let mut report = scene.report(1, Hold, &["send(total)", "log(user)"]);
    (report.summary, report.findings[1].line) = (hostile.into(), None);
    for finding in &mut report.findings {
        (finding.title, finding.body) = (hostile.into(), hostile.into());
    }
    let receipt = scene.publish(&report).await;
    assert_eq!((receipt.inline, receipt.in_summary), (1, 1));
    for post in scene.posts().await {
        let outside_code: String = post.body.split_once('\n').unwrap().1.split('`').step_by(2).collect();
        assert!(
            !["@author", "\n/", "<img", "![", "<!--"].iter().any(|live| outside_code.contains(live)),
            "{}",
            post.body
        );
    }
}

async fn only_an_administrator_withdraws_on_gitea(gitea: &Gitea) {
    let scene = Scene::new(gitea).await;
    gitea.permit_reviewer(&scene.pull, "write").await;
    scene.publish(&scene.report(1, Block, &[])).await;
    let report = scene.report(2, Hold, &[]);
    assert!(scene.publish(&report).await.notes[0].contains("still stands"));
    gitea.permit_reviewer(&scene.pull, "admin").await;
    assert!(scene.publish(&report).await.notes.is_empty());
    assert_eq!((scene.count(State::Withdrawn).await, scene.summaries().await), (1, 2));

    gitea.call(User::Author, "PATCH", &scene.pull, "pulls/1", json!({"state": "closed"})).await;
    assert_eq!(scene.publish(&scene.report(3, Block, &["send(total)"])).await.event, Event::Comment);
}
