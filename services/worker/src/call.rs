//! The one door to a model: look in the journal, claim the call and reserve its cost, send, record, settle.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use reviewfleet_model::{Charge, Completion, Failure, FailureKind, Finish, Request};
use reviewfleet_review::cost::Tokens;
use reviewfleet_review::passes::{Begun, Reply};
use reviewfleet_review::prompt::Prompt;
use reviewfleet_review::report::Stop;
use reviewfleet_review::text;
use reviewfleet_state::{Bill, Claim, Entry, Obstacle, ReviewRef, persist};
use tokio::time::Instant;
use tracing::Instrument;

use crate::patience::{Next, Patience};
use crate::{Offer, Worker, telemetry};

/// Between looks at whatever is in a call's way. The pause grows, since thousands may wait on a fleet.
const FIRST_LOOK: Duration = Duration::from_millis(25);
const LONGEST_LOOK: Duration = Duration::from_millis(500);
const EXPECTED_ANSWER_TOKENS: i64 = 1_000;
const TRUNCATED: &str = "the server dropped part of the prompt; set `model.context_window` to its real window";

pub struct Call {
    pub worker: Arc<Worker>,
    pub review: ReviewRef,
    pub repository: String,
    /// The prompt's name in the journal.
    pub request: String,
    pub prompt: Prompt,
    pub begun: Mutex<Option<Begun>>,
    /// What would stop the review only fails this call.
    pub is_optional: bool,
    /// After this, the call is postponed instead of sent.
    pub deadline: Instant,
}

pub enum Ending {
    Answered {
        entry: Entry,
        reply: Reply,
        replayed: bool,
    },
    Failed(String),
    /// The review starts no further call.
    Stopped,
    /// This worker starts no further call for the job.
    Postponed,
}

enum Try {
    Ended(Ending),
    Blocked(Obstacle),
    Failed(Failure),
}

impl Call {
    pub async fn make(self) -> Ending {
        let Some(offer) = self.worker.options.models.get(&self.prompt.model.id()) else { return Ending::Postponed };
        let (mut patience, mut look) = (Patience::new(), FIRST_LOOK);
        let mut not_before = Instant::now();
        loop {
            let pause = match self.try_once(offer, not_before, &mut patience).await {
                Try::Ended(ending) => return ending,
                Try::Blocked(Obstacle::Stopped) => return Ending::Stopped,
                Try::Blocked(Obstacle::Cap(cause)) => return self.stop(Stop::new(cause, "")).await,
                Try::Blocked(Obstacle::DailyCap(cause, cap)) => {
                    reviewfleet_metrics::refused(reviewfleet_metrics::Refusal::DailyCap);
                    return self.stop(Stop::at_daily_cap(cause, cap)).await;
                }
                Try::Blocked(_) => {
                    look = (look * 3 / 2).min(LONGEST_LOOK);
                    look
                }
                Try::Failed(failure) => match patience.after(&failure) {
                    Next::Retry(pause) => {
                        self.worker.report_retry(&failure, pause);
                        not_before = Instant::now() + pause;
                        pause.min(LONGEST_LOOK)
                    }
                    Next::GiveUp(why) => return Ending::Failed(why),
                    Next::StopReview(error) if self.is_optional => return Ending::Failed(error.message),
                    Next::StopReview(error) => return self.stop(error.into()).await,
                },
            };
            self.worker.drain.run_until_cancelled(tokio::time::sleep(pause)).await;
        }
    }

    async fn try_once(&self, offer: &Offer, not_before: Instant, patience: &mut Patience) -> Try {
        let (worker, state) = (&self.worker, &self.worker.state);
        let looked_up = persist("read the journal", || state.look_up(&self.review.tenant, &self.request));
        let (entry, reply) = patience.excusing(looked_up).await;
        if let Some(reply) = reply {
            reviewfleet_metrics::call_replayed(&self.review.tenant, &self.prompt.model.id());
            return Try::Ended(Ending::Answered { entry, reply, replayed: true });
        }
        let may_start = || !worker.drain.is_cancelled() && Instant::now() < self.deadline;
        if !may_start() || Instant::now() < not_before {
            // A long wait for a provider must not hide that the review has stopped.
            return match patience.excusing(persist("read a review", || state.is_stopped(&self.review))).await {
                true => Try::Blocked(Obstacle::Stopped),
                false if may_start() => Try::Blocked(Obstacle::Throttled),
                false => Try::Ended(Ending::Postponed),
            };
        }

        // The slot is held until the answer is stored, so a store that is away or full stops all spending.
        let Some(_slot) = worker.drain.run_until_cancelled(worker.slots.take(&self.review)).await else {
            return Try::Blocked(Obstacle::Throttled);
        };
        let bytes = self.prompt.bytes();
        let claim = Claim {
            entry,
            review: self.review.clone(),
            holder: worker.lease(),
            model: self.prompt.model.id(),
            reserved: self.prompt.model.upper_bound(bytes),
            expected_tokens: text::tokens_in(bytes) as i64 + EXPECTED_ANSWER_TOKENS,
            claimed_ms: state.clock.now_ms(),
            repository: Some(self.repository.clone()),
        };
        let mut tries = 0;
        let claimed = persist("claim a call", || {
            tries += 1;
            state.claim(&claim, offer.limits)
        });
        if let Err(obstacle) = patience.excusing(claimed).await {
            return Try::Blocked(obstacle);
        }
        // A claim that waited for the store counts against a minute that may be over, and may have missed a stop.
        if worker.drain.is_cancelled() || tries > 1 {
            patience.excusing(persist("release a call", || state.settle(&claim, None, Bill::Nothing))).await;
            return Try::Blocked(Obstacle::Throttled);
        }

        let sent = Instant::now();
        let result = self.send(offer).await;
        let failure = result.as_ref().err().map(|failure| failure.kind);
        let (reply, bill) = self.interpret(result);
        telemetry::count_call(&claim, &self.prompt.model, sent.elapsed(), bill, failure);
        if let Err(failure) = &reply {
            patience.excusing(self.warn_others(&claim, failure)).await;
        }
        patience.excusing(persist("store an answer", || state.settle(&claim, reply.as_ref().ok(), bill))).await;
        match reply {
            Ok(reply) => {
                worker.slots.succeeded();
                Try::Ended(Ending::Answered { entry: claim.entry, reply, replayed: false })
            }
            Err(failure) => Try::Failed(failure),
        }
    }

    async fn send(&self, offer: &Offer) -> Result<Completion, Failure> {
        let prompt = &self.prompt;
        let request = Request {
            model: &prompt.model.name,
            system: &prompt.system,
            shared: &prompt.shared,
            own: &prompt.own,
            reuse_shared: prompt.reuse_shared,
            schema_name: prompt.shape.name(),
            schema: prompt.shape.schema(),
            max_output_tokens: prompt.model.max_output_tokens,
        };
        let span = telemetry::call_span(&prompt.model);
        let begun = || drop(self.begun.lock().unwrap_or_else(PoisonError::into_inner).take());
        let sent = AssertUnwindSafe(offer.model.complete(&request, &begun)).catch_unwind().instrument(span.clone());
        let result = sent.await.unwrap_or_else(|_| {
            let message = "a bug in reviewfleet broke the call; see the log".to_owned();
            Err(Failure { kind: FailureKind::Rejected, charge: Charge::Unknown, message, retry_after: None })
        });
        telemetry::describe_result(&span, &result);
        result
    }

    fn interpret(&self, result: Result<Completion, Failure>) -> (Result<Reply, Failure>, Bill) {
        match result {
            Ok(Completion { text, finish, usage }) => {
                let bill = usage.map_or(Bill::Unknown, |usage| {
                    let (input, output) = (usage.input, usage.output);
                    let tokens = Tokens { input, output, cache_read: usage.cache_read, cache_write: usage.cache_write };
                    Bill::Metered(tokens, self.prompt.model.spend(tokens))
                });
                let reply = match finish {
                    Finish::Complete => Reply::Text(text),
                    Finish::CutOff => Reply::CutOff,
                    Finish::Refused => Reply::Refused,
                    Finish::PromptTruncated => Reply::TooLong(TRUNCATED.into()),
                };
                (Ok(reply), bill)
            }
            Err(failure) => {
                let bill = if failure.charge == Charge::Unknown { Bill::Unknown } else { Bill::Nothing };
                // This is an answer too: a job that runs again must split at the same place.
                let too_long = failure.kind == FailureKind::PromptTooLong;
                (if too_long { Ok(Reply::TooLong(failure.message)) } else { Err(failure) }, bill)
            }
        }
    }

    /// Runs while the slot is still held, so that the next call already knows.
    async fn warn_others(&self, claim: &Claim, failure: &Failure) {
        let state = &self.worker.state;
        if failure.kind == FailureKind::RateLimited {
            self.worker.slots.rate_limited();
            let until_ms = state.clock.now_ms() + Patience::cooldown(failure).as_millis() as i64;
            persist("share a cooldown", || state.cool_down(&claim.model, until_ms)).await;
        } else if let Some(error) = Patience::hopeless(failure).filter(|_| !self.is_optional) {
            self.stop(error.into()).await;
        }
    }

    async fn stop(&self, stop: Stop) -> Ending {
        persist("stop a review", || self.worker.state.stop(&self.review, &stop)).await;
        Ending::Stopped
    }
}
