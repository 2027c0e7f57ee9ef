//! Consumes one topic, through any number of outages.

use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use lapin::options::{BasicAckOptions, BasicCancelOptions, BasicConsumeOptions, BasicQosOptions, BasicRejectOptions};
use lapin::types::FieldTable;
use lapin::{Acker, Channel, Consumer};
use tokio::runtime::Handle;

use super::broker::{Broker, DEAD_LETTERS, DELIVERY_LIMIT};
use crate::link::OutageLog;
use crate::prefetch::{Prefetch, Slot};
use crate::retry::Pauses;
use crate::{Delivery, Message, Receipt, Result, Settlement, Subscription, Topic};

const LONGEST_SETTLEMENT: Duration = Duration::from_secs(5);
/// RabbitMQ 3.10 forgets a consumer without telling it when its queue is deleted and at once declared again.
/// So a subscription that has nothing in hand and hears nothing for this long starts afresh.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const REQUEUE: BasicRejectOptions = BasicRejectOptions { requeue: true };

/// A stream keeps its work in progress when a wait for its next item is cancelled.
pub(super) struct RabbitSubscription(BoxStream<'static, Delivery>);

impl RabbitSubscription {
    pub(super) fn new(broker: Broker, topic: Topic, prefetch: u16) -> Self {
        let outages = OutageLog::new(format!("consuming {}", topic.name()));
        let subscriber = Subscriber { broker, topic, prefetch: Prefetch::new(prefetch), outages, feed: None };
        Self(stream::unfold(subscriber, async |mut subscriber| Some((subscriber.next().await, subscriber))).boxed())
    }
}

#[async_trait]
impl Subscription for RabbitSubscription {
    async fn next(&mut self) -> Delivery {
        match self.0.next().await {
            Some(delivery) => delivery,
            None => std::future::pending().await,
        }
    }
}

struct Subscriber {
    broker: Broker,
    topic: Topic,
    /// The broker's own count starts again with each connection, while older deliveries may still be in hand.
    prefetch: Prefetch,
    outages: OutageLog,
    feed: Option<Feed>,
}

impl Subscriber {
    async fn next(&mut self) -> Delivery {
        let slot = self.prefetch.slot().await;
        let mut pauses = Pauses::for_outage();
        loop {
            let Ok(received) = tokio::time::timeout(LONGEST_SILENCE, self.receive()).await else {
                // The one slot is that of this wait.
                self.feed.take_if(|_| self.prefetch.slots_taken() == 1);
                continue;
            };
            match received {
                Ok((channel, delivery)) => {
                    if times_returned(&delivery).is_some_and(|times| times >= DELIVERY_LIMIT) {
                        let topic = self.topic.name();
                        tracing::warn!("a message keeps returning to {topic}; next time it goes to {DEAD_LETTERS}");
                    }
                    let message = Message { headers: headers(&delivery).collect(), body: delivery.data };
                    let receipt = RabbitReceipt { acker: delivery.acker, channel, _slot: slot };
                    return Delivery { message, receipt: Box::new(receipt) };
                }
                Err(error) => {
                    self.feed = None;
                    self.outages.failed(&error);
                    pauses.wait().await;
                }
            }
        }
    }

    async fn receive(&mut self) -> Result<(Channel, lapin::message::Delivery)> {
        let feed = match &mut self.feed {
            Some(feed) => feed,
            closed => {
                let opened = self.broker.ask(Feed::open(&self.broker, self.topic, self.prefetch.limit));
                closed.insert(self.outages.note(opened.await)?)
            }
        };
        match feed.consumer.next().await {
            Some(Ok(delivery)) if feed.channel.status().connected() => Ok((feed.channel.clone(), delivery)),
            // The broker has taken back what was prefetched.
            Some(Ok(_)) => Err(self.broker.unavailable("the connection was lost")),
            Some(Err(error)) => Err(self.broker.explain(&error)),
            None => Err(self.broker.unavailable("it cancelled the subscription")),
        }
    }
}

fn times_returned(delivery: &lapin::message::Delivery) -> Option<i64> {
    delivery.properties.headers().as_ref()?.inner().get("x-delivery-count")?.as_long_long_int()
}

/// Leaves out what the broker adds, all of which starts with `x-`.
fn headers(delivery: &lapin::message::Delivery) -> impl Iterator<Item = (String, String)> {
    let all = delivery.properties.headers().iter().flat_map(FieldTable::inner);
    all.filter(|(name, _)| !name.as_str().starts_with("x-"))
        .filter_map(|(name, value)| Some((name.to_string(), value.as_long_string()?.to_string())))
}

/// A consumer on a connection of its own, which lapin closes with the last clone of the channel.
struct Feed {
    channel: Channel,
    consumer: Consumer,
}

impl Feed {
    async fn open(broker: &Broker, topic: Topic, prefetch: u16) -> lapin::Result<Self> {
        let channel = broker.connect("consumer").await?.create_channel().await?;
        channel.basic_qos(prefetch, BasicQosOptions::default()).await?;
        let options = BasicConsumeOptions::default();
        let consumer = channel.basic_consume(topic.name().into(), "".into(), options, FieldTable::default()).await?;
        Ok(Self { channel, consumer })
    }
}

impl Drop for Feed {
    /// Receipts keep the channel open, so what was prefetched has to be handed back one by one.
    fn drop(&mut self) {
        let (channel, mut consumer) = (self.channel.clone(), self.consumer.clone());
        in_background(async move {
            channel.basic_cancel(consumer.tag(), BasicCancelOptions::default()).await?;
            while let Some(delivery) = consumer.next().await {
                delivery?.acker.reject(REQUEUE).await?;
            }
            Ok(())
        });
    }
}

struct RabbitReceipt {
    acker: Acker,
    /// A delivery can be settled only on its own channel.
    channel: Channel,
    _slot: Slot,
}

#[async_trait]
impl Receipt for RabbitReceipt {
    async fn settle(self: Box<Self>, settlement: Settlement) {
        let sent = tokio::time::timeout(LONGEST_SETTLEMENT, async {
            match settlement {
                Settlement::Done => self.acker.ack(BasicAckOptions::default()).await,
                Settlement::Requeue => self.acker.reject(REQUEUE).await,
                Settlement::DeadLetter => self.acker.reject(BasicRejectOptions { requeue: false }).await,
            }
        });
        if !matches!(sent.await, Ok(Ok(true))) {
            tracing::debug!(?settlement, "a settlement was lost with its connection");
        }
    }
}

impl Drop for RabbitReceipt {
    fn drop(&mut self) {
        if self.acker.usable() {
            let (acker, channel) = (self.acker.clone(), self.channel.clone());
            in_background(async move {
                let _kept_open = channel;
                acker.reject(REQUEUE).await.map(drop)
            });
        }
    }
}

/// If this fails or there is no runtime, the connection is ending, and the broker takes its messages back anyway.
fn in_background(handing_back: impl Future<Output = lapin::Result<()>> + Send + 'static) {
    if let Ok(runtime) = Handle::try_current() {
        runtime.spawn(handing_back);
    }
}
