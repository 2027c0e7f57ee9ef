//! Triage, approvals and cancelling. Each leads back to where the visitor was.

use axum::Form;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use reviewfleet_api::{v1, word_to_wire};
use reviewfleet_domain::triage::Action;
use reviewfleet_report::html::Filter;
use serde::Deserialize;

use crate::failure::{Failure, Result};
use crate::pages::{address, safe_id};
use crate::visitor::Visitor;

#[derive(Deserialize)]
pub struct Triage {
    action: Action,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
pub struct Approval {
    axis: String,
    key: String,
    reason: String,
}

pub async fn triage(
    Visitor { mut stub, viewer }: Visitor,
    Path(id): Path<String>,
    Query(filter): Query<Filter>,
    Form(Triage { action, reason }): Form<Triage>,
) -> Result<Redirect> {
    let action = word_to_wire::<v1::TriageAction>(action);
    let request =
        v1::TriageFindingRequest { review_id: id.clone(), finding_id: filter.finding.clone(), action, reason };
    stub.triage_finding(request).await.map_err(|status| Failure::on(&id, &viewer, status))?;
    Ok(Redirect::to(&format!("{}{}#f-{}", address(&id), filter.query(), safe_id(&filter.finding))))
}

pub async fn approve(
    Visitor { mut stub, viewer }: Visitor,
    Path(id): Path<String>,
    Form(Approval { axis, key, reason }): Form<Approval>,
) -> Result<Redirect> {
    let back = Redirect::to(&format!("{}#gate-{}", address(&id), safe_id(&axis)));
    let keys = Some(key).into_iter().filter(|key| !key.is_empty()).collect();
    let request = v1::ApproveAxisRequest { review_id: id.clone(), axis, paths: Vec::new(), reason, keys };
    stub.approve_axis(request).await.map(|_| back).map_err(|status| Failure::on(&id, &viewer, status))
}

pub async fn cancel(Visitor { mut stub, viewer }: Visitor, Path(id): Path<String>) -> Result<Redirect> {
    let cancelled = stub.cancel_review(v1::CancelReviewRequest { review_id: id.clone(), interrupt: false }).await;
    cancelled.map(|_| Redirect::to(&address(&id))).map_err(|status| Failure::on(&id, &viewer, status))
}
