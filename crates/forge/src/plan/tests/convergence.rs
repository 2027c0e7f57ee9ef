//! Whatever has happened to a pull request, one publication brings it up to date.

use reviewfleet_domain::publication::{Selection, StatusState};

use super::*;

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// The ids are few, so that findings come back after they have gone.
fn add_finding(report: &mut Report, random: &mut Random, pattern: &ReportedFinding) {
    let id = format!("f{}", random.below(10));
    if report.findings.iter().any(|finding| finding.id == id) {
        return;
    }
    let leader = report.findings.iter().find(|finding| finding.duplicate_of.is_none());
    let finding = ReportedFinding {
        title: format!("Title {id}"),
        id,
        priority: random.pick(&[Priority::P0, Priority::P1, Priority::P2]),
        status: random.pick(&[Status::Confirmed, Status::Confirmed, Status::Open]),
        line: pattern.line.filter(|_| !random.one_in(4)),
        advice: random.one_in(8),
        folded: random.one_in(8),
        duplicate_of: leader.filter(|_| random.one_in(5)).map(|leader| leader.id.clone()),
        ..pattern.clone()
    };
    report.findings.insert(random.below(report.findings.len() + 1), finding);
}

fn review_again(case: &mut Case, random: &mut Random, pattern: &ReportedFinding) {
    if random.one_in(4) {
        case.next_round(1, Verdict::Ship);
    } else {
        case.push(Verdict::Ship);
    }
    case.report.findings.retain(|_| !random.one_in(10));
    case.report.findings.iter_mut().filter(|_| random.one_in(3)).for_each(fix);
    (0..random.below(4)).for_each(|_| add_finding(&mut case.report, random, pattern));
    case.report.complete = !random.one_in(6);
    case.files = vec![diff(10, random.pick(&[HUNK, HUNK, HUNK, "+other()"]))];

    let options = &mut case.options;
    options.filter = random.pick(&["", "", "", "", "shop"]).into();
    options.decides_status = options.filter.is_empty() && !random.one_in(6);
    (options.may_approve, options.overridden) = (options.decides_status, None);
}

fn take_a_step(case: &mut Case, random: &mut Random, pattern: &ReportedFinding) {
    match random.below(12) {
        0..4 => review_again(case, random, pattern),
        4..8 => {
            let status = random.pick(&[Status::Dismissed, Status::Resolved, Status::Open, Status::Confirmed]);
            let at = random.below(case.report.findings.len().max(1));
            case.report.findings.get_mut(at).into_iter().for_each(|finding| triage(finding, status));
        }
        8 => case.dismiss_our_decisions(),
        9 => case.options.overridden = overridden(),
        10 => case.details.head_commit = "c".repeat(40),
        _ => {
            let options = &mut case.options;
            (options.has_bot, options.is_advisory) = (random.one_in(3), random.one_in(4));
            (options.approve_on_ship, options.max_inline) = (random.one_in(2), random.pick(&[0, 1, 25]));
            options.selection = random.pick(&[Selection::Consensus, Selection::AllOpen]);
        }
    }
    judge(&mut case.report);
}

fn judge(report: &mut Report) {
    let live = report.findings.iter().filter(|finding| finding.status.is_live() && !finding.advice);
    let verdict = match live.map(|finding| finding.priority).min() {
        Some(Priority::P0) => Verdict::Block,
        Some(Priority::P1) => Verdict::Hold,
        _ => Verdict::Ship,
    };
    report.failing = verdict != Verdict::Ship;
    report.verdict = if report.complete { verdict } else { verdict.max(Verdict::Incomplete) };
}

fn assert_shows_the_report(case: &Case, at: &str) {
    let (Case { report, options, .. }, own_posts) = (case, case.own_posts());
    let heading = format!("## verdict: {}", report.verdict);
    assert!(case.summary().to_lowercase().starts_with(&heading), "{at}: {}", case.summary());
    assert_eq!(own_posts.summary(&options.filter).len(), 1, "{at}");

    let mut posted = HashSet::new();
    for (id, marker, _) in own_posts.on_lines() {
        assert!(posted.insert(id), "{at}: {id} is posted twice");
        if let Some(finding) = report.findings.iter().find(|finding| finding.id == id) {
            assert_eq!(marker.closed.is_none(), finding.status.is_live(), "{at}: {id}");
        }
    }
    if options.decides_status {
        let passes = report.verdict == Verdict::Ship || options.is_advisory || options.overridden.is_some();
        assert_eq!(case.statuses[&report.head].state == StatusState::Success, passes, "{at}");
    }
    assert!(report.verdict == Verdict::Ship || !own_posts.approval_counts(case.kind), "{at}: an approval stands");
    if report.verdict != Verdict::Block && report.complete && options.filter.is_empty() {
        assert!(own_posts.requests_until(i64::MAX).is_empty(), "{at}: a request stands");
    }
}

#[test]
fn after_any_rounds_and_triage_a_plan_that_is_carried_out_leaves_nothing_to_do() {
    let pattern = finding("");
    for seed in 0..120 {
        let (mut random, mut case) = (Random(seed), Case::new(Verdict::Ship, vec![]));
        case.kind = random.pick(&[Kind::Github, Kind::Gitlab, Kind::Gitea]);
        for step in 0..20 {
            take_a_step(&mut case, &mut random, &pattern);
            // Not every state is published.
            if random.one_in(5) {
                continue;
            }
            case.publish();
            let (again, at) = (case.plan(), format!("seed {seed}, step {step}"));
            assert!(again.is_done, "{at}: {again:#?} after {}", case.summary());
            assert_shows_the_report(&case, &at);
        }
    }
}
