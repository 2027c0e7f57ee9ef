//! Reports of the kinds that users meet.

use reviewfleet_domain::finding::{Category, Effort, Kind, Priority};
use reviewfleet_domain::report::*;
use reviewfleet_domain::status::Status;
use reviewfleet_domain::triage::Dismissal;

pub const NOW_MS: i64 = 1_800_000_000_000;
const CHARGE: &str = "services/billing/charge.py";

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn file(path: &str, status: FileStatus, reason: Option<&str>) -> File {
    File { path: path.into(), status, reason: reason.map(Into::into), additions: 24, deletions: 3, ..File::default() }
}

fn step(status: Status, by: &str, reason: &str) -> Transition {
    Transition { status, by: by.into(), reason: reason.into(), is_agreement: false }
}

/// Each line starts with `>` if it is quoted, and then its sign.
fn excerpt(first: u32, lines: &[&str]) -> Vec<CodeLine> {
    let line = |(number, line): (u32, &&str)| CodeLine {
        number,
        sign: line[1..2].into(),
        text: line[2..].into(),
        quoted: line.starts_with('>'),
    };
    (first..).zip(lines).map(line).collect()
}

fn finding(id: &str, priority: Priority, line: u32, title: &str, reviewer: &str) -> ReportedFinding {
    ReportedFinding {
        id: id.into(),
        path: CHARGE.into(),
        line: Some(line),
        end_line: Some(line),
        title: title.into(),
        priority,
        confidence: 0.8,
        reviewers: strings(&[reviewer]),
        ..ReportedFinding::default()
    }
}

fn double_charge() -> ReportedFinding {
    ReportedFinding {
        end_line: Some(100),
        agent_prompt: "A code review reports that a retry can charge twice.\nCheck the claim against the code.".into(),
        category: Category::DataIntegrity,
        confidence: 0.92,
        status: Status::Confirmed,
        excerpt: excerpt(
            96,
            &[
                "  ",
                "      def charge(self, order: Order) -> Receipt:",
                " +        for attempt in range(MAX_ATTEMPTS):",
                ">+            try:",
                ">+                return self.gateway.charge(order.total, key=uuid4())",
                " +            except GatewayTimeout:  # The gateway is slow at the end of the month, so try again.",
            ],
        ),
        body: "Each attempt sends a fresh idempotency key, so the gateway takes a retry for a new payment.\n\n\
               Derive the key from the order."
            .into(),
        failure_scenario: "The first call succeeds but its answer times out. The second charges the card again.".into(),
        reasoning: "`uuid4()` is evaluated inside the loop, and the gateway deduplicates by key alone.".into(),
        replacement: Some(
            "            try:\n                return self.gateway.charge(order.total, key=order.id)".into(),
        ),
        history: vec![
            step(Status::Confirmed, "verifier", "The key differs on every pass through the loop."),
            step(Status::Confirmed, "qa", "Found it independently."),
        ],
        ..finding("3f9a1c07be", Priority::P1, 99, "A retry can charge the customer twice", "engineer")
    }
}

fn lesser_findings() -> Vec<ReportedFinding> {
    vec![
        ReportedFinding {
            delta: Delta::Carried,
            path: "services/billing/refund.go".into(),
            on_removed_line: true,
            category: Category::Security,
            excerpt: excerpt(18, &[">-\tif !user.CanRefund(order) {\r", " -\t\treturn ErrForbidden\r"]),
            body: "Nothing else on this path checks who asks for the refund.".into(),
            notes: strings(&["It has not been verified."]),
            ..finding("b81d44e2a0", Priority::P1, 18, "Refunds no longer check permission", "security")
        },
        ReportedFinding {
            duplicate_of: Some("3f9a1c07be".into()),
            kind: Kind::Suggestion,
            ..finding("77c0d2f1e9", Priority::P3, 100, "Reuse the key across attempts", "qa")
        },
        ReportedFinding {
            advice: true,
            line: None,
            kind: Kind::Recommendation,
            category: Category::Stability,
            effort: Effort::Medium,
            quote: "time.sleep(1)".into(),
            body: "Workers that fail together will retry together. Add jitter.".into(),
            notes: strings(&["Its quote is not in the change, so it has no line."]),
            ..finding("c4e8a9b312", Priority::P2, 0, "Retries are in lockstep", "ultra-bugs")
        },
        ReportedFinding { folded: true, ..finding("0a5b6c7d8e", Priority::P3, 12, "Name the limit", "architect") },
        ReportedFinding {
            status: Status::Refuted,
            history: vec![step(Status::Refuted, "verifier", "`Order.total` is never None.")],
            ..finding("91e2f3a4b5", Priority::P1, 100, "The total may be None", "qa")
        },
        ReportedFinding {
            status: Status::Dismissed,
            history: vec![step(Status::Dismissed, "maintainer", "The gateway's client logs it.")],
            ..finding("5d6e7f8091", Priority::P2, 101, "Timeouts are not logged", "engineer")
        },
        ReportedFinding {
            status: Status::Resolved,
            delta: Delta::Resolved,
            history: vec![step(Status::Resolved, "reviewfleet", "Its code has changed.")],
            ..finding("e0f1a2b3c4", Priority::P0, 98, "The retry loop never ends", "engineer")
        },
    ]
}

pub fn clean() -> Report {
    Report {
        id: "8c1f42d9a7b3".into(),
        state: ReviewState::AwaitingApproval,
        verdict: Verdict::Ship,
        complete: true,
        reasons: strings(&["no serious finding is open"]),
        change: "retry-charges".into(),
        title: "Retry charges that time out".into(),
        base: "1a2b3c4d".repeat(5),
        head: "9f8e7d6c".repeat(5),
        round: 1,
        created_ms: NOW_MS - 300_000,
        depth: 2,
        model: Some("large-model".into()),
        summary: "Charges that time out are now retried up to three times before the order is marked as failed.".into(),
        files: vec![file(CHARGE, FileStatus::Reviewed, None)],
        usage: Usage {
            calls: 9,
            input_tokens: 48_210,
            cached_tokens: 31_000,
            output_tokens: 2_950,
            charged_tokens: 51_160,
            cost_usd: Some(0.1042),
            max_cost_usd: Some(5.0),
            max_tokens: 2_000_000,
            ..Usage::default()
        },
        ..Report::default()
    }
}

pub fn second_round() -> Report {
    let mut findings = lesser_findings();
    findings.insert(1, double_charge());
    Report {
        verdict: Verdict::Hold,
        confidence: Some(0.91),
        reasons: strings(&["2 findings to fix before merging"]),
        round: 2,
        walkthrough: strings(&[
            "`Billing.charge` wraps the gateway call in a loop, and gives up after `MAX_ATTEMPTS` timeouts in a row.",
            "Refunds move to the new gateway client.",
        ]),
        disagreements: vec![Disagreement {
            path: CHARGE.into(),
            line: 100,
            findings: strings(&["3f9a1c07be", "77c0d2f1e9"]),
            description: "engineer sees a P1 bug, qa a P3 suggestion".into(),
        }],
        findings,
        files: vec![
            file(CHARGE, FileStatus::Reviewed, None),
            file("services/billing/refund.go", FileStatus::Reused, None),
            file("uv.lock", FileStatus::Skipped, Some("lockfile")),
            file("docs/flow.png", FileStatus::Skipped, Some("binary file")),
        ],
        degradations: vec![Degradation::new("verify", "The model's answer was cut off."); 2],
        ..clean()
    }
}

/// 10,000 files, most of which the cap left unread.
pub fn stopped() -> Report {
    let file = |at: usize| {
        let (path, failure) = (format!("pkg/mod{}/file{at}.go", at / 100), format!("the provider failed request {at}"));
        match at {
            ..900 => file(&path, FileStatus::Reviewed, None),
            900..940 => file(&path, FileStatus::Unreviewed, Some(&failure)),
            940..9000 => file(&path, FileStatus::Unreviewed, Some("not read yet")),
            _ => file(&path, FileStatus::Skipped, Some("marked as generated")),
        }
    };
    let message = "The review reached its cap of 2,000,000 tokens. Raise max_tokens and run it again to resume.";
    Report {
        state: ReviewState::Stopped,
        verdict: Verdict::Incomplete,
        complete: false,
        reasons: strings(&["8100 files not reviewed", "the review stopped early"]),
        stop: Some(Stop::new(StopCause::TokenCap, message)),
        summary: String::new(),
        files: (0..10_000).map(file).collect(),
        degradations: (10..50)
            .map(|at| Degradation::new("find", format!("Answer {at} could not be parsed.")))
            .collect(),
        usage: Usage {
            calls: 310,
            replayed_calls: 42,
            unmetered_calls: 3,
            input_tokens: 1_890_000,
            output_tokens: 96_000,
            charged_tokens: 1_986_000,
            max_tokens: 2_000_000,
            ..Usage::default()
        },
        ..clean()
    }
}

pub fn without_model() -> Report {
    let credential = ReportedFinding {
        category: Category::Security,
        confidence: 0.95,
        excerpt: excerpt(7, &[">+GATEWAY_KEY = \"[REDACTED]\""]),
        body: "Revoke it, and read it from the environment.".into(),
        ..finding("aa10bb20cc", Priority::P0, 7, "A credential is committed", "credentials")
    };
    Report {
        verdict: Verdict::Block,
        complete: false,
        confidence: Some(0.95),
        reasons: strings(&["1 finding that must not ship", "1 file not reviewed"]),
        model: None,
        summary: String::new(),
        findings: vec![credential],
        files: vec![file(CHARGE, FileStatus::Unreviewed, Some("no model was used"))],
        usage: Usage::default(),
        ..clean()
    }
}

pub fn dry_run() -> Report {
    let mut files = stopped().files.split_off(8980);
    files.push(file(CHARGE, FileStatus::Reused, None));
    let chunk = |files: &[File]| Chunk {
        reviewers: strings(&["engineer", "qa", "architect"]),
        files: files.iter().map(|file| file.path.clone()).collect(),
        tokens: 7_400,
        ..Chunk::default()
    };
    Report {
        state: ReviewState::Planned,
        findings: without_model().findings,
        chunks: files[..20].chunks(2).map(chunk).collect(),
        files,
        estimate: Estimate {
            calls: 32,
            input_tokens: 310_000,
            output_tokens: 25_600,
            cost_usd: Some(1.314),
            low_cost_usd: Some(0.8),
            high_cost_usd: Some(2.9),
            ..Estimate::default()
        },
        ..clean()
    }
}

pub fn dismissals() -> Vec<Dismissal> {
    vec![Dismissal {
        id: "5d6e7f8091".into(),
        path: CHARGE.into(),
        title: "Timeouts are not logged".into(),
        body: "A timeout leaves no trace.".into(),
        by: "maintainer".into(),
        reason: "The gateway's client logs it.".into(),
        at_ms: NOW_MS - 3 * 86_400_000,
    }]
}
