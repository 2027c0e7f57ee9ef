//! A pod reaches a model in each cloud with no static key. Every address is a double's, on loopback.

use reviewfleet_test_support::cloud_double::{self, CloudDouble, has_bearer, is_signed_for};
use reviewfleet_test_support::model_double::{Call, Reply};

use crate::harness::changes::HOLDS;
use crate::harness::{Run, Sandbox, reviewer};

/// A model that lets in only the calls that `is_entitled` accepts.
async fn in_cloud(is_entitled: impl Fn(&Call) -> bool + Send + Sync + 'static) -> (Sandbox, CloudDouble) {
    let sandbox = Sandbox::with_script(move |call| match is_entitled(call) {
        true => reviewer::answer(call),
        false => Reply::http(403, serde_json::json!({"message": format!("Not entitled: {:?}", call.headers)})),
    })
    .await;
    sandbox.repo.commit(&[("cart.py", HOLDS)]);
    let cloud = CloudDouble::start(&sandbox.path("cloud")).await;
    (sandbox, cloud)
}

fn on_bedrock(sandbox: &Sandbox) -> Run {
    (sandbox.bare("review --format json"))
        .env("REVIEWFLEET_MODEL__PROVIDER", "bedrock")
        .env("ANTHROPIC_BEDROCK_BASE_URL", sandbox.model.url())
        .env("AWS_REGION", "eu-west-1")
        .env("AWS_EC2_METADATA_DISABLED", "true")
}

fn with_pod_identity(run: Run, cloud: &CloudDouble) -> Run {
    run.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("http://{}/v1/credentials", cloud.address))
        .env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &cloud.pod_token_file)
}

async fn assert_reviews(run: Run, sandbox: &Sandbox, cloud: &CloudDouble, path: &str) {
    assert_eq!(run.await.report(1).findings(), ["cart.py 2 P1 confirmed"]);
    assert_eq!(sandbox.model.calls().iter().map(|call| call.path.as_str()).collect::<Vec<_>>(), [path; 3]);
    assert_eq!(cloud.issued(), 1, "the credentials serve every call");
}

#[tokio::test]
async fn bedrock_gets_requests_signed_with_a_pod_identity() {
    let is_entitled = |call: &Call| {
        is_signed_for(call, "eu-west-1", "bedrock-mantle") && call.body["model"] == "anthropic.claude-sonnet-5-6"
    };
    let (sandbox, cloud) = in_cloud(is_entitled).await;
    assert_reviews(with_pod_identity(on_bedrock(&sandbox), &cloud), &sandbox, &cloud, "/anthropic/v1/messages").await;
}

#[tokio::test]
async fn an_inference_profile_is_signed_for_the_runtime_with_a_service_accounts_role() {
    let (sandbox, cloud) = in_cloud(|call| is_signed_for(call, "eu-west-1", "bedrock")).await;
    let run = (on_bedrock(&sandbox).env("REVIEWFLEET_MODEL__NAME", "eu.anthropic.claude-sonnet-5-6"))
        .env("AWS_WEB_IDENTITY_TOKEN_FILE", &cloud.pod_token_file)
        .env("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/reviews")
        .env("AWS_ENDPOINT_URL_STS", format!("http://{}", cloud.address));
    assert_reviews(run, &sandbox, &cloud, "/anthropic/v1/messages").await;
}

#[tokio::test]
async fn bedrock_says_when_it_has_no_credentials() {
    let (sandbox, _cloud) = in_cloud(|_| true).await;
    on_bedrock(&sandbox).await.fails("auth", &["no AWS credentials"]);
    assert_eq!(sandbox.calls(), 0);
}

#[tokio::test]
async fn a_refusal_by_bedrock_does_not_show_the_session_token() {
    let (sandbox, cloud) = in_cloud(|_| false).await;
    let refused = with_pod_identity(on_bedrock(&sandbox), &cloud).await;
    assert!(!format!("{}{}", refused.stdout, refused.stderr).contains(cloud_double::AWS_SESSION));
    refused.fails("auth", &["Not entitled"]);
}

#[tokio::test]
async fn bedrock_takes_its_own_key() {
    let (sandbox, _cloud) = in_cloud(|call| has_bearer(call, "made-up-key")).await;
    on_bedrock(&sandbox).env("AWS_BEARER_TOKEN_BEDROCK", "made-up-key").await.exits(1);
}

#[tokio::test]
async fn vertex_gets_the_token_of_a_workload_identity() {
    let (sandbox, cloud) = in_cloud(|call| has_bearer(call, cloud_double::GOOGLE_TOKEN)).await;
    let run = (sandbox.bare("review --format json"))
        .env("REVIEWFLEET_MODEL__PROVIDER", "vertex")
        .env("ANTHROPIC_VERTEX_BASE_URL", sandbox.model.url() + "/v1")
        .env("ANTHROPIC_VERTEX_PROJECT_ID", "shop")
        .env("CLOUD_ML_REGION", "eu")
        .env("GCE_METADATA_HOST", cloud.address.to_string());
    let path = "/v1/projects/shop/locations/eu/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict";
    assert_reviews(run, &sandbox, &cloud, path).await;
}

#[tokio::test]
async fn azure_gets_the_token_of_a_workload_identity_and_cache_breakpoints() {
    let is_entitled = |call: &Call| {
        has_bearer(call, cloud_double::ENTRA_TOKEN) && call.body["prompt_cache_options"]["mode"] == "explicit"
    };
    let (sandbox, cloud) = in_cloud(is_entitled).await;
    let run = (sandbox.bare("review --format json"))
        .env("REVIEWFLEET_MODEL__PROVIDER", "azure")
        .env("REVIEWFLEET_MODEL__BASE_URL", sandbox.model.url() + "/openai/v1")
        .env("REVIEWFLEET_MODEL__NAME", "gpt-6.2-sol")
        .env("AZURE_AUTHORITY_HOST", format!("https://{}", cloud.tls_address))
        .env("SSL_CERT_FILE", &cloud.ca_file)
        .env("AZURE_TENANT_ID", "tenant")
        .env("AZURE_CLIENT_ID", "client")
        .env("AZURE_FEDERATED_TOKEN_FILE", &cloud.pod_token_file);
    assert_reviews(run, &sandbox, &cloud, "/openai/v1/chat/completions").await;
}
