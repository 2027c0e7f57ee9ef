//! Counts, reads and deletes the messages that the broker has given up on.

use std::time::{Duration, SystemTime};

use lapin::Channel;
use lapin::message::Delivery;
use lapin::options::{BasicGetOptions, QueueDeclareOptions, QueuePurgeOptions};
use lapin::protocol::constants::REPLY_SUCCESS;
use lapin::types::{AMQPValue, FieldTable};

use super::broker::{Broker, DEAD_LETTERS};

/// All but the body is absent from a message that was published straight to the dead letters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter {
    pub at: Option<SystemTime>,
    pub queue: Option<String>,
    /// In the broker's words: `rejected`, `delivery_limit`, `expired` or `maxlen`.
    pub reason: Option<String>,
    pub body: Vec<u8>,
}

pub(super) async fn count(channel: &Channel) -> lapin::Result<u64> {
    let only_look = QueueDeclareOptions { passive: true, ..QueueDeclareOptions::default() };
    Ok(channel.queue_declare(DEAD_LETTERS.into(), only_look, FieldTable::default()).await?.message_count().into())
}

/// AMQP cannot peek. So this takes the letters without acknowledging them, and they go back as the channel closes.
pub(super) async fn read(broker: &Broker, most: usize) -> lapin::Result<(Vec<DeadLetter>, u64)> {
    let connection = broker.connect("operator").await?;
    let channel = connection.create_channel().await?;
    let (mut letters, mut others) = (Vec::new(), count(&channel).await?);
    while letters.len() < most {
        let got = channel.basic_get(DEAD_LETTERS.into(), BasicGetOptions { no_ack: false }).await?;
        others = got.as_ref().map_or(0, |got| got.message_count.into());
        let Some(got) = got else { break };
        letters.push(letter(got.delivery));
    }
    channel.close(REPLY_SUCCESS, "".into()).await?;
    connection.close(REPLY_SUCCESS, "".into()).await?;
    let total = others + letters.len() as u64;
    Ok((letters, total))
}

pub(super) async fn purge(broker: &Broker) -> lapin::Result<u64> {
    let connection = broker.connect("operator").await?;
    let channel = connection.create_channel().await?;
    let deleted = channel.queue_purge(DEAD_LETTERS.into(), QueuePurgeOptions::default()).await?;
    connection.close(REPLY_SUCCESS, "".into()).await?;
    Ok(deleted.into())
}

fn letter(delivery: Delivery) -> DeadLetter {
    let field = |name| last_death(&delivery)?.inner().get(name);
    let text = |name| Some(field(name)?.as_long_string()?.to_string());
    let seconds = field("time").and_then(AMQPValue::as_timestamp);
    let at = seconds.and_then(|seconds| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds)));
    DeadLetter { at, queue: text("queue"), reason: text("reason"), body: delivery.data }
}

fn last_death(delivery: &Delivery) -> Option<&FieldTable> {
    delivery.properties.headers().as_ref()?.inner().get("x-death")?.as_array()?.as_slice().first()?.as_field_table()
}
