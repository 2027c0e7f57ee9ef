//! The next move of a review, as a pure function of its record.

use reviewfleet_review::cost::{Money, Spend};
use reviewfleet_review::plan::{Stage, Step};
use reviewfleet_review::report::{Stop, StopCause};
use reviewfleet_review::{Error, ErrorKind};
use reviewfleet_state::{Advance, Landing, Phase, Progress, Snapshot};

/// With this many chunks failing one after another, the fault is not in the chunks.
const MAX_FAILURES_IN_A_ROW: u32 = 16;

/// `room` is how many more of its jobs may be queued. The caller adds what takes I/O: partials and the outcome.
pub fn decide(review: &Snapshot, steps: &[Step], room: usize) -> Advance {
    let step = |job: u32| steps.get(job as usize).copied().unwrap_or_default();
    let mut advance = Advance { progress: Progress::clone(&review.progress), ..Advance::default() };
    let progress = &mut advance.progress;
    for (&job, ticket) in &review.tickets {
        if let Phase::Done(landing) = ticket.phase {
            take_in(progress, job, step(job).stage, landing);
            advance.closed.push(job);
        }
    }

    let stop = why_stop(review, progress);
    let mut open: Vec<u32> = Vec::new();
    for (&job, ticket) in &review.tickets {
        match ticket.phase {
            Phase::Done(_) => {}
            Phase::Queued if stop.is_some() => {
                progress.unfinished.push(job);
                progress.halted = true;
                advance.closed.push(job);
            }
            Phase::Queued | Phase::Leased(_) => open.push(job),
        }
    }

    // What is under way is expected to be spent. Starting more than the cap can finish would spread it thin, when it
    // should buy whole readings of the riskiest code.
    let mut expected = review.ledger.spent + open.iter().map(|&job| step(job).expected).sum();
    while stop.is_none() && advance.dispatched.len() < room {
        let Some(job) = progress.undispatched().next() else { break };
        expected = expected + step(job).expected;
        let affordable = (expected + step(job).reservation).within(*review.caps);
        // With room for only one reservation, this job could take it from a riskier one.
        let both_fit =
            |other: Step| (review.ledger.spent + other.reservation + step(job).reservation).within(*review.caps);
        let may_join = |other: Step| other.stage == step(job).stage && affordable && both_fit(other);
        if open.first().is_some_and(|&other| !may_join(step(other))) {
            break;
        }
        if progress.again.is_empty() {
            progress.next += 1;
        } else {
            progress.again.remove(0);
        }
        if step(job).stage != Stage::Synthesis || progress.read_something {
            advance.dispatched.push(job);
            open.push(job);
        }
    }

    let awaits_its_turn = stop.is_none() && progress.waiting() > 0;
    if open.is_empty() && !awaits_its_turn {
        progress.ended = true;
        let cut_short = progress.undispatched().next().is_some() || progress.halted;
        advance.stop = stop.filter(|_| cut_short).map(|stop| with_remedy(stop, review, progress, steps));
    }
    advance
}

fn take_in(progress: &mut Progress, job: u32, stage: Stage, landing: Landing) {
    if !landing.is_final {
        progress.unfinished.push(job);
    }
    progress.read_something |= landing.read_something;
    progress.halted |= landing.halted;
    // Chunks that failed in an earlier run too must not keep a resumed review from ever getting past them.
    if stage == Stage::Chunks && !landing.halted && job >= progress.resumed_at {
        let given_up = progress.failures_in_a_row >= MAX_FAILURES_IN_A_ROW;
        progress.failures_in_a_row =
            if landing.read_something && !given_up { 0 } else { progress.failures_in_a_row + 1 };
    }
}

fn why_stop(review: &Snapshot, progress: &Progress) -> Option<Stop> {
    let replaced = "A newer push replaced this round, and keeps what it read.";
    let superseded = review.superseded.then(|| Stop::new(StopCause::Superseded, replaced));
    let failing = (progress.failures_in_a_row >= MAX_FAILURES_IN_A_ROW).then(|| {
        let message =
            format!("{MAX_FAILURES_IN_A_ROW} chunks in a row could not be reviewed; check the model and run again");
        Stop::from(Error::new(ErrorKind::Unavailable, message))
    });
    review.stop.clone().or(superseded).or(failing)
}

/// Says what cap would finish a review that met its own.
fn with_remedy(stop: Stop, review: &Snapshot, progress: &Progress, steps: &[Step]) -> Stop {
    if !stop.message.is_empty() {
        return stop;
    }
    let left: Vec<u32> = progress.undispatched().chain(progress.unfinished.iter().copied()).collect();
    let left = || left.iter().filter_map(|&job| steps.get(job as usize));
    let expected: Spend = left().map(|step| step.expected).sum();
    let reservation = left().map(|step| step.reservation).fold(Spend::default(), Spend::max);

    // Where the jobs so far took more than expected, the rest will too. Verification is in no estimate.
    let planned: Spend = steps.iter().map(|step| step.expected).sum();
    let spent = review.ledger.spent;
    let needed = |of: fn(Spend) -> i64| {
        let overrun = match of(planned) - of(expected) {
            // A model that reports no usage is charged its reservation for each call, a verifier's included.
            _ if review.ledger.unmetered_calls > review.ledger.calls / 2 => {
                let calls = left().map(|step| f64::from(step.calls + 1) * of(step.reservation) as f64);
                return of(spent) as f64 + calls.sum::<f64>();
            }
            // Nothing shows yet what a chunk takes, and each may need a verifier as well.
            _ if !progress.read_something => 2.0,
            0 => 1.0,
            so_far => (of(spent) as f64 / so_far as f64).clamp(1.0, 4.0),
        };
        (of(spent) + of(reservation)) as f64 + of(expected) as f64 * overrun * 1.3
    };
    let message = match stop.cause {
        StopCause::CostCap => {
            let dollars = (Money(needed(|spend| spend.cost.0) as i64).dollars() * 100.0).ceil() / 100.0;
            format!(
                "The next call could pass the cost cap of {}, of which {} is spent. Run it again with \
                 `--max-cost {dollars:.2}` to finish it; nothing is paid for twice.",
                review.caps.cost, spent.cost
            )
        }
        StopCause::TokenCap => format!(
            "The next call could pass the cap of {} tokens, of which {} are spent. Run it again with \
             `--max-tokens {}` to finish it; nothing is paid for twice.",
            review.caps.tokens,
            spent.tokens,
            (needed(|spend| spend.tokens) / 1000.0).ceil() * 1000.0
        ),
        _ => return stop,
    };
    Stop { message, ..stop }
}
