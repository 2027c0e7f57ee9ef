//! What a tenant may spend in a day.

use futures::future::join_all;
use reviewfleet_api::v1;
use reviewfleet_domain::report::StopCause;
use reviewfleet_model::{Charge, FailureKind};

use crate::change::{LIGHT, change, on_branch, paths};
use crate::fleet::{SECOND, Setup};
use crate::provider::{Act, fail};
use crate::tenants::{fleet, of, tenants, usage};

#[tokio::test(start_paused = true)]
async fn a_daily_cap_holds_across_reviews_and_the_next_day_finishes_them() {
    let (shop, bank) = fleet(Setup { concurrency: 8, ..Setup::default() }, "daily_cost = 1.5");
    shop.script(|_| Act::Splurge);
    let changes = ["a", "b", "c"].map(|name| on_branch(name, change(LIGHT, &paths(name, 5))));
    let reports = join_all(changes.iter().map(|change| shop.review(change))).await;
    let spent = shop.bill().cost.dollars();
    assert!((1.3..=1.5).contains(&spent), "{spent}");
    let stop = reports.iter().find_map(|report| report.stop.as_ref()).unwrap();
    assert!(stop.cause == StopCause::CostCap && stop.message.contains("daily cap of $1.50"), "{stop:?}");
    assert!(bank.review(&of("bank", change(LIGHT, &paths("bank", 5)))).await.complete);

    tokio::time::advance(24 * 3600 * SECOND).await;
    for change in &changes {
        assert!(shop.review(change).await.complete);
    }
    shop.assert_clean();
    let tenants = usage(&shop.with_token("finance")).await.unwrap();
    let days = || tenants.iter().flat_map(|tenant| &tenant.days);
    let rows: Vec<_> = days().map(|day| (day.day.as_str(), day.repository.as_str(), day.reviews)).collect();
    let (bank, shop_repository) = ("example.test/bank", "example.test/shop");
    assert_eq!(rows, [("2027-01-15", bank, 1), ("2027-01-16", shop_repository, 0), ("2027-01-15", shop_repository, 3)]);
    assert_eq!(days().map(|day| day.charged_tokens).sum::<u64>(), shop.bill().tokens as u64);
    assert!((tenants[1].days[1].cost_usd - spent).abs() < 1e-9);
}

#[tokio::test(start_paused = true)]
async fn a_daily_cap_holds_when_workers_die() {
    let (shop, _) = fleet(Setup { concurrency: 4, ..Setup::default() }, "daily_tokens = 60000");
    let mut calls = 0;
    shop.script(move |_| {
        calls += 1;
        if calls == 3 { Act::KillWorker } else { Act::Splurge }
    });
    let report = shop.review(&change(LIGHT, &paths("a", 20))).await;
    assert_eq!(report.stop.unwrap().cause, StopCause::TokenCap);
    let charged = usage(&shop).await.unwrap()[0].days[0].charged_tokens;
    assert!(report.usage.unmetered_calls > 0 && shop.bill().tokens as u64 <= charged && charged <= 60_000, "{charged}");
    assert_eq!(shop.leftovers(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_upload_keeps_a_cap_that_was_set_meanwhile() {
    let (shop, _) = fleet(Setup::default(), "");
    let operator = shop.clone();
    let parts = futures::stream::once(async move {
        operator.set_tenants(&tenants("daily_tokens = 1"));
        v1::UploadReviewRequest { part: Some(change(LIGHT, &["a/code.py"])) }
    });
    let accepted = shop.call(|mut stub| async move { stub.upload_review(parts).await }).await.unwrap();
    let report = shop.finish(&accepted.into_inner().review_id).await;
    assert_eq!((report.stop.map(|stop| stop.cause), shop.calls().len()), (Some(StopCause::TokenCap), 0));
}

#[tokio::test(start_paused = true)]
async fn calls_that_fit_only_one_at_a_time_are_not_taken_for_the_cap() {
    for seed in 0..4 {
        let (shop, _) =
            fleet(Setup { seed, concurrency: 4, latency: SECOND / 50, ..Setup::default() }, "daily_cost = 0.2");
        let mut calls = 0;
        shop.script(move |_| {
            calls += 1;
            if calls < 8 { fail(FailureKind::Transient, Charge::Nothing, None) } else { Act::Answer }
        });
        let report = shop.review(&change(LIGHT, &paths("a", 2))).await;
        assert!(report.complete, "seed {seed}: {:?}", report.stop);
    }
}
