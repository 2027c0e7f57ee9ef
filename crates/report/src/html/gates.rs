//! The axes, and the differences that a person may approve.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{Markup, html};
use reviewfleet_domain::axis::{self, AxisStatus};
use reviewfleet_domain::picture::PictureSide;
use reviewfleet_domain::report::{Axis, AxisItem};

use super::{Context, code, words};
use crate::facts;
use crate::units::counted;

fn name(axis: &Axis) -> String {
    if axis.name == axis::API_CONTRACT { "API contract".to_owned() } else { words(&axis.name) }
}

fn status(status: AxisStatus) -> Markup {
    let tone = match status {
        AxisStatus::Pass => "good",
        AxisStatus::Fail => "bad",
        _ => "warn",
    };
    html! { span.tag.(tone) { (status) } }
}

pub fn axes(context: &Context) -> Markup {
    html! {
        // While a review runs, only the gates have a result worth showing.
        @if context.report.axes.iter().any(|axis| axis.gates || !context.report.state.is_running()) {
            section.panel #axes {
                h2 { "Axes" }
                ul.axes {
                    @for axis in &context.report.axes {
                        li {
                            (status(axis.status))
                            div {
                                strong { (name(axis)) } @if axis.gates { span.quiet { " gate" } }
                                @if axis.items.is_empty() || axis.gates {
                                    p.quiet { (axis.summary) }
                                } @else {
                                    details {
                                        summary { (axis.summary) }
                                        @for item in &axis.items { p { span.place { (item.path) } " " (item.message) } }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub fn differences(context: &Context) -> Markup {
    html! {
        @for axis in context.report.axes.iter().filter(|axis| axis.gates && !axis.items.is_empty()) {
            @let open = axis.items.iter().filter(|item| item.status != AxisStatus::Pass).count();
            section.panel.gate id={ "gate-" (axis.name) } tabindex="-1" {
                header {
                    h2 { (name(axis)) ": " (axis.summary) }
                    @if open > 1 { (approval(context, axis, "", &format!("Approve all {}", counted(open as u64, "difference")))) }
                }
                @for item in facts::worst_first(axis) {
                    div.difference {
                        header {
                            p { (status(item.status)) " " span.place { (item.path) } " " (code::phrase(&item.message)) }
                            @if item.status != AxisStatus::Pass { (approval(context, axis, &item.key, "Approve")) }
                        }
                        @if let Some(approved) = facts::approval(item) { p.quiet { (approved) } }
                        @if axis.name == axis::VISUAL {
                            div.pictures { (picture(context, item, PictureSide::Before)) (picture(context, item, PictureSide::After)) }
                        }
                    }
                }
            }
        }
    }
}

/// Without a key, it approves all of the axis.
fn approval(context: &Context, axis: &Axis, key: &str, label: &str) -> Markup {
    html! {
        @if context.may("triage") {
            details.asks {
                summary.button { (label) "…" }
                form method="post" action=(context.address("/approve")) {
                    input type="hidden" name="axis" value=(axis.name);
                    input type="hidden" name="key" value=(key);
                    input name="reason" required maxlength="500" aria-label="Reason" placeholder="Why is this intended?";
                    button.primary { "Approve" }
                }
            }
        }
    }
}

fn picture(context: &Context, item: &AxisItem, side: PictureSide) -> Markup {
    let source = match context.viewer {
        Some(_) => serde_urlencoded::to_string([("key", &item.key), ("side", &side.to_string())])
            .map(|query| format!("{}?{query}", context.address("/picture")))
            .ok(),
        None => (context.pictures.iter().find(|picture| picture.key == item.key && picture.side == side)).and_then(
            |picture| Some(format!("data:{};base64,{}", picture.media_type()?, STANDARD.encode(&picture.data))),
        ),
    };
    html! {
        figure {
            figcaption { (side) }
            @match source {
                Some(source) => img src=(source) loading="lazy" alt={ (item.path) ", " (side) };,
                None => p.quiet { "No image to show" },
            }
        }
    }
}
