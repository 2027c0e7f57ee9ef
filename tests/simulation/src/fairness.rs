//! Each tenant's and each review's share of the workers.

use futures::future::join_all;
use reviewfleet_api::v1::{Submission, TextFile};
use reviewfleet_domain::report::ReviewState;
use tokio::time::{Instant, sleep};

use crate::change::{LIGHT, PAIR, change, on_branch, paths};
use crate::fleet::{Role, SECOND, Setup, Sim};
use crate::tenants::{fleet, of};

/// Adds a reviewer of those paths, whose model no worker has.
fn with_unserved_agent(include: &str, submission: Submission) -> Submission {
    let text = format!("---\nname: money\nmodel: other\ninclude: ['{include}']\n---\nCheck the rounding.\n");
    Submission { base_files: vec![TextFile { path: ".reviewfleet/agents/money.md".into(), text }], ..submission }
}

#[tokio::test(start_paused = true)]
async fn tenants_share_the_workers_evenly_however_many_reviews_each_has() {
    for mergers in 1..=2 {
        let roles = [Setup::default().roles, vec![Role::Merger; mergers - 1]].concat();
        let (shop, bank) = fleet(Setup { concurrency: 4, roles, ..Setup::default() }, "");
        for number in 0..30 {
            shop.submit(&on_branch(&number.to_string(), change(LIGHT, &paths(&format!("shop{number}-"), 10)))).await;
        }
        shop.until_called(20, |_| true).await;
        bank.submit(&of("bank", change(LIGHT, &paths("bank", 99)))).await;
        let (before, started) = (shop.calls().len(), Instant::now());
        shop.until_called(before + 120, |_| true).await;

        let of_bank = shop.calls()[before..].iter().filter(|call| call.prompt.contains("=== bank")).count();
        assert!((48..=72).contains(&of_bank), "{of_bank} of 120 with {mergers} mergers");
        assert!(started.elapsed() < 18 * SECOND, "8 slots took {:?} with {mergers} mergers", started.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn more_reviews_than_slots_all_get_their_turn() {
    let sim = Sim::start(Setup { detached: true, ..Setup::default() });
    let changes: Vec<_> =
        (0..40).map(|n| on_branch(&n.to_string(), change(PAIR, &paths(&format!("r{n}-"), 2)))).collect();
    let reports = join_all(changes.iter().map(|change| sim.review(change))).await;
    assert!(reports.iter().all(|report| report.complete && report.state == ReviewState::AwaitingApproval));
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_small_review_waits_about_one_call_a_step_with_three_reviewers() {
    const PANEL: &str = "level = 'balanced'";
    let roles = vec![Role::Coordinator, Role::Merger, Role::Worker];
    let (shop, bank) = fleet(Setup { concurrency: 16, roles, ..Setup::default() }, "");
    let small = async |name: &str| {
        let started = Instant::now();
        assert!(bank.review(&of("bank", on_branch(name, change(PANEL, &[format!("{name}/code.py")])))).await.complete);
        started.elapsed()
    };
    let alone = small("alone").await;
    let (before, started) = (shop.calls().len(), Instant::now());
    let large = shop.submit(&change(PANEL, &paths("bug", 60))).await;
    shop.until_called(before + 20, |_| true).await;
    let beside = small("beside").await;
    assert!(shop.finish(&large).await.complete);
    let busy_slots = (shop.calls().len() - before) as f64 / started.elapsed().as_secs_f64();
    assert!(beside < alone * 2, "{alone:?} alone, and {beside:?} beside a large review");
    assert!(busy_slots > 12.0, "{busy_slots} of 16 slots were busy, from the questions to the summary");
}

#[tokio::test(start_paused = true)]
async fn a_model_that_no_worker_has_wins_no_larger_share() {
    let (shop, bank) = fleet(Setup { concurrency: 4, ..Setup::default() }, "");
    for number in 0..8 {
        let submission = on_branch(&number.to_string(), change(LIGHT, &paths(&format!("shop{number}-"), 12)));
        shop.submit(&with_unserved_agent("absent/**", submission)).await;
    }
    sleep(2 * SECOND).await;
    bank.submit(&of("bank", change(LIGHT, &paths("bank", 70)))).await;
    let (before, started) = (shop.calls().len(), Instant::now());
    shop.until_called(before + 60, |_| true).await;

    let of_bank = shop.calls()[before..before + 60].iter().filter(|call| call.prompt.contains("=== bank")).count();
    assert!((24..=36).contains(&of_bank), "{of_bank} of 60");
    assert!(started.elapsed() < 10 * SECOND, "8 slots took {:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn jobs_that_no_worker_can_run_leave_every_slot_to_others() {
    let (shop, bank) = fleet(Setup { concurrency: 4, ..Setup::default() }, "");
    let only_agent = format!("{LIGHT}\nreviewers = ['money']");
    for number in 0..4 {
        let submission = on_branch(&number.to_string(), change(&only_agent, &paths("shop", 12)));
        shop.submit(&with_unserved_agent("**", submission)).await;
    }
    bank.submit(&of("bank", change(LIGHT, &paths("bank", 40)))).await;
    let started = Instant::now();
    shop.until_called(40, |_| true).await;
    assert!(started.elapsed() < 7 * SECOND, "8 slots took {:?}", started.elapsed());
}
