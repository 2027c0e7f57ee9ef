//! What the merger does next for one review, as a pure function from what it has read to a list of actions.

use std::collections::BTreeSet;

use reviewfleet_domain::job::Stage;
use reviewfleet_domain::plan::Step;
use reviewfleet_domain::report::Stop;
use reviewfleet_domain::{Error, ErrorKind};
use reviewfleet_state::{Advance, Demand, Phase, Progress, Snapshot, Ticket};

use crate::advance::next_advance;
use crate::dispatch::{self, Load};

/// A job that takes down every worker that touches it must not take down the fleet.
pub const MAX_CRASHES: u32 = 5;
/// Jobs that have seen this many workers die run one at a time, so that the one at fault takes no others with it.
const SUSPECT_CRASHES: u32 = 3;
/// A job that starts with this many calls keeps more than one slot busy, on average.
const MANY_CALLS: u32 = 3;

/// All that a decision depends on.
pub struct Situation<'a> {
    pub review: &'a Snapshot,
    /// `None` if the plan has expired or is damaged.
    pub steps: Option<&'a [Step]>,
    /// How many jobs the live workers take at once.
    pub slots: usize,
    /// The jobs that are leased by a worker that is gone.
    pub orphaned: Vec<u32>,
    /// How many of the queued jobs need a model that no worker has.
    pub unservable: usize,
    /// The queued jobs whose message was never sent, or may have been lost.
    pub unpublished: BTreeSet<u32>,
}

/// The driver performs these in order, and starts over if one meets a record that has changed.
#[derive(Debug, PartialEq)]
pub enum Action {
    /// Takes a job back from a worker that is gone, and queues it again unless it is given up.
    Reclaim {
        job: u32,
        give_up: bool,
    },
    /// Stores the review's progress. If it dispatches a `synthesis`, that job is first given the findings so far.
    Advance {
        advance: Box<Advance>,
        synthesis: Option<u32>,
    },
    /// Ends a review that has lost its plan.
    Abandon(Box<Advance>),
    Publish(Vec<u32>),
}

impl Situation<'_> {
    /// What the review holds of the workers, and what more it could use.
    pub fn load(&self) -> Load {
        let (backlog, capacity, steps) =
            (self.review.backlog(), dispatch::capacity(self.slots), self.steps.unwrap_or(&[]));
        // Jobs that no worker can run must neither pile up nor use the room of those that one can.
        let can_dispatch = self.steps.is_some() && self.orphaned.is_empty() && self.unservable < capacity - self.slots;
        let ready = next_advance(self.review, steps, capacity).dispatched;
        let mut open = self.review.tickets.keys().chain(&ready).filter_map(|&job| steps.get(job as usize));
        let held = (backlog.running + backlog.queued) as usize - self.unservable;
        Load {
            demand: Demand { held, wanted: if can_dispatch { ready.len() } else { 0 } },
            has_many_calls: open.any(|step| step.calls >= MANY_CALLS),
        }
    }

    /// `room` is how many jobs the review may dispatch, as its share of the workers.
    pub fn decide(&self, room: usize) -> Vec<Action> {
        let review = self.review;
        if !self.orphaned.is_empty() {
            let is_last_try = |job| review.tickets.get(&job).is_some_and(|ticket| ticket.crashes + 1 >= MAX_CRASHES);
            return self.orphaned.iter().map(|&job| Action::Reclaim { job, give_up: is_last_try(job) }).collect();
        }
        let Some(steps) = self.steps else { return vec![Action::Abandon(abandon(review).into())] };

        let advance = next_advance(review, steps, room);
        let (to_publish, mut actions) = (self.to_publish(&advance), Vec::new());
        if advance.progress != *review.progress || !advance.closed.is_empty() {
            let is_synthesis = |job: &u32| steps.get(*job as usize).is_some_and(|step| step.stage == Stage::Synthesis);
            let synthesis = advance.dispatched.last().copied().filter(is_synthesis);
            actions.push(Action::Advance { advance: advance.into(), synthesis });
        }
        if !to_publish.is_empty() {
            actions.push(Action::Publish(to_publish));
        }
        actions
    }

    fn to_publish(&self, advance: &Advance) -> Vec<u32> {
        let is_suspect = |ticket: &Ticket| ticket.crashes >= SUSPECT_CRASHES && !matches!(ticket.phase, Phase::Done(_));
        let mut suspects: Vec<_> = self.review.tickets.iter().filter(|(_, ticket)| is_suspect(ticket)).collect();
        suspects.sort_by_key(|(_, ticket)| ticket.phase == Phase::Queued);
        let must_wait = |job: &u32| suspects.iter().skip(1).any(|(suspect, _)| *suspect == job);
        // With no worker to take them, further copies of a message would only pile up.
        let again =
            self.unpublished.iter().filter(|job| self.slots > 0 && !advance.closed.contains(job) && !must_wait(job));
        again.chain(&advance.dispatched).copied().collect()
    }
}

fn abandon(review: &Snapshot) -> Advance {
    let message = "the review's plan expired or was damaged before it ended; submit the change again";
    // A review with no unfinished job would count as finished, and be the answer to every further submission.
    let unfinished = review.progress.unfinished.iter().chain(review.tickets.keys()).copied().collect();
    Advance {
        progress: Progress { ended: true, unfinished, ..Progress::clone(&review.progress) },
        closed: review.tickets.keys().copied().collect(),
        stop: Some(Stop::from(Error::new(ErrorKind::NotFound, message))),
        ..Advance::default()
    }
}

#[cfg(test)]
mod tests;
