//! Random schedules of faults, each checked against an undisturbed run.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;
use reviewfleet_api::v1::Submission;
use reviewfleet_domain::cost::Money;
use reviewfleet_domain::report::{Report, StopCause, Verdict};
use reviewfleet_model::{Charge, FailureKind};
use tokio::runtime::{Builder, Runtime};

use crate::change::{PAIR, change};
use crate::client::suggested;
use crate::faults::{Fault, Odds};
use crate::fleet::{Role, Setup, Sim};

const LATENCY: Duration = Duration::from_millis(200);

#[derive(Debug)]
struct Schedule {
    setup: Setup,
    faults: BTreeMap<u32, Fault>,
    odds: Odds,
    max_cost: Option<f64>,
    two_users: bool,
}

struct Undisturbed {
    report: Report,
    calls: usize,
    steps: u32,
}

fn submission() -> Submission {
    change(PAIR, &["auth/bug.py", "cart/code.py", "shop/bug.py"])
}

fn seeds() -> Vec<u64> {
    let seeds = std::env::var("SIMULATION_SEEDS").unwrap_or_else(|_| "0..500".into());
    let number = |text: &str| text.parse::<u64>().expect("SIMULATION_SEEDS is like 17 or 0..5000");
    match seeds.split_once("..") {
        Some((first, end)) => (number(first)..number(end)).collect(),
        None => vec![number(&seeds)],
    }
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

fn fault(rng: &mut Rng) -> Fault {
    // Long enough, now and then, for a silent worker to be taken for dead.
    let longest = if rng.u8(..4) == 0 { 45_000 } else { 2_000 };
    let duration = Duration::from_millis(rng.u64(..longest));
    match rng.u8(..14) {
        0 | 1 => Fault::Kill,
        2 => Fault::KillWorker,
        3 | 4 => Fault::Drain,
        5 => Fault::CutOffWorker(duration),
        6 => Fault::StoreAway(duration),
        7 => Fault::StoreFull(duration),
        8 => Fault::BrokerEmptied(duration / 4),
        9 | 10 => Fault::Cancel { interrupt: rng.bool() },
        11 => Fault::Provider(FailureKind::Transient, Charge::Unknown),
        12 => Fault::Provider(FailureKind::RateLimited, Charge::Nothing),
        _ => Fault::Provider(FailureKind::Unreachable, Charge::Nothing),
    }
}

impl Schedule {
    fn draw(seed: u64, undisturbed: &Undisturbed) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let fleet = [Role::Coordinator, Role::Merger, Role::Worker].map(|role| vec![role; rng.usize(1..=2)]).concat();
        let roles = if rng.u8(..5) == 0 { vec![Role::Embedded] } else { fleet };
        let mut setup = Setup { seed, roles, concurrency: rng.u16(1..=4), latency: LATENCY, ..Setup::default() };
        setup.detached = rng.u8(..5) > 0;
        setup.limits.in_flight = (rng.u8(..5) == 0).then_some(2);
        let mut chance = |chance| if rng.u8(..3) == 0 { chance } else { 0.0 };
        let odds = Odds {
            lost_reply: chance(0.1),
            duplicate: chance(0.5),
            delay: chance(0.3),
            lost_notifications: chance(0.5),
        };
        // Four at most: a fifth death under one job, or a fourth broken call, is a reason to give up.
        let faults = (0..rng.u8(1..=4)).map(|_| (rng.u32(1..undisturbed.steps * 5 / 4), fault(rng))).collect();
        let max_cost = (rng.u8(..3) == 0).then(|| undisturbed.report.usage.cost_usd.unwrap() * rng.f64() * 1.3);
        Self { setup, faults, odds, max_cost, two_users: max_cost.is_none() && rng.bool() }
    }

    async fn play(&self, sim: &Sim, undisturbed: &Undisturbed) {
        sim.world().schedule.clone_from(&self.faults);
        sim.world().odds = self.odds;
        let users = (0..=u8::from(self.two_users)).map(|_| see_through(sim, self.max_cost));
        let reports = futures::future::join_all(users).await;
        for report in &reports {
            let expected = &undisturbed.report;
            assert_eq!(report.id, reports[0].id, "the same request is the same review");
            assert_eq!((report.verdict, report.complete), (expected.verdict, true));
            assert_eq!((&report.findings, &report.files), (&expected.findings, &expected.files));
            assert_eq!((&report.summary, &report.degradations), (&expected.summary, &expected.degradations));
        }
        assert_eq!(sim.leftovers(), [""; 0]);
        check_bill(sim, &reports[0], undisturbed);
    }
}

/// Runs the review again whenever it was stopped, with the cap that it suggests.
async fn see_through(sim: &Sim, mut max_cost: Option<f64>) -> Report {
    let mut unmetered_at_suggestion = None;
    loop {
        let report = sim.review(&Submission { max_cost, ..submission() }).await;
        // The bill only grows, so it was never higher than now.
        let (bill, cap) = (sim.bill().cost, max_cost.map_or(Money(i64::MAX), Money::from_dollars));
        assert!(bill <= cap, "the bill of {bill} passed the cap of {cap}");
        match report.stop.as_ref().map(|stop| stop.cause) {
            _ if report.state.is_running() => {}
            None => return report,
            Some(StopCause::Cancelled | StopCause::Interrupted) => {}
            Some(StopCause::CostCap) => {
                // No suggestion can foresee a call that is lost later.
                let unmetered = Some(report.usage.unmetered_calls);
                assert_ne!(unmetered, unmetered_at_suggestion, "the suggested cap was too low: {:?}", report.stop);
                (max_cost, unmetered_at_suggestion) = (Some(suggested(&report, "--max-cost")), unmetered);
            }
            Some(_) => panic!("the review stopped: {:?}", report.stop),
        }
    }
}

fn check_bill(sim: &Sim, report: &Report, undisturbed: &Undisturbed) {
    let (usage, bill, forfeited) = (&report.usage, sim.bill(), sim.world().forfeited);
    let (answered, broken) = (sim.count(|call| !call.failed), sim.count(|call| call.failed && call.billed.tokens > 0));
    assert_eq!(answered - sim.repeats(), undisturbed.calls, "other questions were asked");
    assert!(sim.repeats() <= forfeited, "{} calls were paid again, and {forfeited} were lost", sim.repeats());

    let (calls, unmetered) = (usage.calls as usize, usage.unmetered_calls as usize);
    assert!(unmetered <= forfeited + broken, "{unmetered} calls are unmetered, and {forfeited} + {broken} were lost");
    assert!(calls <= answered && answered + broken <= calls + unmetered, "{usage:?} for {answered} + {broken} calls");
    let charged = (Money::from_dollars(usage.cost_usd.unwrap()), usage.charged_tokens as i64);
    if unmetered == 0 {
        assert_eq!(charged, (bill.cost, bill.tokens));
        assert_eq!(usage.input_tokens + usage.output_tokens, usage.charged_tokens);
    } else {
        assert!(charged.0 >= bill.cost && charged.1 >= bill.tokens, "{usage:?} is less than {bill:?}");
    }
}

async fn undisturbed() -> Undisturbed {
    let sim = Sim::start(Setup { latency: LATENCY, detached: true, ..Setup::default() });
    let report = sim.review(&submission()).await;
    assert_eq!((report.verdict, report.findings.len(), report.chunks.len()), (Verdict::Hold, 2, 3));
    let (calls, steps) = (sim.calls().len(), sim.world().steps);
    assert_eq!(calls, 10, "the questions, six readings, two verifications and the synthesis");
    Undisturbed { report, calls, steps }
}

/// The worst that one kind of fault was seen to cost. `--show-output` prints it.
#[derive(Debug, Default)]
struct WorstCost {
    schedules: usize,
    most_calls_paid_again: usize,
    longest_review: Duration,
}

fn run(seeds: impl Iterator<Item = u64>) {
    let undisturbed = runtime().block_on(undisturbed());
    let mut worst_costs: BTreeMap<String, WorstCost> = BTreeMap::new();
    for seed in seeds {
        let (schedule, runtime) = (Schedule::draw(seed, &undisturbed), runtime());
        let sim = runtime.block_on(async { Sim::start(schedule.setup.clone()) });
        if catch_unwind(AssertUnwindSafe(|| runtime.block_on(schedule.play(&sim, &undisturbed)))).is_err() {
            panic!("SIMULATION_SEEDS={seed} failed: {schedule:?}\n{}", sim.world().log.join("\n"));
        }
        let struck: Vec<_> = schedule.faults.range(..=sim.world().steps).map(|(_, fault)| fault).collect();
        let kind = match struck[..] {
            [] => "none".to_owned(),
            [fault] => format!("{fault:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
            _ => "several".to_owned(),
        };
        let worst = worst_costs.entry(kind).or_default();
        worst.schedules += 1;
        worst.most_calls_paid_again = worst.most_calls_paid_again.max(sim.repeats());
        worst.longest_review = worst.longest_review.max(runtime.block_on(async { sim.started.elapsed() }));
    }
    worst_costs.iter().for_each(|(kind, worst)| println!("{kind}: {worst:?}"));
}

#[test]
fn a_seed_fixes_the_whole_run() {
    let undisturbed = runtime().block_on(undisturbed());
    let play = |seed| {
        runtime().block_on(async {
            let schedule = Schedule::draw(seed, &undisturbed);
            let sim = Sim::start(schedule.setup.clone());
            schedule.play(&sim, &undisturbed).await;
            let world = sim.world();
            (sim.started.elapsed(), world.steps, world.log.clone(), sim.store.dump())
        })
    };
    for seed in 0..30 {
        assert!(play(seed) == play(seed), "the seed {seed} gave two different runs");
    }
}

// Two tests, so that two cores share the work.
#[test]
fn no_schedule_in_the_first_half_changes_the_report_or_the_bill() {
    run(seeds().into_iter().step_by(2));
}

#[test]
fn no_schedule_in_the_second_half_changes_the_report_or_the_bill() {
    run(seeds().into_iter().skip(1).step_by(2));
}
