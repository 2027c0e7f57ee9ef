//! `init`, `doctor`, completions and the formats for CI.

use reviewfleet_test_support::model_double::Reply;

use crate::harness::Sandbox;
use crate::harness::changes::HOLDS;

#[tokio::test]
async fn init_writes_a_policy_once() {
    let sandbox = Sandbox::new().await;
    sandbox.run("init").await.exits(0).prints(".reviewfleet.toml");
    sandbox.json("init").await.fails("input", &["exists already"]);
}

#[tokio::test]
async fn doctor_finds_all_well_after_init() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.git("switch main");
    sandbox.run("init").await.exits(0);
    sandbox.repo.commit(&[("a.py", "x = 1\n")]);
    let doctor = sandbox.run("doctor").env("REVIEWFLEET_MODEL__API_KEY", "not-to-be-shown").await.exits(0);
    assert!(!doctor.stdout.contains("not-to-be-shown"));
    doctor
        .prints("a valid .reviewfleet.toml")
        .prints("(REVIEWFLEET_MODEL__NAME)")
        .prints("ok    model openai/scripted");
    assert!(sandbox.model.calls()[0].asks_for("findings") && sandbox.was_shown("# The code to review"));
}

#[tokio::test]
async fn completions_know_the_flags() {
    Sandbox::new().await.run("completions bash").await.exits(0).prints("--max-cost");
}

#[tokio::test]
async fn doctor_names_a_remedy_for_a_bad_policy_and_a_refused_key() {
    let sandbox = Sandbox::with_script(|_| Reply::error(401, "invalid_api_key", "Incorrect API key")).await;
    sandbox.repo.commit_to_base(&[(".reviewfleet.toml", "exlude = []\n")]);
    sandbox.run("doctor").await.exits(2).prints("FAIL  policy").prints("exlude").prints("api_key");
}

#[tokio::test]
async fn doctor_names_the_cause_of_a_models_refusal() {
    let refusing = Sandbox::with_script(|_| Reply::Refused).await;
    let run =
        refusing.bare("doctor").env("ANTHROPIC_API_KEY", "made-up").env("ANTHROPIC_BASE_URL", refusing.model.url());
    run.await.exits(2).prints("FAIL  model anthropic/claude-sonnet-5-6").prints("`cyber`");
}

#[tokio::test]
async fn doctor_says_how_to_set_a_model() {
    Sandbox::new().await.bare("doctor").await.exits(2).prints("ANTHROPIC_API_KEY");
}

#[tokio::test]
async fn every_format_has_the_finding_and_the_same_exit_code() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&[("cart.py", HOLDS)]);
    let places = [
        ("sarif", "/runs/0/results/0/message/text"),
        ("rdjson", "/diagnostics/0/message"),
        ("gitlab", "/0/description"),
    ];
    for (format, pointer) in places {
        let report = sandbox.run(&format!("review --format {format}")).await.exits(1).value();
        assert!(report.pointer(pointer).unwrap().as_str().unwrap().contains("An empty cart"), "{format}");
    }
    sandbox.run("review --format markdown").await.exits(1).prints("An empty cart");
}
