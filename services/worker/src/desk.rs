//! Where one job's passes put their questions.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use reviewfleet_backend::retry::Pauses;
use reviewfleet_review::digest;
use reviewfleet_review::lookup::{Found, Lookup};
use reviewfleet_review::passes::{Ask, Begun, NoReply, Reply};
use reviewfleet_review::prompt::Prompt;
use reviewfleet_state::{Entry, Head, Inquiry, ReviewRef, Source};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::Instrument;

use crate::Worker;
use crate::call::{Call, Ending};

/// RabbitMQ closes a channel whose delivery is 30 minutes old, so a job goes back to the queue well before.
const JOB_TIME: Duration = Duration::from_secs(15 * 60);

/// Long enough for a coordinator to restart, or to fetch a mirror.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(5 * 60);

pub struct Desk {
    worker: Arc<Worker>,
    review: ReviewRef,
    repository: String,
    full: bool,
    source: Source,
    is_optional: bool,
    deadline: Instant,
    papers: Mutex<Papers>,
}

#[derive(Default)]
struct Papers {
    /// Each call is a task, so that a bug in a pass cannot drop one that is being paid for.
    calls: JoinSet<()>,
    entries: HashMap<String, Entry>,
    tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub discarded: Vec<Entry>,
    pub replayed: i64,
    /// A call was left for another worker, or another delivery, to make.
    pub postponed: bool,
    /// A reviewer wanted to read the repository, and had only the upload.
    pub lacked_repository: bool,
}

impl Desk {
    pub fn new(worker: Arc<Worker>, review: ReviewRef, head: &Head, is_optional: bool) -> Self {
        Self {
            worker,
            review,
            repository: head.origin.repository.clone(),
            full: head.full,
            source: head.source,
            is_optional,
            deadline: Instant::now() + JOB_TIME,
            papers: Mutex::default(),
        }
    }

    /// Waits for every call to be settled.
    pub async fn close(self) -> Tally {
        let mut papers = self.papers.into_inner().unwrap_or_else(PoisonError::into_inner);
        while papers.calls.join_next().await.is_some() {}
        papers.tally
    }

    fn request(&self, prompt: &Prompt) -> String {
        if self.full { digest([&prompt.hash(), &self.review.id]) } else { prompt.hash() }
    }

    fn papers(&self) -> MutexGuard<'_, Papers> {
        self.papers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Ask for Desk {
    async fn ask(&self, prompt: &Prompt, begun: Option<Begun>) -> Result<Reply, NoReply> {
        let request = self.request(prompt);
        let call = Call {
            worker: Arc::clone(&self.worker),
            review: self.review.clone(),
            repository: self.repository.clone(),
            request: request.clone(),
            prompt: prompt.clone(),
            begun: Mutex::new(begun),
            is_optional: self.is_optional,
            deadline: self.deadline,
        };
        let (sender, ending) = tokio::sync::oneshot::channel();
        self.papers().calls.spawn(async move { drop(sender.send(call.make().await)) }.in_current_span());
        let ending = ending.await.unwrap_or_else(|_| Ending::Failed("the call met a bug".into()));

        let mut papers = self.papers();
        match ending {
            Ending::Answered { entry, reply, replayed } => {
                papers.tally.replayed += i64::from(replayed);
                papers.entries.insert(request, entry);
                Ok(reply)
            }
            Ending::Failed(why) => Err(NoReply::Failed(why)),
            Ending::Stopped => Err(NoReply::Halted),
            Ending::Postponed => {
                papers.tally.postponed = true;
                Err(NoReply::Halted)
            }
        }
    }

    #[tracing::instrument(name = "lookup", skip_all)]
    async fn look_up(&self, lookup: &Lookup) -> Result<Found, NoReply> {
        let (state, inquiry) = (&self.worker.state, Inquiry { review: self.review.clone(), lookup: lookup.clone() });
        let (asked, mut pauses) = (Instant::now(), Pauses::new(Duration::from_millis(10), Duration::from_millis(500)));
        self.papers().tally.lacked_repository |= self.source == Source::Upload;
        while asked.elapsed() < LOOKUP_PATIENCE {
            if let Ok(Some(found)) = state.inquire(&inquiry).await {
                return Ok(found);
            }
            if state.is_stopped(&self.review).await == Ok(true) {
                return Err(NoReply::Halted);
            }
            if self.worker.drain.is_cancelled() {
                self.papers().tally.postponed = true;
                return Err(NoReply::Halted);
            }
            pauses.wait().await;
        }
        Err(NoReply::Failed("no coordinator answered a lookup; see its log".into()))
    }

    fn discard(&self, prompt: &Prompt) {
        let mut papers = self.papers();
        let entry = papers.entries.remove(&self.request(prompt));
        papers.tally.discarded.extend(entry);
    }
}
