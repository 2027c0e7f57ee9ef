//! The price of a dry run.

use reviewfleet_domain::cost::{Money, Spend};
use reviewfleet_domain::models::Prices;
use reviewfleet_domain::plan::CostSample;
use reviewfleet_domain::report::Estimate;

use crate::harness::{World, cart};

fn estimate(prepare: impl FnOnce(&mut World)) -> Estimate {
    let mut world = World::new("", [cart()]);
    let prices = Prices { input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75, ..Prices::default() };
    world.models.main.as_mut().unwrap().prices = Some(prices);
    prepare(&mut world);
    world.plan().plan.estimate
}

fn samples(factors: &[i64]) -> Vec<CostSample> {
    let spend = |amount| Spend { cost: Money(amount), tokens: amount };
    factors.iter().map(|factor| CostSample { typical: spend(100), spent: spend(100 * factor) }).collect()
}

#[test]
fn the_likely_price_includes_what_follows_the_planned_calls() {
    let plain = estimate(|_| {});
    assert!(plain.input_tokens > 2 * plain.planned_input_tokens);
    assert!(plain.low_cost_usd < plain.cost_usd && plain.cost_usd < plain.high_cost_usd, "{plain:?}");
    assert!(estimate(|world| world.change.lacks_repository = true).cost_usd < plain.cost_usd);
    assert!(
        estimate(|world| world.models.main.as_mut().unwrap().variant = "effort high".into()).cost_usd > plain.cost_usd
    );
}

#[test]
fn recent_reviews_correct_the_price_once_there_are_three() {
    let typical = estimate(|_| {});
    assert_eq!(estimate(|world| world.costs = samples(&[9, 9])), typical);
    let corrected = estimate(|world| world.costs = samples(&[1, 2, 6]));
    let factors = [corrected.low_cost_usd, corrected.cost_usd, corrected.high_cost_usd];
    assert_eq!(factors.map(|cost| (cost.unwrap() / typical.cost_usd.unwrap()).round()), [1.0, 3.0, 6.0]);
    assert_eq!(corrected.recent_reviews, 3);
}
