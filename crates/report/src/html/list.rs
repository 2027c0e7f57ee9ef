//! The list of reviews.

use maud::{Markup, html};
use reviewfleet_domain::report::{Report, ReviewState};

use super::{Progress, facts as fact_line, overview, words};
use crate::facts::short_revision;
use crate::units::{age, dollars, tokens};

/// Each review comes with its progress while it runs. `older` is the address of the next page.
pub fn list(reviews: &[(Report, Option<Progress>)], older: Option<&str>, now_ms: i64) -> Markup {
    let is_running = reviews.iter().any(|(_, progress)| progress.is_some());
    html! {
        header.subject { h1 { "Reviews" } }
        @if reviews.is_empty() && older.is_none() {
            p.panel { "No reviews yet. Start one with " code { "reviewfleet review" } "." }
        } @else {
            ul.panel.reviews data-refresh[is_running] { @for (report, progress) in reviews { (row(report, progress.as_ref(), now_ms)) } }
        }
        @if let Some(older) = older { nav.pager { a.button rel="next" href=(older) { "Older" } } }
    }
}

fn row(report: &Report, progress: Option<&Progress>, now_ms: i64) -> Markup {
    let about = [short_revision(&report.repository), &report.change].into_iter().filter(|text| !text.is_empty());
    let round = (report.round >= 2).then(|| format!("round {}", report.round));
    html! {
        li {
            (overview::verdict(report))
            div {
                a href={ "/reviews/" (report.id) } { (overview::title(report)) }
                (fact_line(about.map(String::from).chain(round).chain([age(report.created_ms, now_ms)])))
            }
            div.standing {
                @match (progress, report.state) {
                    (Some(progress), _) => {
                        progress value=(progress.jobs_done) max=(progress.jobs.max(1)) aria-label="Jobs done" {}
                        span.quiet { (progress.jobs_done) " of " (progress.jobs) " jobs" }
                    },
                    (None, ReviewState::AwaitingApproval) => (report.reasons.first().map_or("", String::as_str)),
                    (None, ReviewState::Completed) => "published",
                    (None, state) => (words(state)),
                }
            }
            span.cost { (report.usage.cost_usd.map_or_else(|| format!("{} tokens", tokens(report.usage.charged_tokens)), dollars)) }
        }
    }
}
