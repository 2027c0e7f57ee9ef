//! A review that goes on after the operator has changed the model's settings.

use reviewfleet_api::v1::Submission;
use reviewfleet_domain::cost::Money;
use reviewfleet_domain::models::{ModelSpec, Prices};
use reviewfleet_domain::report::{FileStatus, StopCause};
use reviewfleet_model::{Charge, FailureKind, Finish};

use crate::change::{LIGHT, PAIR, change, paths};
use crate::fleet::Sim;
use crate::provider::{Act, fail, model};

fn at_a_tenth() -> ModelSpec {
    let tenth = Prices { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.0, ..Prices::default() };
    ModelSpec { prices: Some(tenth), ..model() }
}

#[tokio::test(start_paused = true)]
async fn corrected_prices_also_count_for_what_was_spent_before() {
    let (sim, submission) = (Sim::usual(), Submission { max_cost: Some(1.0), ..change(LIGHT, &paths("src", 60)) });
    sim.set_model(at_a_tenth());
    let id = sim.submit(&submission).await;
    sim.until_called(8, |_| true).await;
    sim.cancel(&id, false).await.unwrap();
    sim.finish(&id).await;

    sim.set_model(model());
    let resumed = sim.review(&submission).await;
    assert_eq!((resumed.id, resumed.stop.unwrap().cause), (id, StopCause::CostCap));
    assert_eq!(resumed.usage.cost_usd.map(Money::from_dollars), Some(sim.bill().cost));
    assert!((0.7..=1.0).contains(&sim.bill().cost.dollars()), "{:?}", sim.bill());
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn prices_that_are_corrected_under_a_running_review_count_for_its_started_jobs() {
    let (sim, submission) = (Sim::usual(), change(PAIR, &paths("bug", 6)));
    sim.set_model(at_a_tenth());
    let id = sim.submit(&submission).await;
    sim.until_called(4, |_| true).await;

    sim.set_model(model());
    let joined = sim.review(&submission).await;
    assert_eq!((joined.id, joined.usage.cost_usd.map(Money::from_dollars)), (id, Some(sim.bill().cost)));
}

#[tokio::test(start_paused = true)]
async fn corrected_prices_also_count_for_calls_whose_usage_is_unknown() {
    let cost_after_starting_with = async |first: ModelSpec| {
        let (sim, submission) = (Sim::usual(), change(LIGHT, &paths("src", 1)));
        sim.set_model(first);
        sim.script(|_| fail(FailureKind::Rejected, Charge::Unknown, None));
        assert!(sim.review(&submission).await.usage.unmetered_calls > 0);
        sim.set_model(model());
        sim.script(|_| Act::Answer);
        sim.review(&submission).await.usage.cost_usd.map(Money::from_dollars)
    };
    assert_eq!(cost_after_starting_with(at_a_tenth()).await, cost_after_starting_with(model()).await);
}

#[tokio::test(start_paused = true)]
async fn a_raised_output_limit_finishes_what_was_cut_off_and_keeps_every_answer() {
    let (sim, submission) = (Sim::usual(), change(PAIR, &paths("bug", 3)));
    sim.script(|call| match call.pass == "rulings" && call.max_output_tokens < 2_000 {
        true => Act::End(Finish::CutOff),
        false => Act::Answer,
    });
    let first = sim.review(&submission).await;
    assert_eq!(first.degradations.len(), 3);

    sim.set_model(ModelSpec { max_output_tokens: 2_000, ..model() });
    let second = sim.review(&submission).await;
    assert_eq!((second.id, second.degradations), (first.id, Vec::new()));
    assert_eq!(sim.count(|call| call.pass == "findings"), 6);
    assert_eq!(sim.count(|call| !call.failed && call.prompt.contains("was cut off")), 0, "it is not told to be brief");
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_smaller_window_gets_a_new_plan_that_keeps_what_was_read() {
    let (sim, submission) = (Sim::usual(), change(LIGHT, &paths("src", 20)));
    let stopped = sim.review(&Submission { max_cost: Some(0.4), ..submission.clone() }).await;
    sim.set_model(ModelSpec { context_window: 6_000, ..model() });
    let again = sim.review(&submission).await;
    assert!(
        again.complete && again.id != stopped.id && again.files.iter().any(|file| file.status == FileStatus::Reused)
    );
    assert_eq!(sim.count(|call| call.pass == "findings"), 20);
    assert_eq!(again.usage.cost_usd.map(Money::from_dollars), Some(sim.bill().cost), "its cap counts both plans");
}

#[tokio::test(start_paused = true)]
async fn another_variant_of_the_model_reads_everything_again() {
    let (sim, submission) = (Sim::usual(), change(LIGHT, &paths("src", 3)));
    sim.review(&submission).await;
    sim.set_model(ModelSpec { variant: "effort high".into(), ..model() });
    assert!(sim.review(&submission).await.complete);
    assert_eq!(sim.count(|call| call.pass == "findings"), 6);
}
