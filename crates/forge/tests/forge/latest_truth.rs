//! The status, the summary and the threads follow the latest report.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::publication::{CommitStatus, Event, Override, Receipt, StatusState};
use reviewfleet_domain::report::Delta;
use reviewfleet_domain::report::Verdict::{Block, Hold, Incomplete, Ship};
use reviewfleet_domain::status::Status;
use reviewfleet_forge::Options;
use reviewfleet_test_support::forge_double::State;

use crate::fixture::{AFTER, Fixture, OPTIONS, PAGE, PATH, deciding};
use crate::host::Host;

pub async fn the_status_follows_the_verdict(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    fixture.publish(&fixture.report(1, Hold, &[])).await;
    assert_eq!(forge.status(&fixture.pull, &fixture.pull.head()).await, None, "a narrowed review sets none");

    let [failure, error] = if forge.kind() == "gitlab" { ["failed"; 2] } else { ["failure", "error"] };
    let of_bot = Options { has_bot: true, approve_on_ship: false, ..deciding() };
    let overridden = Some(Override { by: "lead".into(), reason: "The shop is down".into() });
    let cases = [
        (Block, of_bot.clone(), failure, "Block: "),
        (Ship, of_bot.clone(), "success", "Ship: "),
        (Incomplete, of_bot.clone(), error, "Incomplete: "),
        (Hold, of_bot.clone(), "pending", "Hold: "),
        (Block, Options { is_advisory: true, ..of_bot.clone() }, "success", "Advisory only. Block: "),
        (Block, Options { overridden, ..of_bot }, "success", "Overridden by lead"),
    ];
    for ((verdict, options, state, start), round) in cases.into_iter().zip(2..) {
        let mut report = fixture.report(round, verdict, &[]);
        report.reasons = vec!["ship 🚢 é ".repeat(40)];
        let receipt = fixture.publish_with(&report, &options).await;
        let [shown, description, url] = forge.status(&fixture.pull, &report.head).await.unwrap();
        assert_eq!((&*shown, &*url, &receipt.notes[..]), (state, PAGE, &[][..]), "{description}");
        assert!(description.starts_with(start), "{description}");
        assert_eq!(receipt.status.unwrap().description, description);
        assert!(fixture.prepare_with(&report, &options).await.publication().is_done, "{description}");
    }
}

pub async fn a_status_goes_to_its_own_commit_and_only_once(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    let (first, reviewing) = (fixture.pull.head(), CommitStatus::new(StatusState::Pending, "Reviewing"));
    for writes in [1, 0] {
        fixture.request.show_status(&first, &reviewing).await.unwrap();
        assert_eq!(fixture.take_writes().len(), writes);
    }
    assert_eq!(forge.status(&fixture.pull, &first).await.unwrap()[..2], ["pending", "Reviewing"]);

    let report = fixture.report(1, Ship, &[]);
    forge.push(&fixture.pull, &[(PATH, &format!("import bank\n{AFTER}"))]).await;
    fixture.publish_with(&report, &deciding()).await;
    assert_eq!(forge.status(&fixture.pull, &first).await.unwrap()[0], "success");
    assert_eq!(forge.status(&fixture.pull, &fixture.pull.head()).await, None);
}

pub async fn one_summary_follows_the_rounds_and_a_dismissal(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    let url = fixture.publish(&fixture.report(1, Hold, &["log(user)"])).await.url;
    assert!(fixture.summary().await.contains("Hold"));

    forge.push(&fixture.pull, &[(PATH, &format!("import bank\n{AFTER}"))]).await;
    let mut second = fixture.report(2, Block, &["log(user)", "import bank"]);
    (second.findings[0].status, second.findings[0].delta) = (Status::Resolved, Delta::Resolved);
    assert_eq!(fixture.publish(&second).await.url, url);
    let summary = fixture.summary().await;
    for words in ["Block", "New since the last push (1)", "Fixed since the last push (1)"] {
        assert!(summary.contains(words), "{words} is not in {summary}");
    }

    (second.findings[1].status, second.verdict) = (Status::Dismissed, Ship);
    assert_eq!(fixture.publish_with(&second, &Options { approve_on_ship: false, ..OPTIONS }).await.url, url);
    let summary = fixture.summary().await;
    assert!(summary.contains("Dismissed or marked as resolved (1)") && !summary.contains("Block"), "{summary}");
    assert_eq!(fixture.count(State::RequestsChanges).await, 0);
}

pub async fn an_older_round_does_not_replace_a_later_one(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    fixture.publish_with(&fixture.report(2, Block, &[]), &deciding()).await;
    fixture.take_writes();
    let error = fixture.try_publish_with(&fixture.report(1, Ship, &[]), &deciding()).await.unwrap_err();
    assert!(error.kind == ErrorKind::Input && error.message.contains("later round"), "{error}");
    assert_eq!(fixture.take_writes(), [""; 0]);
}

pub async fn threads_are_closed_resolved_and_reopened(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    // The last thread is on a second page.
    let quotes = ["check(user)", "log(user)", "total = a + b", "send(total)"];
    let mut report = fixture.report(1, Hold, &quotes);
    fixture.publish(&report).await;
    let (kept, original) = (fixture.comment_of(quotes[0]).await, fixture.comment_of(quotes[3]).await);

    (report.findings[1].status, report.findings[1].delta) = (Status::Resolved, Delta::Resolved);
    (report.findings[2].status, report.findings[3].status) = (Status::Resolved, Status::Dismissed);
    let receipt = fixture.publish(&report).await;
    assert_eq!((receipt.closed, receipt.reopened), (3, 0));
    for (quote, words) in quotes[1..].iter().zip(["**Fixed**", "**Marked as resolved**", "**Dismissed**"]) {
        let comment = fixture.comment_of(quote).await;
        assert!(comment.lines().nth(2).unwrap().starts_with(words), "{comment}");
    }
    assert!(forge.resolved_lines(&fixture.pull).is_none_or(|lines| lines == [2, 3, 4]));
    assert!(fixture.prepare(&report).await.is_done);

    report.findings[3].status = Status::Confirmed;
    let receipt = fixture.publish(&report).await;
    assert_eq!((receipt.closed, receipt.reopened), (0, 1));
    assert_eq!((fixture.comment_of(quotes[0]).await, fixture.comment_of(quotes[3]).await), (kept, original));
    assert!(forge.resolved_lines(&fixture.pull).is_none_or(|lines| lines == [2, 3]));
}

pub async fn publishing_twice_writes_nothing(forge: &dyn Host) {
    let (fixture, options) = (Fixture::new(forge).await, Options { max_inline: 1, ..deciding() });
    for (verdict, round) in [Block, Ship, Hold, Incomplete].into_iter().zip(1..) {
        let mut report = fixture.report(round, verdict, &["send(total)", "log(user)"]);
        report.findings[0].status = if verdict == Ship { Status::Dismissed } else { Status::Confirmed };
        let first = fixture.publish_with(&report, &options).await;
        assert!(!fixture.take_writes().is_empty());
        let second = fixture.publish_with(&report, &options).await;
        assert_eq!(fixture.take_writes(), [""; 0], "{verdict}");
        assert_eq!(second.further_changes().len(), 1, "only the status is named: {second:?}");
        assert_eq!((second.url, second.event, second.status), (first.url, first.event, first.status));
    }
}

pub async fn a_receipt_says_what_happened(forge: &dyn Host) {
    let fixture = Fixture::new(forge).await;
    let cases = [
        (Hold, Receipt { inline: 1, ..Receipt::default() }),
        (Block, Receipt { event: Event::RequestChanges, ..Receipt::default() }),
        (Hold, Receipt { withdrew_request: true, ..Receipt::default() }),
        (Hold, Receipt::default()),
        (Ship, Receipt { event: Event::Approve, ..Receipt::default() }),
        (Block, Receipt { event: Event::RequestChanges, withdrew_approval: true, ..Receipt::default() }),
        (Ship, Receipt { event: Event::Approve, withdrew_request: true, ..Receipt::default() }),
    ];
    for ((verdict, expected), round) in cases.into_iter().zip(1..) {
        let receipt = fixture.publish(&fixture.report(round, verdict, &["send(total)"])).await;
        assert_eq!(Receipt { url: String::new(), ..receipt }, expected, "round {round}");
    }
}
