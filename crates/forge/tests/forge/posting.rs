//! Where findings are posted, and that each is posted once.

use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use reviewfleet_forge::Options;
use reviewfleet_test_support::forge_double::{State, User};
use serde_json::json;

use crate::fixture::{AFTER, BEFORE, Fixture, OPTIONS, PATH, is_write, refusal};
use crate::host::Host;

pub async fn a_round_is_posted_once_on_its_lines(forge: &dyn Host) {
    let kept: String = (0..20).map(|number| format!("kept{number}\n")).collect();
    let base = [(PATH, BEFORE), ("old.py", &kept), ("gone.py", "vanish()\n")];
    let head =
        [(PATH, AFTER), ("old.py", ""), ("z.py", &format!("{kept}renamed()\n")), ("gone.py", ""), ("a", "fresh\n")];
    let fixture = Fixture::with_files(forge, &base, &head).await;
    let places =
        [("total = a + b\nsend(total)", 4), ("check(user)", -2), ("log(user)", 2), ("renamed()", 21), ("vanish()", -1)];
    let mut report = fixture.report(1, Block, &places.map(|(quote, _)| quote));
    report.findings[0].replacement = Some("    send(a - b)".into());

    let prepared = fixture.prepare_with(&report, &OPTIONS).await;
    assert_eq!(fixture.take_writes(), [""; 0], "preparing only reads");
    let (publication, receipt) = (prepared.publication().clone(), prepared.publish().await.unwrap());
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
    // Beside these there is the request for changes, and except on GitLab the review that holds the comments.
    assert_eq!(posts.len(), if forge.kind() == "gitlab" { 7 } else { 8 });
    assert!(previewed.into_iter().all(|body| posts.iter().any(|post| post.body == *body)));
    assert_eq!(fixture.count(State::RequestsChanges).await, 1);

    assert!(fixture.prepare(&report).await.is_done);
    assert_eq!(fixture.publish(&report).await, receipt);
    assert_eq!(fixture.posts().await, posts);
}

pub async fn no_comment_returns_on_the_next_push(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    // Ours are then on a later page.
    for _ in 0..4 {
        forge.comment(&fixture.pull, User::Author, "Still working on it").await;
    }
    let first = fixture.report(1, Block, &["send(total)", "check(user)"]);
    fixture.publish_with(&first, &Options { max_inline: 1, ..OPTIONS }).await;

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
    assert!(fixture.try_publish(&second).await.is_err());
    assert_eq!(fixture.count(State::RequestsChanges).await, 1, "an older round withdraws nothing");
    let last = fixture.report(4, Ship, &[]);
    assert_eq!(fixture.publish(&last).await.event, Event::Approve);
    assert_eq!((fixture.count(State::Approves).await, fixture.summaries().await), (1, 1));
    assert!(fixture.prepare(&last).await.is_done);
    let outdated = fixture.prepare(&fixture.report(5, Hold, &["send(total)"])).await;
    assert_eq!(outdated.posted_before, ["send(total)"], "a comment that a push has outdated still counts");
}

pub async fn a_comment_outside_the_hunks_fails_nothing(forge: &dyn Host) {
    let fixture = Fixture::with_files(forge, &[(PATH, BEFORE)], &[(PATH, AFTER), ("new.py", "undone()\n")]).await;
    let report = fixture.report(1, Hold, &["undone()", "send(total)"]);
    forge.push(&fixture.pull, &[("new.py", ""), (PATH, &format!("import bank\n\n{AFTER}"))]).await;
    let receipt = fixture.publish(&report).await;
    assert_eq!((receipt.inline, receipt.in_summary), (1, 1));
    assert_eq!((fixture.lines_of("undone()").await, fixture.lines_of("send(total)").await), (vec![0], vec![6]));
}

pub async fn a_head_that_moves_is_not_approved(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    let report = fixture.report(1, Ship, &["send(total)"]);
    let prepared = fixture.prepare_with(&report, &OPTIONS).await;
    forge.push(&fixture.pull, &[(PATH, &format!("import bank\n{AFTER}"))]).await;
    assert_eq!((prepared.publication().event, fixture.prepare(&report).await.event), (Event::Approve, Event::Comment));
    assert_eq!(prepared.publish().await.unwrap().event, Event::Comment);
    assert_eq!((fixture.count(State::Approves).await, fixture.lines_of("send(total)").await.len()), (0, 1));
}

pub async fn refused_comments_go_to_the_summary(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    // GitLab takes the comments one by one. Gitea answers 500 to a comment that it cannot place.
    let (accepted, status) = match forge.kind() {
        "gitlab" => (1, 400),
        "gitea" => (0, 500),
        _ => (0, 422),
    };
    fixture.fail_once(is_write, accepted, refusal(status, "Line could not be resolved"));
    let report = fixture.report(1, Block, &["send(total)", "log(user)"]);
    let receipt = fixture.publish(&report).await;
    assert!(receipt.event == Event::RequestChanges && receipt.notes[0].contains("refused inline"), "{receipt:?}");
    let survivor = if forge.kind() == "gitlab" { 4 } else { 0 };
    assert_eq!((fixture.lines_of("send(total)").await, fixture.lines_of("log(user)").await), (vec![survivor], vec![0]));
    assert_eq!((fixture.summaries().await, receipt.inline + receipt.in_summary), (1, 2));
    assert!(fixture.prepare(&report).await.is_done);
}

pub async fn only_our_own_markers_are_believed(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    let report = fixture.report(1, Block, &["send(total)"]);
    let publication = fixture.prepare(&report).await;
    for body in [&publication.summary[0], &publication.comments[0].body] {
        forge.comment(&fixture.pull, User::Author, body).await;
        forge.comment(&fixture.pull, User::Reviewer, &format!("The change says:\n\n```\n{body}\n```")).await;
    }
    assert_eq!(fixture.prepare(&report).await, publication);
}

pub async fn ones_own_pull_request_is_not_approved(forge: &dyn Host) {
    let mut fixture = Fixture::new(forge).await;
    fixture.sign_in(json!({"token": forge.token(User::Author)}));
    let ships = fixture.publish(&fixture.report(1, Ship, &["send(total)"])).await;
    assert!(
        (ships.event, ships.inline) == (Event::Comment, 1) && ships.notes[0].contains("by the account"),
        "{ships:?}"
    );
    let blocks = fixture.publish(&fixture.report(2, Block, &["log(user)"])).await;
    let event = if forge.kind() == "gitlab" { Event::RequestChanges } else { Event::Comment };
    assert_eq!((blocks.event, blocks.inline), (event, 1));
    assert_eq!((fixture.count(State::Approves).await, fixture.lines_of("send(total)").await), (0, vec![4]));
}

pub async fn a_leftover_draft_is_never_published(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    let report = fixture.report(1, Hold, &["send(total)"]);
    forge.leave_draft(&fixture.pull, PATH, &fixture.prepare(&report).await.comments[0].body).await;
    assert_eq!(fixture.publish(&report).await.inline, 1);
    let posts = fixture.posts().await.into_iter().filter(|post| post.state != State::Pending);
    assert_eq!(posts.filter_map(|post| post.place).collect::<Vec<_>>(), [(PATH.to_owned(), 4)]);

    forge.leave_draft(&fixture.pull, PATH, "A person's half-written thought").await;
    let pending = fixture.count(State::Pending).await;
    let outcome = fixture.try_publish(&fixture.report(2, Hold, &["log(user)"])).await;
    assert_eq!(outcome.is_err_and(|error| error.message.contains("submit or discard")), forge.kind() != "gitlab");
    assert!(pending > 0 && fixture.count(State::Pending).await == pending);
}

pub async fn model_text_stays_text(forge: &dyn Host) {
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
