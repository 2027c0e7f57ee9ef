//! What the two server clients share: a connection that is opened on demand, and a log of outages.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::{Error, Result};

/// One connection for all callers. After it is forgotten, the next caller opens another.
pub(crate) struct Link<C> {
    current: Mutex<Option<Arc<C>>>,
    opening: tokio::sync::Mutex<()>,
}

impl<C> Link<C> {
    pub(crate) fn new() -> Self {
        Self { current: Mutex::new(None), opening: tokio::sync::Mutex::new(()) }
    }

    /// Callers take turns at opening, so a deadline belongs around this call and not inside `open`.
    pub(crate) async fn get_or_open(&self, open: impl Future<Output = Result<C>>) -> Result<Arc<C>> {
        let _turn = self.opening.lock().await;
        if let Some(connection) = self.current.lock().clone() {
            return Ok(connection);
        }
        let connection = Arc::new(open.await?);
        *self.current.lock() = Some(connection.clone());
        Ok(connection)
    }

    /// Leaves alone a connection that has already replaced the broken one.
    pub(crate) fn forget(&self, broken: &Arc<C>) {
        self.forget_if(|current| std::ptr::eq(current, Arc::as_ptr(broken)));
    }

    pub(crate) fn forget_if(&self, is_broken: impl FnOnce(&C) -> bool) {
        self.current.lock().take_if(|current| is_broken(current));
    }
}

/// Logs the start and the end of an outage, however many tries fail in between, and its first refusal.
pub(crate) struct OutageLog {
    activity: String,
    failing: AtomicBool,
    refused: AtomicBool,
}

impl OutageLog {
    pub(crate) fn new(activity: impl Into<String>) -> Self {
        Self { activity: activity.into(), failing: AtomicBool::new(false), refused: AtomicBool::new(false) }
    }

    pub(crate) fn failed(&self, error: &Error) {
        let is_first_refusal = matches!(error, Error::Refused(_)) && !self.refused.swap(true, Ordering::Relaxed);
        if !self.failing.swap(true, Ordering::Relaxed) || is_first_refusal {
            tracing::warn!("{} is interrupted: {error}", self.activity);
        }
    }

    pub(crate) fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        match &outcome {
            Err(error) => self.failed(error),
            Ok(_) if self.failing.swap(false, Ordering::Relaxed) => {
                self.refused.store(false, Ordering::Relaxed);
                tracing::info!("{} works again", self.activity);
            }
            Ok(_) => {}
        }
        outcome
    }
}
