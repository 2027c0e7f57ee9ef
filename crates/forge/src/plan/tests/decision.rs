//! Approvals and requests for changes.

use super::*;

#[test]
fn the_event_is_the_strongest_that_the_review_may_give() {
    use {Event::*, Verdict::*};
    let cases: [(Verdict, Change, Event, &str); 21] = [
        (Block, |_| {}, RequestChanges, ""),
        (Hold, |_| {}, Comment, ""),
        (Incomplete, |_| {}, Comment, ""),
        (Ship, |_| {}, Approve, ""),
        (Ship, |case| case.report.files[0].status = FileStatus::Reused, Approve, ""),
        (Ship, |case| case.options.approve_on_ship = false, Comment, ""),
        (Ship, |case| case.options.may_approve = false, Comment, "uploaded"),
        (Ship, |case| case.report.head = "b".repeat(40), Comment, "not the head"),
        (Ship, |case| case.report.files[0].set_aside = Some(Default::default()), Comment, "set aside"),
        (Ship, |case| case.report.model = None, Comment, "no model"),
        (Ship, |case| case.report.files[0].status = FileStatus::Skipped, Comment, "no model"),
        (Ship, |case| case.identity = "Author".into(), Comment, "by the account"),
        (Block, |case| case.identity = "author".into(), Comment, "by the account"),
        (Block, |case| (case.identity, case.kind) = ("author".into(), Kind::Gitlab), RequestChanges, ""),
        (Block, |case| case.details.is_open = false, Comment, "not open"),
        (Block, |case| case.report.head = "b".repeat(40), RequestChanges, "the head is now"),
        (Block, |case| case.options.has_bot = true, Comment, ""),
        (Ship, |case| case.options.has_bot = true, Approve, ""),
        (Block, |case| case.options.is_advisory = true, Comment, ""),
        (Block, |case| case.options.overridden = overridden(), Comment, ""),
        (Hold, |case| case.options.overridden = overridden(), Comment, ""),
    ];
    for (index, (verdict, change, event, note)) in cases.into_iter().enumerate() {
        let mut case = Case::new(verdict, vec![]);
        change(&mut case);
        let (plan, notes) = (case.plan(), case.plan().notes.concat());
        assert_eq!(case.posts_event(), event != Comment, "{index}");
        assert_eq!(
            (plan.event, notes.contains(note), notes.is_empty()),
            (event, true, note.is_empty()),
            "{index} {notes}"
        );
    }
}

#[test]
fn a_later_round_posts_and_withdraws_only_what_has_changed() {
    use {Event::*, Verdict::*};
    let cases = [
        // the two verdicts, what then stands, whether it is posted, and whether a request or an approval is withdrawn
        (Block, Hold, Comment, false, true, false),
        (Block, Ship, Approve, true, true, false),
        (Block, Block, RequestChanges, false, false, false),
        (Hold, Ship, Approve, true, false, false),
        (Hold, Hold, Comment, false, false, false),
        (Ship, Ship, Approve, true, false, false),
        (Ship, Hold, Comment, false, false, true),
        (Ship, Incomplete, Comment, false, false, true),
        (Ship, Block, RequestChanges, true, false, true),
    ];
    for (first, second, event, is_posted, request, approval) in cases {
        let mut case = Case::published(first, vec![]);
        case.push(second);
        let plan = case.plan();
        assert_eq!(
            (plan.event, case.posts_event(), plan.withdraws_request, plan.withdraws_approval),
            (event, is_posted, request, approval),
            "{first} and then {second}"
        );
    }
}

#[test]
fn a_request_is_withdrawn_only_by_a_whole_reading_or_by_letting_everything_pass() {
    let cases: [(Verdict, Change, bool); 6] = [
        (Verdict::Incomplete, |case| case.report.complete = false, false),
        (Verdict::Hold, |case| case.options.filter = "docs".into(), false),
        (Verdict::Block, |case| case.options.has_bot = true, false),
        (Verdict::Hold, |case| case.options.has_bot = true, true),
        (Verdict::Block, |case| case.options.is_advisory = true, true),
        (Verdict::Block, |case| case.options.overridden = overridden(), true),
    ];
    for (index, (verdict, change, withdraws)) in cases.into_iter().enumerate() {
        let mut case = Case::published(Verdict::Block, vec![]);
        case.push(verdict);
        change(&mut case);
        let (plan, stands) = (case.plan(), if withdraws { Event::Comment } else { Event::RequestChanges });
        assert_eq!((plan.withdraws_request, plan.event), (withdraws, stands), "{index}");
    }
}

#[test]
fn a_decision_that_a_person_has_dismissed_returns_only_with_the_next_round() {
    for verdict in [Verdict::Block, Verdict::Ship] {
        let mut case = Case::published(verdict, vec![]);
        case.dismiss_our_decisions();
        let plan = case.plan();
        assert!(plan.is_done && plan.notes[0].contains("someone has dismissed"), "{plan:?}");

        case.report.summary = "The summary is edited.".into();
        assert!(!case.posts_event() && !case.publish().summary.is_empty() && case.plan().is_done, "{verdict}");
        case.push(verdict);
        assert!(case.posts_event(), "{verdict}");
    }
}

#[test]
fn a_dismissed_finding_lifts_the_block_and_reopening_it_blocks_again() {
    let mut case = Case::published(Verdict::Block, vec![finding("a")]);
    triage(&mut case.report.findings[0], Status::Dismissed);
    case.report.verdict = Verdict::Ship;
    let plan = case.publish();
    assert_eq!((plan.withdraws_request, plan.event, case.approvals.len()), (true, Event::Approve, 1));

    triage(&mut case.report.findings[0], Status::Open);
    case.report.verdict = Verdict::Block;
    let plan = case.publish();
    assert_eq!((plan.event, plan.comments.len(), case.approvals.len()), (Event::RequestChanges, 0, 0));
    assert_eq!(case.own_posts().requests_until(i64::MAX).len(), 1);
}

#[test]
fn a_round_that_first_only_commented_beside_an_earlier_approval_can_still_give_its_own() {
    let mut case = Case::published(Verdict::Ship, vec![]);
    case.push(Verdict::Ship);
    case.options.approve_on_ship = false;
    case.publish();
    case.options.approve_on_ship = true;
    assert!(case.posts_event());
}

#[test]
fn an_approval_stays_on_a_closed_pull_request_and_a_note_says_so() {
    let mut case = Case::published(Verdict::Ship, vec![]);
    case.next_round(1, Verdict::Hold);
    case.details.is_open = false;
    let plan = case.plan();
    assert!(!plan.withdraws_approval && plan.notes[0].contains("the earlier approval stays"), "{plan:?}");
}

#[test]
fn a_review_of_some_paths_may_block_although_a_later_one_of_others_is_published() {
    let mut case = Case::new(Verdict::Hold, vec![]);
    case.options.filter = "docs".into();
    case.publish();
    case.next_round(-1, Verdict::Block);
    case.options.filter = "shop".into();
    assert_eq!((case.plan().event, case.posts_event()), (Event::RequestChanges, true));
}

#[test]
fn an_older_round_that_may_be_shown_neither_decides_nor_withdraws() {
    for (later, older) in [(Verdict::Block, Verdict::Ship), (Verdict::Ship, Verdict::Block)] {
        let mut case = Case::new(later, vec![]);
        case.options.decides_status = false;
        case.publish();
        case.next_round(-1, older);
        case.options.decides_status = true;
        let plan = case.plan();
        assert!(!case.posts_event() && !plan.withdraws_request && !plan.withdraws_approval, "{plan:?}");
        assert!(plan.notes[0].contains("a later round"), "{plan:?}");
    }
}
