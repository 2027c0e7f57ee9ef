//! Answers the lookups that workers leave in the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reviewfleet_codegraph::Tree;
use reviewfleet_domain::lookup::{Found, Lookup};
use reviewfleet_domain::policy::Exclusions;
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_review::uploaded;
use reviewfleet_state::{LookupRequest, Snapshot, Source};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::{CodeSources, Coordinator};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
/// How many lookups are answered at once. Each may run git.
const AT_ONCE: usize = 8;
/// Well within the time that a worker waits, so that the review goes on without the answer.
pub(crate) const MAX_SEARCH: Duration = Duration::from_secs(90);

impl Coordinator {
    /// Runs until the shutdown. A request stays open while the store fails, and is tried again.
    pub async fn answer_lookups(self) {
        let mut listener = self.state.listen_to_lookups();
        let (mut tasks, mut names) = (JoinSet::new(), HashMap::new());
        // A request that is still open after its turn waits for a while, so that the others get theirs.
        let mut tried: HashMap<String, Instant> = HashMap::new();
        loop {
            tried.retain(|_, ended| ended.elapsed() < PAUSE_AFTER_FAILURE);
            for request in self.state.open_lookups().await.unwrap_or_default() {
                let name = request.name();
                if names.len() < AT_ONCE && !tried.contains_key(&name) && names.values().all(|other| *other != name) {
                    names.insert(tasks.spawn(self.clone().answer_or_warn(request)).id(), name);
                }
            }
            tokio::select! {
                biased;
                () = self.shutdown.cancelled() => return,
                Some(ended) = tasks.join_next_with_id() => {
                    let name = names.remove(&ended.map_or_else(|bug| bug.id(), |(id, ())| id));
                    tried.extend(name.map(|name| (name, Instant::now())));
                }
                () = listener.changed() => {}
            }
        }
    }

    async fn answer_or_warn(self, request: LookupRequest) {
        if let Err(error) = self.answer(&request).await {
            tracing::warn!("cannot answer a lookup of the review {}: {error}", request.review.id);
        }
    }

    async fn answer(&self, request: &LookupRequest) -> Result<()> {
        let Some(review) = self.state.snapshot(&request.review).await?.filter(|review| !review.progress.ended) else {
            return self.state.close_lookup(request, None).await;
        };
        let lookup = request.lookup.clone();
        let found = match review.info.source {
            Source::Client if self.state.has_waiting_client(&request.review).await? => return Ok(()),
            Source::Upload | Source::Client => {
                let passages = self.state.uploaded(&request.review).await?;
                in_thread(move || Ok(uploaded::look_up(&passages, &lookup))).await
            }
            Source::Checkout if !self.sources.is_own(&request.review) => return Ok(()),
            Source::Checkout => in_time(self.look_in_checkout(lookup)).await,
            Source::Mirror => in_time(self.look_in_mirror(review, lookup)).await,
        };
        let found = found.unwrap_or_else(|error| {
            tracing::warn!("a lookup of the review {} failed, and the model is told so: {error}", request.review.id);
            Found::failed()
        });
        self.state.close_lookup(request, Some(&found)).await
    }

    async fn look_in_checkout(&self, lookup: Lookup) -> Result<Found> {
        let sources = Arc::clone(&self.sources);
        in_thread(move || match &sources.checkout {
            Some(tree) => Ok(tree.look_up(&lookup)?),
            None => Err(Error::new(ErrorKind::Internal, "this command has no checkout")),
        })
        .await
    }

    async fn look_in_mirror(&self, review: Snapshot, lookup: Lookup) -> Result<Found> {
        let (sources, origin) = (Arc::clone(&self.sources), review.info.origin);
        let excluded = Exclusions::of(&review.info.policy)?;
        let access = match review.info.pull_request.as_str() {
            "" => None,
            url => Some(CodeSources::git_access(&sources.forges()?.pull(url)?).await?),
        };
        in_thread(move || {
            let (repository, [head]) = sources.mirrors.fetch(&origin.repository, access.as_ref(), [&origin.head])?;
            // The merge base is an ancestor of the head, so it has been fetched too.
            let tree = Tree::at(repository, &head, sources.cache.as_deref()).changed_from(&origin.base);
            Ok(tree.excluding(excluded).look_up(&lookup)?)
        })
        .await
    }
}

async fn in_thread(search: impl FnOnce() -> Result<Found> + Send + 'static) -> Result<Found> {
    tokio::task::spawn_blocking(search).await.map_err(|bug| Error::new(ErrorKind::Internal, bug))?
}

/// A fetch that is still making progress goes on, and so serves later lookups.
async fn in_time(search: impl Future<Output = Result<Found>>) -> Result<Found> {
    let late = || Error::new(ErrorKind::Unavailable, format!("it took more than {} s", MAX_SEARCH.as_secs()));
    tokio::time::timeout(MAX_SEARCH, search).await.map_err(|_| late())?
}
