//! Rate limits, refusals, and passes that fail.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::report::{FileStatus, ReviewState, Verdict};
use reviewfleet_model::{Charge, FailureKind};
use reviewfleet_state::Limits;

use crate::change::{LIGHT, PAIR, change, paths};
use crate::faults::Fault;
use crate::fleet::{SECOND, Setup, Sim};
use crate::provider::{Act, Call, fail};

fn overloaded() -> Act {
    fail(FailureKind::Transient, Charge::Nothing, None)
}

#[tokio::test(start_paused = true)]
async fn retry_after_holds_back_every_worker() {
    let (sim, mut calls) = (Sim::usual(), 0);
    sim.script(move |_| {
        calls += 1;
        if calls == 6 { fail(FailureKind::RateLimited, Charge::Nothing, Some(30 * SECOND)) } else { Act::Answer }
    });
    assert!(sim.review(&change(LIGHT, &paths("src", 16))).await.complete);

    let limited = &sim.calls()[5];
    // A call that was claimed before the store had the news still goes out.
    let quiet = limited.started + SECOND / 20..limited.started + 30 * SECOND;
    assert_eq!(sim.count(|call| quiet.contains(&call.started)), 0);
    assert!(sim.count(|call| call.started >= quiet.end && call.worker != limited.worker) > 0);
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn the_limit_on_calls_in_flight_is_for_the_whole_fleet() {
    let limits = Limits { in_flight: Some(3), ..Limits::default() };
    let sim = Sim::start(Setup { limits, concurrency: 4, ..Setup::default() });
    assert!(sim.review(&change(PAIR, &paths("src", 10))).await.complete);
    assert_eq!(sim.calls().iter().map(|call| call.in_flight).max(), Some(3));
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn the_limit_on_tokens_per_minute_is_for_the_whole_fleet_and_outlasts_an_outage() {
    for outage in [0, 100] {
        let limits = Limits { tokens_per_minute: Some(10_000), ..Limits::default() };
        let sim = Sim::start(Setup { limits, detached: true, concurrency: 4, ..Setup::default() });
        let id = sim.submit(&change(LIGHT, &paths("src", 16))).await;
        sim.until_called(1, |_| true).await;
        sim.strike(Fault::StoreFull(outage * SECOND));
        assert!(sim.finish(&id).await.complete);

        let calls = sim.calls();
        let minute_from = |first: &Call| {
            let within =
                calls.iter().filter(|call| (first.started..first.started + 60 * SECOND).contains(&call.started));
            within.map(|call| call.billed.tokens).sum::<i64>()
        };
        let busiest = calls.iter().map(minute_from).max().unwrap();
        assert!((6_000..=10_000).contains(&busiest), "{busiest} tokens in a minute, with an outage of {outage} s");
        sim.assert_clean();
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_key_or_an_empty_account_is_not_retried_and_keeps_what_is_done() {
    for (failure, error) in [(FailureKind::Auth, ErrorKind::Auth), (FailureKind::Credit, ErrorKind::Credit)] {
        let (sim, submission, mut calls) = (Sim::usual(), change(LIGHT, &paths("src", 16)), 0);
        sim.script(move |_| {
            calls += 1;
            if calls > 5 { fail(failure, Charge::Nothing, None) } else { Act::Answer }
        });
        let failed = sim.review(&submission).await;
        assert_eq!((failed.state, failed.stop.unwrap().error.unwrap().kind), (ReviewState::Failed, error));
        assert_eq!(failed.files.iter().filter(|file| file.status == FileStatus::Reviewed).count(), 5);
        assert!(sim.count(|call| call.failed) <= 4, "no more than the fleet has slots");

        sim.script(|_| Act::Answer);
        assert!(sim.review(&submission).await.complete);
        sim.assert_clean();
    }
}

#[tokio::test(start_paused = true)]
async fn a_chunk_that_always_fails_spoils_nothing_and_is_retried_by_the_next_run() {
    const BAD: &str = "bug01/code.py";
    for act in [overloaded(), fail(FailureKind::Rejected, Charge::Nothing, None), Act::Say("")] {
        let (sim, submission) = (Sim::usual(), change(LIGHT, &paths("bug", 5)));
        sim.script(move |call| if call.reads(BAD) { act.clone() } else { Act::Answer });
        let report = sim.review(&submission).await;
        let unread: Vec<_> = report.files.iter().filter(|file| file.status == FileStatus::Unreviewed).collect();
        assert_eq!((report.verdict, report.findings.len()), (Verdict::Incomplete, 4));
        assert_eq!(unread.iter().map(|file| &file.path).collect::<Vec<_>>(), [BAD]);
        assert!(sim.started.elapsed() < 120 * SECOND);

        sim.script(|_| Act::Answer);
        let before = sim.calls().len();
        let again = sim.review(&submission).await;
        assert_eq!((again.id, again.complete, again.findings.len()), (report.id, true, 5));
        let passes: Vec<String> = sim.calls().drain(before..).map(|call| call.pass).collect();
        assert_eq!(passes, ["findings", "rulings", "summary"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_run_retries_every_failed_pass_but_the_questions() {
    let cases = [
        ("sweep", "sweep", 1),
        ("rulings", "verification", 1),
        ("summary", "synthesis", 1),
        ("questions", "questions", 0),
    ];
    for (pass, name, retries) in cases {
        for act in [overloaded(), Act::Say("Sorry.")] {
            let (sim, submission) = (Sim::usual(), change("level = 'light'\ndepth = 3", &["shop/bug.py"]));
            sim.script(move |call| if call.pass == pass { act.clone() } else { Act::Answer });
            let report = sim.review(&submission).await;
            assert_eq!((report.verdict, report.complete), (Verdict::Hold, true), "{pass}");
            assert!(report.degradations.iter().any(|degradation| degradation.pass == name), "{pass}");

            sim.script(|_| Act::Answer);
            let before = sim.count(|call| call.pass == pass);
            let again = sim.review(&submission).await;
            assert_eq!(sim.count(|call| call.pass == pass) - before, retries, "{pass}");
            assert_eq!(
                (again.degradations.len(), sim.count(|call| call.pass == "findings")),
                (1 - retries, 1),
                "{pass}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_the_store_does_not_use_up_the_patience_for_a_provider() {
    let (sim, mut calls) = (Sim::usual(), 0);
    sim.script(move |_| {
        calls += 1;
        if calls <= 2 { overloaded() } else { Act::Answer }
    });
    let id = sim.submit(&change(LIGHT, &["shop/code.py"])).await;
    sim.until_called(1, |_| true).await;
    tokio::time::sleep(SECOND / 10).await;
    sim.strike(Fault::StoreAway(60 * SECOND));
    assert!(sim.finish(&id).await.complete);
}
