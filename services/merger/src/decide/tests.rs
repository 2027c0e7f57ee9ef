use reviewfleet_domain::cost::{Money, Spend};
use reviewfleet_domain::report::StopCause;
use reviewfleet_state::{JobResult, Lease, Stored};

use super::*;

/// A review of the questions, three chunks and the synthesis, each of which is expected to take 10 tokens.
#[derive(Clone, Copy)]
struct Case {
    /// One letter for each job that has been dispatched: `q`ueued, `r`unning, `o`rphaned, `d`one, `f`ailed, or `.` if
    /// its ticket is closed.
    jobs: &'static str,
    crashes: u32,
    room: usize,
    slots: usize,
    cap: i64,
    is_overdue: bool,
    is_cancelled: bool,
    is_superseded: bool,
    is_half_done: bool,
    has_plan: bool,
}

const USUAL: Case = Case {
    jobs: "",
    crashes: 0,
    room: 9,
    slots: 8,
    cap: 1_000,
    is_overdue: false,
    is_cancelled: false,
    is_superseded: false,
    is_half_done: false,
    has_plan: true,
};

fn actions_in(case: Case) -> String {
    let tokens = |tokens| Spend { cost: Money(0), tokens };
    let steps = [Stage::Questions, Stage::Chunks, Stage::Chunks, Stage::Chunks, Stage::Synthesis].map(|stage| Step {
        stage,
        calls: 1,
        expected: tokens(10),
        reservation: tokens(10),
        ..Step::default()
    });
    let jobs = || (0..).zip(case.jobs.chars());
    let ticket = |letter| {
        let phase = match letter {
            'q' => Phase::Queued,
            'r' | 'o' => Phase::Leased(Lease { worker: "one".into(), serial: 0 }),
            'd' | 'f' => {
                Phase::Done(JobResult { is_final: letter == 'd', halted: false, read_something: letter == 'd' })
            }
            _ => return None,
        };
        Some(Stored::new(Ticket { phase, crashes: case.crashes, half_done: case.is_half_done, dispatched_ms: 0 }))
    };
    let review = Snapshot {
        progress: Stored::new(Progress { jobs: 5, next: case.jobs.len() as u32, ..Progress::default() }),
        caps: Stored::new(tokens(case.cap)),
        stop: case.is_cancelled.then(|| Stop::new(StopCause::Cancelled, "It was cancelled.")),
        superseded: case.is_superseded,
        tickets: jobs().filter_map(|(job, letter)| Some((job, ticket(letter)?))).collect(),
        ..Snapshot::default()
    };
    let situation = Situation {
        review: &review,
        steps: case.has_plan.then_some(&steps),
        slots: case.slots,
        orphaned: jobs().filter(|(_, letter)| *letter == 'o').map(|(job, _)| job).collect(),
        unservable: 0,
        unpublished: jobs().filter(|(_, letter)| *letter == 'q' && case.is_overdue).map(|(job, _)| job).collect(),
    };
    situation.decide(case.room).into_iter().flat_map(describe).collect::<Vec<_>>().join(", ")
}

fn describe(action: Action) -> Vec<String> {
    match action {
        Action::Reclaim { job, give_up } => vec![format!("{} {job}", if give_up { "give up" } else { "reclaim" })],
        Action::Abandon(advance) => vec![format!("abandon {:?}", advance.progress.unfinished)],
        Action::Publish(jobs) => vec![format!("publish {jobs:?}")],
        Action::Advance { advance, synthesis } => {
            let list = |verb: &str, jobs: &[u32]| (!jobs.is_empty()).then(|| format!("{verb} {jobs:?}"));
            let ending = advance.stop.as_ref().map_or("end".into(), |stop| format!("end as {}", stop.cause));
            let parts = [
                list("close", &advance.closed),
                list("brief", synthesis.as_slice()),
                list("dispatch", &advance.dispatched),
                advance.progress.ended.then_some(ending),
            ];
            parts.into_iter().flatten().collect()
        }
    }
}

#[test]
fn each_situation_gives_its_actions() {
    let cases = [
        ("the questions go first, and alone", USUAL, "dispatch [0], publish [0]"),
        ("no chunk starts beside them", Case { jobs: "r", ..USUAL }, ""),
        ("then all chunks go", Case { jobs: "d", ..USUAL }, "close [0], dispatch [1, 2, 3], publish [1, 2, 3]"),
        ("or the review's share", Case { jobs: ".", room: 1, ..USUAL }, "dispatch [1], publish [1]"),
        ("without a share it waits, and does not end", Case { jobs: ".", room: 0, ..USUAL }, ""),
        ("or what the cap can finish", Case { jobs: ".", cap: 30, ..USUAL }, "dispatch [1, 2], publish [1, 2]"),
        ("the synthesis waits for each chunk", Case { jobs: "..dr", ..USUAL }, "close [2]"),
        ("and gets the findings", Case { jobs: "...d", ..USUAL }, "close [3], brief [4], dispatch [4], publish [4]"),
        ("it is left out if nothing was read", Case { jobs: ".fff", room: 0, ..USUAL }, "close [1, 2, 3], end"),
        ("the last job ends the review", Case { jobs: "....d", ..USUAL }, "close [4], end"),
        ("a queued job is left alone", Case { jobs: "q", ..USUAL }, ""),
        ("until it is overdue", Case { jobs: "q", is_overdue: true, ..USUAL }, "publish [0]"),
        ("and a worker could take it", Case { jobs: "q", is_overdue: true, slots: 0, ..USUAL }, ""),
        ("a dead worker's job comes back first", Case { jobs: ".od", ..USUAL }, "reclaim 1"),
        ("but not for ever", Case { jobs: ".o", crashes: 4, ..USUAL }, "give up 1"),
        ("suspects go one by one", Case { jobs: ".qqq", crashes: 3, is_overdue: true, ..USUAL }, "publish [1]"),
        ("and wait for one that runs", Case { jobs: ".qqr", crashes: 3, is_overdue: true, ..USUAL }, ""),
        (
            "a stop withdraws what is queued",
            Case { jobs: ".rq", is_cancelled: true, is_overdue: true, ..USUAL },
            "close [2]",
        ),
        (
            "and ends once nothing runs",
            Case { jobs: ".dq", is_cancelled: true, ..USUAL },
            "close [1, 2], end as cancelled",
        ),
        (
            "a stop after the last job is too late",
            Case { jobs: "....d", is_cancelled: true, ..USUAL },
            "close [4], end",
        ),
        ("a push withdraws too", Case { jobs: ".q", is_superseded: true, ..USUAL }, "close [1], end as superseded"),
        ("except what is half paid for", Case { jobs: ".q", is_superseded: true, is_half_done: true, ..USUAL }, ""),
        ("a lost plan leaves the review resumable", Case { jobs: ".qr", has_plan: false, ..USUAL }, "abandon [1, 2]"),
    ];
    for (name, case, expected) in cases {
        assert_eq!(actions_in(case), expected, "{name}");
    }
}
