//! Posts a review on its pull request, when a caller says so and confirms it. The pipeline never does.

use std::time::Duration;

use futures::TryFutureExt;
use reviewfleet_domain::publication::{Publication, Receipt};
use reviewfleet_domain::remote::normalize_url;
use reviewfleet_domain::report::ReviewState;
use reviewfleet_domain::{Error, ErrorKind, Result, digest_of};
use reviewfleet_forge::{Options, PullRequest};
use reviewfleet_state::{PUBLISHING_TURN, Snapshot};
use tokio::time::{Instant, sleep, timeout_at};
use tracing::Instrument;

use crate::Coordinator;
use crate::access::Caller;

const MAX_WAIT_FOR_TURN: Duration = Duration::from_secs(3 * 60);

pub struct Order {
    pub review: String,
    /// Where to publish a review that was not made of a pull request.
    pub pull_request: String,
    pub options: Options,
    /// The digest of the publication that the caller has seen, or empty.
    pub previewed: String,
}

impl Coordinator {
    pub(crate) async fn preview(&self, caller: &Caller, order: Order) -> Result<Publication> {
        let (review, pull, order) = self.target(caller, order).await?;
        pull.prepare(&self.report(&review).await?, &order.options).await
    }

    pub(crate) async fn publish(&self, caller: &Caller, order: Order) -> Result<(Publication, Receipt)> {
        let (review, pull, order) = self.target(caller, order).await?;
        let (coordinator, caller) = (self.clone(), caller.clone());
        // A task of its own, so that a caller who goes away does not leave half a review on the forge.
        let task = async move { coordinator.publish_in_turn(&caller, &review, &pull, &order).await };
        tokio::spawn(task.in_current_span()).await.map_err(|bug| Error::new(ErrorKind::Internal, bug))?
    }

    async fn target(&self, caller: &Caller, order: Order) -> Result<(Snapshot, PullRequest, Order)> {
        let review = self.find(caller, &order.review).await?;
        let info = &review.info;
        match review.state() {
            state if state.is_running() => {
                return Err(Error::input("the review is still running; publish it when it has ended"));
            }
            ReviewState::Superseded => {
                return Err(Error::input("a newer push has replaced this round; publish that one"));
            }
            _ => {}
        }
        let url = [&order.pull_request, &info.pull_request].into_iter().find(|url| !url.is_empty());
        let pull = self
            .sources
            .forges()?
            .pull(url.ok_or(Error::input("the review is not of a pull request; name one with `--pr URL`"))?)?;
        caller.check_reaches(&pull.clone_url())?;
        if !info.origin.repository.is_empty()
            && !normalize_url(&pull.clone_url()).eq_ignore_ascii_case(&info.origin.repository)
        {
            let (pull, reviewed) = (pull.url(), &info.origin.repository);
            return Err(Error::input(format!(
                "the review is of {reviewed}, where {pull} is not; run `reviewfleet review --pr {pull}`"
            )));
        }
        let is_filtered = info.scope.is_filtered();
        let may_approve = info.covers_pull_request && info.pull_request == pull.url();
        Ok((review, pull, Order { options: Options { may_approve, is_filtered, ..order.options }, ..order }))
    }

    /// The forge has no idempotency key, so two publishers at once would each find nothing posted yet.
    async fn publish_in_turn(
        &self,
        caller: &Caller,
        review: &Snapshot,
        pull: &PullRequest,
        order: &Order,
    ) -> Result<(Publication, Receipt)> {
        let (state, tenant, url, holder) = (&self.state, &caller.tenant, pull.url(), self.state.new_id());
        let take_turn = || state.take_turn(tenant, &url, &holder);
        let (waiting_since, mut listener) = (Instant::now(), state.listen_to_turn(tenant, &url));
        let (turn, asked) = loop {
            let asked = Instant::now();
            match take_turn().await? {
                Some(turn) => break (turn, asked),
                None if waiting_since.elapsed() >= MAX_WAIT_FOR_TURN => {
                    let message = "someone else is still publishing on the pull request; try again later";
                    return Err(Error::new(ErrorKind::Unavailable, message));
                }
                None => self.wait(&mut listener).await?,
            }
        };
        let posted = tokio::select! {
            biased;
            error = keep_turn(asked, || take_turn().map_ok(|turn| turn.is_some())) => Err(error),
            posted = self.post(caller, review, pull, order, turn.newest_round_ms) => posted,
        };
        state.end_turn(tenant, &url, &holder, posted.is_ok().then_some(review.info.created_ms)).await?;
        posted
    }

    async fn post(
        &self,
        caller: &Caller,
        review: &Snapshot,
        pull: &PullRequest,
        order: &Order,
        newest_round_ms: i64,
    ) -> Result<(Publication, Receipt)> {
        let publication = pull.prepare(&self.report(review).await?, &order.options).await?;
        if publication.is_done {
            return self.note_published(review, pull.publish(&publication).await?, publication).await;
        }
        if !order.previewed.is_empty() && order.previewed != digest_of(&publication) {
            let problem = "nothing was posted: the review or its pull request has changed since the preview";
            return Err(Error::input(format!("{problem}; look at it again")));
        }
        if newest_round_ms > review.info.created_ms {
            return Err(Error::input("a later round has been published there, and this one would contradict it"));
        }
        // Nothing is posted that the log has not heard of.
        self.audit(caller, "publish", &review.at.id, format!("{} on {}", publication.event, pull.url())).await?;
        let receipt = pull.publish(&publication).await;
        let (action, detail) = match &receipt {
            Ok(receipt) => ("published", format!("{} at {}", receipt.event, receipt.url)),
            Err(error) => ("publish failed", error.message.clone()),
        };
        self.audit(caller, action, &review.at.id, detail).await?;
        self.note_published(review, receipt?, publication).await
    }

    async fn note_published(
        &self,
        review: &Snapshot,
        receipt: Receipt,
        publication: Publication,
    ) -> Result<(Publication, Receipt)> {
        self.state.mark_published(&review.at, review.progress.run).await.map(|()| (publication, receipt))
    }
}

/// Renews a turn that was asked for at `asked`, and returns before it can be someone else's.
async fn keep_turn<F: Future<Output = Result<bool>>>(mut asked: Instant, renew: impl Fn() -> F) -> Error {
    let lost = |why: &str| Error::new(ErrorKind::Unavailable, format!("{why}; try again, which posts nothing twice"));
    loop {
        let renewal = async {
            loop {
                sleep(PUBLISHING_TURN / 8).await;
                let now = Instant::now();
                if let Ok(is_ours) = renew().await {
                    return is_ours.then_some(now);
                }
            }
        };
        // The rest of the turn is left for a request that is on its way to the forge.
        match timeout_at(asked + PUBLISHING_TURN * 3 / 4, renewal).await {
            Ok(Some(renewed)) => asked = renewed,
            Ok(None) => return lost("another publisher has taken over the pull request"),
            Err(_) => return lost("publishing stopped, because the store did not renew its turn"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_publisher_stops_before_a_turn_that_it_cannot_renew_ends() {
        let in_turn = || Instant::now() + PUBLISHING_TURN;
        let failing = || ready(Err(Error::new(ErrorKind::Unavailable, "the store is away")));
        assert!(timeout_at(in_turn(), keep_turn(Instant::now(), failing)).await.unwrap().retryable);
        assert!(timeout_at(in_turn(), keep_turn(Instant::now(), pending)).await.unwrap().retryable);
        let taken = timeout_at(in_turn(), keep_turn(Instant::now(), || ready(Ok(false)))).await.unwrap();
        assert!(taken.message.contains("taken over"));
        let much_later = in_turn() + PUBLISHING_TURN * 100;
        assert!(timeout_at(much_later, keep_turn(Instant::now(), || ready(Ok(true)))).await.is_err());
    }
}
