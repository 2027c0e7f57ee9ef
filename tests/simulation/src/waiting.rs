//! Waiting for a change in the store, and following the ends of reviews.

use futures::future::join_all;
use tokio::time::{Instant, sleep, timeout};

use crate::change::{LIGHT, change, on_branch};
use crate::faults::Fault;
use crate::fleet::{Role, SECOND, Setup, Sim};

#[tokio::test(start_paused = true)]
async fn idle_watchers_cost_the_store_little() {
    let sim = Sim::start(Setup { roles: vec![Role::Coordinator], ..Setup::default() });
    let id = sim.submit(&change(LIGHT, &["a/code.py"])).await;
    let count_requests = async {
        sleep(30 * SECOND).await;
        let before = sim.world().steps;
        sleep(60 * SECOND).await;
        // Each request is two steps: there and back.
        (sim.world().steps - before) / 2
    };
    tokio::select! {
        biased;
        ended = join_all((0..100).map(|_| sim.watch(&id, |_| false))) => panic!("the watchers ended: {ended:?}"),
        requests = count_requests => assert!(requests / 60 <= 50, "{requests} requests in a minute"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_follower_hears_at_once_of_each_review_that_ends() {
    let sim = Sim::usual();
    let mut endings = sim.connection(Role::Coordinator).unwrap().state().follow_endings();
    for name in ["one", "two"] {
        let submission = on_branch(name, change(LIGHT, &[format!("{name}/code.py")]));
        let ((id, watched), (ended, heard)) =
            tokio::join!(async { (sim.review(&submission).await.id, Instant::now()) }, async {
                (endings.next().await.unwrap(), Instant::now())
            });
        assert!(ended.id == id && heard < watched + SECOND / 10, "{name}");
    }
    assert!(timeout(600 * SECOND, endings.next()).await.is_err(), "each ending is heard once");
}

#[tokio::test(start_paused = true)]
async fn a_follower_that_was_cut_off_catches_up() {
    let sim = Sim::usual();
    let mut endings = sim.connection(Role::Coordinator).unwrap().state().follow_endings();
    let id = sim.review(&change(LIGHT, &["a/code.py"])).await.id;
    sim.strike(Fault::StoreAway(600 * SECOND));
    assert!(endings.next().await.is_err());
    sleep(600 * SECOND).await;
    assert_eq!(endings.next().await.unwrap().id, id);
}
