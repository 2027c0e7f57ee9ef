//! The pages that only read.

use std::time::UNIX_EPOCH;

use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use futures::future::try_join_all;
use reviewfleet_api::{Stub, from_wire, v1, word_from_wire};
use reviewfleet_domain::picture::PictureSide;
use reviewfleet_domain::report::{Report, ReviewState};
use reviewfleet_report::html::{self, Filter, Progress, Tab};
use serde::Deserialize;

use crate::failure::Result;
use crate::visitor::Visitor;

const NO_PICTURE: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" width="240" height="80"><text x="120" y="45"
text-anchor="middle" font-family="sans-serif" font-size="14" fill="#7a8494">No image to show</text></svg>"##;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    before: String,
}

#[derive(Deserialize)]
pub struct PictureQuery {
    key: String,
    side: PictureSide,
}

/// Ids are hexadecimal. Leaving out all else keeps a visitor's text from shaping an address.
pub fn safe_id(id: &str) -> String {
    id.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect()
}

pub fn address(review: &str) -> String {
    format!("/reviews/{}", safe_id(review))
}

pub async fn list(mut visitor: Visitor, Query(query): Query<ListQuery>) -> Result<Html<String>> {
    let request = v1::ListReviewsRequest { page_size: 0, page_token: query.before };
    let page = visitor.stub.list_reviews(request).await?.into_inner();
    let with_progress =
        async |report: Report| progress_of(visitor.stub.clone(), &report).await.map(|live| (report, live));
    let reviews: Vec<_> = from_wire::<Vec<Report>>(&page.reviews)?.into_iter().map(with_progress).collect();
    let older = (!page.next_page_token.is_empty()).then(|| format!("/?before={}", safe_id(&page.next_page_token)));
    let now_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    let body = html::list(&try_join_all(reviews).await?, older.as_deref(), now_ms);
    Ok(Html(html::document("Reviews", Some(&visitor.viewer), body)))
}

pub async fn review(
    mut visitor: Visitor,
    Path(id): Path<String>,
    Query(filter): Query<Filter>,
    tab: Tab,
) -> Result<Html<String>> {
    loop {
        let report: Report = from_wire(&visitor.stub.whole_report(&id).await?)?;
        let live = progress_of(visitor.stub.clone(), &report).await?;
        // A review that ended between the two calls is read again, or its page would show it running for ever.
        if live.is_some() == report.state.is_running() {
            return Ok(Html(html::served(&report, tab, &filter, &visitor.viewer, live.as_ref())));
        }
    }
}

pub async fn live(visitor: Visitor, Path(id): Path<String>) -> Result<Response> {
    Ok(match progress(visitor.stub, id).await? {
        Some(live) => Html(html::fragment(html::live(&live))).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

pub async fn picture(
    mut visitor: Visitor,
    Path(id): Path<String>,
    Query(query): Query<PictureQuery>,
) -> Result<Response> {
    let picture = visitor.stub.picture(&id, &query.key, query.side).await?;
    let shown = picture.and_then(|picture| Some((picture.media_type()?, picture.data)));
    let (media_type, data) = shown.unwrap_or(("image/svg+xml", NO_PICTURE.into()));
    Ok(([(header::CONTENT_TYPE, media_type)], data).into_response())
}

async fn progress_of(stub: Stub, report: &Report) -> Result<Option<Progress>> {
    if report.state.is_running() { progress(stub, report.id.clone()).await } else { Ok(None) }
}

/// `None` once the review has ended.
async fn progress(mut stub: Stub, review_id: String) -> Result<Option<Progress>> {
    let reply = stub.get_progress(v1::GetProgressRequest { review_id }).await?.into_inner();
    let v1::WatchReviewResponse { state, jobs, jobs_done, usage, activity, .. } = reply.progress.unwrap_or_default();
    let phases = reply.chunks.iter().map(|chunk| word_from_wire::<v1::ChunkPhase, _>(chunk.phase).unwrap_or_default());
    let live =
        Progress { activity, jobs, jobs_done, usage: from_wire(&usage.unwrap_or_default())?, phases: phases.collect() };
    Ok(word_from_wire::<v1::ReviewState, _>(state).is_some_and(ReviewState::is_running).then_some(live))
}
