//! Posts a review on its pull request, when a caller says so and confirms it. The pipeline never does.

use reviewfleet_forge::{Options, Publication, PullRequest, Receipt};
use reviewfleet_review::report::ReviewState;
use reviewfleet_review::{Error, ErrorKind, Result, digest_of};
use reviewfleet_source::normalize_url;
use reviewfleet_state::{PUBLISHING_TURN, ReviewRef, Snapshot};
use tracing::Instrument;

use crate::Coordinator;
use crate::access::Caller;

pub struct Order {
    pub review: String,
    /// For a review that was not made of a pull request.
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
        let head = &review.head;
        match review.state() {
            state if state.is_running() => {
                return Err(Error::input("the review is still running; publish it when it has ended"));
            }
            ReviewState::Superseded => {
                return Err(Error::input("a newer push has replaced this round; publish that one"));
            }
            _ => {}
        }
        let url = [&order.pull_request, &head.pull_request].into_iter().find(|url| !url.is_empty());
        let pull = self
            .library
            .forges()?
            .pull(url.ok_or(Error::input("the review is not of a pull request; name one with `--pr URL`"))?)?;
        caller.check_reaches(&pull.clone_url())?;
        if !head.origin.repository.is_empty()
            && !normalize_url(&pull.clone_url()).eq_ignore_ascii_case(&head.origin.repository)
        {
            let (pull, reviewed) = (pull.url(), &head.origin.repository);
            return Err(Error::input(format!(
                "the review is of {reviewed}, where {pull} is not; run `reviewfleet review --pr {pull}`"
            )));
        }
        let is_filtered = head.scope.is_filtered();
        let may_approve = head.covers_pull_request && head.pull_request == pull.url();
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
        let (state, tenant, url, holder) = (&self.state, &caller.tenant, pull.url(), ReviewRef::fresh("").id);
        let turn = loop {
            match state.take_turn(tenant, &url, &holder).await? {
                Some(turn) => break turn,
                None => self.pause(std::future::pending()).await?,
            }
        };
        let keep_turn = async {
            loop {
                tokio::time::sleep(PUBLISHING_TURN / 4).await;
                if let Ok(None) = state.take_turn(tenant, &url, &holder).await {
                    return Error::new(ErrorKind::Unavailable, "another publisher has taken over the pull request");
                }
            }
        };
        let posted = tokio::select! {
            posted = self.post(caller, review, pull, order, turn.newest_round_ms) => posted,
            error = keep_turn => Err(error),
        };
        state.end_turn(tenant, &url, &holder, posted.is_ok().then_some(review.head.created_ms)).await?;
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
        if newest_round_ms > review.head.created_ms {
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
