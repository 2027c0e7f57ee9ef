//! Makes the model calls and the lookups of one job, and keeps count of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use reviewfleet_domain::digest;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::reply::Reply;
use reviewfleet_review::passes::{Ask, Begun, NoReply};
use reviewfleet_review::prompt::Prompt;
use reviewfleet_state::{JournalEntry, LookupRequest, ReviewInfo, ReviewRef};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::Instrument;

use crate::Worker;
use crate::call::{CallContext, CallResult, OnFailure};
use crate::fallback::{self, Asked};

/// RabbitMQ closes a channel whose delivery is 30 minutes old, so a job goes back to the queue well before.
const JOB_TIME: Duration = Duration::from_secs(15 * 60);

/// Long enough for a coordinator to restart, or to fetch a mirror.
const LONGEST_LOOKUP: Duration = Duration::from_secs(5 * 60);

pub struct JobCalls {
    context: CallContext,
    full: bool,
    on_failure: OnFailure,
    log: Mutex<CallLog>,
}

#[derive(Default)]
struct CallLog {
    /// Each call is a task, so that a bug in a pass cannot drop one that is being paid for.
    calls: JoinSet<()>,
    entries: HashMap<String, Vec<JournalEntry>>,
    summary: CallSummary,
}

#[derive(Default)]
pub struct CallSummary {
    pub discarded: Vec<JournalEntry>,
    pub replayed: i64,
    /// The names of the models that answered.
    pub models: BTreeSet<String>,
    /// How many calls each fallback answered, by its name and by why it was asked.
    pub handovers: BTreeMap<(String, String), usize>,
    /// A call was left for another worker, or another delivery, to make.
    pub postponed: bool,
    /// A reviewer wanted to read the repository, and had only the upload.
    pub lacked_repository: bool,
}

impl JobCalls {
    pub fn new(worker: Arc<Worker>, review: ReviewRef, info: &ReviewInfo, on_failure: OnFailure) -> Self {
        let (repository, deadline) = (info.origin.repository.clone(), Instant::now() + JOB_TIME);
        let context = CallContext { worker, review, repository, deadline };
        Self { context, full: info.full, on_failure, log: Mutex::default() }
    }

    /// Waits for every call to be settled.
    pub async fn close(self) -> CallSummary {
        let mut log = self.log.into_inner();
        while log.calls.join_next().await.is_some() {}
        log.summary
    }

    fn request(&self, prompt: &Prompt) -> String {
        if self.full { digest([&prompt.hash(), &self.context.review.id]) } else { prompt.hash() }
    }
}

#[async_trait]
impl Ask for JobCalls {
    async fn ask(&self, prompt: &Prompt, begun: Option<Begun>) -> Result<Reply, NoReply> {
        let request = self.request(prompt);
        let asking = fallback::ask(self.context.clone(), prompt.clone(), request.clone(), begun, self.on_failure);
        let (sender, asked) = tokio::sync::oneshot::channel();
        self.log.lock().calls.spawn(async move { drop(sender.send(asking.await)) }.in_current_span());
        let asked = asked.await.map_err(|_| NoReply::Failed("the call met a bug".into()))?;
        let Asked { result, model, handover, entries } = asked;

        let mut log = self.log.lock();
        match result {
            CallResult::Answered { reply, replayed, .. } => {
                log.summary.replayed += i64::from(replayed);
                log.entries.insert(request, entries);
                if reply.as_refusal().is_none() {
                    if let Some(why) = handover {
                        *log.summary.handovers.entry((model.clone(), why)).or_default() += 1;
                    }
                    log.summary.models.insert(model);
                }
                Ok(reply)
            }
            CallResult::Failed(why) => {
                // A refusal that no fallback made up for must not stand in the next run's way.
                log.summary.discarded.extend(entries);
                Err(NoReply::Failed(handover.map_or(why.clone(), |first| format!("{first}; nor did `{model}`: {why}"))))
            }
            CallResult::Stopped => Err(NoReply::Halted),
            CallResult::Postponed => {
                log.summary.postponed = true;
                Err(NoReply::Halted)
            }
        }
    }

    #[tracing::instrument(name = "lookup", skip_all)]
    async fn look_up(&self, lookup: &Lookup) -> Result<Found, NoReply> {
        let CallContext { worker, review, .. } = &self.context;
        let (state, request) = (&worker.state, LookupRequest { review: review.clone(), lookup: lookup.clone() });
        let (asked, mut listener) = (Instant::now(), state.listen_to_answers(review));
        while asked.elapsed() < LONGEST_LOOKUP {
            if let Ok(Some(found)) = state.request_lookup(&request).await {
                self.log.lock().summary.lacked_repository |= found.is_from_upload;
                return Ok(found);
            }
            if state.is_stopped(review).await == Ok(true) {
                return Err(NoReply::Halted);
            }
            if worker.drain.is_cancelled() {
                self.log.lock().summary.postponed = true;
                return Err(NoReply::Halted);
            }
            worker.drain.run_until_cancelled(listener.changed()).await;
        }
        Err(NoReply::Failed("no coordinator answered a lookup; see its log".into()))
    }

    fn discard(&self, prompt: &Prompt) {
        let mut log = self.log.lock();
        let entries = log.entries.remove(&self.request(prompt));
        log.summary.discarded.extend(entries.into_iter().flatten());
    }
}
