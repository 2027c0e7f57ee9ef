//! The Queue: wake-ups, delivered at least once.

use std::collections::BTreeMap;

use async_trait::async_trait;

use crate::Result;

#[async_trait]
pub trait Queue: Send + Sync {
    /// Returns once the queue has taken responsibility for the message.
    async fn publish(&self, topic: Topic, message: &Message) -> Result<()>;

    /// Competes for the topic's messages, holding at most `prefetch` unsettled ones.
    fn subscribe(&self, topic: Topic, prefetch: u16) -> Box<dyn Subscription>;

    /// Whether the queue can be reached now.
    async fn ping(&self) -> Result<()>;

    /// How many dead letters are kept for the operator.
    async fn dead_letters(&self) -> Result<u64> {
        Ok(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// For workers.
    Jobs,
    /// For mergers.
    Done,
}

impl Topic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Jobs => "reviewfleet.jobs",
            Self::Done => "reviewfleet.done",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub body: Vec<u8>,
    /// Names that start with `x-` belong to the broker, and may not arrive.
    pub headers: BTreeMap<String, String>,
}

/// Dropping a subscription stops its deliveries and hands back those that it has not yielded.
/// The ones that it has yielded can still be settled.
#[async_trait]
pub trait Subscription: Send {
    /// Waits for a message, through any outage. Cancelling the wait loses nothing.
    async fn next(&mut self) -> Delivery;
}

/// A delivery that is dropped unsettled goes back to the queue.
pub struct Delivery {
    pub message: Message,
    pub receipt: Box<dyn Receipt>,
}

#[async_trait]
pub trait Receipt: Send {
    /// Cannot fail: a settlement that is lost only leads to another delivery.
    async fn settle(self: Box<Self>, settlement: Settlement);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    Done,
    /// For any consumer to take at once, this one included. A broker gives up on a message that returns a hundred
    /// times, and treats it as a dead letter.
    Requeue,
    /// No consumer can use it. A broker keeps it for the operator.
    DeadLetter,
}
