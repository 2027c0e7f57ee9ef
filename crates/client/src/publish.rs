//! Previews and posts a review.

use reviewfleet_api::{from_wire, v1};
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::{Publication, Receipt};
use reviewfleet_domain::text::counted;
use reviewfleet_report::inert;

use crate::Client;

pub fn describe_receipt(publication: &Publication, receipt: &Receipt) -> String {
    let (inline, event) = (counted(receipt.inline as usize, "finding"), receipt.event.to_string().replace('_', " "));
    let headline = match publication.is_done {
        true => format!("This round was published already: {}", receipt.url),
        false => format!(
            "Published ({event}), with {inline} inline and {} in the summary: {}",
            receipt.in_summary, receipt.url
        ),
    };
    let notes = receipt.notes.iter().map(|note| format!("Note: {note}"));
    [headline].into_iter().chain(receipt.further_changes()).chain(notes).map(|line| inert(&line) + "\n").collect()
}

impl Client {
    /// What would be posted, and its digest.
    pub async fn preview(&mut self, request: &v1::PublishReviewRequest) -> Result<(Publication, String)> {
        let request = v1::PublishReviewRequest { dry_run: true, ..request.clone() };
        let reply = self.call(async |stub| stub.publish_review(request.clone()).await).await?.into_inner();
        Ok((from_wire(&reply.publication)?, reply.digest))
    }

    pub async fn publish(&mut self, request: v1::PublishReviewRequest) -> Result<(Publication, Receipt)> {
        let request = v1::PublishReviewRequest { confirmed: true, ..request };
        let reply = self.call(async |stub| stub.publish_review(request.clone()).await).await?.into_inner();
        Ok((from_wire(&reply.publication)?, from_wire(&reply.receipt.unwrap_or_default())?))
    }
}
