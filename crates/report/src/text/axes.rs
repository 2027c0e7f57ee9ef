//! The gates, and the other axes that say something which the findings do not.

use reviewfleet_domain::axis::AxisStatus;
use reviewfleet_domain::report::{Axis, AxisItem};

use super::{View, and_more};
use crate::facts;
use crate::page::{Page, Prefix, span};
use crate::style::{BAD, GOOD, LINK, PLAIN, QUIET, STRONG, WARNING};

const MAX_GATE_ITEMS: usize = 8;
const MAX_OTHER_ITEMS: usize = 3;

pub fn axes(page: &mut Page, view: &View) {
    let axes = facts::informative_axes(view.report);
    if !axes.is_empty() {
        page.heading("Checks", "");
    }
    for axis in axes {
        headline(page, axis);
        let items = facts::worst_first(axis);
        let (shown, rest) = view.bounded(&items, if axis.gates { MAX_GATE_ITEMS } else { MAX_OTHER_ITEMS });
        shown.iter().for_each(|item| item_line(page, item));
        and_more(page, &indented(), rest.len());
        if let Some(command) = facts::approve_command(view.report, axis) {
            page.facts(&indented(), [span(QUIET, "if this is intended"), span(LINK, command)]);
        }
    }
}

fn headline(page: &mut Page, axis: &Axis) {
    let (style, mark) = match axis.status {
        AxisStatus::Pass => (GOOD, "✓"),
        AxisStatus::Fail => (BAD, "✗"),
        AxisStatus::Warn => (WARNING, "!"),
        AxisStatus::Partial | AxisStatus::Unavailable => (WARNING, "?"),
    };
    let outcome = format!("{}{} {}", axis.name, if axis.gates { " gate" } else { "" }, facts::outcome(axis.status));
    page.facts(&Prefix::bar().then(span(style, mark)), [span(STRONG, outcome), span(PLAIN, &axis.summary)]);
}

fn item_line(page: &mut Page, item: &AxisItem) {
    let approval = facts::approval(item).map(|approval| span(GOOD, approval));
    let facts = [span(LINK, &item.path), span(PLAIN, &item.message)];
    page.facts(&indented().then(span(QUIET, "•")), facts.into_iter().chain(approval));
}

fn indented() -> Prefix {
    Prefix::bar().then(span(PLAIN, " "))
}
