//! What every Queue does. The cases run in turn on one queue, since a broker is slow to start.

use std::collections::BTreeSet;

use futures::FutureExt;
use futures::future::try_join_all;
use reviewfleet_backend::Settlement::{DeadLetter, Done, Requeue};
use reviewfleet_backend::Topic::{self, Jobs};
use reviewfleet_backend::{Delivery, LocalQueue, Message, Queue, Subscription};

use crate::within_deadline;

#[tokio::test(start_paused = true)]
async fn the_local_queue_conforms() {
    run(&LocalQueue::default()).await;
}

#[tokio::test(start_paused = true)]
async fn clones_of_the_local_queue_share_it() {
    let queue = LocalQueue::default();
    publish(&queue.clone(), &["shared"]).await;
    finish(&mut *queue.subscribe(Jobs, 1), "shared").await;
}

pub async fn run(queue: &dyn Queue) {
    queue.ping().await.unwrap();
    carries_messages_by_topic(queue).await;
    delivers_again_until_settled_for_good(queue).await;
    holds_no_more_than_the_prefetch(queue).await;
    hands_back_only_what_it_has_not_yielded(queue).await;
    loses_nothing_to_a_cancelled_wait(queue).await;
    takes_concurrent_publishes(queue).await;
}

pub fn message(body: &str) -> Message {
    Message { body: body.into(), headers: [("traceparent".into(), format!("of {body}"))].into() }
}

pub async fn publish(queue: &dyn Queue, bodies: &[&str]) {
    for body in bodies {
        queue.publish(Jobs, &message(body)).await.unwrap();
    }
}

pub async fn take(subscription: &mut dyn Subscription, body: &str) -> Delivery {
    let delivery = within_deadline(subscription.next()).await;
    assert_eq!(delivery.message, message(body));
    delivery
}

pub async fn finish(subscription: &mut dyn Subscription, body: &str) {
    take(subscription, body).await.receipt.settle(Done).await;
}

/// A new message comes first only if nothing else waits.
pub async fn assert_drained(queue: &dyn Queue, mut subscription: Box<dyn Subscription>) {
    publish(queue, &["last"]).await;
    finish(&mut *subscription, "last").await;
}

async fn carries_messages_by_topic(queue: &dyn Queue) {
    let headers = [("empty".into(), String::new()), ("é".into(), "ü".repeat(300))].into();
    let messages = [(Topic::Done, Message::default()), (Jobs, Message { body: (0..=255).collect(), headers })];
    for (topic, message) in &messages {
        queue.publish(*topic, message).await.unwrap();
    }
    for (topic, message) in messages.into_iter().rev() {
        let delivery = within_deadline(queue.subscribe(topic, 0).next()).await;
        assert_eq!(delivery.message, message);
        delivery.receipt.settle(Done).await;
    }
}

async fn delivers_again_until_settled_for_good(queue: &dyn Queue) {
    let mut subscription = queue.subscribe(Jobs, 1);
    for last_word in [Done, DeadLetter] {
        publish(queue, &["stubborn"]).await;
        take(&mut *subscription, "stubborn").await.receipt.settle(Requeue).await;
        drop(take(&mut *subscription, "stubborn").await);
        take(&mut *subscription, "stubborn").await.receipt.settle(last_word).await;
    }
    assert_drained(queue, subscription).await;
}

async fn holds_no_more_than_the_prefetch(queue: &dyn Queue) {
    publish(queue, &["1", "2", "3"]).await;
    let mut busy = queue.subscribe(Jobs, 2);
    let (first, second) = (take(&mut *busy, "1").await, take(&mut *busy, "2").await);
    assert!(busy.next().now_or_never().is_none());
    let mut idle = queue.subscribe(Jobs, 1);
    let third = take(&mut *idle, "3").await;

    publish(queue, &["4"]).await;
    first.receipt.settle(Done).await;
    finish(&mut *busy, "4").await;
    second.receipt.settle(Done).await;
    third.receipt.settle(Done).await;
}

async fn hands_back_only_what_it_has_not_yielded(queue: &dyn Queue) {
    publish(queue, &["yielded", "prefetched"]).await;
    let mut leaving = queue.subscribe(Jobs, 10);
    let yielded = take(&mut *leaving, "yielded").await;
    drop(leaving);

    let mut staying = queue.subscribe(Jobs, 10);
    finish(&mut *staying, "prefetched").await;
    publish(queue, &["later"]).await;
    finish(&mut *staying, "later").await;
    yielded.receipt.settle(Done).await;
    assert_drained(queue, staying).await;
}

async fn loses_nothing_to_a_cancelled_wait(queue: &dyn Queue) {
    let mut subscription = queue.subscribe(Jobs, 1);
    assert!(subscription.next().now_or_never().is_none());
    publish(queue, &["awaited"]).await;
    let delivery = within_deadline(async {
        loop {
            match subscription.next().now_or_never() {
                Some(delivery) => return delivery,
                None => tokio::task::yield_now().await,
            }
        }
    })
    .await;
    assert_eq!(delivery.message, message("awaited"));
    delivery.receipt.settle(Done).await;
    assert_drained(queue, subscription).await;
}

async fn takes_concurrent_publishes(queue: &dyn Queue) {
    let messages: Vec<Message> = (0..500).map(|number| message(&number.to_string())).collect();
    let mut subscription = queue.subscribe(Jobs, 16);
    let receiving = async {
        let mut bodies = BTreeSet::new();
        for _ in &messages {
            let delivery = within_deadline(subscription.next()).await;
            bodies.insert(delivery.message.body);
            delivery.receipt.settle(Done).await;
        }
        bodies
    };
    let publishing = try_join_all(messages.iter().map(|message| queue.publish(Jobs, message)));
    let (bodies, published) = futures::join!(receiving, publishing);
    published.unwrap();
    assert_eq!(bodies, messages.into_iter().map(|message| message.body).collect());
    assert_drained(queue, subscription).await;
}
