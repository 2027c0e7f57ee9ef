//! A fleet on a Redis with Sentinels, and what else its operator does with Redis and RabbitMQ.

use reviewfleet_backend::{Message, Queue, RabbitQueue, Topic};
use reviewfleet_test_support::sentinels::{PASSWORD, SENTINEL_PASSWORD, SentinelGroup};
use reviewfleet_test_support::servers::{Redis, free_port};
use reviewfleet_test_support::shared::Shared;

use crate::harness::changes::{patch, six_chunks};
use crate::harness::fleet::{Fleet, ROLES};
use crate::harness::{Sandbox, until};

async fn start() -> (Fleet, SentinelGroup) {
    let group = SentinelGroup::start().await;
    let fleet = Fleet::start(vec![
        ("REVIEWFLEET_REDIS_URL", group.url()),
        ("REVIEWFLEET_REDIS_SENTINELS", group.sentinel_urls().join(",")),
        ("REVIEWFLEET_TLS__REDIS_CA", group.tls.ca.display().to_string()),
    ])
    .await;
    (fleet, group)
}

/// The tests take turns on one fleet, and may not depend on their order.
fn on_sentinels(test: impl AsyncFnOnce(&Fleet, &mut SentinelGroup)) {
    static FLEET: Shared<(Fleet, SentinelGroup)> = Shared::unstarted();
    FLEET.run(start, async |(fleet, group)| {
        test(fleet, group).await;
        assert!(!fleet.logs().contains(PASSWORD) && !fleet.logs().contains(SENTINEL_PASSWORD));
    });
}

/// The master dies with some answers stored and others on their way.
#[test]
fn a_review_survives_the_death_of_the_master() {
    on_sentinels(async |fleet, group| {
        let (diff, alone) = (patch(&six_chunks("failover")), Sandbox::new().await);
        let substance = alone.json("review --diff -").stdin(diff.as_str()).await.report(1).substance();

        let before = fleet.sandbox.calls();
        let client = fleet.sandbox.start_held(fleet.client("review --diff -").stdin(diff.as_str())).await;
        let (model, first_calls) = (&fleet.sandbox.model, fleet.sandbox.calls());
        model.release();
        model.wait_for_calls(first_calls + 1).await;
        model.hold();
        let master = group.master().await;
        group.servers[master].kill();
        model.release();

        assert_eq!(client.finish().await.report(1).substance(), substance);
        assert_eq!((fleet.sandbox.calls() - before, fleet.sandbox.calls_paid_twice()), (alone.calls(), 0));
        fleet.wait_for_all("/readyz", 200).await;
        assert_every_key_expires(group).await;
    });
}

#[test]
fn every_key_expires() {
    on_sentinels(async |fleet, group| {
        fleet.client("review --diff -").stdin(patch(&six_chunks("expiring"))).await.exits(1);
        assert_every_key_expires(group).await;
    });
}

async fn assert_every_key_expires(group: &SentinelGroup) {
    let info = group.servers[group.master().await].command(&["INFO", "keyspace"]).await;
    let count = |name: &str| info.split([':', ',']).find_map(|field| field.strip_prefix(name)?.parse::<usize>().ok());
    assert!(count("keys=") > Some(6) && count("keys=") == count("expires="), "{info}");
}

#[test]
fn dead_letters_are_shown_and_purged() {
    on_sentinels(async |fleet, _| {
        let run = |line: &str| {
            (fleet.sandbox.bare(line))
                .env("REVIEWFLEET_AMQP_URL", fleet.rabbitmq.tls_url())
                .env("REVIEWFLEET_TLS__AMQP_CA", &fleet.rabbitmq.tls.ca)
        };
        let queue = RabbitQueue::connect(&fleet.rabbitmq.url()).unwrap();
        let body = format!("\x1b[2J\n::error::{}", "x".repeat(5_000));
        queue.publish(Topic::Jobs, &Message { body: body.clone().into(), ..Message::default() }).await.unwrap();
        let is_there = async || until("a dead letter", async || queue.dead_letters().await == Ok(1)).await;

        is_there().await;
        let text = run("dead-letters").await.exits(0).prints("reviewfleet.jobs  a service could not read it").stdout;
        assert!(text.lines().count() == 3 && text.len() < 2_000 && !text.contains('\x1b'), "{text}");
        is_there().await;
        let shown = run("dead-letters --format json").await.exits(0).value();
        let letter = &shown["dead_letters"][0];
        assert!(shown["total"] == 1 && letter["reason"] == "rejected" && letter["bytes"] == body.len(), "{shown}");
        assert!(humantime::parse_rfc3339(letter["time"].as_str().unwrap()).is_ok());
        is_there().await;
        run("dead-letters --purge").await.exits(0).prints("Deleted 1 dead letter.");
        run("dead-letters").await.exits(0).prints("There are no dead letters.");
    });
}

#[tokio::test]
async fn services_refuse_a_redis_that_would_lose_paid_work() {
    let (sandbox, mut redis) = (Sandbox::new().await, Redis::start_with("appendonly no\nappendfsync everysec").await);
    let url = redis.url();
    let service = |role: &str| {
        (sandbox.json(role))
            .env("REVIEWFLEET_REDIS_URL", &url)
            .env("REVIEWFLEET_AMQP_URL", format!("amqp://127.0.0.1:{}", free_port()))
            .env("REVIEWFLEET_HTTP_LISTEN", format!("127.0.0.1:{}", free_port()))
    };
    for role in ROLES {
        service(role).await.fails("config", &["appendonly yes", "appendfsync always", "redis_may_lose_data"]);
    }

    redis.kill();
    let mut early = service("merger").start();
    early.wait_for_stderr("has started").await;
    redis.restart().await;
    early.wait_for_stderr("redis_may_lose_data").await;
    assert_eq!(redis.command(&["DBSIZE"]).await, "0");

    let mut daring = service("merger").env("REVIEWFLEET_REDIS_MAY_LOSE_DATA", "true").start();
    daring.wait_for_stderr("since it lacks `appendonly yes`").await;
    daring.wait_for_stderr("has started").await;
}
