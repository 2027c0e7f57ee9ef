//! Tenants on one fleet: what each can reach, what it may spend, and its share of the workers.

use futures::future::join_all;
use reviewfleet_api::v1::{self, Submission};
use reviewfleet_coordinator::{Limits, hash_of};
use reviewfleet_review::report::{ReviewState, StopCause};
use reviewfleet_review::{ErrorKind, Result};
use reviewfleet_state::Presence;
use tokio::time::{Instant, sleep};

use crate::change::{LIGHT, PAIR, change, on_branch, paths};
use crate::fleet::{Role, SECOND, Setup, Sim};
use crate::provider::Act;

const PERMISSIONS: [&str; 5] = ["read", "review", "triage", "publish", "admin"];

/// The tenants shop and bank. A token is its tenant and its permission, as in `shop-read`.
fn tenants(shop_has: &str) -> String {
    let tenant = |(name, keys): (&str, &str)| {
        let token = |may| {
            let hash = hash_of(&format!("{name}-{may}"));
            format!("tokens.{may} = {{ sha256 = ['{hash}'], permissions = ['{may}'] }}\n")
        };
        format!(
            "[tenants.{name}]\nrepositories = ['example.test/{name}*']\n{keys}\n{}",
            PERMISSIONS.map(token).concat()
        )
    };
    let overseer = format!("[overseers.finance]\nsha256 = ['{}']\n", hash_of("finance"));
    [("shop", shop_has), ("bank", "")].map(tenant).concat() + &overseer
}

fn fleet(setup: Setup, shop_has: &str) -> (Sim, Sim) {
    let sim = Sim::start(setup);
    sim.set_tenants(&tenants(shop_has));
    (sim.with_token("shop-admin"), sim.with_token("bank-admin"))
}

fn of(repository: &str, mut submission: Submission) -> Submission {
    submission.origin.get_or_insert_default().repository = format!("example.test/{repository}");
    submission
}

/// Calls every method about one review of the shop, and gives each one's name with how it failed.
async fn try_everything(sim: &Sim, review: &str, finding: &str) -> Vec<(&'static str, Option<ErrorKind>)> {
    let (review_id, repository) = (review.to_owned(), "example.test/shop".to_owned());
    let (finding_id, reason) = (finding.to_owned(), "Meant".to_owned());
    let submission = Some(Submission { no_model: true, ..change(LIGHT, &["shop/code.py"]) });
    macro_rules! attempts {
        ($($method:ident($request:expr),)*) => {
            vec![$({
                let request = $request;
                let result = sim.call(|mut stub| async move { stub.$method(request).await.map(drop) }).await;
                (stringify!($method), result.err().map(|error| error.kind))
            }),*]
        };
    }
    let id = || review_id.clone();
    attempts![
        get_review(v1::GetReviewRequest { review_id: id() }),
        watch_review(v1::WatchReviewRequest { review_id: id(), after: 0 }),
        get_progress(v1::GetProgressRequest { review_id: id() }),
        get_picture(v1::GetPictureRequest { review_id: id(), key: String::new(), side: v1::PictureSide::After.into() }),
        stream_report(v1::StreamReportRequest { review_id: id(), ..Default::default() }),
        list_findings(v1::ListFindingsRequest { review_id: id(), ..Default::default() }),
        list_dismissals(v1::ListDismissalsRequest { repository: repository.clone() }),
        submit_review(v1::SubmitReviewRequest { submission: submission.clone() }),
        upload_review(futures::stream::iter([v1::UploadReviewRequest { part: submission.clone() }])),
        plan_review(futures::stream::iter([v1::PlanReviewRequest { part: submission.clone() }])),
        cancel_review(v1::CancelReviewRequest { review_id: id(), interrupt: false }),
        triage_finding(v1::TriageFindingRequest {
            review_id: id(),
            finding_id: finding_id.clone(),
            action: v1::TriageAction::Dismiss.into(),
            reason: reason.clone(),
        }),
        approve_axis(v1::ApproveAxisRequest { review_id: id(), reason, ..Default::default() }),
        record_axis(v1::RecordAxisRequest {
            repository: repository.clone(),
            commit: "1".repeat(40),
            axis: "performance".into(),
            status: v1::AxisStatus::Pass.into(),
            summary: String::new(),
        }),
        forget_dismissal(v1::ForgetDismissalRequest { repository, finding_id }),
        publish_review(v1::PublishReviewRequest { review_id: id(), dry_run: true, ..Default::default() }),
        list_audit(v1::ListAuditRequest::default()),
        get_usage(v1::GetUsageRequest::default()),
    ]
}

async fn usage(sim: &Sim) -> Result<Vec<v1::TenantUsage>> {
    let reply = sim.call(|mut stub| async move { stub.get_usage(v1::GetUsageRequest::default()).await }).await?;
    Ok(reply.into_inner().tenants)
}

async fn listed(sim: &Sim) -> Vec<String> {
    let reply = sim.call(|mut stub| async move { stub.list_reviews(v1::ListReviewsRequest::default()).await }).await;
    reply.unwrap().into_inner().reviews.into_iter().map(|review| review.id).collect()
}

#[tokio::test(start_paused = true)]
async fn each_permission_opens_its_own_methods() {
    let (shop, _) = fleet(Setup::default(), "");
    let report = shop.review(&change(LIGHT, &["bug/code.py"])).await;
    let reading = [
        "get_review",
        "watch_review",
        "get_progress",
        "get_picture",
        "stream_report",
        "list_findings",
        "list_dismissals",
    ];
    let cases: [(&str, &[&str]); 4] = [
        ("shop-read", &[]),
        ("shop-review", &["submit_review", "upload_review", "plan_review", "cancel_review"]),
        ("shop-triage", &["triage_finding", "approve_axis", "record_axis", "forget_dismissal"]),
        ("shop-publish", &["publish_review"]),
    ];
    let allowed = async |token| {
        let attempts = try_everything(&shop.with_token(token), &report.id, &report.findings[0].id).await.into_iter();
        attempts.filter(|(_, kind)| *kind != Some(ErrorKind::Permission)).map(|(name, _)| name).collect::<Vec<_>>()
    };
    for (token, own) in cases {
        assert_eq!(allowed(token).await, [&reading, own].concat(), "{token}");
    }
    assert_eq!(allowed("finance").await, ["get_usage"]);
    assert_eq!(allowed("shop-admin").await.len(), 18);
}

#[tokio::test(start_paused = true)]
async fn a_tenant_reaches_nothing_of_another() {
    let (shop, bank) = fleet(Setup::default(), "");
    let report = shop.review(&change(LIGHT, &["bug/code.py"])).await;
    let attempts = try_everything(&bank, &report.id, &report.findings[0].id).await.into_iter();
    let (refused, own): (Vec<_>, Vec<_>) =
        attempts.partition(|(_, kind)| matches!(kind, Some(ErrorKind::NotFound | ErrorKind::Permission)));
    assert_eq!((refused.len(), own), (16, vec![("list_audit", None), ("get_usage", None)]));
    assert_eq!(shop.report(&report.id).await, report);
    assert!(listed(&bank).await.is_empty() && usage(&bank).await.unwrap()[0].days.is_empty());

    let range = v1::GitRange { repository: "https://example.test/shop".into(), base: String::new(), head: "a".into() };
    let from_mirror = Submission { range: Some(range), ..of("bank", Submission::default()) };
    assert_eq!(bank.try_submit(&from_mirror).await.unwrap_err().kind, ErrorKind::Permission);

    // Even the same text is asked afresh: a replay would tell that the other has reviewed it.
    let nameless = Submission { origin: None, ..change(LIGHT, &["nameless/code.py"]) };
    let (first, second) = (shop.review(&nameless).await, bank.review(&nameless).await);
    assert!(first.id != second.id && first.usage == second.usage && second.usage.replayed_calls == 0);
}

#[tokio::test(start_paused = true)]
async fn a_narrowed_token_sees_only_its_repositories() {
    let hash = hash_of("till");
    let till = format!("tokens.till = {{ sha256 = ['{hash}'], permissions = ['admin'], repositories = ['*-till'] }}");
    let (shop, _) = fleet(Setup::default(), &till);
    let (till, hidden) = (shop.with_token("till"), shop.review(&change(LIGHT, &["bug/code.py"])).await);
    let own = till.review(&of("shop-till", change(LIGHT, &["till/code.py"]))).await;
    assert_eq!(listed(&till).await, [own.id]);
    let attempts = try_everything(&till, &hidden.id, &hidden.findings[0].id).await;
    assert!(attempts.iter().all(|(_, kind)| matches!(kind, Some(ErrorKind::NotFound | ErrorKind::Permission))));
}

#[tokio::test(start_paused = true)]
async fn a_daily_cap_holds_across_reviews_and_the_next_day_finishes_them() {
    let (shop, bank) = fleet(Setup { concurrency: 8, ..Setup::default() }, "daily_cost = 1.5");
    shop.script(|_| Act::Splurge);
    let changes = ["a", "b", "c"].map(|name| on_branch(name, change(LIGHT, &paths(name, 5))));
    let reports = join_all(changes.iter().map(|change| shop.review(change))).await;
    let spent = shop.bill().cost.dollars();
    assert!((1.3..=1.5).contains(&spent), "{spent}");
    let stop = reports.iter().find_map(|report| report.stop.as_ref()).unwrap();
    assert!(stop.cause == StopCause::CostCap && stop.message.contains("daily cap of $1.50"), "{stop:?}");
    assert!(bank.review(&of("bank", change(LIGHT, &paths("bank", 5)))).await.complete);

    tokio::time::advance(24 * 3600 * SECOND).await;
    for change in &changes {
        assert!(shop.review(change).await.complete);
    }
    shop.assert_clean();
    let tenants = usage(&shop.with_token("finance")).await.unwrap();
    let days = || tenants.iter().flat_map(|tenant| &tenant.days);
    let rows: Vec<_> = days().map(|day| (day.day.as_str(), day.repository.as_str(), day.reviews)).collect();
    let (bank, shop_repository) = ("example.test/bank", "example.test/shop");
    assert_eq!(rows, [("2027-01-15", bank, 1), ("2027-01-16", shop_repository, 0), ("2027-01-15", shop_repository, 3)]);
    assert_eq!(days().map(|day| day.charged_tokens).sum::<u64>(), shop.bill().tokens as u64);
    assert!((tenants[1].days[1].cost_usd - spent).abs() < 1e-9);
}

#[tokio::test(start_paused = true)]
async fn a_daily_cap_holds_when_workers_die() {
    let (shop, _) = fleet(Setup { concurrency: 4, ..Setup::default() }, "daily_tokens = 60000");
    let mut calls = 0;
    shop.script(move |_| {
        calls += 1;
        if calls == 3 { Act::KillWorker } else { Act::Splurge }
    });
    let report = shop.review(&change(LIGHT, &paths("a", 20))).await;
    assert_eq!(report.stop.unwrap().cause, StopCause::TokenCap);
    let charged = usage(&shop).await.unwrap()[0].days[0].charged_tokens;
    assert!(report.usage.unmetered_calls > 0 && shop.bill().tokens as u64 <= charged && charged <= 60_000, "{charged}");
    assert_eq!(shop.leftovers(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_capped_tenant_waits_for_the_last_old_worker_to_go() {
    let (shop, bank) = fleet(Setup::default(), "daily_cost = 5");
    let state = shop.wire(Role::Coordinator).unwrap().state();
    state.beat("old", &Presence::default()).await.unwrap();
    let error = shop.try_submit(&change(LIGHT, &["a/code.py"])).await.unwrap_err();
    assert!(error.retryable && error.message.contains("upgrading"), "{error}");
    bank.try_submit(&of("bank", change(LIGHT, &["a/code.py"]))).await.unwrap();
    state.leave("old").await.unwrap();
    shop.try_submit(&change(LIGHT, &["a/code.py"])).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn tenants_share_the_workers_evenly_however_many_reviews_each_has() {
    for mergers in 1..=2 {
        let roles = [Setup::default().roles, vec![Role::Merger; mergers - 1]].concat();
        let (shop, bank) = fleet(Setup { concurrency: 4, roles, ..Setup::default() }, "");
        for number in 0..30 {
            shop.submit(&on_branch(&number.to_string(), change(LIGHT, &paths(&format!("shop{number}-"), 10)))).await;
        }
        shop.until_called(20, |_| true).await;
        bank.submit(&of("bank", change(LIGHT, &paths("bank", 99)))).await;
        let (before, started) = (shop.calls().len(), Instant::now());
        shop.until_called(before + 120, |_| true).await;

        let of_bank = shop.calls()[before..].iter().filter(|call| call.prompt.contains("=== bank")).count();
        assert!((48..=72).contains(&of_bank), "{of_bank} of 120 with {mergers} mergers");
        assert!(started.elapsed() < 18 * SECOND, "8 slots took {:?} with {mergers} mergers", started.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn more_reviews_than_slots_all_get_their_turn() {
    let sim = Sim::start(Setup { detached: true, ..Setup::default() });
    let changes: Vec<_> =
        (0..40).map(|n| on_branch(&n.to_string(), change(PAIR, &paths(&format!("r{n}-"), 2)))).collect();
    let reports = join_all(changes.iter().map(|change| sim.review(change))).await;
    assert!(reports.iter().all(|report| report.complete && report.state == ReviewState::AwaitingApproval));
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_submission_past_a_limit_is_refused_and_other_tenants_go_on() {
    let limits = Limits { patch_bytes: 20_000, submissions_per_minute: 8, backlog_jobs: 30, ..Limits::default() };
    let roles = vec![Role::Coordinator, Role::Merger];
    let (shop, bank) = fleet(Setup { roles, submission_limits: Some(limits), ..Setup::default() }, "");
    let sized = |name: &str, files| on_branch(name, change(LIGHT, &paths(name, files)));
    let refusal = async |submission: &Submission| {
        let error = shop.try_submit(submission).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Limit, "{error}");
        (error.message.split('`').nth(1).unwrap().to_owned(), error.retryable)
    };
    assert_eq!(refusal(&sized("wide", 60)).await, ("limits.patch_bytes".into(), false));
    assert_eq!(refusal(&sized("long", 35)).await, ("limits.backlog_jobs".into(), false));

    let rivals = ["a", "b", "c", "d"].map(|name| sized(name, 12));
    let accepted = join_all(rivals.iter().map(|rival| shop.try_submit(rival))).await;
    assert_eq!(accepted.iter().flatten().count(), 2, "{accepted:?}");
    let (winner, loser) = (accepted.iter().position(Result::is_ok), accepted.iter().position(Result::is_err));
    assert_eq!(refusal(&rivals[loser.unwrap()]).await, ("limits.backlog_jobs".into(), true));
    shop.try_submit(&rivals[winner.unwrap()]).await.expect("joining a review adds no job");

    assert_eq!(refusal(&sized("e", 1)).await, ("limits.submissions_per_minute".into(), true));
    bank.try_submit(&of("bank", sized("bank", 20))).await.unwrap();
    sleep(60 * SECOND).await;
    shop.try_submit(&sized("e", 1)).await.unwrap();
}
