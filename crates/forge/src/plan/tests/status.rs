//! The status of the reviewed commit.

use reviewfleet_domain::publication::StatusState::{self, Error, Failure, Pending, Success};

use super::*;

fn reasoned(verdict: Verdict) -> Case {
    let mut case = Case::new(verdict, vec![]);
    (case.report.reasons, case.report.failing) = (vec!["one".into(), "two".into()], verdict != Verdict::Ship);
    case.options.page_url = "https://x.test/r".into();
    case
}

#[test]
fn the_status_follows_the_verdict_unless_it_is_advisory_or_overridden() {
    use Verdict::*;
    let advisory: Change = |case| case.options.is_advisory = true;
    let overriding: Change = |case| case.options.overridden = overridden();
    let cases: [(Verdict, Change, StatusState, &str); 12] = [
        (Ship, |_| {}, Success, "Ship: one; two"),
        (Hold, |_| {}, Failure, "Hold: one; two"),
        (Hold, |case| case.report.failing = false, Pending, "Hold: one; two"),
        (Block, |_| {}, Failure, "Block: one; two"),
        (Incomplete, |_| {}, Error, "Incomplete: one; two"),
        (Incomplete, |case| case.report.failing = false, Error, "Incomplete: one; two"),
        (Ship, advisory, Success, "Ship: one; two"),
        (Block, advisory, Success, "Advisory only. Block: one; two"),
        (Incomplete, advisory, Success, "Advisory only. Incomplete: one; two"),
        (Block, overriding, Success, "Overridden by lead"),
        (Incomplete, overriding, Success, "Overridden by lead"),
        (
            Block,
            |case| (case.options.is_advisory, case.options.overridden) = (true, overridden()),
            Success,
            "Overridden by lead",
        ),
    ];
    for (verdict, change, state, description) in cases {
        let mut case = reasoned(verdict);
        change(&mut case);
        let expected = CommitStatus { state, description: description.into(), url: "https://x.test/r".into() };
        assert_eq!(case.plan().status, Some(expected));
    }
}

#[test]
fn an_upload_sets_no_status_even_if_it_would_pass() {
    let changes: [Change; 3] =
        [|_| {}, |case| case.options.is_advisory = true, |case| case.options.overridden = overridden()];
    for (verdict, change) in
        [Verdict::Ship, Verdict::Block].into_iter().flat_map(|it| changes.map(|change| (it, change)))
    {
        let mut case = reasoned(verdict);
        case.options.decides_status = false;
        change(&mut case);
        assert_eq!(case.plan().status, None);
    }
}

#[test]
fn a_description_is_one_line_that_every_forge_accepts() {
    let mut case = reasoned(Verdict::Block);
    (case.report.reasons, case.options.is_advisory) = (vec!["the gate\nfails".into(); 50], true);
    let description = case.plan().status.unwrap().description;
    assert!(description.chars().count() <= 140 && !description.contains('\n'), "{description}");
}

#[test]
fn a_status_is_set_again_only_if_the_forge_shows_something_else() {
    type Shown = fn(&mut CommitStatus);
    let cases: [(&str, Shown, bool); 7] = [
        ("https://x.test/r", |_| {}, false),
        ("https://x.test/r", |shown| shown.state = Failure, false),
        ("", |shown| shown.url = "https://forge.test".into(), false),
        ("https://x.test/r", |shown| shown.url.clear(), true),
        ("https://x.test/r", |shown| shown.state = Pending, true),
        ("https://x.test/r", |shown| shown.state = Success, true),
        ("https://x.test/r", |shown| shown.description = "Reviewing".into(), true),
    ];
    for (index, (page_url, change, is_set)) in cases.into_iter().enumerate() {
        let mut case = reasoned(Verdict::Incomplete);
        case.options.page_url = page_url.into();
        case.publish();
        case.statuses.values_mut().for_each(change);
        let plan = case.plan();
        assert_eq!((plan.status.is_some(), plan.is_done), (is_set, !is_set), "{index}");
    }
}
