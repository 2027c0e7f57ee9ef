//! A crash between two requests leaves what a lost request or a lost reply leaves.

use std::collections::HashMap;

use reviewfleet_domain::publication::Event;
use reviewfleet_domain::report::Verdict::{Block, Hold, Ship};
use reviewfleet_domain::report::{Report, ReportedFinding, Verdict};
use reviewfleet_domain::status::Status;
use reviewfleet_forge::Options;
use reviewfleet_test_support::forge_double::{Fault, Post};

use crate::fixture::{Fixture, deciding, is_write, refusal};
use crate::host::Host;

/// All that a reader sees, without what differs between two repositories.
#[derive(Debug, PartialEq)]
struct EndState {
    posts: Vec<Post>,
    status: Option<[String; 3]>,
    resolved_lines: Option<Vec<i64>>,
    receipt: (Event, u32, u32),
}

/// The round sets the status, closes a thread, posts on a line and in the summary, and changes the decision.
async fn second_round(forge: &dyn Host, [before, verdict]: [Verdict; 2]) -> (Fixture<'_>, Report) {
    let fixture = Fixture::new(forge).await;
    fixture.publish_with(&fixture.report(1, before, &["send(total)"]), &deciding()).await;
    let mut report = fixture.report(2, verdict, &["send(total)", "check(user)", "log(user)", "total = a + b"]);
    report.findings[0].status = Status::Dismissed;
    fixture.take_writes();
    (fixture, report)
}

fn options() -> Options {
    Options { max_inline: 2, ..deciding() }
}

async fn finish(fixture: &Fixture<'_>, report: &Report) -> EndState {
    let receipt = fixture.publish_with(report, &options()).await;
    assert!(fixture.prepare_with(report, &options()).await.publication().is_done);
    let mut posts = fixture.posts().await;
    for post in &mut posts {
        post.body = post.body.replace(&report.head, "HEAD").replace(&report.head[..12], "HEAD");
    }
    EndState {
        posts,
        status: fixture.forge.status(&fixture.pull, &report.head).await,
        resolved_lines: fixture.forge.resolved_lines(&fixture.pull),
        receipt: (receipt.event, receipt.inline, receipt.in_summary),
    }
}

/// Each write is lost on its way there, and then on its way back, so the attempts stop at every point in turn.
pub async fn a_round_that_loses_each_write_ends_like_one_that_loses_none(forge: &dyn Host) {
    for verdicts in [[Block, Hold], [Block, Ship], [Ship, Block]] {
        let (undisturbed, report) = second_round(forge, verdicts).await;
        let (expected, writes) = (finish(&undisturbed, &report).await, undisturbed.take_writes().len());
        assert!(writes >= 5 && (expected.receipt.1, expected.receipt.2) == (2, 1), "{writes}: {expected:?}");

        let (fixture, report) = second_round(forge, verdicts).await;
        let mut tries = HashMap::new();
        fixture.relay.script(move |request| {
            let faults = [Fault::LoseRequest, Fault::LoseReply];
            let left = tries.entry((request.path.clone(), request.bytes.clone())).or_insert(faults.into_iter());
            if is_write(request) { left.next() } else { None }
        });
        for attempt in 0..2 * writes {
            let outcome = fixture.try_publish_with(&report, &options()).await;
            assert!(outcome.as_ref().is_err_and(|error| error.retryable), "{verdicts:?}, {attempt}: {outcome:?}");
        }
        assert_eq!(finish(&fixture, &report).await, expected, "{verdicts:?}");
    }
}

pub async fn a_long_summary_is_split_resumed_and_shortened(forge: &dyn Host) {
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

    report.findings.iter_mut().for_each(|finding| finding.status = Status::Dismissed);
    fixture.fail_once(|request| request.method == "DELETE", 0, refusal(502, "Bad Gateway"));
    assert!(fixture.try_publish(&report).await.is_err());
    assert_eq!((fixture.publish(&report).await.in_summary, fixture.posts().await.len()), (0, 1));
}
