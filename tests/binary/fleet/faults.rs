//! Each fault strikes with calls in flight. The report and the bill are then compared with an undisturbed run's.

use serde_json::Value;

use crate::harness::changes::{patch, six_chunks};
use crate::harness::fleet::{Fleet, ROLES};
use crate::harness::{CONCURRENCY, Run, Running, Sandbox};

struct Undisturbed {
    diff: String,
    substance: Value,
    /// What the fleet's model will have been asked by the end.
    calls: usize,
}

impl Undisturbed {
    fn review(&self, fleet: &Fleet) -> Run {
        fleet.client("review --diff -").stdin(self.diff.as_str())
    }

    async fn compare(&self, fleet: &Fleet, client: Running, paid_twice: usize) {
        assert_eq!(client.finish().await.report(1).substance(), self.substance);
        assert_eq!(fleet.sandbox.calls(), self.calls + paid_twice);
    }
}

/// Returns with calls held in flight and a client watching.
async fn begin(fleet: &Fleet, name: &str) -> (Undisturbed, Running) {
    let (diff, alone) = (patch(&six_chunks(name)), Sandbox::new().await);
    let substance = alone.json("review --diff -").stdin(diff.as_str()).await.report(1).substance();
    let undisturbed = Undisturbed { diff, substance, calls: fleet.sandbox.calls() + alone.calls() };
    let mut client = fleet.sandbox.start_held(undisturbed.review(fleet)).await;
    client.wait_for_stderr("reading chunks").await;
    (undisturbed, client)
}

pub async fn a_rolling_restart_costs_nothing(fleet: &mut Fleet) {
    let (undisturbed, client) = begin(fleet, "rolling").await;
    for role in ["coordinator", "merger"] {
        let old = fleet.take(role).process;
        old.signal("TERM");
        old.finish().await.exits(0);
        fleet.add(role).await;
    }
    let old = fleet.take("worker");
    old.process.signal("TERM");
    old.wait_for("/readyz", 503).await;
    old.wait_for("/healthz", 200).await;
    fleet.add("worker").await;
    fleet.sandbox.model.release();
    old.process.finish().await.exits(0);
    undisturbed.compare(fleet, client, 0).await;
}

pub async fn killing_every_service_costs_the_calls_in_flight(fleet: &mut Fleet) {
    let (undisturbed, client) = begin(fleet, "killed").await;
    for role in ROLES {
        let old = fleet.take(role).process;
        old.signal("KILL");
        old.finish().await;
    }
    fleet.sandbox.model.release();
    for role in ROLES {
        fleet.add(role).await;
    }
    undisturbed.compare(fleet, client, CONCURRENCY).await;
}

pub async fn a_redis_restart_costs_nothing(fleet: &mut Fleet) {
    let (undisturbed, client) = begin(fleet, "store").await;
    fleet.redis.kill();
    fleet.sandbox.model.release();
    fleet.wait_for_all("/readyz", 503).await;
    fleet.wait_for_all("/healthz", 200).await;
    fleet.redis.restart().await;
    undisturbed.compare(fleet, client, 0).await;
    fleet.wait_for_all("/readyz", 200).await;
}

pub async fn a_broker_that_comes_back_empty_costs_nothing(fleet: &mut Fleet) {
    let (undisturbed, client) = begin(fleet, "broker").await;
    fleet.rabbitmq.kill();
    fleet.sandbox.model.release();
    fleet.wait_for_all("/readyz", 503).await;
    fleet.rabbitmq.restart_empty().await;
    undisturbed.compare(fleet, client, 0).await;
    fleet.wait_for_all("/readyz", 200).await;
}

pub async fn a_redis_that_refuses_writes_stops_the_spending(fleet: &Fleet) {
    let (undisturbed, client) = begin(fleet, "full").await;
    let in_flight = fleet.sandbox.calls();
    fleet.redis.command(&["CONFIG", "SET", "maxmemory", "1"]).await;
    fleet.sandbox.model.release();
    client.finish().await.fails("storage", &["Redis", "maxmemory"]);
    assert_eq!(fleet.sandbox.calls(), in_flight);

    fleet.redis.command(&["CONFIG", "SET", "maxmemory", "0"]).await;
    undisturbed.compare(fleet, undisturbed.review(fleet).start(), 0).await;
}
