//! Each kind of model, from the settings to the bill.

use std::fs;

use reviewfleet_test_support::model_double::{Call, Reply};

use crate::harness::changes::{HOLDS, six_chunks};
use crate::harness::{CONCURRENCY, Run, Sandbox, reviewer};

#[tokio::test]
async fn a_vendors_key_picks_that_vendor_and_the_usage_is_its_bill() {
    let cases = [
        ("OPENAI_API_KEY", "/v1", "/v1/chat/completions", "authorization", "Bearer made-up"),
        ("ANTHROPIC_API_KEY", "", "/v1/messages", "x-api-key", "made-up"),
    ];
    for (variable, suffix, path, header, value) in cases {
        let sandbox = Sandbox::new().await;
        sandbox.repo.commit(&[("cart.py", HOLDS)]);
        let run = (sandbox.bare("review --level balanced --depth 2 --format json"))
            .env("REVIEWFLEET_MODEL__BASE_URL", sandbox.model.url() + suffix)
            .env(variable, "made-up");
        let report = run.await.report(1);

        assert_eq!(report.findings(), ["cart.py 2 P1 confirmed"]);
        assert!(sandbox.model.calls().iter().all(|call| call.path == path && call.headers[header] == value));
        let (usage, bill) = (&report["usage"], sandbox.model.bill());
        assert_eq!(bill.calls, 6, "questions, three reviewers, a verifier and the synthesis");
        let counted = ["calls", "input_tokens", "output_tokens"].map(|field| usage[field].as_u64().unwrap());
        assert_eq!(counted, [6, bill.input_tokens, bill.output_tokens]);
        assert!(usage["cost_usd"].as_f64().unwrap() > 0.0);
    }
}

#[tokio::test]
async fn a_command_gets_the_prompt_an_empty_folder_and_only_the_listed_variables() {
    const SCRIPT: &str = r#"
        echo "folder=$(ls -A) listed=$LISTED unlisted=$UNLISTED" >> "$1"
        case "$(cat)" in
        *candidate-1*) echo '{"rulings": [{"candidate": 1, "confirmed": true, "confidence": 0.9}]}' ;;
        *'# The code to review'*'len(prices)'*) echo '{"findings": [{"path": "cart.py", "quote": "len(prices)",
            "title": "Division by zero", "body": "It raises.", "priority": "P1", "failure_scenario": "mean([])"}]}' ;;
        *) echo '{"summary": "It averages."}' ;;
        esac"#;
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&[("cart.py", HOLDS)]);
    let (script, log) = (sandbox.path("model.sh"), sandbox.path("model.log"));
    fs::write(&script, SCRIPT).unwrap();
    let run = (sandbox.bare("review --format json"))
        .env("REVIEWFLEET_MODEL__COMMAND", serde_json::json!(["sh", script, log]).to_string())
        .env("REVIEWFLEET_MODEL__COMMAND_ENV", "PATH,LISTED")
        .env("LISTED", "yes")
        .env("UNLISTED", "yes");

    assert_eq!(run.await.report(1).findings(), ["cart.py 2 P1 confirmed"]);
    assert_eq!(fs::read_to_string(log).unwrap(), "folder= listed=yes unlisted=\n".repeat(3));
}

#[tokio::test]
async fn a_refused_key_or_an_empty_account_is_not_tried_again() {
    for (status, code, kind) in [(401, "invalid_api_key", "auth"), (429, "insufficient_quota", "credit")] {
        let sandbox = Sandbox::with_script(move |_| Reply::error(status, code, "No.")).await;
        sandbox.repo.commit(&six_chunks("shop"));
        sandbox.json("review").await.fails(kind, &[]);
        assert!(sandbox.calls() <= CONCURRENCY, "{} calls", sandbox.calls());
    }
}

#[tokio::test]
async fn a_chunk_without_an_answer_is_named_and_spoils_nothing_else() {
    let sandbox = Sandbox::with_script(|call| match reviewer::files_to_read(call) == ["shop_2.py"] {
        true => Reply::Refused,
        false => reviewer::answer(call),
    })
    .await;
    sandbox.repo.commit(&six_chunks("shop")[..3]);
    let report = sandbox.json("review").await.report(3);
    assert_eq!(report.files(), ["shop_1.py reviewed", "shop_2.py unreviewed", "shop_3.py reviewed"]);
}

#[tokio::test]
async fn a_shell_that_points_at_a_gateway_sends_everything_there() {
    for (vendor, credential, suffix) in [("ANTHROPIC", "AUTH_TOKEN", ""), ("OPENAI", "API_KEY", "/v1")] {
        let sandbox = Sandbox::new().await;
        sandbox.repo.commit(&six_chunks("shop")[4..]);
        let run = (sandbox.bare("review --level balanced --format json"))
            .env("HTTPS_PROXY", sandbox.model.url())
            .env(&format!("{vendor}_BASE_URL"), sandbox.model.url() + suffix)
            .env(&format!("{vendor}_{credential}"), "made-up")
            .env(&format!("{vendor}_CUSTOM_HEADERS"), "X-Team: shop\nX-Cost-Centre: 7");
        let report = run.await.report(1);

        let headers = |call: &Call| ["authorization", "x-team", "x-cost-centre"].map(|name| call.headers[name].clone());
        assert!(sandbox.model.calls().iter().all(|call| headers(call) == ["Bearer made-up", "shop", "7"]));
        let bill = sandbox.model.bill();
        let (read, written) = (bill.cache.read_tokens as f64, bill.cache.written_tokens as f64);
        let fresh = bill.input_tokens as f64 - read - written;
        let dollars = (2.0 * fresh + 0.1 * read + 2.5 * written + 10.0 * bill.output_tokens as f64) / 1e6;
        assert!(read >= 2.0 * written && written > 0.0, "two of each chunk's three readers hit: {bill:?}");
        assert!((report["usage"]["cost_usd"].as_f64().unwrap() - dollars).abs() < 1e-6, "{report:?}");
    }
}

#[tokio::test]
async fn an_answer_that_broke_its_schema_is_asked_for_again_and_both_are_counted() {
    let sandbox = Sandbox::with_script(|call| match call.repeat == 0 && !reviewer::files_to_read(call).is_empty() {
        true => Reply::Stopped("schema_enforcement_failed", r#"{"findings": []}"#.into()),
        false => reviewer::answer(call),
    })
    .await;
    sandbox.repo.commit(&[("cart.py", HOLDS)]);
    let run = sandbox.json("review").env("REVIEWFLEET_MODEL__PROVIDER", "anthropic");
    let report = run.env("REVIEWFLEET_MODEL__BASE_URL", sandbox.model.url()).await.report(1);
    assert_eq!(report.findings(), ["cart.py 2 P1 confirmed"]);
    assert_eq!([&report["usage"]["calls"], &report["usage"]["input_tokens"]], [4, sandbox.model.bill().input_tokens]);
}

fn with_command(sandbox: &Sandbox, line: &str, argument: &str) -> Run {
    let command = serde_json::json!(["sh", "-c", r#"echo '{"findings": [], "summary": ""}'"#, argument]);
    sandbox.bare(line).env("REVIEWFLEET_MODEL__COMMAND", command.to_string())
}

#[tokio::test]
async fn a_model_without_prices_is_held_to_the_cap_at_the_highest_ones() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&six_chunks("shop"));
    let capped = with_command(&sandbox, "review --max-cost 2 --format json", "one").await;
    assert!(capped.stderr.contains("counted at the dearest"), "{}", capped.stderr);
    let capped = capped.report(3);
    assert_eq!(
        (capped.files_that_are("reviewed").len(), capped.rows("degradations", &["pass"])),
        (2, vec!["prices".to_owned()])
    );
    with_command(&sandbox, "review", "one").await.exits(0).prints("at assumed prices");
}

#[tokio::test]
async fn a_command_with_new_arguments_reads_everything_again() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&six_chunks("shop"));
    with_command(&sandbox, "review", "one").await.exits(0);
    assert_eq!(
        with_command(&sandbox, "review --format json", "two").await.report(0).files_that_are("reviewed").len(),
        6
    );
}
