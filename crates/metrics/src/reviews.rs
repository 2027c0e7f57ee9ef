//! What becomes of requests, reviews, their jobs and their findings.

use std::time::Duration;

use opentelemetry::KeyValue;
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::instruments::{self, label, word};

const ENDINGS: [&str; 5] = ["awaiting_approval", "stopped", "failed", "cancelled", "superseded"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    Token,
    Permission,
    Size,
    Rate,
    Backlog,
    Memory,
    DailyCap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FindingOutcome {
    Reported,
    Fixed,
    Confirmed,
    Dismissed,
}

pub fn refused(reason: Refusal) {
    add_refusals(reason, 1);
}

pub fn findings(tenant: &str, outcome: FindingOutcome, count: usize) {
    for to in instruments::all() {
        to.findings.add(count as u64, &[label("tenant", tenant), word("outcome", outcome)]);
    }
}

pub fn review_ended(tenant: &str, state: &str) {
    expect_tenant(tenant);
    add_reviews(tenant, state, 1);
}

pub fn job_waited(tenant: &str, wait: Duration) {
    for to in instruments::all() {
        to.job_wait.record(wait.as_secs_f64(), &[label("tenant", tenant)]);
    }
}

pub fn message_processed(system: &'static str, queue: &'static str, took: Duration, error: Option<&str>) {
    for to in instruments::all() {
        let mut labels = vec![
            KeyValue::new("messaging.system", system),
            KeyValue::new("messaging.operation.name", "process"),
            KeyValue::new("messaging.destination.name", queue),
        ];
        labels.extend(error.map(|error| label("error.type", error)));
        to.process_duration.record(took.as_secs_f64(), &labels);
    }
}

pub fn expect_refusals() {
    Refusal::iter().for_each(|reason| add_refusals(reason, 0));
}

pub fn expect_tenant(tenant: &str) {
    ENDINGS.iter().for_each(|state| add_reviews(tenant, state, 0));
    FindingOutcome::iter().for_each(|outcome| findings(tenant, outcome, 0));
}

fn add_refusals(reason: Refusal, count: u64) {
    for to in instruments::all() {
        to.refusals.add(count, &[word("reason", reason)]);
    }
}

fn add_reviews(tenant: &str, state: &str, count: u64) {
    for to in instruments::all() {
        to.reviews.add(count, &[label("tenant", tenant), label("state", state)]);
    }
}
