//! The gRPC service, through a client that has none of this project's code.

use std::process::Output;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::changes::{HOLDS, patch};
use crate::harness::fleet::Fleet;
use crate::harness::in_time;

const SERVICE: &str = "reviewfleet.v1.ReviewService";

async fn grpcurl(fleet: &Fleet, flags: &[&str], target: &str) -> Output {
    let mut command = Command::new("grpcurl");
    command.arg("-plaintext").args(flags).args([&fleet.address, target]).kill_on_drop(true);
    in_time(target, command.output()).await.expect("grpcurl is on PATH; `make test` installs it")
}

fn messages(output: &Output) -> Vec<Value> {
    assert!(output.status.success(), "{output:?}");
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

async fn call(fleet: &Fleet, method: &str, request: Value) -> Vec<Value> {
    let bearer = format!("authorization: Bearer {}", fleet.token);
    messages(&grpcurl(fleet, &["-H", &bearer, "-d", &request.to_string()], &format!("{SERVICE}/{method}")).await)
}

pub async fn health_and_reflection_need_no_token(fleet: &Fleet) {
    let listed = grpcurl(fleet, &[], "list").await;
    assert!(String::from_utf8_lossy(&listed.stdout).contains(SERVICE), "{listed:?}");
    for service in ["", SERVICE] {
        let request = json!({"service": service}).to_string();
        let health = grpcurl(fleet, &["-d", &request], "grpc.health.v1.Health/Check").await;
        assert_eq!(messages(&health), [json!({"status": "SERVING"})]);
    }
    let refused = grpcurl(fleet, &[], &format!("{SERVICE}/ListReviews")).await;
    assert!(String::from_utf8_lossy(&refused.stderr).contains("Unauthenticated"), "{refused:?}");
}

pub async fn grpcurl_alone_gets_a_review(fleet: &Fleet) {
    let secret = ["AKIA", "W3NB6YTQ", "2HXK7RJD"].concat();
    let diff = patch(&[("plain.py", HOLDS), ("deploy.py", &format!("aws = '{secret}'\n"))]);
    let accepted = call(fleet, "SubmitReview", json!({"submission": {"patch": BASE64_STANDARD.encode(diff)}})).await;
    let review = json!({"review_id": accepted[0]["reviewId"]});

    let events = call(fleet, "WatchReview", review.clone()).await;
    assert_eq!(events.last().unwrap()["state"], "REVIEW_STATE_AWAITING_APPROVAL");
    let page = call(fleet, "ListFindings", review).await.remove(0);
    let mut paths: Vec<_> = page["findings"].as_array().unwrap().iter().map(|one| one["path"].as_str()).collect();
    paths.sort();
    assert_eq!(paths, [Some("deploy.py"), Some("plain.py")]);
    assert!(!fleet.sandbox.was_shown(&secret) && !page.to_string().contains(&secret), "the coordinator redacts too");
}
