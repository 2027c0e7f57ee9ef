//! The RabbitMQ queue, through everything that can happen to one broker.

use std::time::{Duration, SystemTime};

use futures::{FutureExt, StreamExt};
use lapin::options::{BasicConsumeOptions, BasicGetOptions, QueueDeclareOptions, QueueDeleteOptions};
use lapin::types::FieldTable;
use lapin::{Channel, Connection, ConnectionProperties};
use reviewfleet_backend::Settlement::{DeadLetter, Done, Requeue};
use reviewfleet_backend::Topic::{self, Jobs};
use reviewfleet_backend::{Error, Queue, RabbitQueue};
use reviewfleet_test_support::certificates::Authority;
use reviewfleet_test_support::servers::RabbitMq;
use tokio::time::timeout;

use crate::queue_suite::{self, assert_drained, finish, message, publish, take};
use crate::{assert_refused, assert_unavailable, eventually, silent_server, within_deadline};

#[test]
fn a_bad_url_is_refused_without_its_password() {
    for url in
        ["", "hunter2", "http://u:hunter2@127.0.0.1", "amqp://u:hunter2@127.0.0.1:port", "amqp://u:p@hunter2/x@h"]
    {
        assert!(!assert_refused(RabbitQueue::connect(url), &["`amqp_url`"]).contains("hunter2"));
    }
}

#[test]
fn a_key_is_not_taken_for_an_authority() {
    let key = Authority::new().issue("server").key;
    assert_refused(RabbitQueue::connect_with("amqps://127.0.0.1", Some(key)), &["`tls.amqp_ca` holds no certificate"]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_broker_is_unavailable() {
    let (_server, address) = silent_server();
    let queue = RabbitQueue::connect(&format!("amqp://{address}/%2f")).unwrap();
    assert_unavailable(queue.publish(Jobs, &message("unheard")).await, "`amqp_url`");
}

#[tokio::test]
async fn it_conforms_and_outlasts_faults() {
    let mut server = RabbitMq::start().await;
    let queue = RabbitQueue::connect(&server.url()).unwrap();
    refuses_a_wrong_login(&server).await;
    refuses_a_queue_of_another_kind(&server, &queue).await;
    verifies_tls(&server).await;
    shows_and_purges_dead_letters(&queue).await;
    keeps_dead_letters(&server, &queue).await;
    gives_messages_a_lifetime(&server, &queue).await;
    queue_suite::run(&queue).await;
    declares_a_deleted_queue_again(&server, &queue).await;
    consumes_through_an_alarm(&server, &queue).await;
    keeps_messages_through_a_crash(&mut server, &queue).await;
    carries_on_with_an_empty_broker(&mut server, &queue).await;
}

async fn operator(server: &RabbitMq) -> Channel {
    Connection::connect(&server.url(), ConnectionProperties::default()).await.unwrap().create_channel().await.unwrap()
}

async fn delete_jobs(server: &RabbitMq) {
    operator(server).await.queue_delete(Jobs.name().into(), QueueDeleteOptions::default()).await.unwrap();
}

async fn refuses_a_wrong_login(server: &RabbitMq) {
    for url in [server.url().replace(":guest@", ":hunter2@"), server.url().replace("%2f", "elsewhere")] {
        let outcome = RabbitQueue::connect(&url).unwrap().ping().await;
        assert!(!assert_refused(outcome, &["password and virtual host in `amqp_url`"]).contains("hunter2"));
    }
}

async fn verifies_tls(server: &RabbitMq) {
    for ca in [None, Some(Authority::new().pem())] {
        let outcome = RabbitQueue::connect_with(&server.tls_url(), ca).unwrap().ping().await;
        assert!(!assert_refused(outcome, &["not trusted", "`tls.amqp_ca`"]).contains("guest"));
    }
    assert_refused(RabbitQueue::connect_with(&server.url(), Some(server.tls.ca_pem())), &["`tls.amqp_ca`", "amqps://"]);

    let queue = RabbitQueue::connect_with(&server.tls_url(), Some(server.tls.ca_pem())).unwrap();
    let mut subscription = queue.subscribe(Jobs, 1);
    publish(&queue, &["private"]).await;
    finish(&mut *subscription, "private").await;
    assert_drained(&queue, subscription).await;
}

async fn shows_and_purges_dead_letters(queue: &RabbitQueue) {
    let (mut subscription, began) = (queue.subscribe(Jobs, 1), SystemTime::now() - Duration::from_secs(1));
    for (number, body) in (1..).zip(["first", "second", "third"]) {
        publish(queue, &[body]).await;
        take(&mut *subscription, body).await.receipt.settle(DeadLetter).await;
        eventually(async || queue.dead_letters().await == Ok(number)).await;
    }
    for _ in 0..2 {
        let (letters, total) = queue.read_dead_letters(2).await.unwrap();
        assert_eq!(letters.iter().map(|letter| &*letter.body).collect::<Vec<_>>(), [&b"first"[..], b"second"]);
        assert_eq!((letters[0].queue.as_deref(), letters[0].reason.as_deref()), (Some(Jobs.name()), Some("rejected")));
        assert!((began..=SystemTime::now()).contains(&letters[0].at.unwrap()));
        assert_eq!(total, 3);
        eventually(async || queue.dead_letters().await == Ok(3)).await;
    }
    assert_eq!(queue.purge_dead_letters().await, Ok(3));
    assert_eq!(queue.read_dead_letters(2).await, Ok((Vec::new(), 0)));
    assert_drained(queue, subscription).await;
}

async fn gives_messages_a_lifetime(server: &RabbitMq, queue: &RabbitQueue) {
    queue.publish(Topic::Done, &message("unheeded")).await.unwrap();
    let got = operator(server).await.basic_get(Topic::Done.name().into(), BasicGetOptions { no_ack: true }).await;
    let lifetime = got.unwrap().unwrap().delivery.properties.expiration().clone().unwrap();
    assert_eq!(lifetime.as_str().parse(), Ok(7 * 24 * 60 * 60 * 1000));
}

async fn refuses_a_queue_of_another_kind(server: &RabbitMq, queue: &RabbitQueue) {
    let classic = FieldTable::default();
    operator(server).await.queue_declare(Jobs.name().into(), QueueDeclareOptions::durable(), classic).await.unwrap();
    assert_refused(queue.publish(Jobs, &message("unwanted")).await, &["reviewfleet.jobs", "delete that queue"]);
    delete_jobs(server).await;
}

async fn keeps_dead_letters(server: &RabbitMq, queue: &RabbitQueue) {
    let mut subscription = queue.subscribe(Jobs, 1);
    publish(queue, &["useless", "endless"]).await;
    take(&mut *subscription, "useless").await.receipt.settle(DeadLetter).await;

    let (channel, options) = (operator(server).await, BasicConsumeOptions { no_ack: true, ..Default::default() });
    let mut dead =
        channel.basic_consume("reviewfleet.dead".into(), "".into(), options, FieldTable::default()).await.unwrap();
    assert_eq!(within_deadline(dead.next()).await.unwrap().unwrap().data, b"useless");

    // The first delivery, and then as many as the limit allows.
    for _ in 0..=100 {
        take(&mut *subscription, "endless").await.receipt.settle(Requeue).await;
    }
    assert_eq!(within_deadline(dead.next()).await.unwrap().unwrap().data, b"endless");
    assert_drained(queue, subscription).await;
}

async fn declares_a_deleted_queue_again(server: &RabbitMq, queue: &RabbitQueue) {
    let mut subscription = queue.subscribe(Jobs, 1);
    publish(queue, &["before"]).await;
    finish(&mut *subscription, "before").await;
    delete_jobs(server).await;
    assert_unavailable(queue.publish(Jobs, &message("returned")).await, "reviewfleet.jobs has vanished");
    publish(queue, &["after"]).await;

    // The broker may not have cancelled the subscription, which then has to notice the silence.
    assert!(subscription.next().now_or_never().is_none());
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(31)).await;
    tokio::time::resume();
    finish(&mut *subscription, "after").await;
    assert_drained(queue, subscription).await;
}

async fn consumes_through_an_alarm(server: &RabbitMq, queue: &RabbitQueue) {
    publish(queue, &["waiting"]).await;
    server.control(&["set_vm_memory_high_watermark", "absolute", "1"]).await;
    // The broker tells only those who publish. The other topic takes the messages that slip through.
    eventually(async || {
        let outcome = timeout(Duration::from_millis(200), queue.publish(Topic::Done, &message("probe"))).await;
        matches!(outcome, Ok(Err(Error::Refused(_))))
    })
    .await;
    assert_refused(queue.ping().await, &["alarm", "more memory or disk"]);
    let mut subscription = queue.subscribe(Jobs, 1);
    finish(&mut *subscription, "waiting").await;

    server.control(&["set_vm_memory_high_watermark", "0.6"]).await;
    eventually(async || queue.ping().await.is_ok()).await;
    assert_drained(queue, subscription).await;
}

async fn keeps_messages_through_a_crash(server: &mut RabbitMq, queue: &RabbitQueue) {
    let mut subscription = queue.subscribe(Jobs, 2);
    publish(queue, &["in hand"]).await;
    let in_hand = take(&mut *subscription, "in hand").await;
    server.kill();
    assert_unavailable(queue.publish(Jobs, &message("lost")).await, "`amqp_url`");
    assert_unavailable(queue.ping().await, "`amqp_url`");

    let (again, ()) = futures::join!(take(&mut *subscription, "in hand"), server.restart());
    // The old receipt has the same delivery tag, and must not touch the new delivery.
    in_hand.receipt.settle(Requeue).await;
    again.receipt.settle(Done).await;
    eventually(async || queue.ping().await.is_ok()).await;
    assert_drained(queue, subscription).await;
}

async fn carries_on_with_an_empty_broker(server: &mut RabbitMq, queue: &RabbitQueue) {
    let mut subscription = queue.subscribe(Jobs, 2);
    publish(queue, &["before", "forgotten"]).await;
    finish(&mut *subscription, "before").await;
    server.restart_empty().await;
    eventually(async || queue.publish(Jobs, &message("after")).await.is_ok()).await;
    finish(&mut *subscription, "after").await;
}
