//! A coordinator that gathers for itself.

use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::fleet::Fleet;
use crate::monorepo::{CALLER, CHANGED_LIBRARY, LIBRARY, curious};

#[tokio::test]
async fn a_caller_names_a_range_and_any_replica_serves_its_lookups() {
    let sandbox = Sandbox::with_script(curious).await;
    let repository = format!("file://{}", sandbox.repo.root.display());
    sandbox.repo.commit_to_base(&[
        ("pay/cards.py", LIBRARY),
        ("shop.py", CALLER),
        ("rates.txt", "the rates of today\n"),
    ]);
    sandbox.repo.commit(&[("pay/cards.py", format!("# read: rates.txt\n# base: shop.py\n{CHANGED_LIBRARY}"))]);
    let mut fleet = Fleet::around(sandbox, vec![("REVIEWFLEET_REPOSITORIES", repository.clone())]).await;

    let detached = fleet.client("review --detach").await.report(0);
    let upload = fleet.client(&format!("show {} --wait", detached.id())).await.report(0);
    assert_eq!(upload.rows("degradations", &["pass"]), ["lookups"]);
    assert!(fleet.sandbox.was_shown("charge(cart.total)") && !fleet.sandbox.was_shown("the rates of today"));

    let range = |repository: &str, head: &str| format!("review --repository {repository} --base main --head={head}");
    fleet.client(&range("file:///elsewhere", "work")).await.fails("config", &["`repositories`"]);
    for unknown in ["absent", "--upload-pack=touch", "work:refs/heads/main"] {
        fleet.client(&range(&repository, unknown)).await.fails("input", &["has no"]);
    }

    fleet.client(&format!("{} pya/", range(&repository, "work"))).await.fails("input", &["`pya/` is no path"]);

    // The coordinator that planned the review goes, with its mirror, before the first lookup.
    fleet.sandbox.model.hold();
    let accepted = fleet.client(&format!("{} --full --detach", range(&repository, "work"))).await.report(0);
    let first = fleet.take("coordinator").process;
    first.signal("KILL");
    first.finish().await;
    std::fs::remove_dir_all(fleet.sandbox.path("state/mirrors")).unwrap();
    fleet.add("coordinator").await;
    fleet.sandbox.model.release();
    let gathered = fleet.client(&format!("show {} --wait", accepted.id())).await.report(0);
    assert!(fleet.sandbox.was_shown("the rates of today"));
    assert!(fleet.sandbox.was_shown("Before the change, the file had 5 lines"));
    assert_eq!((&gathered["round"], &gathered["degradations"]), (&json!(1), &json!([])), "an upload is another change");

    // A folder's policy and a mistake in one hold alike for an upload and for a range.
    let policy = "pay/.reviewfleet.toml";
    fleet.sandbox.repo.commit_to_base(&[(policy, "level = 'balanced'\nexclude = ['cards.py']\n")]);
    fleet.sandbox.repo.commit(&[(policy, "level = 'balanced'\nexlude = ['cards.py']\n")]);
    for line in ["review".to_owned(), range(&repository, "work")] {
        let report = fleet.client(&line).await.report(1);
        assert_eq!(report.findings(), [format!("{policy} 2 P1 open")], "{line}");
        assert_eq!(report.files_that_are("skipped"), ["pay/cards.py"], "{line}");
        assert_eq!(report.rows("chunks", &["reviewers"]), [r#"["engineer","qa","architect"]"#], "{line}");
    }
}

#[tokio::test]
async fn with_no_mirror_the_waiting_client_answers_lookups() {
    let sandbox = Sandbox::with_script(curious).await;
    let base = [
        (".reviewfleet.toml", "exclude = ['private.txt']\n"),
        ("rates.txt", "the rates\n"),
        ("private.txt", "the salaries\n"),
    ];
    sandbox.repo.commit_to_base(&base);
    sandbox.repo.commit(&[("cart.py", "# read: rates.txt\n# read: private.txt\ntotal = 1\n")]);
    let fleet = Fleet::around(sandbox, Vec::new()).await;
    assert_eq!(fleet.client("review").await.report(0)["degradations"], json!([]));
    assert!(fleet.sandbox.was_shown("the rates") && !fleet.sandbox.was_shown("the salaries"));
}

#[tokio::test]
async fn the_waiting_client_tells_nothing_of_what_the_operator_excludes() {
    let sandbox = Sandbox::with_script(curious).await;
    sandbox.repo.commit_to_base(&[("hr/wages.txt", "the salaries\n"), ("hr/rota.txt", "the shifts\n")]);
    sandbox.repo.commit(&[("cart.py", "# list: hr\ntotal = 1\n")]);
    let fleet = Fleet::around(sandbox, vec![("REVIEWFLEET_EXCLUDE", "hr/wages.txt".into())]).await;
    fleet.client("review").await.report(0);
    assert!(fleet.sandbox.was_shown("rota.txt") && !fleet.sandbox.was_shown("wages.txt"));
}
