//! Caps, and the sharing of a fleet.

use reviewfleet_api::v1::Submission;
use reviewfleet_review::report::{FileStatus, StopCause, Verdict};
use tokio::time::Instant;

use crate::change::{LIGHT, PAIR, change, on_branch, paths};
use crate::client::suggested;
use crate::fleet::{SECOND, Setup, Sim};
use crate::provider::Act;

#[tokio::test(start_paused = true)]
async fn a_cap_buys_the_riskiest_code_first_and_in_parallel() {
    let sim = Sim::start(Setup { concurrency: 4, ..Setup::default() });
    let files =
        [paths("docs/a", 4).iter().map(|path| format!("{path}.md")).collect(), paths("src", 20), paths("x/auth/", 6)];
    let report = sim.review(&Submission { max_cost: Some(0.6), ..change(LIGHT, &files.concat()) }).await;

    let read = |part| {
        report.files.iter().filter(|file| file.path.contains(part) && file.status == FileStatus::Reviewed).count()
    };
    assert_eq!((report.verdict, read("auth"), read("docs")), (Verdict::Incomplete, 6, 0));
    assert!(sim.count(|call| call.in_flight >= 4) > 0);
    assert!((0.4..=0.6).contains(&sim.bill().cost.dollars()), "{:?}", sim.bill());
    assert_eq!(sim.count(|call| call.pass == "summary"), 0);
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_cap_holds_when_every_call_costs_all_that_it_can() {
    for max_cost in [0.0, 0.15, 0.3, 0.5, 0.9, 1.4] {
        let sim = Sim::start(Setup { concurrency: 8, ..Setup::default() });
        sim.script(|_| Act::Splurge);
        let report = sim.review(&Submission { max_cost: Some(max_cost), ..change(PAIR, &paths("bug", 8)) }).await;
        assert_eq!(report.stop.unwrap().cause, StopCause::CostCap);
        assert!(sim.bill().cost.dollars() <= max_cost, "{:?} under {max_cost}", sim.bill());
        sim.assert_clean();
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_cap_holds_across_resumes_and_the_suggested_one_finishes_the_review() {
    for (policy, cap) in [(PAIR, 1_000), (PAIR, 30_000), (LIGHT, 1_000), (LIGHT, 10_000), (LIGHT, 30_000)] {
        let sim = Sim::usual();
        let capped = |cap| Submission { max_tokens: Some(cap), ..change(policy, &paths("bug", 20)) };
        sim.review(&capped(cap)).await;
        let stopped = sim.review(&capped(cap)).await;
        assert_eq!(stopped.stop.as_ref().unwrap().cause, StopCause::TokenCap);
        assert!(sim.bill().tokens as u64 <= cap);

        let finished = sim.review(&capped(suggested(&stopped, "--max-tokens") as u64)).await;
        assert_eq!((finished.stop, finished.id), (None, stopped.id), "{policy} under {cap}");
        assert_eq!(finished.usage.charged_tokens, sim.bill().tokens as u64);
        sim.assert_clean();
    }
}

#[tokio::test(start_paused = true)]
async fn a_cap_that_is_suggested_before_any_chunk_is_read_leaves_room_for_verification() {
    let sim = Sim::start(Setup { concurrency: 16, detached: true, ..Setup::default() });
    let capped = |cap| Submission { max_tokens: Some(cap), ..change(LIGHT, &paths("bug", 80)) };
    let stopped = sim.review(&capped(1_000)).await;
    assert_eq!(sim.review(&capped(suggested(&stopped, "--max-tokens") as u64)).await.stop, None);
}

#[tokio::test(start_paused = true)]
async fn a_small_review_overtakes_a_large_one() {
    let sim = Sim::start(Setup { concurrency: 4, ..Setup::default() });
    let large = sim.submit(&change(PAIR, &paths("large", 99))).await;
    sim.until_called(20, |_| true).await;

    let started = Instant::now();
    let small = sim.review(&on_branch("small", change(PAIR, &["shop/code.py"]))).await;
    assert!(small.complete && started.elapsed() < 10 * SECOND, "{:?}", started.elapsed());
    assert!(sim.report(&large).await.state.is_running());
}
