//! Ends embedded reviews whose command is gone.
//!
//! A command holds a shared lock on a file for each review that it runs. The system drops the lock however the command
//! ends, so a running review without one will never move again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use reviewfleet_domain::report::{Stop, StopCause};
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_state::{Phase, ReviewRef, Snapshot};
use tokio::time::Instant;

use crate::Coordinator;

/// A merger needs two of its ticks to notice that a worker has left, and to take its jobs back.
const LONGEST_ENDING: Duration = Duration::from_secs(10);
const ABANDONED: &str =
    "The command that ran it was ended. Run it again to resume it; what it stored is not paid for twice.";

pub struct RunLocks {
    folder: PathBuf,
    held: Mutex<HashMap<ReviewRef, File>>,
}

impl RunLocks {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, held: Mutex::default() }
    }

    fn hold(&self, review: &ReviewRef) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        for left_over in fs::read_dir(&self.folder)? {
            remove_if_free(&left_over?.path());
        }
        let path = self.folder.join(&review.id);
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            file.lock_shared()?;
            // Another command may have taken the file for left over, just before it was locked.
            if fs::exists(&path)? {
                self.held.lock().insert(review.clone(), file);
                return Ok(());
            }
        }
    }
}

/// Says whether nobody held it.
fn remove_if_free(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock().is_ok() && fs::remove_file(path).is_ok(),
        Err(error) => error.kind() == NotFound,
    }
}

impl Coordinator {
    /// Marks a review as run by this process. On a fleet, reviews need no one's command.
    pub(crate) fn hold_run_lock(&self, review: &ReviewRef) -> Result<()> {
        let Some(locks) = &self.run_locks else { return Ok(()) };
        locks.hold(review).map_err(|error| {
            let folder = locks.folder.display();
            Error::new(ErrorKind::Storage, format!("cannot lock a file in {folder} ({error}); check `state_dir`"))
        })
    }

    /// The review as it stands, having been ended first if it was abandoned.
    pub(crate) async fn unless_abandoned(&self, mut review: Snapshot) -> Result<Snapshot> {
        let is_free = |locks: &RunLocks| remove_if_free(&locks.folder.join(&review.at.id));
        if review.progress.ended || !self.run_locks.as_deref().is_some_and(is_free) {
            return Ok(review);
        }
        let (state, at, run) = (&self.state, review.at.clone(), review.progress.run);
        let mut listener = state.listen_to_review(&at);
        state.stop(&at, &Stop::new(StopCause::Interrupted, ABANDONED)).await?;
        for ticket in review.tickets.values() {
            if let Phase::Leased(lease) = &ticket.phase {
                state.leave(&lease.worker).await?;
            }
        }
        state.wake_merger(&at).await;
        let started = Instant::now();
        while !review.progress.ended && review.progress.run == run && started.elapsed() < LONGEST_ENDING {
            self.wait(&mut listener).await?;
            review = state.find(&at.tenant, &at.id).await?;
        }
        Ok(review)
    }
}
