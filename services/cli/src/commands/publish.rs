//! `reviewfleet publish`.

use std::io::IsTerminal;

use reviewfleet_api::{v1, word_to_wire};
use reviewfleet_client::{Client, describe_receipt, say};
use reviewfleet_domain::publication::Publication;
use reviewfleet_domain::{Error, Result};
use reviewfleet_forge::preview;
use serde_json::json;

use crate::args::{Format, Publish};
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
        describe_receipt(&publication, &receipt)
    })
}

fn ask(publication: &Publication) -> Result<()> {
    preview(publication).lines().for_each(say);
    if publication.is_done {
        return Ok(());
    }
    say("");
    say("Post this? Type yes or no.");
    let mut answer = String::new();
    match std::io::stdin().read_line(&mut answer).map(|_| answer.trim().to_lowercase()).as_deref() {
        Ok("y" | "yes") => Ok(()),
        _ => Err(Error::input("nothing was posted")),
    }
}
