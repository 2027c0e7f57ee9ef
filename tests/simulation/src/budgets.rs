//! Caps, and the sharing of a fleet.

use reviewfleet_api::v1::{self, Submission};
use reviewfleet_domain::report::{FileStatus, Report, StopCause, Verdict};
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

#[tokio::test(start_paused = true)]
async fn no_call_starts_after_one_has_passed_its_reservation() {
    let sim = Sim::usual();
    sim.script(|_| Act::Overrun);
    let report = sim.review(&change(LIGHT, &paths("src", 20))).await;
    assert!(report.stop.unwrap().message.contains("model.max_output_tokens"));
    assert_eq!(sim.calls().len(), 4, "those that were in flight together");
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_cap_above_the_ceiling_is_said_to_be_lowered_and_is_never_advised() {
    let sim = Sim::start(Setup { ceiling: Some(0.5), ..Setup::default() });
    let asking = |max_cost| Submission { max_cost: Some(max_cost), ..change(LIGHT, &paths("src", 40)) };
    let under = sim.review(&asking(0.3)).await;
    assert_eq!((suggested(&under, "--max-cost"), under.degradations), (0.5, Vec::new()));

    let request = v1::SubmitReviewRequest { submission: Some(asking(9.0)) };
    let accepted = sim.call(|mut stub| async move { stub.submit_review(request).await }).await.unwrap().into_inner();
    let above = sim.finish(&accepted.review_id).await;
    assert!(accepted.notices[0].contains("$0.50, not the $9.00"), "{accepted:?}");
    assert_eq!(above.degradations[0].message, accepted.notices[0]);
    let advice = above.stop.unwrap().message;
    assert!(advice.contains("operator") && !advice.contains("--max-cost"), "{advice}");
}

#[tokio::test(start_paused = true)]
async fn the_bills_of_whole_reviews_correct_the_next_estimate() {
    let sim = Sim::usual();
    let mut reports = Vec::new();
    for name in ["a", "b", "c", "d", "e", "f"] {
        reports.push(sim.review(&on_branch(name, change(LIGHT, &paths(name, 3)))).await);
    }
    let error = |report: &Report| (report.estimate.cost_usd.unwrap() / report.usage.cost_usd.unwrap() - 1.0).abs();
    assert!(reports[0].estimate.recent_reviews == 0 && reports[5].estimate.recent_reviews >= 3);
    assert!(
        error(&reports[5]) < 0.05 && error(&reports[0]) > 0.05,
        "{:?}",
        reports.iter().map(error).collect::<Vec<_>>()
    );
}
