//! The one way to wait for a record to change. Every store wakes its listeners through this.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until, timeout};

use crate::{Key, Transaction};

/// A notification can be lost, so a listener also wakes after this long without one.
pub const SLOW_POLL: Duration = Duration::from_secs(5);
/// A record that changes all the time wakes a listener at most this often.
const SHORTEST_WAIT: Duration = Duration::from_millis(20);

/// Who listens to which record of one store, in this process.
#[derive(Clone, Default)]
pub struct Listeners {
    by_record: Arc<Mutex<BTreeMap<String, Vec<Arc<Notify>>>>>,
    /// Signals that the set of records in `by_record` may have changed.
    pub(crate) edits: watch::Sender<()>,
}

/// Create it before reading the records, so that no change falls between the read and the wait.
pub struct Listener {
    listeners: Listeners,
    records: Vec<String>,
    notify: Arc<Notify>,
    not_before: Instant,
}

impl Listeners {
    pub fn listen(&self, keys: &[Key]) -> Listener {
        let (notify, records) = (Arc::new(Notify::new()), keys.iter().map(|key| key.name.clone()).collect::<Vec<_>>());
        for record in &records {
            self.by_record.lock().entry(record.clone()).or_default().push(Arc::clone(&notify));
        }
        self.edits.send_replace(());
        Listener { listeners: self.clone(), records, notify, not_before: Instant::now() }
    }

    /// Wakes the listeners of every record that an applied transaction wrote to.
    pub fn wake_for(&self, transaction: &Transaction) {
        transaction.writes.iter().for_each(|write| self.wake(&write.key().name));
    }

    pub(crate) fn wake(&self, record: &str) {
        self.by_record.lock().get(record).into_iter().flatten().for_each(|notify| notify.notify_one());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_record.lock().is_empty()
    }

    /// The names of the records that have a listener.
    pub(crate) fn records(&self) -> BTreeSet<String> {
        self.by_record.lock().keys().cloned().collect()
    }
}

impl Listener {
    /// Returns once a record may have changed since the last call. The caller reads it to find out.
    pub async fn changed(&mut self) {
        sleep_until(self.not_before).await;
        let _ = timeout(SLOW_POLL, self.notify.notified()).await;
        self.not_before = Instant::now() + SHORTEST_WAIT;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut by_record = self.listeners.by_record.lock();
        for record in &self.records {
            let Some(others) = by_record.get_mut(record) else { continue };
            others.retain(|notify| !Arc::ptr_eq(notify, &self.notify));
            if others.is_empty() {
                by_record.remove(record);
            }
        }
        self.listeners.edits.send_replace(());
    }
}
