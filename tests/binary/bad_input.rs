//! A mistake gets exit code 2 and an error that names its cause and its remedy, and costs nothing.

use std::fs::File;
use std::net::TcpListener;

use crate::harness::Sandbox;
use crate::harness::changes::{CLEAN, patch};

#[tokio::test]
async fn a_wrong_command_line_is_explained() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&[("cart.py", CLEAN)]);
    let cases: [(&str, &str, &[&str]); 14] = [
        ("review --base mian", "input", &["mian", "git fetch"]),
        ("review --head wrok", "input", &["wrok", "spelling"]),
        ("review --diff README.md", "input", &["no unified diff", "git diff"]),
        ("review --diff absent.patch", "input", &["cannot read absent.patch"]),
        ("review --lint README.md", "input", &["README.md", "SARIF"]),
        ("review cart.py crat.py", "input", &["`crat.py` is no path"]),
        ("review --level deep", "input", &["--level", "thorough"]),
        ("review --detach", "input", &["`--server`"]),
        ("review --reviewer enginer", "config", &["enginer", "engineer, qa"]),
        ("review --config absent.toml", "config", &["absent.toml"]),
        ("dismiss 1 2", "input", &["--reason"]),
        ("show 0123", "not_found", &["0123", "reviewfleet list"]),
        ("cancel 0123", "not_found", &["0123", "reviewfleet list"]),
        ("worker", "config", &["REVIEWFLEET_REDIS_URL"]),
    ];
    for (line, kind, phrases) in cases {
        sandbox.json(line).await.fails(kind, phrases);
    }
    assert_eq!(sandbox.calls(), 0);
    assert_eq!(sandbox.run("review --base mian").await.exits(2).stdout, "");
}

#[tokio::test]
async fn a_misspelt_setting_is_explained() {
    let sandbox = Sandbox::new().await;
    let cases = [
        ("REVIEWFLEET_MAX_COTS", "1", "did you mean REVIEWFLEET_MAX_COST?"),
        ("REVIEWFLEET_MODEL__PROVIDER", "opnai", "vertex or command"),
        ("REVIEWFLEET_LEVEL", "deep", "light, auto, balanced or thorough"),
    ];
    for (name, value, remedy) in cases {
        sandbox.json("review").env(name, value).await.fails("config", &[name, remedy]);
    }
    sandbox.repo.commit_to_base(&[(".reviewfleet.toml", "exlude = ['docs']\n")]);
    sandbox.json("review").await.fails("config", &[".reviewfleet.toml", "exlude", "`exclude`"]);
}

#[tokio::test]
async fn a_missing_repository_is_explained() {
    let sandbox = Sandbox::new().await;
    sandbox.json("review").in_folder(sandbox.path("")).await.fails("input", &["not in a git repository", "diff"]);
}

#[tokio::test]
async fn a_shallow_history_is_explained() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&[("cart.py", CLEAN)]);
    sandbox.repo.git("clone --no-local --depth 1 --no-single-branch . ../shallow");
    let in_shallow_clone = sandbox.json("review --base origin/main").in_folder(sandbox.path("shallow"));
    in_shallow_clone.await.fails("input", &["shallow", "git fetch"]);
}

#[tokio::test]
async fn a_change_with_too_many_bytes_is_told_the_limit() {
    let sandbox = Sandbox::new().await;
    File::create(sandbox.path("huge.patch")).unwrap().set_len(reviewfleet_diff::MAX_BYTES as u64 + 1).unwrap();
    sandbox.json("review --diff ../huge.patch").await.fails("input", &["256 MiB"]);
}

#[tokio::test]
async fn a_change_with_too_many_files_is_told_the_limit() {
    let sandbox = Sandbox::new().await;
    let files: Vec<_> = (0..=200_000).map(|number| (number.to_string(), "x")).collect();
    sandbox.json("review --diff -").stdin(patch(&files)).await.fails("input", &["200", "files"]);
}

#[tokio::test]
async fn a_coordinator_refuses_to_listen_beyond_loopback_without_a_good_token() {
    let sandbox = Sandbox::new().await;
    // With the port taken, a bind before the check would fail with another error, and expose nothing.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    for (token, cause) in [("", "without a token"), ("short", "can be guessed")] {
        let run = (sandbox.json("coordinator"))
            .env("REVIEWFLEET_REDIS_URL", format!("redis://{address}"))
            .env("REVIEWFLEET_AMQP_URL", format!("amqp://{address}"))
            .env("REVIEWFLEET_HTTP_LISTEN", address.to_string())
            .env("REVIEWFLEET_LISTEN", format!("0.0.0.0:{}", address.port()))
            .env("REVIEWFLEET_TOKEN", token);
        run.await.fails("config", &[cause, "set `token`"]);
    }
}
