//! What is so now. A gauge is read when it is exported, so a value that is no longer known vanishes.

use std::collections::BTreeMap;
use std::sync::Arc;

use opentelemetry::KeyValue;

use crate::instruments::{self, label, word};

/// The whole fleet at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Census {
    /// Those with a running review.
    pub tenants: BTreeMap<String, TenantCensus>,
    pub workers: u64,
    pub worker_slots: u64,
    /// `None` while the queue does not answer.
    pub dead_letters: Option<u64>,
    /// `None` if the store has no limit.
    pub store_memory_ratio: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TenantCensus {
    pub reviews: u64,
    pub running: u64,
    pub queued: u64,
    pub undispatched: u64,
    /// `None` if the tenant has no daily cap.
    pub daily_cap_ratio: Option<f64>,
}

type Readings = Vec<(f64, Vec<KeyValue>)>;

pub fn observe_readiness(is_ready: impl Fn() -> bool + Send + Sync + 'static) {
    observe("reviewfleet.ready", "1 if this process can work", move || vec![(f64::from(is_ready()), Vec::new())]);
}

/// `latest` gives nothing while no census is fresh.
pub fn observe_fleet(latest: impl Fn() -> Option<Arc<Census>> + Clone + Send + Sync + 'static) {
    let gauge = |name, help, read: fn(&Census) -> Readings| {
        let latest = latest.clone();
        observe(name, help, move || latest().as_deref().map(read).unwrap_or_default());
    };
    gauge("reviewfleet.backlog.jobs", "Jobs of running reviews that are not done", backlog);
    gauge("reviewfleet.reviews.running", "Reviews that have not ended", |census| {
        by_tenant(census, |tenant| Some(tenant.reviews as f64))
    });
    gauge("reviewfleet.daily_cap.ratio", "Spent today, as a share of the daily cap", |census| {
        by_tenant(census, |tenant| tenant.daily_cap_ratio)
    });
    gauge("reviewfleet.workers", "Workers that are alive", |census| single(Some(census.workers as f64)));
    gauge("reviewfleet.worker.slots", "Jobs that all workers can hold at once", |census| {
        single(Some(census.worker_slots as f64))
    });
    gauge("reviewfleet.dead_letters", "Messages in the dead-letter queue", |census| {
        single(census.dead_letters.map(|count| count as f64))
    });
    gauge("reviewfleet.store.memory.ratio", "Redis's memory in use, as a share of maxmemory", |census| {
        single(census.store_memory_ratio)
    });
}

fn backlog(census: &Census) -> Readings {
    let mut readings = Vec::new();
    for (name, jobs) in &census.tenants {
        for (state, count) in [("running", jobs.running), ("queued", jobs.queued), ("undispatched", jobs.undispatched)]
        {
            readings.push((count as f64, vec![label("tenant", name), word("state", state)]));
        }
    }
    readings
}

fn by_tenant(census: &Census, read: fn(&TenantCensus) -> Option<f64>) -> Readings {
    census.tenants.iter().filter_map(|(name, tenant)| Some((read(tenant)?, vec![label("tenant", name)]))).collect()
}

fn single(value: Option<f64>) -> Readings {
    value.map(|value| (value, Vec::new())).into_iter().collect()
}

fn observe(name: &'static str, help: &'static str, read: impl Fn() -> Readings + Send + Sync + 'static) {
    let read = Arc::new(read);
    for to in instruments::all() {
        let (gauge, read) = (to.meter.f64_observable_gauge(name).with_description(help), Arc::clone(&read));
        gauge
            .with_callback(move |gauge| read().iter().for_each(|(value, labels)| gauge.observe(*value, labels)))
            .build();
    }
}
