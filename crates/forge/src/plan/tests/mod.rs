//! Plans, made against a pull request that is kept in memory.

mod convergence;
mod decision;
mod inline;
mod status;
mod summary;
mod threads;

use reviewfleet_diff::{Lines, parse};
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::publication::{Event, Override};
use reviewfleet_domain::report::{CodeLine, Delta, File, FileStatus, Transition, Verdict};
use reviewfleet_domain::status::Status;

use super::*;
use crate::Person;
use crate::marker::{self, Decision};
use crate::own_posts::{Post, PostKind, Posts, StandingRequest};

const HUNK: &str = " open()|-check(user)|+total = a + b|+send(total)| close()| log()";

/// A file from one hunk, whose lines are divided by bars.
fn diff(start: u32, lines: &str) -> FileDiff {
    let count = |other| lines.split('|').filter(|line| !line.starts_with(other)).count();
    let header = format!("--- a/a.py\n+++ b/a.py\n@@ -10,{} +{start},{} @@", count('+'), count('-'));
    let mut files = parse(format!("{header}\n{}\n", lines.replace('|', "\n")).as_bytes()).unwrap();
    reviewfleet_redact::redact(&mut files);
    files.remove(0)
}

fn finding_in(file: &FileDiff, id: &str, quote: &str) -> ReportedFinding {
    let anchor = Lines::of(file).find(quote, None).unwrap();
    let line = |line: &reviewfleet_diff::ExcerptLine| CodeLine {
        number: line.number,
        sign: line.kind.sign().into(),
        text: line.text.clone(),
        quoted: line.quoted,
    };
    ReportedFinding {
        id: id.into(),
        path: file.path.clone(),
        line: Some(anchor.line),
        end_line: Some(anchor.end_line),
        title: format!("Title {id}"),
        priority: Priority::P1,
        status: Status::Confirmed,
        excerpt: anchor.excerpt.iter().map(line).collect(),
        ..ReportedFinding::default()
    }
}

fn finding(id: &str) -> ReportedFinding {
    finding_in(&diff(10, HUNK), id, "send(total)")
}

fn fix(finding: &mut ReportedFinding) {
    (finding.status, finding.delta) = (Status::Resolved, Delta::Resolved);
}

fn triage(finding: &mut ReportedFinding, status: Status) {
    finding.status = status;
    finding.history.push(Transition { status, by: "lead".into(), reason: "It is\nmeant.".into(), is_agreement: false });
}

fn overridden() -> Option<Override> {
    Some(Override { by: "lead".into(), reason: "The shop is down.".into() })
}

fn inline_ids(plan: &Publication) -> Vec<&str> {
    plan.comments.iter().map(|comment| comment.finding.as_str()).collect()
}

type Change = fn(&mut Case);

/// A review, and the pull request on which it is published.
struct Case {
    report: Report,
    options: Options,
    kind: Kind,
    identity: String,
    details: Details,
    files: Vec<FileDiff>,
    posts: Vec<Post>,
    approvals: Vec<String>,
    /// By commit.
    statuses: HashMap<String, CommitStatus>,
    last_id: usize,
}

impl Case {
    fn new(verdict: Verdict, findings: Vec<ReportedFinding>) -> Self {
        let files = vec![File { status: FileStatus::Reviewed, ..File::default() }];
        let (id, head, model) = ("first".into(), "a".repeat(40), Some("model".into()));
        let author = Person { name: "author".into(), ..Person::default() };
        Self {
            details: Details { head_commit: head.clone(), author, is_open: true, ..Details::default() },
            report: Report { id, verdict, complete: true, head, model, findings, files, ..Report::default() },
            options: Options { approve_on_ship: true, may_approve: true, decides_status: true, ..Options::default() },
            kind: Kind::Github,
            identity: "bot".into(),
            files: vec![diff(10, HUNK)],
            posts: Vec::new(),
            approvals: Vec::new(),
            statuses: HashMap::new(),
            last_id: 0,
        }
    }

    fn published(verdict: Verdict, findings: Vec<ReportedFinding>) -> Self {
        let mut case = Self::new(verdict, findings);
        case.publish();
        case
    }

    fn own_posts(&self) -> OwnPosts {
        let posts = Posts { all: self.posts.clone(), drafts: Vec::new(), approvals: self.approvals.clone() };
        OwnPosts::new(&self.identity, posts)
    }

    fn try_plan(&self) -> Result<Plan> {
        let own_posts = self.own_posts();
        let read = paths_to_read(&self.report, &self.options, &own_posts);
        let state = PullState {
            url: "https://x.test/o/r/pull/1".into(),
            kind: self.kind,
            identity: self.identity.clone(),
            details: self.details.clone(),
            files: self.files.iter().filter(|file| read.contains(file.path.as_str())).cloned().collect(),
            own_posts,
            status: self.statuses.get(&self.report.head).cloned(),
        };
        plan(&self.report, &self.options, &state)
    }

    fn plan(&self) -> Publication {
        self.try_plan().unwrap().publication
    }

    fn posts_event(&self) -> bool {
        self.try_plan().unwrap().posts_event
    }

    /// Carries out the plan, as on a forge that refuses nothing.
    fn publish(&mut self) -> Publication {
        let Plan { publication, posts_event, thread_edits, created_ms, .. } = self.try_plan().unwrap();
        self.statuses.extend(publication.status.clone().map(|status| (self.report.head.clone(), status)));
        if publication.withdraws_approval {
            self.approvals.clear();
        }
        if publication.withdraws_request {
            let own_posts = self.own_posts();
            for (_, request) in own_posts.requests_until(created_ms) {
                self.post_with_id(&request.id).request = None;
            }
        }
        for comment in &publication.comments {
            self.add(PostKind::OnLine, &comment.body);
        }
        if posts_event {
            self.decide(publication.event);
        }
        for edit in thread_edits {
            self.post_with_id(&edit.post.id).body = edit.body;
        }
        if !publication.summary.is_empty() {
            self.write_summary(&publication.summary);
        }
        publication
    }

    fn decide(&mut self, event: Event) {
        let decision = Decision { created_ms: self.report.created_ms, event, replaces_approval: false };
        let marker = Marker { round: self.report.id.clone(), decision: Some(decision), ..Marker::default() };
        let id = self.add(PostKind::Review, &marker.above("A decision."));
        if event == Event::Approve {
            self.approvals.push(id);
        } else {
            self.post_with_id(&id).request = Some(StandingRequest { id: id.clone(), has_comments: false });
        }
    }

    fn write_summary(&mut self, bodies: &[String]) {
        let own_posts = self.own_posts();
        let mut earlier = own_posts.summary(&self.options.filter).into_iter().map(|(.., post)| &post.id);
        for body in bodies {
            match earlier.next() {
                Some(id) => self.post_with_id(id).body.clone_from(body),
                None => drop(self.add(PostKind::Conversation, body)),
            }
        }
        earlier.for_each(|surplus| self.posts.retain(|post| post.id != *surplus));
    }

    fn add(&mut self, kind: PostKind, body: &str) -> String {
        self.last_id += 1;
        let (id, author) = (self.last_id.to_string(), Person { name: self.identity.clone(), ..Person::default() });
        self.posts.push(Post { id: id.clone(), kind, author, body: body.into(), ..Post::default() });
        id
    }

    fn post_with_id(&mut self, id: &str) -> &mut Post {
        self.posts.iter_mut().find(|post| post.id == id).unwrap()
    }

    /// As a person does on the forge.
    fn dismiss_our_decisions(&mut self) {
        self.approvals.clear();
        self.posts.iter_mut().for_each(|post| post.request = None);
    }

    /// Another review of the same commit.
    fn next_round(&mut self, step_ms: i64, verdict: Verdict) {
        self.report.id.push('+');
        (self.report.created_ms, self.report.verdict) = (self.report.created_ms + step_ms, verdict);
    }

    /// A review of a new head. What the last round saw fixed is no longer reported.
    fn push(&mut self, verdict: Verdict) {
        self.next_round(1, verdict);
        self.report.head = format!("{:b<40}", self.report.created_ms);
        self.details.head_commit.clone_from(&self.report.head);
        self.report.findings.retain(|finding| finding.delta != Delta::Resolved);
    }

    /// What a reader sees of the summary of the present path filter.
    fn summary(&self) -> String {
        self.own_posts().summary(&self.options.filter).iter().map(|(.., post)| marker::visible(&post.body)).collect()
    }

    /// What a reader sees of a finding's comment.
    fn thread(&self, finding: &str) -> String {
        self.own_posts()
            .on_lines()
            .filter(|(id, ..)| *id == finding)
            .map(|(.., post)| marker::visible(&post.body))
            .collect()
    }
}
