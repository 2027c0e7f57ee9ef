mod ci;
mod forge;
mod inertness;
mod layout;
mod markdown;
mod monorepo;
mod pull_request;
mod samples;
mod schemas;
mod snapshots;

use reviewfleet_domain::report::Report;
use reviewfleet_report::TextOptions;

fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

fn plain(report: &Report, width: usize, all: bool) -> String {
    unstyled(&reviewfleet_report::text(report, &TextOptions { width, all }))
}
