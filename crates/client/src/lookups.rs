//! Answers a fleet's lookups from the checkout that this client waits in.

use std::convert::Infallible;
use std::sync::Arc;

use futures::{TryStreamExt, stream};
use reviewfleet_api::{Stub, from_wire, to_wire, v1};
use reviewfleet_backend::retry::Pauses;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::policy::{Exclusions, Policy};
use tonic::Status;

/// Each may run git.
const AT_ONCE: usize = 4;

/// Answers one lookup without the paths that the fleet excludes, which stay the same for a review. It may block.
pub type Checkout = Arc<dyn Fn(&Lookup, &Exclusions) -> Found + Send + Sync>;

/// Runs until it is dropped. A new stream starts with all the lookups that are still open, so none is lost with one.
pub async fn answer_all(stub: Stub, review_id: &str, checkout: Checkout) -> Infallible {
    let mut pauses = Pauses::for_outage();
    loop {
        match answer_one_stream(stub.clone(), review_id, &checkout).await {
            Ok(()) => return std::future::pending().await,
            Err(status) => tracing::debug!("the stream of lookups broke: {status}"),
        }
        pauses.wait().await;
    }
}

async fn answer_one_stream(mut stub: Stub, review_id: &str, checkout: &Checkout) -> Result<(), Status> {
    let batches = stub.watch_lookups(v1::WatchLookupsRequest { review_id: review_id.to_owned() }).await?.into_inner();
    let each = |v1::WatchLookupsResponse { lookups, exclude }| {
        let excluded = Exclusions::of(&Policy { exclude, ..Policy::default() }).ok();
        stream::iter(lookups.into_iter().map(move |lookup| Ok::<_, Status>((lookup, excluded.clone()))))
    };
    let lookups = batches.map_ok(each).try_flatten();
    let answer = |(lookup, excluded): (v1::Lookup, Option<Exclusions>)| {
        let (mut stub, checkout, review_id) = (stub.clone(), Arc::clone(checkout), review_id.to_owned());
        async move {
            let known = from_wire::<Lookup>(&lookup).ok().zip(excluded);
            let found =
                tokio::task::spawn_blocking(move || known.map(|(lookup, excluded)| checkout(&lookup, &excluded))).await;
            let found = to_wire(&found.ok().flatten().unwrap_or_else(Found::failed));
            stub.answer_lookup(v1::AnswerLookupRequest { review_id, lookup: Some(lookup), found }).await.map(drop)
        }
    };
    lookups.try_for_each_concurrent(AT_ONCE, answer).await
}
