//! Works out what should stand on a pull request, and how that differs from what does. Nothing here does I/O.

mod decision;
mod inline;
mod selected;
mod status;
#[cfg(test)]
mod tests;
mod threads;

use std::collections::{HashMap, HashSet};

use reviewfleet_diff::FileDiff;
use reviewfleet_domain::publication::{CommitStatus, Publication};
use reviewfleet_domain::report::{Report, ReportedFinding};
use reviewfleet_domain::text::counted;
use reviewfleet_domain::{Error, Result};
use reviewfleet_report::markdown::pull_request::{self, Context, short_commit};

use self::decision::Decided;
use self::selected::{Posted, Selected};
pub(crate) use self::status::{is_shown, portable};
pub(crate) use self::threads::ThreadEdit;
use crate::marker::{Closing, Marker, SummaryPart};
use crate::own_posts::{Draft, OwnPosts};
use crate::summary::{Section, Summary};
use crate::{Details, Kind, Options};

pub(crate) const PERSONS_DRAFT: &str =
    "has a pending review on the pull request; submit or discard it on the forge, and then publish";
pub(crate) const SIGNATURE: &str = "_Posted by reviewfleet, an automated reviewer._";

/// What the forge showed of a pull request just before planning.
pub(crate) struct PullState {
    pub url: String,
    pub kind: Kind,
    pub identity: String,
    pub details: Details,
    /// The diffs as the forge shows them, with secrets redacted.
    pub files: Vec<FileDiff>,
    pub own_posts: OwnPosts,
    /// That of the reviewed commit.
    pub status: Option<CommitStatus>,
}

/// A publication, with what is needed to carry it out and to change it where the forge refuses a part.
pub(crate) struct Plan {
    pub publication: Publication,
    pub created_ms: i64,
    /// The status that the review has earned, whether or not it stands already.
    pub status: Option<CommitStatus>,
    /// The publication's event has still to be posted.
    pub posts_event: bool,
    /// A person has dismissed that event. The summary's marker still names it, so that it is not posted again.
    pub was_dismissed: bool,
    pub summary: Summary,
    /// For each comment on a line, what the summary says if the forge refuses it.
    pub fallbacks: Vec<Section>,
    pub thread_edits: Vec<ThreadEdit>,
}

/// The files whose diffs could make a difference to the plan.
pub(crate) fn paths_to_read<'a>(report: &'a Report, options: &Options, own_posts: &OwnPosts) -> HashSet<&'a str> {
    if inline_allowance(report, options, own_posts) == 0 {
        return HashSet::new();
    }
    let waiting = Selected::new(report, options.selection, &Posted::on(own_posts, report, options)).waiting;
    waiting.into_iter().filter(|finding| inline::belongs_inline(finding)).map(|finding| finding.path.as_str()).collect()
}

pub(crate) fn plan(report: &Report, options: &Options, state: &PullState) -> Result<Plan> {
    let PullState { own_posts, details, .. } = state;
    // A review that its caller narrowed must not keep the one that decides the status from being shown.
    let outranks =
        |part: &SummaryPart| part.created_ms > report.created_ms && (part.decides_status || !options.decides_status);
    let is_current = options.is_latest && options.decides_status && details.head_commit == report.head;
    if !is_current && own_posts.summary(&options.filter).iter().any(|(_, part, _)| outranks(part)) {
        return Err(Error::input("a later round has been published there, and this one would contradict it"));
    }
    let posted = Posted::on(own_posts, report, options);
    let selected = Selected::new(report, options.selection, &posted);
    let decided = Decided::new(report, options, state);
    let (status, thread_edits) = (status::wanted(report, options), threads::edits(report, options, state));
    let of_commit = status.as_ref().map(|status| portable(&status.beside(&state.url, options.worst_beside.as_ref())));
    let edited =
        |closes| thread_edits.iter().filter(move |edit| edit.closes == closes).map(|edit| edit.finding.clone());
    let publication = Publication {
        pull_request: state.url.clone(),
        commit: details.head_commit.clone(),
        event: decided.event,
        withdraws_request: decided.withdraws_request,
        withdraws_approval: decided.withdraws_approval,
        status: of_commit.filter(|wanted| !is_shown(wanted, state.status.as_ref())),
        closed: edited(true).collect(),
        reopened: edited(false).collect(),
        posted_before: selected.posted.iter().map(|finding| finding.id.clone()).collect(),
        notes: decided.notes,
        ..Publication::default()
    };
    let (created_ms, posts_event, summary) =
        (report.created_ms, decided.is_new, summary(report, options, state, &posted, &selected));
    let (was_dismissed, fallbacks) = (decided.was_dismissed, Vec::new());
    let mut plan =
        Plan { publication, created_ms, status, posts_event, was_dismissed, summary, fallbacks, thread_edits };
    place(&mut plan, &selected.waiting, inline_allowance(report, options, own_posts), state);
    // The order of the report keeps the text the same however the findings came to be in it.
    plan.sort_sections(report);

    let Plan { publication, summary, .. } = &mut plan;
    if details.head_commit != report.head {
        let (then, now) = (&report.head, &details.head_commit);
        publication.notes.push(format!("the review is of {then:.12}, but the head is now {now:.12}"));
    }
    let posts_review = posts_event || !publication.comments.is_empty();
    if posts_review && own_posts.drafts.iter().any(Draft::has_text_by_a_person) {
        publication.notes.push(format!("{} {PERSONS_DRAFT}", state.identity));
    }
    let bodies = summary.bodies(publication.event, state.kind);
    publication.summary = if summary.is_posted(&bodies, own_posts) { Vec::new() } else { bodies };
    publication.in_summary = summary.findings();
    let withdraws = publication.withdraws_request || publication.withdraws_approval;
    let writes = !publication.summary.is_empty() || publication.status.is_some() || !plan.thread_edits.is_empty();
    plan.publication.is_done = !(posts_review || withdraws || writes);
    Ok(plan)
}

impl Plan {
    pub fn sort_sections(&mut self, report: &Report) {
        let rank = |(at, finding): (usize, &ReportedFinding)| {
            (finding.id.clone(), (finding.folded, finding.advice, finding.priority, at))
        };
        let ranks: HashMap<String, _> = report.findings.iter().enumerate().map(rank).collect();
        self.summary.sections.sort_by_key(|section| ranks.get(&section.finding).copied());
    }
}

/// How many more inline comments the round may post. Earlier attempts at the same round count against the limit.
fn inline_allowance(report: &Report, options: &Options, own_posts: &OwnPosts) -> usize {
    options.max_inline.saturating_sub(own_posts.count_on_lines(&report.id))
}

fn place(plan: &mut Plan, findings: &[&ReportedFinding], room: usize, state: &PullState) {
    let files: HashMap<&str, &FileDiff> = state.files.iter().map(|file| (file.path.as_str(), file)).collect();
    let (mut over_cap, mut outside_diff) = (0, 0);
    for &finding in findings {
        let section = Section { finding: finding.id.clone(), text: pull_request::finding(finding), is_new: true };
        let has_room = plan.publication.comments.len() < room;
        let file = files.get(finding.path.as_str()).filter(|_| has_room && inline::belongs_inline(finding));
        let marker = Marker { findings: vec![finding.id.clone()], summary_part: None, ..plan.summary.marker.clone() };
        if let Some(comment) = file.and_then(|file| inline::comment(finding, file, state.kind, &marker)) {
            plan.publication.comments.push(comment);
            plan.fallbacks.push(section);
            continue;
        }
        if inline::belongs_inline(finding) {
            *(if has_room { &mut outside_diff } else { &mut over_cap }) += 1;
        }
        plan.summary.sections.push(section);
    }
    let causes =
        [(outside_diff, "code that the forge's diff does not show"), (over_cap, "the limit on inline comments")];
    for (count, cause) in causes.into_iter().filter(|(count, _)| *count > 0) {
        plan.publication.notes.push(format!("{} went to the summary because of {cause}", counted(count, "finding")));
    }
}

/// The summary, with the findings that it has set out before.
fn summary(report: &Report, options: &Options, state: &PullState, posted: &Posted, selected: &Selected) -> Summary {
    let earlier = state.own_posts.summary(&options.filter);
    let follows_a_push =
        earlier.first().is_some_and(|(marker, part, _)| part.follows_a_push || marker.head != report.head);
    let is_new =
        |finding: &&&ReportedFinding| follows_a_push && !finding.folded && !posted.is_from_earlier_commit(&finding.id);
    let mut new: Vec<&ReportedFinding> =
        selected.posted.iter().chain(&selected.waiting).filter(is_new).copied().collect();
    new.sort_by_key(|finding| (finding.priority, &finding.id));
    let closed = |ways: &[Closing]| {
        let was_posted = report.findings.iter().filter(|finding| posted.has(&finding.id));
        was_posted.filter(|finding| threads::closing(finding).is_some_and(|how| ways.contains(&how))).collect()
    };
    let context = Context {
        new,
        fixed: closed(&[Closing::Fixed]),
        closed_by_people: closed(&[Closing::Dismissed, Closing::MarkedResolved]),
        unconfirmed: selected.unconfirmed,
        overridden: options.overridden.as_ref(),
        is_advisory: options.is_advisory,
        takes_commands: options.has_bot,
        later_head: Some(state.details.head_commit.as_str()).filter(|head| *head != report.head),
    };
    let section = |finding: &ReportedFinding| Section {
        finding: finding.id.clone(),
        text: if finding.status.is_live() { pull_request::finding(finding) } else { String::new() },
        is_new: !posted.is_from_earlier_commit(&finding.id),
    };
    let (created_ms, decides_status) = (report.created_ms, options.decides_status);
    Summary {
        marker: Marker {
            round: report.id.clone(),
            head: report.head.clone(),
            filter: options.filter.clone(),
            summary_part: Some(SummaryPart { created_ms, decides_status, follows_a_push, ..SummaryPart::default() }),
            ..Marker::default()
        },
        introduction: pull_request::introduction(report, &context),
        sections: report.findings.iter().filter(|finding| posted.is_in_summary(&finding.id)).map(section).collect(),
        footer: footer(report, options),
    }
}

fn footer(report: &Report, options: &Options) -> String {
    let what = if options.filter.is_empty() { "" } else { "some paths of " };
    let parts = [
        Some(format!(
            "_Posted by reviewfleet, an automated reviewer, from its review of {what}{}._",
            short_commit(&report.head)
        )),
        (!options.page_url.is_empty()).then(|| format!("[The whole report](<{}>)", options.page_url)),
        options.has_bot.then(|| "Comment `/reviewfleet help` for commands.".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
