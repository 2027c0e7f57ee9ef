//! Every metric that the services record. Until [`record_to`] is called, recording does nothing.
//!
//! Names are OpenTelemetry's. Prometheus sees underscores for dots, `_seconds` for the unit and `_total` on a counter.
//!
//! `increase()` misses the value with which a counter first appears. The `expect_` functions start counters at zero as
//! soon as their labels are known.

mod calls;
mod gauges;
mod instruments;
mod reviews;

pub use calls::{ModelCall, TokenCounts, call_replayed, expect_calls, expect_provider_errors, model_called};
pub use gauges::{Census, TenantCensus, observe_fleet, observe_readiness};
pub use instruments::record_to;
pub use reviews::{
    FindingOutcome, Refusal, expect_refusals, expect_tenant, findings, job_waited, message_processed, refused,
    review_ended,
};
