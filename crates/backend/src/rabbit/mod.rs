//! The Queue in RabbitMQ 3.10 or later. Publishers share a connection and each subscription has its own, since a
//! broker that is short of memory or disk stops reading from connections that publish.

mod broker;
mod dead_letters;
mod subscription;

use async_trait::async_trait;
use lapin::options::{BasicPublishOptions, BasicQosOptions, ConfirmSelectOptions};
use lapin::types::{FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Confirmation, Connection};

use self::broker::Broker;
pub use self::dead_letters::DeadLetter;
use self::subscription::RabbitSubscription;
use crate::link::{Link, OutageLog};
use crate::{Error, Message, Queue, Result, Subscription, Topic};

const PERSISTENT: u8 = 2;
/// Seven days, in milliseconds: the longest that a job's plan is kept. It is set on each message, since the arguments
/// of a queue that exists cannot change.
const MESSAGE_LIFETIME: &str = "604800000";

pub struct RabbitQueue {
    broker: Broker,
    link: Link<Publisher>,
    outages: OutageLog,
}

impl RabbitQueue {
    pub fn connect(url: &str) -> Result<Self> {
        Self::connect_with(url, None)
    }

    /// Only checks the URL. Each call connects if it has to. `ca` is the PEM of authorities to trust beside the
    /// system's.
    pub fn connect_with(url: &str, ca: Option<String>) -> Result<Self> {
        Ok(Self { broker: Broker::new(url, ca)?, link: Link::new(), outages: OutageLog::new("publishing to RabbitMQ") })
    }

    /// The oldest dead letters, which stay where they are, and the number of all.
    pub async fn read_dead_letters(&self, most: usize) -> Result<(Vec<DeadLetter>, u64)> {
        self.broker.ask(dead_letters::read(&self.broker, most)).await
    }

    /// Returns how many were deleted.
    pub async fn purge_dead_letters(&self) -> Result<u64> {
        self.broker.ask(dead_letters::purge(&self.broker)).await
    }

    /// After a failure the next call connects anew, which declares the queues again.
    async fn on_channel<T, F>(&self, topic: Topic, work: impl FnOnce(Channel) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.link.forget_if(|publisher| !publisher.channel(topic).status().connected());
        let open = async { Publisher::open(&self.broker).await.map_err(|error| self.broker.explain(&error)) };
        let publisher = self.broker.in_time(self.link.get_or_open(open)).await?;
        if publisher.is_blocked() {
            return Err(self.broker.refused("it has raised an alarm", "give it more memory or disk space"));
        }
        let outcome = self.broker.in_time(work(publisher.channel(topic).clone())).await;
        // A blocked connection cannot be closed, and a new one would be blocked too.
        if outcome.is_err() && !publisher.is_blocked() {
            self.link.forget(&publisher);
        }
        outcome
    }
}

#[async_trait]
impl Queue for RabbitQueue {
    async fn publish(&self, topic: Topic, message: &Message) -> Result<()> {
        let properties = BasicProperties::default()
            .with_delivery_mode(PERSISTENT)
            .with_expiration(MESSAGE_LIFETIME.into())
            .with_headers(headers(message)?);
        // The broker confirms a message for a missing queue too; only a mandatory one is returned first.
        let options = BasicPublishOptions { mandatory: true, immediate: false };
        let published = self.on_channel(topic, async |channel| {
            let confirmation = async {
                channel.basic_publish("".into(), topic.name().into(), options, &message.body, properties).await?.await
            };
            match confirmation.await.map_err(|error| self.broker.explain(&error))? {
                Confirmation::Ack(None) => Ok(()),
                Confirmation::Ack(Some(_)) => Err(self.broker.unavailable(format!("{} has vanished", topic.name()))),
                Confirmation::Nack(_) | Confirmation::NotRequested => {
                    Err(self.broker.unavailable(format!("{} did not take a message", topic.name())))
                }
            }
        });
        self.outages.note(published.await)
    }

    fn subscribe(&self, topic: Topic, prefetch: u16) -> Box<dyn Subscription> {
        Box::new(RabbitSubscription::new(self.broker.clone(), topic, prefetch))
    }

    async fn ping(&self) -> Result<()> {
        // A round trip that changes nothing on a channel without consumers.
        let answered = self.on_channel(Topic::Jobs, async |channel| {
            channel.basic_qos(1, BasicQosOptions::default()).await.map_err(|error| self.broker.explain(&error))
        });
        self.outages.note(answered.await)
    }

    async fn dead_letters(&self) -> Result<u64> {
        let counted = self.on_channel(Topic::Jobs, async |channel| {
            dead_letters::count(&channel).await.map_err(|error| self.broker.explain(&error))
        });
        self.outages.note(counted.await)
    }
}

/// Each topic has a channel, because lapin pins a returned message on the channel's next confirmation, and queues
/// confirm out of order with each other.
struct Publisher {
    connection: Connection,
    jobs: Channel,
    done: Channel,
}

impl Publisher {
    async fn open(broker: &Broker) -> lapin::Result<Self> {
        let connection = broker.connect("publisher").await?;
        let (jobs, done) = (connection.create_channel().await?, connection.create_channel().await?);
        jobs.confirm_select(ConfirmSelectOptions::default()).await?;
        done.confirm_select(ConfirmSelectOptions::default()).await?;
        Ok(Self { connection, jobs, done })
    }

    fn channel(&self, topic: Topic) -> &Channel {
        match topic {
            Topic::Jobs => &self.jobs,
            Topic::Done => &self.done,
        }
    }

    fn is_blocked(&self) -> bool {
        self.connection.status().blocked()
    }
}

fn headers(message: &Message) -> Result<FieldTable> {
    let mut table = FieldTable::default();
    for (name, value) in &message.headers {
        let name = ShortString::try_new(name)
            .map_err(|_| Error::Refused("a header's name is longer than the 255 bytes that AMQP allows".into()))?;
        table.insert(name, broker::text(value));
    }
    Ok(table)
}
