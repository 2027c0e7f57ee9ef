//! Works out a publication from a report and what the forge showed. Nothing here does I/O.

mod inline;
mod selected;
#[cfg(test)]
mod tests;
mod withdrawals;

use std::collections::{HashMap, HashSet};

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::publication::{Event, Publication, Section};
use reviewfleet_domain::report::{FileStatus, Report, ReportedFinding, Verdict};
use reviewfleet_domain::text::{counted, one_line};
use reviewfleet_report::markdown;

use self::selected::Selected;
use self::withdrawals::Withdrawals;
use crate::own_posts::{Draft, OwnPosts};
use crate::{Details, Kind, Options, summary};

pub(crate) const CLOSED: &str = "the pull request is not open";
pub(crate) const LATER_ROUND: &str = "a later round has been published";
pub(crate) const PERSONS_DRAFT: &str =
    "has a pending review on the pull request; submit or discard it on the forge, and then publish";

const MAX_ADVICE_RECALLED: usize = 15;
const MAX_NAME_BYTES: usize = 150;

/// What the forge showed of a pull request just before planning.
pub(crate) struct PullState {
    pub url: String,
    pub kind: Kind,
    pub identity: String,
    pub details: Details,
    /// The diffs as the forge shows them, with secrets redacted.
    pub files: Vec<FileDiff>,
    pub own_posts: OwnPosts,
}

/// The files whose diffs could make a difference to the plan.
pub(crate) fn paths_to_read<'a>(report: &'a Report, options: &Options, own_posts: &OwnPosts) -> HashSet<&'a str> {
    if inline_allowance(report, options, own_posts) == 0 {
        return HashSet::new();
    }
    let waiting = Selected::new(report, options.selection, own_posts).waiting;
    waiting.into_iter().filter(|finding| inline::belongs_inline(finding)).map(|finding| finding.path.as_str()).collect()
}

pub(crate) fn plan(report: &Report, options: &Options, state: &PullState) -> Publication {
    let PullState { own_posts, details, .. } = state;
    let selected = Selected::new(report, options.selection, own_posts);
    let withdrawals = Withdrawals::new(report, options, state);
    let mut plan = Publication {
        pull_request: state.url.clone(),
        round: round(report),
        created_ms: report.created_ms,
        commit: details.head_commit.clone(),
        withdraws_request: withdrawals.request,
        withdraws_approval: withdrawals.approval,
        posted_before: selected.posted.iter().map(|finding| finding.id.clone()).collect(),
        footer: footer(report),
        ..Publication::default()
    };
    let (event, reason) = event(report, options, state);
    if let Some((posted, _)) = own_posts.review(&round(report)) {
        let is_withdrawn = posted == Event::Approve && (withdrawals.approval || !own_posts.approval_counts(state.kind));
        plan.event = if is_withdrawn { Event::Comment } else { posted };
        if event != plan.event && event != Event::Comment {
            plan.notes.push(format!("this round was published as `{posted}`, and a round gets only one review"));
        }
    } else {
        plan.event = event;
        plan.notes.extend(reason.map(|reason| format!("the review only comments, because {reason}")));
        if details.head_commit != report.head {
            let (then, now) = (&report.head, &details.head_commit);
            plan.notes.push(format!("the review is of {then:.12}, but the head is now {now:.12}"));
        }
        if own_posts.drafts.iter().any(Draft::has_text_by_a_person) {
            plan.notes.push(format!("{} {PERSONS_DRAFT}", state.identity));
        }
    }
    plan.notes.extend(withdrawals.leaves_approval.then(|| format!("the earlier approval stays, because {CLOSED}")));

    if own_posts.is_fully_posted(&round(report)) {
        if !selected.waiting.is_empty() {
            let count = counted(selected.waiting.len(), "finding");
            plan.notes.push(format!("{count} will wait for the next round, since this one has been published"));
        }
    } else {
        plan.sections.push(Section { finding: String::new(), text: introduction(report, &selected, state) });
        place(&mut plan, &selected.waiting, inline_allowance(report, options, own_posts), state);
        plan.summary = summary::bodies(&plan, own_posts, state.kind);
    }
    plan.is_done = plan.summary.is_empty() && !plan.withdraws_request && !plan.withdraws_approval;
    plan
}

/// A review keeps its id when it is resumed. What it said while incomplete must not use up its one forge review.
fn round(report: &Report) -> String {
    if report.complete { report.id.clone() } else { format!("{}-incomplete", report.id) }
}

/// The event to post. If it is weaker than the verdict and the options ask for, the reason comes with it.
fn event(report: &Report, options: &Options, state: &PullState) -> (Event, Option<&'static str>) {
    let wanted = match report.verdict {
        Verdict::Block => Event::RequestChanges,
        Verdict::Ship if options.approve_on_ship => Event::Approve,
        Verdict::Ship | Verdict::Hold | Verdict::Incomplete => return (Event::Comment, None),
    };
    let PullState { details, identity, kind, own_posts, .. } = state;
    let approves = wanted == Event::Approve;
    // Anyone may open a thread on GitLab.
    let is_own_pull_request = details.author.eq_ignore_ascii_case(identity) && (approves || *kind != Kind::Gitlab);
    let was_read = report.files.iter().any(|file| matches!(file.status, FileStatus::Reviewed | FileStatus::Reused));
    let reasons_to_only_comment = [
        (!details.is_open, CLOSED),
        (own_posts.has_round_after(report.created_ms), LATER_ROUND),
        (is_own_pull_request, "the pull request is by the account that publishes"),
        (approves && !options.may_approve, "the change was uploaded, or its review was narrowed by the caller"),
        (approves && details.head_commit != report.head, "the reviewed commit is not the head"),
        (approves && !(report.model.is_some() && was_read), "no model read any of the change"),
        (approves && report.files.iter().any(|file| file.set_aside.is_some()), "some files were set aside unread"),
    ];
    match reasons_to_only_comment.into_iter().find(|(applies, _)| *applies) {
        Some((_, reason)) => (Event::Comment, Some(reason)),
        None => (wanted, None),
    }
}

/// How many more inline comments the round may post. Earlier attempts at the same round count against the limit.
fn inline_allowance(report: &Report, options: &Options, own_posts: &OwnPosts) -> usize {
    match own_posts.review(&round(report)) {
        Some(_) => 0,
        None => options.max_inline.saturating_sub(own_posts.counts(&round(report)).0),
    }
}

fn place(plan: &mut Publication, findings: &[&ReportedFinding], room: usize, state: &PullState) {
    let files: HashMap<&str, &FileDiff> = state.files.iter().map(|file| (file.path.as_str(), file)).collect();
    let (mut over_cap, mut outside_diff) = (0, 0);
    for &finding in findings {
        let has_room = plan.comments.len() < room;
        let file = files.get(finding.path.as_str()).filter(|_| has_room && inline::belongs_inline(finding));
        if let Some(comment) = file.and_then(|file| inline::comment(finding, file, state.kind, plan)) {
            plan.comments.push(comment);
            continue;
        }
        if inline::belongs_inline(finding) {
            *(if has_room { &mut outside_diff } else { &mut over_cap }) += 1;
        }
        let preface =
            if finding.advice { "_Advice from the ultra tier, which leaves the verdict alone._\n\n" } else { "" };
        let text = format!("{preface}{}", markdown::finding_with_place(finding));
        plan.sections.push(Section { finding: finding.id.clone(), text });
        plan.in_summary.push(finding.id.clone());
    }
    let causes =
        [(outside_diff, "code that the forge's diff does not show"), (over_cap, "the limit on inline comments")];
    for (count, cause) in causes.into_iter().filter(|(count, _)| *count > 0) {
        plan.notes.push(format!("{} went to the summary because of {cause}", counted(count, "finding")));
    }
}

fn introduction(report: &Report, selected: &Selected, state: &PullState) -> String {
    let mut blocks = vec![markdown::overview(report)];
    if state.details.head_commit != report.head {
        let (then, now) = (short_commit(&report.head), short_commit(&state.details.head_commit));
        blocks.push(format!("**This is a review of {then}.** The head is now {now}."));
    }
    let earlier = state.own_posts.findings_of_other_rounds(&round(report));
    let still_open: Vec<_> = selected.posted.iter().filter(|finding| earlier.contains(finding.id.as_str())).collect();
    let counts =
        [(still_open.len(), "Posted earlier and still open"), (selected.unconfirmed, "Unconfirmed, so not posted")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    blocks.extend(counts.map(|(count, what)| format!("{what}: {}.", counted(count, "finding"))));

    let advice: Vec<_> = still_open.iter().filter(|finding| finding.advice).collect();
    if !advice.is_empty() {
        let titles = advice.iter().take(MAX_ADVICE_RECALLED).map(|finding| one_line(&finding.title, MAX_NAME_BYTES));
        let rest = advice.len().saturating_sub(MAX_ADVICE_RECALLED);
        let rest = (rest > 0).then(|| format!("and {rest} more"));
        let lines: String = titles.chain(rest).map(|title| format!("\n- {}", markdown::line(&title))).collect();
        blocks.push(format!("The ultra tier's earlier advice still stands:\n{lines}"));
    }
    blocks.join("\n\n")
}

fn footer(report: &Report) -> String {
    let model =
        report.model.as_ref().map(|model| format!(" with {}", markdown::code(&one_line(model, MAX_NAME_BYTES))));
    let (model, commit) = (model.unwrap_or_default(), short_commit(&report.head));
    format!("_Posted by reviewfleet, an automated reviewer, from its review of {commit}{model}._")
}

fn short_commit(commit: &str) -> String {
    markdown::code(&format!("{commit:.12}"))
}
