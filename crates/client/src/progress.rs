//! Tells the user how a review is going.

use std::io::Write;

use reviewfleet_api::v1::WatchReviewResponse;
use reviewfleet_domain::cost::Money;
use reviewfleet_domain::text::counted;
use reviewfleet_report::inert;

pub trait Observer {
    fn show(&mut self, event: &WatchReviewResponse);
    fn note(&mut self, line: &str);
}

pub fn progress_line(activity: &str, event: &WatchReviewResponse) -> String {
    let usage = event.usage.unwrap_or_default();
    let cost = usage.cost_usd.map(|cost| format!(", {}", Money::from_dollars(cost))).unwrap_or_default();
    format!("{activity}: {} of {} jobs, {}{cost}", event.jobs_done, event.jobs, counted(usage.calls as usize, "call"))
}

/// Writes one inert line to stderr.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(line));
}
