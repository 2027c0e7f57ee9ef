//! The examples of docs/fleet/grpc.md, taken from the page itself.

use std::process::Stdio;

use reviewfleet_test_support::servers::free_port;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::fleet::Fleet;
use crate::harness::{Running, Sandbox, in_time};

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const PAGE: &str = include_str!("../../../docs/fleet/grpc.md");
/// More than fit a page of either client.
const DEFECTS: usize = 101;

pub async fn the_examples_for_build_systems_run(fleet: &Fleet) {
    let user = Sandbox::new().await;
    user.repo.commit_to_base(&[(".reviewfleet.toml", "required_axes = ['performance']\n")]);
    let defective = |n| (format!("rate_{n}.py"), format!("rate_{n} = {n} / 0  # P1: It divides by zero\n"));
    user.repo.commit(&(0..DEFECTS).map(defective).collect::<Vec<_>>());
    let (repository, address) = (format!("file://{}", user.repo.root.display()), format!("127.0.0.1:{}", free_port()));
    let _coordinator = coordinator_that_mirrors(fleet, &repository, &address).await;

    let blocks: String = PAGE.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", &blocks]).current_dir(&user.repo.root).stdin(Stdio::null());
    shell.kill_on_drop(true).env_clear().env("TMPDIR", user.path("")).envs([
        // `make test` installs grpcio-tools there.
        ("PATH", format!("{SOURCE}/.local/venv/bin:{}", std::env::var("PATH").unwrap()).as_str()),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("ADDRESS", &address),
        ("REVIEWFLEET_TOKEN", &fleet.token),
        ("REPOSITORY", &repository),
        ("BRANCH", "work"),
        ("SOURCE", SOURCE),
    ]);
    let output = in_time("the examples", shell.output()).await.unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{stdout}\n{stderr}");

    let by_grpcurl: Vec<Value> = stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let values = |key: &str| by_grpcurl.iter().filter_map(|value| value.get(key).cloned()).collect::<Vec<_>>();
    let to_fix = format!("{DEFECTS} findings to fix before merging");
    assert!(stdout.contains("REVIEW_STATE_AWAITING_APPROVAL"), "{stdout}");
    assert_eq!(values("reasons"), [json!([to_fix, "the performance gate has no result"]), json!([to_fix])]);
    assert_eq!(values("path").len(), DEFECTS);
    assert!(by_grpcurl.contains(&json!({"name": "performance", "status": "AXIS_STATUS_PASS", "gates": true})));

    let by_python = |start: &str| stdout.lines().filter(|line| line.starts_with(start)).collect::<Vec<_>>();
    let verdicts =
        [format!("VERDICT_BLOCK ['{to_fix}', 'the performance gate fails']"), format!("VERDICT_HOLD ['{to_fix}']")];
    assert_eq!(by_python("VERDICT_"), verdicts, "{stderr}");
    assert_eq!(by_python("PRIORITY_P1").len(), 2 * DEFECTS);
    assert_eq!(by_python("exit code"), ["exit code 1"; 2]);
}

/// The fleet's own coordinator lists no repository.
async fn coordinator_that_mirrors(fleet: &Fleet, repository: &str, address: &str) -> Running {
    let mut coordinator = (fleet.sandbox.run("coordinator"))
        .env("REVIEWFLEET_REDIS_URL", fleet.redis.url())
        .env("REVIEWFLEET_AMQP_URL", fleet.rabbitmq.url())
        .env("REVIEWFLEET_LISTEN", address)
        .env("REVIEWFLEET_HTTP_LISTEN", "127.0.0.1:0")
        .env("REVIEWFLEET_TOKEN", &fleet.token)
        .env("REVIEWFLEET_REPOSITORIES", repository)
        .env("REVIEWFLEET_CHUNK_TOKENS", "8000")
        .start();
    coordinator.wait_for_stderr("has started").await;
    coordinator
}
