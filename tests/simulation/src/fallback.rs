//! A second model for the calls that the first refuses or cannot serve.

use reviewfleet_api::v1::Submission;
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::report::FileStatus;
use reviewfleet_model::{Charge, FailureKind, Finish};

use crate::change::{LIGHT, change, paths};
use crate::fleet::{SECOND, Sim};
use crate::provider::{Act, fail, model, other_model};

const TROUBLED: &str = "bug01/code.py";

fn with_fallback() -> Sim {
    let sim = Sim::usual();
    sim.set_model(ModelSpec { fallback: Some(other_model().into()), ..model() });
    sim
}

fn refusal() -> Act {
    Act::End(Finish::Refused { category: Some("cyber".into()) })
}

#[tokio::test(start_paused = true)]
async fn the_fallback_takes_only_the_troubled_call_and_the_report_says_why() {
    let failure = |kind| fail(kind, Charge::Nothing, None);
    for (trouble, why) in [
        (refusal(), "`cyber`"),
        (failure(FailureKind::Transient), "Transient"),
        (failure(FailureKind::Unreachable), "Unreachable"),
        (failure(FailureKind::Credit), "Credit"),
        (fail(FailureKind::RateLimited, Charge::Nothing, Some(SECOND)), "RateLimited"),
    ] {
        let sim = with_fallback();
        sim.script(move |call| if call.model == "m" && call.reads(TROUBLED) { trouble.clone() } else { Act::Answer });
        let report = sim.review(&change(LIGHT, &paths("bug", 3))).await;

        assert_eq!(
            (report.complete, report.findings.len(), sim.count(|call| call.model == "other")),
            (true, 3, 1),
            "{why}"
        );
        let readers: Vec<String> = report.chunks.iter().map(|chunk| chunk.models.join(" ")).collect();
        assert_eq!(readers, ["m", "m other", "m"], "the first model still verifies");
        let [notice] = &report.degradations[..] else { panic!("{:?}", report.degradations) };
        assert!([why, TROUBLED, "`other`"].iter().all(|word| notice.message.contains(word)), "{notice:?}");
        sim.assert_clean();
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_runs_again_does_not_buy_what_the_fallback_has_answered() {
    let (sim, mut has_died) = (with_fallback(), false);
    sim.script(move |call| match call.pass.as_str() {
        "findings" if call.model == "m" && !has_died => fail(FailureKind::Rejected, Charge::Nothing, None),
        "rulings" if !std::mem::replace(&mut has_died, true) => Act::KillWorker,
        _ => Act::Answer,
    });
    assert!(sim.review(&change(LIGHT, &[TROUBLED])).await.complete);
    assert_eq!(sim.count(|call| call.pass == "findings" && !call.failed), 1);
}

#[tokio::test(start_paused = true)]
async fn what_both_refuse_is_unreviewed_and_asked_again_by_the_next_run() {
    let (sim, submission) = (with_fallback(), change(LIGHT, &[TROUBLED]));
    sim.script(|_| refusal());
    let file = sim.review(&submission).await.files.remove(0);
    assert!(file.status == FileStatus::Unreviewed && file.reason.unwrap().contains("`cyber`"));
    sim.script(|_| Act::Answer);
    assert_eq!(sim.review(&submission).await.chunks[0].models, ["m"]);
}

#[tokio::test(start_paused = true)]
async fn the_advised_cap_has_room_for_a_dearer_fallback() {
    let sim = Sim::usual();
    let dear = ModelSpec { max_output_tokens: 40_000, ..other_model() };
    sim.set_model(ModelSpec { fallback: Some(dear.into()), ..model() });
    sim.script(|call| if call.model == "m" && call.pass == "findings" { refusal() } else { Act::Answer });
    let capped = |max_cost| Submission { max_cost: Some(max_cost), ..change(LIGHT, &[TROUBLED]) };

    let message = sim.review(&capped(0.5)).await.stop.unwrap().message;
    let advised = message.split("--max-cost ").nth(1).and_then(|rest| rest.split('`').next()).unwrap();
    assert!(sim.review(&capped(advised.parse().unwrap())).await.complete, "{message}");
}

#[tokio::test(start_paused = true)]
async fn a_local_fallback_leaves_the_cost_cap_of_a_hosted_model() {
    let sim = Sim::usual();
    sim.set_model(ModelSpec { fallback: Some(ModelSpec { prices: None, ..other_model() }.into()), ..model() });
    let report = sim.review(&Submission { max_cost: Some(2.0), ..change(LIGHT, &[TROUBLED]) }).await;
    assert_eq!(report.usage.cost_usd, Some(sim.bill().cost.dollars()));
}
