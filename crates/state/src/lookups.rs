//! A worker leaves a lookup in the store, and any coordinator that has the code answers it there.
//!
//! Workers therefore need no address and no token for a coordinator, and the answer is kept for the job's next run.

use reviewfleet_backend::{Cell, Guard};
use reviewfleet_domain::change::Passage;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::{Result, digest_of};
use serde::{Deserialize, Serialize};

use crate::codec::{self, Txn};
use crate::{Listener, ReviewRef, State, Stored, damage, keys};

/// A client that has not been heard from for this long is gone.
const CLIENT_SILENCE_MS: i64 = 15_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LookupRequest {
    pub review: ReviewRef,
    pub lookup: Lookup,
}

impl LookupRequest {
    pub fn name(&self) -> String {
        digest_of(self)
    }

    fn open(&self) -> Cell {
        keys::lookup_requests().cell(self.name())
    }

    fn answer(&self) -> Cell {
        keys::found(&self.review).cell(self.name())
    }
}

impl State {
    /// Returns the answer if there is one. Otherwise it leaves the request for a coordinator.
    pub async fn request_lookup(&self, request: &LookupRequest) -> Result<Option<Found>> {
        let values = self.get(&[request.answer(), request.open()]).await?;
        let found = damage::intact_if_any(&request.answer(), values[0].as_ref())?;
        if found.is_none() && (values[0].is_some() || values[1] != Some(codec::encode(request))) {
            // A damaged answer makes way for a new one.
            let unanswered = Txn::new().guard(Guard::Is(request.answer(), values[0].clone())).remove(request.answer());
            // Touching the review's results wakes a client that answers its lookups.
            self.applies(unanswered.put(request.open(), request).keep(keys::found(&request.review))).await?;
        }
        Ok(found)
    }

    /// Says that a client answers the review's lookups, for a short while from now. Returns false if the review has ended.
    pub async fn note_waiting_client(&self, at: &ReviewRef) -> Result<bool> {
        let running = Txn::new().if_still(keys::active(at), &Stored::new(at.clone()));
        self.applies(running.put(keys::review(at).cell("client_until_ms"), &(self.clock.now_ms() + CLIENT_SILENCE_MS)))
            .await
    }

    pub async fn has_waiting_client(&self, at: &ReviewRef) -> Result<bool> {
        let until_ms: Option<i64> = self.read(keys::review(at).cell("client_until_ms")).await?;
        Ok(until_ms.is_some_and(|until_ms| self.clock.now_ms() < until_ms))
    }

    /// Wakes when a lookup of the review is requested or answered, or the review is told to stop.
    pub fn listen_to_answers(&self, at: &ReviewRef) -> Listener {
        self.store.listen(&[keys::found(at)])
    }

    pub fn listen_to_lookups(&self) -> Listener {
        self.store.listen(&[keys::lookup_requests()])
    }

    pub async fn open_lookups(&self) -> Result<Vec<LookupRequest>> {
        let record = self.record(&keys::lookup_requests()).await?;
        Ok(record.values().filter_map(|bytes| codec::decode(bytes).ok()).collect())
    }

    pub async fn is_lookup_open(&self, request: &LookupRequest) -> Result<bool> {
        Ok(self.read(request.open()).await?.is_some_and(|open: LookupRequest| open == *request))
    }

    /// The first answer stands. Without an answer, the request is only dropped.
    pub async fn close_lookup(&self, request: &LookupRequest, found: Option<&Found>) -> Result<()> {
        let mut transaction = Txn::new().remove(request.open());
        if let Some(found) = found {
            transaction = transaction.if_absent(request.answer()).put(request.answer(), found);
        }
        self.write(transaction).await
    }

    /// What lookups can read of a change that came without its repository.
    pub(crate) async fn store_uploaded(&self, at: &ReviewRef, passages: &[Passage]) -> Result<()> {
        self.write(Txn::new().put(keys::work(at).cell("uploaded"), &passages)).await
    }

    pub async fn uploaded(&self, at: &ReviewRef) -> Result<Vec<Passage>> {
        Ok(self.read(keys::work(at).cell("uploaded")).await?.unwrap_or_default())
    }
}
