//! The client commands with `--server`.

use crate::harness::changes::{HOLDS, patch, six_chunks};
use crate::harness::fleet::Fleet;
use crate::harness::{CONCURRENCY, Sandbox};

pub async fn only_the_token_lets_a_client_in(fleet: &Fleet) {
    let reviews = async || fleet.client("list").await.report(0).rows("reviews", &["id"]);
    let before = reviews().await;
    for (token, line) in [("", "list"), ("wrong", "list"), ("wrong", "review --diff -")] {
        let run = fleet.client(line).stdin(patch(&[("cart.py", HOLDS)])).env("REVIEWFLEET_TOKEN", token);
        run.await.fails("auth", &["REVIEWFLEET_TOKEN"]);
    }
    assert_eq!(reviews().await, before);
}

pub async fn a_large_change_gets_the_same_report_as_embedded(fleet: &Fleet) {
    let mut files = six_chunks("large");
    files.push(("Cargo.lock".into(), format!("# {}\n", "- ".repeat(500)).repeat(4_400)));
    let diff = patch(&files);
    assert!(diff.len() > 4 << 20, "it must not fit one gRPC message");

    let (line, alone) = ("review --diff - --level balanced --depth 3", Sandbox::new().await);
    // Outside a repository, no dismissal that another test left on the fleet reaches the prompts.
    let [remote, embedded] =
        [fleet.client(line), alone.json(line)].map(|run| run.in_folder(alone.path("")).stdin(diff.as_str()));
    let (remote, embedded) = tokio::join!(remote, embedded);
    let (remote, embedded) = (remote.report(1), embedded.report(1));
    assert_eq!(remote.substance(), embedded.substance());
    assert_eq!(remote["usage"], embedded["usage"]);
    assert_eq!(remote.rows("files", &["path", "additions"])[0], "Cargo.lock 4400");
}

pub async fn a_detached_review_is_cancelled_resumed_and_triaged(fleet: &Fleet) {
    let (sandbox, before) = (&fleet.sandbox, fleet.sandbox.calls());
    let submit = || fleet.client("review --diff - --detach").stdin(patch(&six_chunks("detached")));
    let detached = sandbox.start_held(submit()).await.finish().await.report(0);
    let id = detached.id();
    assert_eq!(submit().await.report(0).id(), id, "an equal request joins the running review");
    assert_eq!(fleet.client("list --limit 1").await.report(0).rows("reviews", &["id"]), [id]);

    fleet.client(&format!("cancel {id}")).await.exits(0);
    sandbox.model.release();
    let wait = || fleet.client(&format!("show {id} --wait"));
    assert_eq!(wait().await.report(3)["state"], "cancelled");
    assert_eq!(sandbox.calls(), before + CONCURRENCY);

    assert_eq!(submit().await.report(0).id(), id);
    let report = wait().await.report(1);
    assert_eq!(sandbox.calls_paid_twice(), 0);
    let dismiss = format!("dismiss {id} {} --reason Meant", report.finding_in("detached_6.py"));
    assert_eq!(fleet.client(&dismiss).await.report(0)["verdict"], "ship");
}

pub async fn a_review_outlives_its_client(fleet: &Fleet) {
    let review = |flags: &str| fleet.client(&format!("review --diff - {flags}")).stdin(patch(&six_chunks("left")));
    let mut client = fleet.sandbox.start_held(review("")).await;
    client.wait_for_stderr("review ").await;
    client.signal("TERM");
    let left = client.finish().await.report(3);

    // On a busy machine the time may be up before the review is joined, which is an error.
    let mut timed_out = review("--timeout 1s").await;
    if timed_out.code == Some(2) {
        timed_out = review("--timeout 20s").await;
    }
    assert!(timed_out.stderr.contains("runs on"), "{timed_out:?}");
    assert_eq!(timed_out.report(3).id(), left.id());

    fleet.sandbox.model.release();
    assert_eq!(fleet.client(&format!("show {} --wait", left.id())).await.report(1)["complete"], true);
    assert_eq!(fleet.sandbox.calls_paid_twice(), 0);
}
