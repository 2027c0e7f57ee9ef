//! Where one job's passes put their questions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use reviewfleet_backend::retry::Pauses;
use reviewfleet_domain::digest;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::reply::Reply;
use reviewfleet_review::passes::{Ask, Begun, NoReply};
use reviewfleet_review::prompt::Prompt;
use reviewfleet_state::{Entry, LookupRequest, ReviewInfo, ReviewRef, Source};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::Instrument;

use crate::Worker;
use crate::call::{CallContext, Ending, Stakes};
use crate::fallback::{self, Asked};

/// RabbitMQ closes a channel whose delivery is 30 minutes old, so a job goes back to the queue well before.
const JOB_TIME: Duration = Duration::from_secs(15 * 60);

/// Long enough for a coordinator to restart, or to fetch a mirror.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(5 * 60);

pub struct Desk {
    context: CallContext,
    full: bool,
    source: Source,
    stakes: Stakes,
    papers: Mutex<Papers>,
}

#[derive(Default)]
struct Papers {
    /// Each call is a task, so that a bug in a pass cannot drop one that is being paid for.
    calls: JoinSet<()>,
    entries: HashMap<String, Vec<Entry>>,
    tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub discarded: Vec<Entry>,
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

impl Desk {
    pub fn new(worker: Arc<Worker>, review: ReviewRef, info: &ReviewInfo, stakes: Stakes) -> Self {
        let (repository, deadline) = (info.origin.repository.clone(), Instant::now() + JOB_TIME);
        Self {
            context: CallContext { worker, review, repository, deadline },
            full: info.full,
            source: info.source,
            stakes,
            papers: Mutex::default(),
        }
    }

    /// Waits for every call to be settled.
    pub async fn close(self) -> Tally {
        let mut papers = self.papers.into_inner();
        while papers.calls.join_next().await.is_some() {}
        papers.tally
    }

    fn request(&self, prompt: &Prompt) -> String {
        if self.full { digest([&prompt.hash(), &self.context.review.id]) } else { prompt.hash() }
    }

    fn papers(&self) -> MutexGuard<'_, Papers> {
        self.papers.lock()
    }
}

#[async_trait]
impl Ask for Desk {
    async fn ask(&self, prompt: &Prompt, begun: Option<Begun>) -> Result<Reply, NoReply> {
        let request = self.request(prompt);
        let asking = fallback::ask(self.context.clone(), prompt.clone(), request.clone(), begun, self.stakes);
        let (sender, asked) = tokio::sync::oneshot::channel();
        self.papers().calls.spawn(async move { drop(sender.send(asking.await)) }.in_current_span());
        let asked = asked.await.map_err(|_| NoReply::Failed("the call met a bug".into()))?;
        let Asked { ending, model, handover, entries } = asked;

        let mut papers = self.papers();
        match ending {
            Ending::Answered { reply, replayed, .. } => {
                papers.tally.replayed += i64::from(replayed);
                papers.entries.insert(request, entries);
                if reply.as_refusal().is_none() {
                    handover
                        .into_iter()
                        .for_each(|why| *papers.tally.handovers.entry((model.clone(), why)).or_default() += 1);
                    papers.tally.models.insert(model);
                }
                Ok(reply)
            }
            Ending::Failed(why) => {
                // A refusal that no fallback made up for must not stand in the next run's way.
                papers.tally.discarded.extend(entries);
                Err(NoReply::Failed(handover.map_or(why.clone(), |first| format!("{first}; nor did `{model}`: {why}"))))
            }
            Ending::Stopped => Err(NoReply::Halted),
            Ending::Postponed => {
                papers.tally.postponed = true;
                Err(NoReply::Halted)
            }
        }
    }

    #[tracing::instrument(name = "lookup", skip_all)]
    async fn look_up(&self, lookup: &Lookup) -> Result<Found, NoReply> {
        let CallContext { worker, review, .. } = &self.context;
        let (state, request) = (&worker.state, LookupRequest { review: review.clone(), lookup: lookup.clone() });
        let (asked, mut pauses) = (Instant::now(), Pauses::new(Duration::from_millis(10), Duration::from_millis(500)));
        self.papers().tally.lacked_repository |= self.source == Source::Upload;
        while asked.elapsed() < LOOKUP_PATIENCE {
            if let Ok(Some(found)) = state.request_lookup(&request).await {
                return Ok(found);
            }
            if state.is_stopped(review).await == Ok(true) {
                return Err(NoReply::Halted);
            }
            if worker.drain.is_cancelled() {
                self.papers().tally.postponed = true;
                return Err(NoReply::Halted);
            }
            pauses.wait().await;
        }
        Err(NoReply::Failed("no coordinator answered a lookup; see its log".into()))
    }

    fn discard(&self, prompt: &Prompt) {
        let mut papers = self.papers();
        let entries = papers.entries.remove(&self.request(prompt));
        papers.tally.discarded.extend(entries.into_iter().flatten());
    }
}
