//! What an operator sees of a fleet that has no collector: `/metrics`, `/backlog` and JSON logs.

use std::collections::BTreeSet;

use reviewfleet_test_support::model_double::{Call, ModelDouble, Reply};
use reviewfleet_test_support::servers::{Redis, free_port};
use reviewfleet_test_support::shared::Shared;
use serde_json::{Value, json};

use crate::harness::changes::{CLEAN, HOLDS, chunk, patch};
use crate::harness::fleet::{Fleet, ROLES};
use crate::harness::{CONCURRENCY, Sandbox, reviewer, until};

pub const CACHED_TOKENS: u64 = 64;
pub const OVERLOADED: &str = "overloaded while reading flaky = 1";
/// The chunks and the synthesis: more than a worker and its queue take at once.
const JOBS: u64 = 8;
const MODEL_KEY: &str = "key-of-the-model-double";
const TENANT: &str = r#"tenant="default""#;
const MODEL: &str = r#"model="openai/scripted""#;

/// The tests take turns on one RabbitMQ, which is the only part that is slow to start. It is `None` until it is needed.
static FLEET: Shared<Option<Fleet>> = Shared::unstarted();

async fn start() -> Fleet {
    let sandbox = Sandbox::with_script(flaky_reviewer).await;
    let tenants = sandbox.path("tenants.toml");
    std::fs::write(&tenants, "[tenants.default]\nrepositories = ['*']\ndaily_cost = 1000\n").unwrap();
    let environment = [
        ("REVIEWFLEET_TENANTS_FILE", tenants.to_str().unwrap()),
        ("REVIEWFLEET_LOG_FORMAT", "json"),
        ("REVIEWFLEET_LOG", "reviewfleet=debug"),
        ("REVIEWFLEET_MODEL__API_KEY", MODEL_KEY),
    ];
    let environment = environment.map(|(name, value)| (name, value.to_owned())).into();
    Fleet::around(sandbox, environment).await
}

/// Replaces all but RabbitMQ, so that nothing has been counted, stored or asked.
async fn renewed(mut fleet: Fleet) -> Fleet {
    for role in ROLES {
        let old = fleet.take(role).process;
        old.signal("TERM");
        old.finish().await;
    }
    (fleet.redis, fleet.sandbox.model) = tokio::join!(Redis::start(), ModelDouble::start(flaky_reviewer));
    for role in ROLES {
        fleet.add(role).await;
    }
    fleet
}

async fn take_fresh(kept: &mut Option<Fleet>) -> Fleet {
    let fleet = match kept.take() {
        Some(used) => renewed(used).await,
        None => start().await,
    };
    for role in ROLES {
        until_gauge_is(&fleet, role, "reviewfleet_ready", Some(1.0)).await;
    }
    fleet
}

/// Whatever the test does, the logs must be JSON and hold no secret.
fn on_a_fresh_fleet(test: impl AsyncFnOnce(&Fleet)) {
    FLEET.run(
        async || None,
        async |kept| {
            let fleet = take_fresh(kept).await;
            test(&fleet).await;
            let logs = fleet.logs();
            assert!(!parsed(&logs).is_empty());
            for secret in [MODEL_KEY, &fleet.token, "mistyped-token", "guest:guest"] {
                assert!(!logs.contains(secret), "{secret} was logged");
            }
            *kept = Some(fleet);
        },
    );
}

#[tokio::test]
async fn a_service_that_cannot_start_says_so_in_json() {
    let sandbox = Sandbox::new().await;
    let worker = || sandbox.run("worker").env("REVIEWFLEET_LOG_FORMAT", "json");
    for (run, key) in [(worker(), "redis_url"), (worker().env("REVIEWFLEET_CONCURRENCY", "many"), "concurrency")] {
        let log = run.await.exits(2).stderr;
        assert!(matches!(&parsed(&log)[..], [line] if line["level"] == "error") && log.contains(key), "{log}");
    }
}

/// The first reading of `flaky.py` meets an error, and the second the provider's cache.
pub fn flaky_reviewer(call: &Call) -> Reply {
    if !reviewer::files_to_read(call).iter().any(|path| path == "flaky.py") {
        return reviewer::answer(call);
    }
    if call.repeat == 0 {
        return Reply::error(503, "server_error", OVERLOADED);
    }
    let choice = json!({"delta": {"content": reviewer::answer_as_json(call).to_string()}, "finish_reason": "stop"});
    let cached = json!({"cached_tokens": CACHED_TOKENS});
    let usage = json!({"prompt_tokens": call.input_tokens(), "completion_tokens": 5, "prompt_tokens_details": cached});
    Reply::Sse(format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice], "usage": usage})))
}

fn diff() -> String {
    let mut files: Vec<_> = (2..JOBS).map(|number| chunk(&format!("seen_{number}"))).collect();
    files.push(chunk("flaky"));
    patch(&files)
}

struct Scrape(String);

impl Scrape {
    async fn of(fleet: &Fleet, role: &str) -> Self {
        let (status, text) = fleet.get(role, "/metrics").await;
        assert_eq!(status, 200, "{text}");
        Self(text)
    }

    /// The one series of that name with at least those labels.
    fn value(&self, name: &str, labels: &[&str]) -> Option<f64> {
        let is_wanted = |line: &&str| {
            line.split(['{', ' ']).next() == Some(name) && labels.iter().all(|label| line.contains(label))
        };
        let lines: Vec<_> = self.0.lines().filter(is_wanted).collect();
        assert!(lines.len() <= 1, "{lines:?}");
        Some(lines.first()?.rsplit(' ').next()?.parse().unwrap())
    }

    #[track_caller]
    fn assert(&self, name: &str, labels: &[&str], expected: f64) {
        let is_close = self.value(name, labels).is_some_and(|value| (value - expected).abs() < 1e-6);
        assert!(is_close, "{name}{labels:?} is not {expected}:\n{}", self.0);
    }
}

async fn until_gauge_is(fleet: &Fleet, role: &str, name: &str, expected: Option<f64>) {
    let what = format!("the {role}'s {name} to be {expected:?}");
    until(&what, async || Scrape::of(fleet, role).await.value(name, &[]) == expected).await;
}

async fn backlog(fleet: &Fleet) -> Value {
    serde_json::from_str(&fleet.get("merger", "/backlog").await.1).unwrap_or_default()
}

#[test]
fn counters_that_alerts_need_start_at_zero() {
    on_a_fresh_fleet(async |fleet| {
        Scrape::of(fleet, "coordinator").await.assert("reviewfleet_refusals_total", &[r#"reason="daily_cap""#], 0.0);
        Scrape::of(fleet, "worker").await.assert("reviewfleet_provider_errors_total", &[MODEL, r#"kind="auth""#], 0.0);
    });
}

#[test]
fn the_backlog_counts_what_is_not_yet_dispatched() {
    on_a_fresh_fleet(async |fleet| {
        let client = fleet.sandbox.start_held(fleet.client("review --diff -").stdin(diff())).await;
        until("a full worker and a queue", async || {
            let backlog = backlog(fleet).await;
            backlog["running"] == CONCURRENCY && backlog["queued"].as_u64() > Some(0)
        })
        .await;
        let (held, scrape) = (backlog(fleet).await, Scrape::of(fleet, "merger").await);
        let jobs = ["running", "queued", "undispatched"].map(|state| {
            let jobs = held[state].as_u64().unwrap();
            scrape.assert("reviewfleet_backlog_jobs", &[TENANT, &format!(r#"state="{state}""#)], jobs as f64);
            jobs
        });
        assert!(jobs[2] > 1 && held["jobs"] == JOBS && jobs.iter().sum::<u64>() == JOBS, "{held}");
        scrape.assert("reviewfleet_reviews_running", &[TENANT], 1.0);
        scrape.assert("reviewfleet_reviews_total", &[TENANT, r#"state="failed""#], 0.0);
        scrape.assert("reviewfleet_daily_cap_ratio", &[TENANT], 0.0);
        scrape.assert("reviewfleet_workers", &[], 1.0);
        scrape.assert("reviewfleet_worker_slots", &[], CONCURRENCY as f64);
        scrape.assert("reviewfleet_dead_letters", &[], 0.0);
        assert_eq!(scrape.value("reviewfleet_store_memory_ratio", &[]), None);
        assert_eq!(fleet.get("worker", "/backlog").await.0, 404);

        fleet.sandbox.model.release();
        client.finish().await.report(0);
        until_gauge_is(fleet, "merger", "reviewfleet_reviews_running", None).await;
        assert_eq!(backlog(fleet).await, json!({"jobs": 0, "running": 0, "queued": 0, "undispatched": 0}));
        assert_eq!(Scrape::of(fleet, "merger").await.value("reviewfleet_backlog_jobs", &[]), None);
    });
}

#[test]
fn metrics_agree_with_the_reports() {
    on_a_fresh_fleet(async |fleet| {
        let first = fleet.client("review --diff -").stdin(diff()).await.report(0);
        let second = fleet.client("review --diff - --change again").stdin(diff()).await.report(0);
        let used =
            |field: &str| [&first, &second].iter().map(|report| report["usage"][field].as_f64().unwrap()).sum::<f64>();
        assert!(used("replayed_calls") > 0.0 && used("cached_tokens") > 0.0 && used("cost_usd") > 0.0);

        let scrape = Scrape::of(fleet, "worker").await;
        for (name, label, expected) in [
            ("reviewfleet_calls_total", r#"outcome="answered""#, used("calls")),
            ("reviewfleet_calls_total", r#"outcome="replayed""#, used("replayed_calls")),
            ("reviewfleet_calls_total", r#"outcome="failed""#, 1.0),
            ("reviewfleet_tokens_total", r#"type="input""#, used("input_tokens")),
            ("reviewfleet_tokens_total", r#"type="cached""#, used("cached_tokens")),
            ("reviewfleet_tokens_total", r#"type="output""#, used("output_tokens")),
            ("reviewfleet_cost_dollars_total", "", used("cost_usd")),
        ] {
            scrape.assert(name, &[TENANT, MODEL, label], expected);
        }
        scrape.assert("reviewfleet_provider_errors_total", &[MODEL, r#"kind="transient""#], 1.0);
        let named = r#"gen_ai_request_model="scripted""#;
        scrape.assert(
            "gen_ai_client_token_usage_sum",
            &[named, r#"gen_ai_token_type="output""#],
            used("output_tokens"),
        );
        scrape.assert("gen_ai_client_operation_duration_seconds_count", &[named, r#"error_type="transient""#], 1.0);
        scrape.assert("reviewfleet_job_wait_seconds_count", &[TENANT], 2.0 * JOBS as f64);
        assert!(scrape.value("messaging_process_duration_seconds_count", &["rabbitmq"]) >= Some(JOBS as f64));
    });
}

#[test]
fn reviews_and_findings_are_counted() {
    on_a_fresh_fleet(async |fleet| {
        let review = |text| fleet.client("review --diff - --change cart").stdin(patch(&[("cart.py", text)]));
        review(HOLDS).await.exits(1);
        review(CLEAN).await.exits(0);
        let other = fleet.client("review --diff - --change other").stdin(patch(&[("other.py", HOLDS)])).await.report(1);
        fleet
            .client(&format!("dismiss {} {} --reason intended", other.id(), other.finding_in("other.py")))
            .await
            .exits(0);

        let coordinator = Scrape::of(fleet, "coordinator").await;
        coordinator.assert("reviewfleet_findings_total", &[TENANT, r#"outcome="dismissed""#], 1.0);
        // A merger counts a review just after its client can see that it has ended.
        for (name, label, expected) in [
            ("reviewfleet_reviews_total", r#"state="awaiting_approval""#, 3.0),
            ("reviewfleet_findings_total", r#"outcome="reported""#, 2.0),
            ("reviewfleet_findings_total", r#"outcome="fixed""#, 1.0),
        ] {
            until(label, async || Scrape::of(fleet, "merger").await.value(name, &[TENANT, label]) >= Some(expected))
                .await;
            Scrape::of(fleet, "merger").await.assert(name, &[TENANT, label], expected);
        }
    });
}

#[test]
fn refusals_are_counted() {
    on_a_fresh_fleet(async |fleet| {
        fleet.client("list").env("REVIEWFLEET_TOKEN", "mistyped-token").await.exits(2);
        Scrape::of(fleet, "coordinator").await.assert("reviewfleet_refusals_total", &[r#"reason="token""#], 1.0);
    });
}

fn parsed(log: &str) -> Vec<Value> {
    let parse = |line: &str| {
        let object: Value = serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        assert!(["time", "level", "service", "message"].iter().all(|key| object[key].is_string()), "{line}");
        object
    };
    // The harness puts a service's role above its log.
    log.lines().filter(|line| !ROLES.contains(&line.trim_end_matches(':'))).map(parse).collect()
}

#[test]
fn logs_follow_a_review_across_services() {
    on_a_fresh_fleet(async |fleet| {
        let report = fleet.client("review --diff -").stdin(diff()).await.report(0);
        let logs = fleet.logs();
        let lines: Vec<_> = parsed(&logs).into_iter().filter(|line| line["review"] == report.id()).collect();
        let distinct = |key: &str| lines.iter().map(|line| line[key].as_str().unwrap()).collect::<BTreeSet<_>>();
        assert!(distinct("service").is_superset(&["reviewfleet-coordinator", "reviewfleet-worker"].into()));
        assert_eq!(distinct("trace_id").iter().map(|id| id.len()).collect::<Vec<_>>(), [32]);
        assert!(distinct("span_id").len() > 1 && distinct("span_id").iter().all(|id| id.len() == 16));
        assert!(lines.iter().any(|line| line["level"] == "warn" && line["message"].to_string().contains(OVERLOADED)));
        assert!(lines.iter().any(|line| line["tenant"] == "default" && line["fields"]["job"].is_u64()));
    });
}

#[test]
fn logs_hold_no_password() {
    on_a_fresh_fleet(async |fleet| {
        let run = (fleet.sandbox.run("merger"))
            .env("REVIEWFLEET_REDIS_URL", fleet.redis.url().replace("://", "://nobody:mistyped-password@"))
            .env("REVIEWFLEET_AMQP_URL", fleet.rabbitmq.url().replace(":guest@", ":mistyped-password@"))
            .env("REVIEWFLEET_HTTP_LISTEN", format!("127.0.0.1:{}", free_port()))
            .env("REVIEWFLEET_LOG", "reviewfleet=debug")
            .env("REVIEWFLEET_LOG_FORMAT", "json");
        let mut merger = run.start();
        merger.wait_for_stderr("Redis").await;
        merger.wait_for_stderr("RabbitMQ").await;
        let log = merger.stderr();
        assert!(!parsed(&log).is_empty() && !log.contains("mistyped-password"), "{log}");
    });
}

#[test]
fn the_share_of_a_limited_memory_is_served() {
    on_a_fresh_fleet(async |fleet| {
        fleet.redis.command(&["CONFIG", "SET", "maxmemory", "1gb"]).await;
        let is_small = |ratio: f64| ratio > 0.0 && ratio < 0.1;
        let ratio = async || Scrape::of(fleet, "merger").await.value("reviewfleet_store_memory_ratio", &[]);
        until("the share of memory in use", async || ratio().await.is_some_and(is_small)).await;
    });
}

#[test]
fn what_is_not_known_is_not_served() {
    FLEET.run(
        async || None,
        async |kept| {
            // The fleet is not put back, since its RabbitMQ is dead.
            let fleet = &mut take_fresh(kept).await;
            until_gauge_is(fleet, "merger", "reviewfleet_dead_letters", Some(0.0)).await;
            until_gauge_is(fleet, "merger", "reviewfleet_workers", Some(1.0)).await;

            fleet.rabbitmq.kill();
            until_gauge_is(fleet, "merger", "reviewfleet_dead_letters", None).await;
            assert_eq!(backlog(fleet).await["jobs"], 0);
            until_gauge_is(fleet, "worker", "reviewfleet_ready", Some(0.0)).await;

            fleet.redis.kill();
            until_gauge_is(fleet, "merger", "reviewfleet_workers", None).await;
            assert_eq!(fleet.get("merger", "/backlog").await.0, 503);
        },
    );
}
