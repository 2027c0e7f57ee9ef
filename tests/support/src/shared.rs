//! Lets separate tests use one fixture that is slow to start.

use std::sync::{Arc, LazyLock, Mutex, Weak};

use tokio::runtime::Runtime;

/// A fixture's tasks and connections must outlive the test that started it.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// The fixture lives for as long as a test uses it or waits for it, and is then dropped like any other.
///
/// Tests run in the order of their names, so keep those that share one in a module. With a single test thread, each
/// test starts a fixture of its own.
pub struct Shared<T>(Mutex<Weak<tokio::sync::Mutex<Option<T>>>>);

impl<T> Shared<T> {
    pub const fn unstarted() -> Self {
        Self(Mutex::new(Weak::new()))
    }

    /// Runs one test at a time. A test that fails drops the fixture, so the next one starts afresh.
    pub fn run(&self, start: impl AsyncFnOnce() -> T, test: impl AsyncFnOnce(&mut T)) {
        let slot = {
            let mut known = self.0.lock().unwrap();
            let slot = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&slot);
            slot
        };
        RUNTIME.block_on(async {
            let mut slot = slot.lock().await;
            let mut fixture = match slot.take() {
                Some(fixture) => fixture,
                None => start().await,
            };
            test(&mut fixture).await;
            *slot = Some(fixture);
        });
    }
}
