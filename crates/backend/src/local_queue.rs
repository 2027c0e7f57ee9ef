//! The Queue inside one process. It uses no thread and no timer, so it runs under a paused clock.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::prefetch::{Prefetch, Slot};
use crate::{Delivery, Message, Queue, Receipt, Result, Settlement, Subscription, Topic};

/// Clones share their messages.
#[derive(Clone, Default)]
pub struct LocalQueue {
    jobs: Arc<Backlog>,
    done: Arc<Backlog>,
}

impl LocalQueue {
    fn backlog(&self, topic: Topic) -> &Arc<Backlog> {
        match topic {
            Topic::Jobs => &self.jobs,
            Topic::Done => &self.done,
        }
    }
}

#[async_trait]
impl Queue for LocalQueue {
    async fn publish(&self, topic: Topic, message: &Message) -> Result<()> {
        self.backlog(topic).push(message.clone());
        Ok(())
    }

    fn subscribe(&self, topic: Topic, prefetch: u16) -> Box<dyn Subscription> {
        Box::new(LocalSubscription { backlog: self.backlog(topic).clone(), prefetch: Prefetch::new(prefetch) })
    }

    async fn ping(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct Backlog {
    messages: Mutex<VecDeque<Message>>,
    arrival: Notify,
}

impl Backlog {
    fn push(&self, message: Message) {
        self.messages.lock().push_back(message);
        self.arrival.notify_waiters();
    }

    async fn pop(&self) -> Message {
        loop {
            // Made before the look, so that a push in between is not missed.
            let arrival = self.arrival.notified();
            if let Some(message) = self.messages.lock().pop_front() {
                return message;
            }
            arrival.await;
        }
    }
}

struct LocalSubscription {
    backlog: Arc<Backlog>,
    prefetch: Prefetch,
}

#[async_trait]
impl Subscription for LocalSubscription {
    async fn next(&mut self) -> Delivery {
        let slot = self.prefetch.slot().await;
        let message = self.backlog.pop().await;
        let receipt = LocalReceipt { backlog: self.backlog.clone(), unsettled: Some(message.clone()), _slot: slot };
        Delivery { message, receipt: Box::new(receipt) }
    }
}

struct LocalReceipt {
    backlog: Arc<Backlog>,
    unsettled: Option<Message>,
    _slot: Slot,
}

#[async_trait]
impl Receipt for LocalReceipt {
    async fn settle(mut self: Box<Self>, settlement: Settlement) {
        match settlement {
            Settlement::Done | Settlement::DeadLetter => self.unsettled = None,
            Settlement::Requeue => drop(self),
        }
    }
}

impl Drop for LocalReceipt {
    fn drop(&mut self) {
        if let Some(message) = self.unsettled.take() {
            self.backlog.push(message);
        }
    }
}
