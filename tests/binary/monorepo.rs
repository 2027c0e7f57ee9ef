//! What reviewers are shown of the repository, and the gates that need no model.

use reviewfleet_test_support::model_double::{Call, Reply};
use serde_json::json;

use crate::harness::changes::{HOLDS, patch};
use crate::harness::{Sandbox, reviewer};

pub const LIBRARY: &str = "def charge(amount):\n    return amount\n";
pub const CHANGED_LIBRARY: &str = "def charge(amount, currency):\n    return amount\n";
pub const CALLER: &str = "from pay.cards import charge\n\n\ndef checkout(cart):\n    return charge(cart.total)\n";
const ORDER: &str = "syntax = \"proto3\";\npackage shop.v1;\nmessage Order {\n  string id = 1;\n  int64 total = 2;\n  bool paid = 3;\n}\n";

/// A reviewer that looks up whatever a line such as `# read: PATH` names.
pub fn curious(call: &Call) -> Reply {
    let mut answer = reviewer::answer_as_json(call);
    let wishes = call.prompt.lines().filter_map(|line| line.split_once("+# ")?.1.split_once(": "));
    answer["lookups"] = wishes.map(|(kind, target)| json!({"kind": kind, "target": target})).collect();
    Reply::text(answer)
}

#[tokio::test]
async fn callers_and_lookups_come_from_git_for_commits_and_for_uncommitted_work() {
    for line in ["review", "review --uncommitted"] {
        let sandbox = Sandbox::with_script(curious).await;
        let secret = ["AKIA", "W3NB6YTQ", "2HXK7RJD"].concat();
        let rates = format!("the rates of today\nkey = {secret}\n");
        sandbox.repo.commit_to_base(&[
            ("pay/cards.py", LIBRARY),
            ("shop.py", CALLER),
            ("rates.txt", &rates),
            (".gitignore", "*.env\n"),
        ]);
        std::fs::write(sandbox.path("outside.txt"), "text from outside").unwrap();
        sandbox.repo.write("local.env", "text that git ignores");
        sandbox.repo.write("pay/cards.py", CHANGED_LIBRARY);
        sandbox
            .repo
            .write("notes.py", "# read: rates.txt\n# read: ../outside.txt\n# read: local.env\n# search: text \n");
        if line == "review" {
            sandbox.repo.git("add --all");
            sandbox.repo.git("commit --message 'Add a currency'");
        }
        let report = sandbox.json(line).await.report(0);
        let shown = ["charge(cart.total)", "the rates of today", &secret, "from outside", "git ignores"]
            .map(|text| sandbox.was_shown(text));
        assert_eq!((shown, &report["degradations"]), ([true, true, false, false, false], &json!([])), "{line}");
    }
}

#[tokio::test]
async fn findings_name_the_owners_of_the_base_and_a_report_narrows_to_one() {
    let sandbox = Sandbox::new().await;
    // As Windows PowerShell's `>` writes it.
    let owners = "\u{feff}* @all\r\n/pay/ @org/pay\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.repo.commit_to_base(&[(".github/CODEOWNERS", owners.collect::<Vec<u8>>())]);
    let other = HOLDS.replace("mean", "average");
    sandbox.repo.commit(&[("pay/a.py", HOLDS), ("web/b.py", &other), (".github/CODEOWNERS", "* @nobody\n")]);
    let report = sandbox.json("review --owner org/pay").await.report(1);
    assert_eq!(
        (report.findings(), &report["findings"][0]["owners"]),
        (vec!["pay/a.py 2 P1 confirmed".to_owned()], &json!(["@org/pay"]))
    );
    sandbox.run(&format!("show {} --owner @all", report.id())).await.exits(1).prints("web/b.py:2");
}

#[tokio::test]
async fn a_breaking_change_blocks_until_it_is_approved_and_a_further_one_blocks_again() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit_to_base(&[("order.proto", ORDER)]);
    let one_break = ORDER.replace("int64 total", "string total");
    sandbox.repo.commit(&[("order.proto", &one_break)]);
    let report = sandbox.json("review").await.report(1);
    assert_eq!(report["verdict"], "block");

    sandbox.run(&format!("approve {} --reason 'No client reads it'", report.id())).await.exits(0).prints("ship");
    sandbox.repo.commit(&[("notes.py", "x = 1\n")]);
    sandbox.run("review").await.exits(0).prints("No client reads it");
    sandbox.repo.commit(&[("order.proto", &one_break.replace("  bool paid = 3;\n", ""))]);
    sandbox.run("review").await.exits(1).prints("1 breaking change");
    sandbox.run("audit").await.exits(0).prints("approve");
}

#[tokio::test]
async fn a_change_to_a_fragment_of_an_openapi_document_is_compared() {
    let sandbox = Sandbox::new().await;
    let document = "openapi: 3.0.3\ninfo: {title: Shop, version: '1'}\npaths:\n  /orders:\n    get:\n      responses:\n        '200':\n          \
        description: ok\n          content:\n            application/json:\n              schema: {$ref: '../schemas/order.yaml'}\n";
    let order = "type: object\nproperties:\n  id: {type: string}\n";
    sandbox.repo.commit_to_base(&[("api/v1/shop.yaml", document), ("api/schemas/order.yaml", order)]);
    sandbox.repo.commit(&[("api/settings.yaml", "port: 1\n")]);
    assert!(!sandbox.json("review").await.report(0).rows("axes", &["name"]).contains(&"api_contract".into()));
    sandbox.repo.write("api/schemas/order.yaml", order.replace("string", "integer"));
    assert_eq!(sandbox.json("review --uncommitted").await.report(1)["verdict"], "block");
}

#[tokio::test]
async fn a_bare_patch_of_a_contract_leaves_its_gate_without_a_result() {
    let sandbox = Sandbox::new().await;
    let review = |patch: String| sandbox.json("review --diff -").in_folder(sandbox.path("")).stdin(patch);
    assert_eq!(review(patch(&[("order.proto", ORDER)])).await.report(0)["verdict"], "ship");
    let edit = "--- a/order.proto\n+++ b/order.proto\n@@ -5 +5 @@\n-  int64 total = 2;\n+  string total = 2;\n";
    assert_eq!(review(edit.into()).await.report(3)["verdict"], "hold");
}

#[tokio::test]
async fn a_snapshot_image_that_policy_names_needs_an_approval() {
    let sandbox = Sandbox::new().await;
    let paint = |path: &str, shade: u8| {
        image::GrayImage::from_pixel(8, 8, [shade].into()).save(sandbox.repo.root.join(path)).unwrap()
    };
    sandbox.repo.git("switch main");
    ["cart.snap.png", "logo.png"].iter().for_each(|path| paint(path, 0));
    sandbox
        .repo
        .commit_to_base(&[(".reviewfleet.toml", "exclude = ['*.snap.png']\nvisual.include = ['*.snap.png']\n")]);
    paint("logo.png", 200);
    sandbox.json("review --uncommitted").await.exits(0);
    paint("cart.snap.png", 200);
    let report = sandbox.json("review --uncommitted").await.report(1);
    sandbox.run(&format!("approve {} visual --reason Restyled", report.id())).await.exits(0).prints("ship");
    paint("cart.snap.png", 100);
    sandbox.json("review --uncommitted").await.exits(1);
}

#[tokio::test]
async fn a_required_axis_holds_until_a_result_is_recorded_for_that_commit() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit_to_base(&[(".reviewfleet.toml", "required_axes = ['performance']\n")]);
    sandbox.repo.commit(&[("a.py", "x = 1\n")]);
    let show = format!("show {}", sandbox.json("review").await.report(3).id());
    for (status, code) in [("fail", 1), ("pass", 0)] {
        sandbox.run(&format!("record performance {status} --summary 'p99 is 80 ms'")).await.exits(0);
        sandbox.run(&show).await.exits(code).prints("p99 is 80 ms");
    }
    sandbox.repo.commit(&[("a.py", "x = 2\n")]);
    sandbox.json("review").await.exits(3);
    sandbox.json("record api_contract pass").await.fails("input", &["works out"]);
}
