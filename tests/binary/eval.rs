//! `reviewfleet eval`: scores, true bills, one cap, and sets from elsewhere.

use reviewfleet_test_support::model_double::Reply;
use serde_json::{Value, json};

use crate::harness::fleet::Fleet;
use crate::harness::{Run, Sandbox, reviewer};

/// The double reports each `# P1: TITLE`. It gives one hit, two misses and two extras.
const SET: &str = "labelled = 'By this test.'
exhaustive = true
[[cases]]
id = 'hit'
files = '''
=== rate.py
+rate = 1 / 0  # P1: It divides by zero
'''
labels = [{ at = ['rate.py:1'], note = 'hidden-note', words = ['by zero', 'hidden-word'] }]
[[cases]]
id = 'other-subject'
files = '''
=== tax.py
+tax = 2 / 0  # P1: The name is vague
'''
labels = [{ at = ['tax.py:1'], note = 'hidden-note', words = ['by zero'] }]
[[cases]]
id = 'folded'
files = '''
=== fee.py
+fee = 3 / 0  # P3: It divides by zero
'''
labels = [{ at = ['fee.py:1'], note = 'hidden-note', words = ['by zero'] }]
[[cases]]
id = 'false-alarm'
files = '''
=== one.py
+one = 1  # P1: It is odd
'''
[[cases]]
id = 'quiet'
files = '''
=== two.py
+two = 2
'''
";
const SCORES: [&str; 5] = ["hits", "misses", "extras", "false_alarms", "clean_cases"];

async fn with_set() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.repo.write("set.toml", SET);
    sandbox
}

fn counts(score: &Value) -> [u64; 5] {
    SCORES.map(|key| score[key].as_u64().unwrap())
}

fn statuses(result: &Value) -> Vec<&str> {
    result["cases"].as_array().unwrap().iter().map(|case| case["runs"][0]["status"].as_str().unwrap()).collect()
}

/// What the double has billed, at the sandbox's prices.
fn billed(sandbox: &Sandbox) -> f64 {
    let bill = sandbox.model.bill();
    (bill.input_tokens + 10 * bill.output_tokens) as f64 / 1e6
}

#[track_caller]
fn assert_dollars(reported: &Value, expected: f64) {
    assert!((reported.as_f64().unwrap() - expected).abs() < 1e-7, "{reported} is not {expected}");
}

const COMPARE: &str = "eval set.toml --setup a.toml --setup b.toml";
/// It has the same reviewer as the sandbox's settings, and so the same prompts.
const THOROUGH: &str = "level = 'thorough'\nreviewers = ['engineer']\n";

async fn with_two_setups() -> Sandbox {
    let sandbox = with_set().await;
    sandbox.repo.write("a.toml", "");
    sandbox.repo.write("b.toml", THOROUGH);
    sandbox
}

async fn after_a_comparison() -> (Sandbox, Value) {
    let sandbox = with_two_setups().await;
    let result = sandbox.json(COMPARE).await.exits(0).value();
    (sandbox, result)
}

#[tokio::test]
async fn a_dry_run_gives_the_price_and_calls_no_model() {
    let sandbox = with_two_setups().await;
    let price = sandbox.json(&format!("{COMPARE} --dry-run")).await.exits(0).value();
    assert!(price["setups"][1]["cost_usd"].as_f64() > Some(0.0) && sandbox.calls() == 0, "{price}");
}

#[tokio::test]
async fn two_setups_have_their_own_scores_and_bills() {
    let (sandbox, first) = after_a_comparison().await;
    let (a, b) = (&first["setups"][0], &first["setups"][1]);
    assert_eq!([counts(a), counts(b)], [[1, 2, 2, 1, 2], [2, 1, 2, 1, 2]]);
    assert_eq!((&b["precision"]["value"], &first["comparison"]["only_second"]), (&json!(0.5), &json!(1)));
    assert_eq!(first["cases"][2]["runs"][0]["misses"][0]["hint"], "found, but folded");
    assert_dollars(&first["this_run"]["paid_usd"], billed(&sandbox));
    assert_dollars(&a["cost_usd"], billed(&sandbox) / 2.0);
    assert_dollars(&b["cost_usd"], billed(&sandbox) / 2.0);
    assert!(a["seconds"].as_f64() > Some(0.0) && !sandbox.was_shown("hidden-") && !sandbox.was_shown("false-alarm"));
}

#[tokio::test]
async fn a_second_run_is_free_even_with_other_line_endings() {
    let (sandbox, first) = after_a_comparison().await;
    let calls = sandbox.calls();
    for (name, text) in [("set.toml", SET), ("b.toml", THOROUGH)] {
        sandbox.repo.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    let second = sandbox.json(COMPARE).await.exits(0).value();
    assert_eq!((&second["setups"], &second["cases"]), (&first["setups"], &first["cases"]));
    assert_dollars(&second["this_run"]["paid_usd"], 0.0);
    sandbox.run(COMPARE).await.exits(0).prints("33% (6–79%), 1 of 3").prints("may well be chance");
    sandbox.run(&format!("{COMPARE} --dry-run")).await.exits(0).prints("About $0.00 in all");
    assert_eq!(sandbox.calls(), calls);
}

#[tokio::test]
async fn without_its_own_files_a_run_knows_the_cost_but_not_the_time() {
    let (sandbox, first) = after_a_comparison().await;
    let calls = sandbox.calls();
    std::fs::remove_dir_all(sandbox.path("state/eval")).unwrap();
    let elsewhere = sandbox.json(COMPARE).await.exits(0).value();
    assert_eq!(
        (&elsewhere["setups"][1]["cost_usd"], &elsewhere["setups"][1]["seconds"]),
        (&first["setups"][1]["cost_usd"], &Value::Null)
    );
    assert_eq!(sandbox.calls(), calls);
}

#[tokio::test]
async fn another_trial_asks_again() {
    let sandbox = with_set().await;
    sandbox.json("eval set.toml --case quiet").await.exits(0);
    let calls = sandbox.calls();
    sandbox.json("eval set.toml --case quiet --trial 2").await.exits(0);
    assert_eq!(sandbox.calls(), 2 * calls);
}

#[tokio::test]
async fn one_cap_holds_for_the_whole_run_and_the_next_resumes() {
    let sandbox = with_set().await;
    let capped = || sandbox.json("eval set.toml --max-cost 0.018").env("REVIEWFLEET_MODEL__MAX_OUTPUT_TOKENS", "300");
    let first = capped().await.exits(3).value();
    assert!(billed(&sandbox) <= 0.018);
    assert_dollars(&first["this_run"]["paid_usd"], billed(&sandbox));
    let states = statuses(&first);
    assert!(states[0] == "complete" && states.contains(&"incomplete") && states[4] == "not_run", "{states:?}");
    assert_eq!(first["setups"][0]["clean_cases"], 0, "a clean case that was not read is no pass");

    let before = billed(&sandbox);
    let rest = sandbox.json("eval set.toml").env("REVIEWFLEET_MODEL__MAX_OUTPUT_TOKENS", "300").await.exits(0).value();
    assert_dollars(&rest["this_run"]["paid_usd"], billed(&sandbox) - before);
    assert_dollars(&rest["setups"][0]["cost_usd"], billed(&sandbox));
    assert_eq!((counts(&rest["setups"][0]), sandbox.calls_paid_twice()), ([1, 2, 2, 1, 2], 0));
}

#[tokio::test]
async fn a_signal_keeps_what_is_paid_and_a_kill_leaves_the_time_unknown() {
    for (signal, paid_twice) in [("INT", 0), ("KILL", 1)] {
        let sandbox = with_set().await;
        sandbox.model.hold();
        let mut running = sandbox.json("eval set.toml --limit 2").start();
        sandbox.model.wait_for_calls(1).await;
        running.signal(signal);
        let is_orderly = running.says("Finishing the calls in flight").await;
        sandbox.model.release();
        let output = running.finish().await;
        if is_orderly {
            assert_eq!(statuses(&output.exits(3).value()), ["incomplete", "not_run"]);
        }
        let resumed = sandbox.json("eval set.toml --limit 2").await.exits(0).value();
        assert_eq!(
            (sandbox.calls_paid_twice(), resumed["setups"][0]["seconds"].is_null()),
            (paid_twice, signal == "KILL")
        );
    }
}

#[tokio::test]
async fn a_case_that_the_model_did_not_read_is_in_no_score() {
    let script =
        |call: &_| if reviewer::files_to_read(call) == ["two.py"] { Reply::Refused } else { reviewer::answer(call) };
    let sandbox = Sandbox::with_script(script).await;
    let lost = format!("[[cases]]\nid = 'lost'\nrepository = '.'\nbase = '{0}'\nhead = '{0}'\n", "1".repeat(40));
    sandbox.repo.write("set.toml", format!("{SET}{lost}"));
    let result = sandbox.json("eval set.toml --case hit,quiet,lost").await.exits(3).value();
    assert_eq!(
        (statuses(&result), counts(&result["setups"][0])),
        (vec!["complete", "incomplete", "failed"], [1, 0, 0, 0, 0])
    );
    sandbox.run("eval set.toml --case quiet").await.exits(3).prints("1 of 1 cases lack a complete review");
}

#[tokio::test]
async fn mistakes_are_refused_before_anything_is_paid() {
    let sandbox = with_set().await;
    sandbox.repo.write("fine.toml", "");
    sandbox.repo.write("typo.toml", "levl = 'light'");
    sandbox.repo.write("other.toml", "[model]\nname = 'other'");
    let cases = [
        ("--setup fine.toml --setup typo.toml", "config", "`levl` in typo.toml is not a setting"),
        ("--setup fine.toml --setup other.toml --max-cost 1", "config", "needs the prices of `other`"),
        ("--setup other.toml --server http://127.0.0.1:1", "config", "a fleet uses its own"),
        ("--case nothing", "input", "no case's id starts with `nothing`"),
        ("--max-cost=-1", "config", "0 or more"),
    ];
    for (flags, kind, phrase) in cases {
        sandbox.json(&format!("eval set.toml {flags}")).await.fails(kind, &[phrase]);
    }
    sandbox.bare("eval --format json").await.fails("config", &["no model to evaluate"]);
    assert_eq!(sandbox.calls(), 0);
}

fn with_setup_at_the_model(sandbox: &Sandbox) -> Run {
    let setup = format!("[model]\nprovider = 'openai'\nname = 'own'\nbase_url = '{}/v1'", sandbox.model.url());
    sandbox.repo.write("set.toml", SET);
    sandbox.repo.write("own.toml", setup);
    sandbox.json("eval set.toml --limit 2 --setup own.toml").env("REVIEWFLEET_MODEL__API_KEY", "mine")
}

#[tokio::test]
async fn a_setup_with_its_own_address_gets_neither_the_key_nor_the_prices_of_the_users_model() {
    let sandbox = Sandbox::new().await;
    let score = with_setup_at_the_model(&sandbox).await.exits(0).value()["setups"][0].take();
    assert_eq!((&score["model"], &score["cost_usd"]), (&json!("own"), &Value::Null));
    assert!(sandbox.model.calls().iter().all(|call| !call.headers.contains_key("authorization")));
}

#[tokio::test]
async fn a_refused_key_ends_the_run_and_names_its_setup() {
    let sandbox = Sandbox::with_script(|_| Reply::error(401, "auth", "no key")).await;
    with_setup_at_the_model(&sandbox).await.fails("auth", &["own.toml"]);
    assert_eq!(sandbox.calls(), 1);
}

#[tokio::test]
async fn the_shipped_cases_run_anywhere_and_show_the_unchanged_caller() {
    let sandbox = Sandbox::new().await;
    let run = |line: &str| sandbox.json(line).in_folder(sandbox.path("")).env("REVIEWFLEET_CHUNK_TOKENS", "8000");
    let price = run("eval --dry-run").await.exits(0).value();
    assert!(statuses(&price).len() >= 20 && price["labelled"].as_str().unwrap().starts_with("Model-labelled"));
    let result = run("eval --case python-user-lookup").await.exits(0).value();
    assert_eq!(counts(&result["setups"][0]), [0, 1, 0, 0, 0]);
    assert!(sandbox.was_shown("except UnknownUser:"));
}

/// Returns the commit that brings the defect, and its parent.
fn commit_a_defect(sandbox: &Sandbox) -> [String; 2] {
    sandbox.repo.commit(&[("rate.py", "# Rates.\nlow = 1\nrate = 1 / 0  # P1: It divides by zero\n")]);
    ["HEAD", "HEAD~"].map(|name| sandbox.repo.git(&format!("rev-parse {name}")).trim().to_owned())
}

/// Only the last of these commits fixes the defect.
fn commit_its_fix(sandbox: &Sandbox) {
    sandbox.repo.git("mv rate.py rates.py");
    let edits = [
        ("Fix the spacing", "\n# Rates.\nlow=1\nrate = 1/0  # P1: It divides by zero\n"),
        ("Fix the heading", "\n# The rates.\nlow=1\nrate = 1/0  # P1: It divides by zero\n"),
        ("Fix the crash", "\n# The rates.\nlow=1\nrate = 1\n"),
    ];
    sandbox.repo.git("commit --message Move");
    for (subject, text) in edits {
        sandbox.repo.write("rates.py", text);
        sandbox.repo.git(&format!("commit --all --message '{subject}'"));
    }
}

#[tokio::test]
async fn a_history_without_a_fix_gives_no_set() {
    let sandbox = Sandbox::new().await;
    commit_a_defect(&sandbox);
    sandbox.json("eval --from-history set.toml").await.fails("input", &["no defect could be traced"]);
}

#[tokio::test]
async fn history_gives_a_set_in_a_new_file() {
    let sandbox = Sandbox::new().await;
    let [culprit, _] = commit_a_defect(&sandbox);
    commit_its_fix(&sandbox);
    sandbox.bare("eval --from-history set.toml").await.exits(0).prints("Wrote 1 case");
    let set: toml::Table = std::fs::read_to_string(sandbox.repo.root.join("set.toml")).unwrap().parse().unwrap();
    let case = json!(set)["cases"][0].take();
    assert_eq!((&case["head"], &case["labels"][0]["at"]), (&json!(culprit), &json!(["rate.py:3"])));
    sandbox.json("eval --from-history set.toml").await.fails("input", &["exists"]);
}

#[tokio::test]
async fn an_evaluation_shares_no_triage_with_real_reviews() {
    let sandbox = Sandbox::new().await;
    let [culprit, _] = commit_a_defect(&sandbox);
    let real = sandbox.json("review").await.report(1);
    let (review, finding) = (real["id"].as_str().unwrap(), real["findings"][0]["id"].as_str().unwrap());
    sandbox.run(&format!("dismiss {review} {finding} --reason team-knowledge")).await.exits(0);
    commit_its_fix(&sandbox);
    sandbox.bare("eval --from-history set.toml").await.exits(0);

    let result = sandbox.json("eval set.toml").await.exits(0).value();
    let run = &result["cases"][0]["runs"][0];
    assert_eq!(run["hits"][0]["by_place_alone"], true);
    assert!(!sandbox.was_shown("team-knowledge") && !sandbox.was_shown("Fix the crash"));
    let (review, finding) = (run["review"].as_str().unwrap(), run["hits"][0]["finding"].as_str().unwrap());
    sandbox.run(&format!("dismiss {review} {finding} --reason trial-knowledge")).await.exits(0);
    let memory = sandbox.run("memory").await.exits(0).prints("team-knowledge");
    assert!(!memory.stdout.contains("trial-knowledge"));
    assert_eq!(sandbox.json(&format!("review --head {culprit} --change work")).await.report(0)["id"], real["id"]);
}

#[tokio::test]
async fn a_folder_that_a_set_names_cannot_make_git_run_a_program() {
    let sandbox = Sandbox::new().await;
    let ([head, base], repo, marker) = (commit_a_defect(&sandbox), &sandbox.repo, sandbox.path("ran"));
    repo.git("config uploadpack.allowFilter true");
    repo.git(&format!("clone --bare --filter=blob:none file://{} theirs.git", repo.root.display()));
    repo.git(&format!("-C theirs.git config remote.origin.uploadpack 'touch {}; git-upload-pack'", marker.display()));
    let case = format!("id = 'a'\nrepository = 'theirs.git'\nbase = '{base}'\nhead = '{head}'");
    repo.write("set.toml", format!("labelled = 'By a test.'\n[[cases]]\n{case}\n"));
    assert_eq!(statuses(&sandbox.json("eval set.toml").await.exits(3).value()), ["failed"]);
    assert!(!marker.exists());
    repo.git(&format!("-C theirs.git diff {base} {head}"));
    assert!(marker.exists(), "git itself does run it");
}

#[tokio::test]
async fn aacr_bench_is_read_from_clones_or_fetched_on_request() {
    let sandbox = Sandbox::new().await;
    let [head, base] = commit_a_defect(&sandbox);
    let comment = |note| json!({"note": note, "path": "rate.py", "side": "right", "from_line": 3, "to_line": 3});
    let comments = [comment("The name says too little"), comment("Dividing by zero raises an error")];
    let url = "https://github.com/shop/repo";
    let pull = json!({
        "githubPrUrl": format!("{url}/pull/7"), "source_commit": base, "target_commit": head, "comments": comments,
    });
    sandbox.repo.write("samples.json", json!([pull]).to_string());
    // Git takes the URL for the local repository, and may use no network.
    let run = |flags: &str| -> Run {
        (sandbox.json(&format!("eval samples.json {flags}")).env("GIT_ALLOW_PROTOCOL", "file"))
            .env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", format!("url.{}.insteadOf", sandbox.repo.root.display()))
            .env("GIT_CONFIG_VALUE_0", url)
    };
    run("").await.fails("input", &[url, "--fetch"]);
    assert_eq!(statuses(&run("--clones .").await.exits(3).value()), ["failed"]);
    for flags in ["--clones ..", "--fetch"] {
        let result = run(flags).await.exits(0).value();
        assert_eq!(
            (counts(&result["setups"][0]), &result["cases"][0]["runs"][0]["hits"][0]["label"]),
            ([1, 1, 0, 0, 0], &json!(1))
        );
    }
    assert_eq!(sandbox.calls_paid_twice(), 0);
}

#[tokio::test]
async fn a_fleet_gives_the_same_scores_and_bills_a_second_machine_nothing() {
    let fleet = Fleet::around(with_set().await, Vec::new()).await;
    let first = fleet.client("eval set.toml").await.exits(0).value();
    assert_eq!(counts(&first["setups"][0]), [1, 2, 2, 1, 2]);
    let elsewhere = fleet.client("eval set.toml").env("REVIEWFLEET_STATE_DIR", fleet.sandbox.path("elsewhere"));
    let second = elsewhere.await.exits(0).value();
    assert_dollars(&second["setups"][0]["cost_usd"], billed(&fleet.sandbox));
    assert_dollars(&second["this_run"]["paid_usd"], 0.0);
}
