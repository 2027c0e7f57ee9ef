//! `reviewfleet publish`.

use std::io::IsTerminal;

use reviewfleet_api::{from_wire, v1, word_to_wire};
use reviewfleet_domain::publication::{Publication, Receipt};
use reviewfleet_domain::text::counted;
use reviewfleet_domain::{Error, Result};
use reviewfleet_forge::preview;
use reviewfleet_report::inert;
use serde_json::json;

use crate::args::{Format, Publish};
use crate::client::Client;
use crate::output;

pub async fn publish(client: &mut Client, what: Publish, format: Format) -> Result<()> {
    let mut request = v1::PublishReviewRequest {
        review_id: what.review,
        pull_request: what.pr.unwrap_or_default(),
        selection: word_to_wire::<v1::Selection>(what.selection.parse().map_err(Error::input)?),
        approve_on_ship: what.approve_on_ship,
        max_inline: Some(what.max_inline),
        ..Default::default()
    };
    if what.dry_run {
        let (publication, _) = client.preview(&request).await?;
        return output::print_as(format, &json!({ "publication": publication }), || preview(&publication));
    }
    if !what.yes {
        if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
            return Err(Error::input(
                "nothing was posted: publishing needs a confirmation, which in a script is `--yes`",
            ));
        }
        let (shown, digest) = client.preview(&request).await?;
        ask(&shown)?;
        request.previewed = digest;
    }
    let (publication, receipt) = client.publish(request).await?;
    output::print_as(format, &json!({ "receipt": receipt, "was_done": publication.is_done }), || {
        told(&publication, &receipt)
    })
}

fn ask(publication: &Publication) -> Result<()> {
    preview(publication).lines().for_each(output::say);
    if publication.is_done {
        return Ok(());
    }
    output::say("");
    output::say("Post this? Type yes or no.");
    let mut answer = String::new();
    match std::io::stdin().read_line(&mut answer).map(|_| answer.trim().to_lowercase()).as_deref() {
        Ok("y" | "yes") => Ok(()),
        _ => Err(Error::input("nothing was posted")),
    }
}

pub fn told(publication: &Publication, receipt: &Receipt) -> String {
    let (inline, event) = (counted(receipt.inline as usize, "finding"), receipt.event.to_string().replace('_', " "));
    let headline = match publication.is_done {
        true => format!("This round was published already: {}", receipt.url),
        false if publication.summary.is_empty() && publication.withdraws_approval => {
            format!("Withdrew the approval: {}", receipt.url)
        }
        false if publication.summary.is_empty() => format!("Withdrew the request for changes: {}", receipt.url),
        false => format!(
            "Published ({event}), with {inline} inline and {} in the summary: {}",
            receipt.in_summary, receipt.url
        ),
    };
    let also_withdrew = publication.withdraws_approval && !publication.summary.is_empty();
    let withdrawal = also_withdrew.then(|| "Withdrew the earlier approval.".to_owned());
    let notes = receipt.notes.iter().map(|note| format!("Note: {note}"));
    [headline].into_iter().chain(withdrawal).chain(notes).map(|line| inert(&line) + "\n").collect()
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
