//! Carries out the moves of one review until it ends.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use reviewfleet_domain::job::{Job, Stage};
use reviewfleet_domain::outcome::Outcome;
use reviewfleet_domain::plan::Step;
use reviewfleet_domain::report::Stop;
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_review::judge;
use reviewfleet_state::{Advance, Phase, Progress, ReviewRef, Snapshot, State, compute, continue_trace};
use tokio::sync::watch;
use tokio::time::Instant;
use tracing::Instrument;

use crate::decide::decide;
use crate::roster::{Needs, Roster};
use crate::shares::{self, Load, Seat};
use crate::{Mode, TICK, tally};

/// A job that no worker has leased by then may have been lost by the broker. A second delivery does no harm.
const OVERDUE: Duration = Duration::from_secs(15);
/// A job that takes down every worker that touches it must not take down the fleet.
const MAX_CRASHES: u32 = 5;
/// Jobs that have seen this many workers die run one at a time, so that the guilty one takes no others with it.
const SUSPECT_CRASHES: u32 = 3;
/// A job that opens with this many calls keeps more than one slot busy, on average.
const BROAD_CALLS: u32 = 3;
/// The steps are read again this often, which shows whether the plan has expired.
const STEPS_KEPT: Duration = Duration::from_secs(60);

pub struct Driver {
    state: State,
    mode: Mode,
    roster: Arc<Roster>,
    seat: Seat,
    at: ReviewRef,
    needs: Needs,
    steps: Option<Vec<Step>>,
    steps_read: Instant,
    /// When each queued job is to be published next.
    due: HashMap<u32, Instant>,
    /// The model of each queued job, while the plan has one that no worker offers.
    models: HashMap<u32, String>,
}

enum Move {
    Wait,
    /// The record has changed under this move.
    LookAgain,
    Ended,
}

impl Driver {
    pub fn new(state: State, mode: Mode, roster: Arc<Roster>, seat: Seat, at: ReviewRef) -> Self {
        let (needs, due) = (Needs::default(), HashMap::new());
        Self {
            state,
            mode,
            roster,
            seat,
            at,
            needs,
            steps: None,
            steps_read: Instant::now(),
            due,
            models: HashMap::new(),
        }
    }

    pub async fn drive(mut self, alarm: &mut watch::Receiver<()>) {
        let mut last_trouble = None;
        loop {
            alarm.mark_unchanged();
            match self.look().await {
                Ok(Move::Ended) => return,
                Ok(Move::LookAgain) => continue,
                Ok(Move::Wait) => last_trouble = None,
                Err(error) if last_trouble.as_ref() == Some(&error) => self.seat.pass(),
                Err(error) => {
                    tracing::warn!("cannot advance the review {}, and will keep trying: {error}", self.at.id);
                    last_trouble = Some(error);
                    self.seat.pass();
                }
            }
            tokio::select! {
                biased;
                _ = tokio::time::timeout(TICK, alarm.changed()) => {}
                () = self.seat.turn() => {}
            }
        }
    }

    async fn look(&mut self) -> Result<Move> {
        let Some(review) = self.state.snapshot(&self.at).await? else {
            return self.state.forget_active(&self.at).await.map(|()| Move::Ended);
        };
        if review.progress.ended {
            return Ok(Move::Ended);
        }
        if self.steps.is_none() || self.roster.slots() == 0 {
            self.roster.meet_newcomers(&self.state).await?;
        }
        if self.steps.is_none()
            && let Some(briefing) = self.state.briefing(&self.at).await?
        {
            let models = briefing.models().map(|model| model.identity()).collect();
            self.needs = Needs { models, prompt_version: briefing.prompt_version };
        }
        if self.steps.is_none() || self.steps_read.elapsed() >= STEPS_KEPT {
            (self.steps, self.steps_read) = (self.state.steps(&self.at).await?, Instant::now());
        }
        if self.reclaim(&review).await? {
            return Ok(Move::LookAgain);
        }
        let stranded = self.stranded(&review).await?;
        let Some(steps) = &self.steps else { return self.expire(&review).await };

        let advance = self.next_move(&review, steps, stranded);
        if advance.progress == *review.progress && advance.closed.is_empty() {
            let overdue = self.overdue(&review, &advance);
            if !overdue.is_empty() {
                let span =
                    continue_trace(tracing::info_span!("republish", review = self.at.id), &review.progress.trace);
                self.publish(overdue).instrument(span).await?;
            }
            return Ok(Move::Wait);
        }
        let span = continue_trace(tracing::info_span!("advance", review = self.at.id), &review.progress.trace);
        self.carry_out(&review, advance).instrument(span).await
    }

    /// How many of the queued jobs no worker can run.
    async fn stranded(&mut self, review: &Snapshot) -> Result<usize> {
        self.models.retain(|job, _| review.tickets.contains_key(job));
        if self.roster.can_serve(&self.needs) {
            return Ok(0);
        }
        let mut stranded = 0;
        for (&number, _) in review.tickets.iter().filter(|(_, ticket)| ticket.phase == Phase::Queued) {
            if let Entry::Vacant(unknown) = self.models.entry(number) {
                let job = self.state.job(&self.at, number).await?;
                let model = job.and_then(|(briefing, job)| briefing.model_for(&job).map(|model| model.identity()));
                unknown.insert(model.unwrap_or_default());
            }
            stranded += usize::from(!self.roster.offers(&self.models[&number], self.needs.prompt_version));
        }
        Ok(stranded)
    }

    /// As much of what the review could do as is its share.
    fn next_move(&self, review: &Snapshot, steps: &[Step], stranded: usize) -> Advance {
        let (slots, backlog) = (self.roster.slots(), review.backlog());
        let capacity = shares::capacity(slots);
        let eager = decide(review, steps, capacity);
        // Jobs that no worker can run must not use up the room of those that one can, nor pile up.
        let held = (backlog.running + backlog.queued) as usize - stranded;
        let wanted = if stranded < capacity - slots { eager.dispatched.len() } else { 0 };
        let mut open = review.tickets.keys().chain(&eager.dispatched).filter_map(|&job| steps.get(job as usize));
        let room = self.seat.take(slots, Load { held, wanted, is_broad: open.any(|step| step.calls >= BROAD_CALLS) });
        if room < eager.dispatched.len() { decide(review, steps, room) } else { eager }
    }

    async fn carry_out(&mut self, review: &Snapshot, mut advance: Advance) -> Result<Move> {
        let (state, at) = (&self.state, &self.at);
        let done = review.tickets.iter().filter(|(_, ticket)| matches!(ticket.phase, Phase::Done(_)));
        advance.landed =
            try_join_all(done.map(|(&job, _)| state.partial(at, job))).await?.into_iter().flatten().collect();
        let is_synthesis = |job: &&u32| {
            self.steps.iter().flatten().nth(**job as usize).is_some_and(|step| step.stage == Stage::Synthesis)
        };
        if let Some(&number) = advance.dispatched.last().filter(is_synthesis)
            && let Some((_, Job::Synthesis(mut task))) = state.job(at, number).await?
        {
            task.known = self.merge(number).await?.unwrap_or_default().known();
            advance.rewritten = Some((number, Job::Synthesis(task)));
        }
        let mut earlier = None;
        if advance.progress.ended {
            earlier = state.last_outcome(at).await?;
            advance.outcome = self.merge(review.progress.jobs).await?;
        }

        // If the answer to this write is lost, the jobs are published on the next look.
        let now = Instant::now();
        self.due.extend(advance.dispatched.iter().map(|&job| (job, now)));
        if !state.advance(review, &advance).await? {
            self.due.retain(|job, _| !advance.dispatched.contains(job));
            return Ok(Move::LookAgain);
        }
        if advance.progress.ended {
            tally::count_ending(review, &advance, earlier.as_ref());
            return Ok(Move::Ended);
        }
        let overdue = self.overdue(review, &advance);
        self.publish(overdue).await?;
        // What it has just dispatched may be stranded, and counts against the others until that is seen.
        let may_be_stranded = !advance.dispatched.is_empty() && !self.roster.can_serve(&self.needs);
        Ok(if may_be_stranded { Move::LookAgain } else { Move::Wait })
    }

    /// Merges the partials of the first `jobs` jobs.
    async fn merge(&self, jobs: u32) -> Result<Option<Outcome>> {
        let results = self.state.results(&self.at, jobs).await?;
        Ok(results.map(|(plan, partials)| compute(|| judge::merge_partials(plan, partials))))
    }

    /// The queued jobs that are to be published now, in the plan's order.
    fn overdue(&mut self, review: &Snapshot, advance: &Advance) -> Vec<u32> {
        let queued = review
            .tickets
            .iter()
            .filter(|(job, ticket)| ticket.phase == Phase::Queued && !advance.closed.contains(job));
        let queued: Vec<u32> = queued.map(|(&job, _)| job).chain(advance.dispatched.iter().copied()).collect();
        // What another process has queued is in this merger's queue only on a fleet.
        let now = Instant::now();
        let unknown = if self.mode == Mode::Fleet { now + OVERDUE } else { now };
        self.due = queued.iter().map(|job| (*job, self.due.get(job).copied().unwrap_or(unknown))).collect();
        // With no worker to take them, further copies would only pile up.
        let is_useful = |job: &u32| self.roster.slots() > 0 || advance.dispatched.contains(job);
        let suspects = review.tickets.iter().filter(|(_, ticket)| ticket.crashes >= SUSPECT_CRASHES);
        let mut suspects: Vec<_> = suspects.filter(|(_, ticket)| !matches!(ticket.phase, Phase::Done(_))).collect();
        suspects.sort_by_key(|(_, ticket)| ticket.phase == Phase::Queued);
        let has_turn = |job: &u32| suspects.iter().skip(1).all(|(suspect, _)| *suspect != job);
        queued.into_iter().filter(|job| self.due[job] <= now && is_useful(job) && has_turn(job)).collect()
    }

    async fn publish(&mut self, jobs: Vec<u32>) -> Result<()> {
        let results = join_all(jobs.iter().map(|&job| self.state.publish_job(&self.at, job))).await;
        let published = jobs.into_iter().zip(&results).filter(|(_, result)| result.is_ok());
        self.due.extend(published.map(|(job, _)| (job, Instant::now() + OVERDUE)));
        results.into_iter().collect()
    }

    /// Takes back the jobs of workers that are gone, and says whether there were any.
    async fn reclaim(&mut self, review: &Snapshot) -> Result<bool> {
        let mut any = false;
        for (&job, ticket) in &review.tickets {
            if !matches!(&ticket.phase, Phase::Leased(lease) if !self.roster.has(&lease.worker)) {
                continue;
            }
            // Its calls are charged first, so that the review cannot end with a reservation outstanding.
            self.state.reap_claims(|worker| self.roster.has(worker)).await?;
            let fatal = if ticket.crashes + 1 >= MAX_CRASHES { self.state.job(&self.at, job).await? } else { None };
            let failure = fatal.map(|(_, job)| job.failed(&format!("{MAX_CRASHES} workers died while they held it")));
            if self.state.reclaim(&self.at, job, ticket, failure.as_ref()).await? {
                self.due.insert(job, Instant::now());
                any = true;
            } else {
                self.roster.meet_newcomers(&self.state).await?;
            }
        }
        Ok(any)
    }

    async fn expire(&self, review: &Snapshot) -> Result<Move> {
        let error = Error::new(
            ErrorKind::NotFound,
            "the review's plan expired or was damaged before it ended; submit the change again",
        );
        // With no job left, it would pass for finished, and be the answer to every further submission.
        let unfinished = review.progress.unfinished.iter().chain(review.tickets.keys()).copied().collect();
        let advance = Advance {
            progress: Progress { ended: true, unfinished, ..Progress::clone(&review.progress) },
            closed: review.tickets.keys().copied().collect(),
            stop: Some(Stop::from(error)),
            ..Advance::default()
        };
        self.state.advance(review, &advance).await.map(|_| Move::LookAgain)
    }
}
