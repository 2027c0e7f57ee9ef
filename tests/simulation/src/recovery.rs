//! Workers that die or are of no use, and a store that is away or full.

use reviewfleet_domain::ErrorKind;
use reviewfleet_domain::report::FileStatus;
use tokio::time::{Instant, sleep};

use crate::change::{LIGHT, PAIR, change, paths};
use crate::faults::Fault;
use crate::fleet::{Role, SECOND, Setup, Sim};
use crate::provider::Act;

#[tokio::test(start_paused = true)]
async fn an_outage_of_minutes_kills_no_lease() {
    let sim = Sim::usual();
    let id = sim.submit(&change(PAIR, &paths("bug", 6))).await;
    sim.until_called(5, |_| true).await;
    sim.strike(Fault::StoreAway(300 * SECOND));
    let report = sim.finish(&id).await;
    assert_eq!((report.complete, report.usage.unmetered_calls, report.usage.replayed_calls), (true, 0, 0));
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_dead_workers_job_and_a_lost_one_run_again_within_thirty_seconds() {
    for (fault, calls_before, repeats) in [(Fault::KillWorker, 1, 1), (Fault::BrokerEmptied(SECOND), 0, 0)] {
        let sim = Sim::start(Setup { roles: vec![Role::Coordinator, Role::Merger], ..Setup::default() });
        let id = sim.submit(&change(LIGHT, &["shop/code.py"])).await;
        sleep(SECOND).await;
        sim.add(Role::Worker);
        sim.until_called(calls_before, |_| true).await;
        sim.strike(fault);
        let struck = Instant::now();
        sim.until_called(calls_before + 1, |_| true).await;
        assert!((5 * SECOND..30 * SECOND).contains(&struck.elapsed()), "{fault:?}: {:?}", struck.elapsed());
        let report = sim.finish(&id).await;
        assert_eq!((report.complete, sim.repeats(), report.usage.unmetered_calls), (true, repeats, repeats as u64));
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_kills_five_workers_is_given_up_alone() {
    const POISON: &str = "src01/code.py";
    let roles = vec![Role::Coordinator, Role::Merger, Role::Worker];
    let sim = Sim::start(Setup { roles, concurrency: 4, ..Setup::default() });
    sim.script(|call| if call.reads(POISON) { Act::KillWorker } else { Act::Answer });
    let report = sim.review(&change(LIGHT, &paths("src", 8))).await;

    let unread: Vec<_> = report.files.iter().filter(|file| file.status == FileStatus::Unreviewed).collect();
    assert_eq!(unread.iter().map(|file| &file.path).collect::<Vec<_>>(), [POISON]);
    assert!(unread[0].reason.as_ref().unwrap().contains("5 workers died"));
    assert_eq!((sim.count(|call| call.reads(POISON)), sim.leftovers()), (5, Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_lacks_the_model_leaves_the_jobs_to_one_that_has_it() {
    let roles = vec![Role::Coordinator, Role::Merger, Role::WorkerOfAnotherModel];
    let sim = Sim::start(Setup { roles, ..Setup::default() });
    let id = sim.submit(&change(PAIR, &paths("bug", 4))).await;
    sim.watch(&id, |event| event.activity == "waiting for a worker that has openai/m").await.unwrap();
    sleep(120 * SECOND).await;
    assert!(sim.calls().is_empty() && sim.report(&id).await.state.is_running());

    sim.add(Role::Worker);
    let joined = Instant::now();
    assert!(sim.finish(&id).await.complete);
    assert!(joined.elapsed() < 40 * SECOND, "{:?}", joined.elapsed());
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_store_that_refuses_writes_stops_spending_and_the_watch_says_so() {
    let sim = Sim::usual();
    let id = sim.submit(&change(PAIR, &paths("bug", 6))).await;
    sim.until_called(5, |_| true).await;
    sim.strike(Fault::StoreFull(120 * SECOND));
    let struck = Instant::now();

    let error = sim.watch(&id, |_| false).await.unwrap_err();
    assert!(error.kind == ErrorKind::Storage && error.message.contains("give it more memory"), "{error:?}");
    assert!(struck.elapsed() < 5 * SECOND);
    assert_eq!(sim.try_submit(&change(LIGHT, &["shop/code.py"])).await.unwrap_err().kind, ErrorKind::Storage);

    assert!(sim.finish(&id).await.complete);
    assert_eq!(sim.count(|call| (struck + SECOND / 20..struck + 120 * SECOND).contains(&call.started)), 0);
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_was_taken_for_dead_loses_no_further_call() {
    for seed in 0..12 {
        let roles = vec![Role::Coordinator, Role::Merger, Role::Merger, Role::Worker];
        let sim = Sim::start(Setup { seed, roles, concurrency: 8, ..Setup::default() });
        let id = sim.submit(&change(PAIR, &paths("bug", 8))).await;
        sim.until_called(9, |_| true).await;
        sim.strike(Fault::CutOffWorker(20 * SECOND + SECOND * seed as u32 / 12));
        let (report, forfeited) = (sim.finish(&id).await, sim.world().forfeited);
        assert!(report.complete && sim.repeats() <= forfeited, "seed {seed}");
        assert!(report.usage.unmetered_calls as usize <= forfeited, "seed {seed}: {:?}, {forfeited}", report.usage);
    }
}
