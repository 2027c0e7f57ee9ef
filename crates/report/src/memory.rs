//! `reviewfleet memory`.

use reviewfleet_domain::triage::Dismissal;

use crate::page::{Page, Prefix, span};
use crate::style::{LINK, PLAIN, QUIET, STRONG};
use crate::units::{age, counted};

const WIDTH: usize = 80;
const EFFECT: &str = "Reviewers are shown these as preferences, and two alike fold similar P2 and P3 findings away.";

/// What a repository remembers of dismissed findings, in the order given, with ANSI styles.
pub fn memory(dismissals: &[Dismissal], now_ms: i64) -> String {
    let mut page = Page::new(WIDTH);
    if dismissals.is_empty() {
        page.line(&Prefix::new(PLAIN, "This repository remembers no dismissals yet."), &[]);
        return page.finish();
    }
    let count = counted(dismissals.len() as u64, "dismissal");
    page.line(&Prefix::new(STRONG, "This repository remembers"), &[span(STRONG, count)]);
    page.line(&Prefix::bar(), &[span(QUIET, EFFECT)]);
    for dismissal in dismissals {
        page.gap();
        page.block(&Prefix::new(QUIET, "•"), &[span(STRONG, &dismissal.title)]);
        page.line(&Prefix::bar(), &[span(LINK, &dismissal.path)]);
        if !dismissal.reason.trim().is_empty() {
            page.prose(&Prefix::bar(), span(STRONG, "Reason:"), &dismissal.reason);
        }
        let facts = [
            span(QUIET, format!("dismissed by {}", dismissal.by)),
            span(QUIET, age(dismissal.at_ms, now_ms)),
            span(PLAIN, format!("id {}", dismissal.id)),
        ];
        page.facts(&Prefix::bar(), facts);
    }
    page.finish()
}
