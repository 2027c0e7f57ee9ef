//! Answers the lookups that workers leave in the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reviewfleet_review::lookup::Found;
use reviewfleet_review::{Error, ErrorKind, Result, uploaded};
use reviewfleet_source::Tree;
use reviewfleet_state::{Inquiry, Source};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::{Coordinator, Library};

const POLL: Duration = Duration::from_millis(150);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
/// Each may run git.
const AT_ONCE: usize = 8;

impl Coordinator {
    /// Runs until the shutdown. An inquiry that fails stays open, and is tried again.
    pub async fn answer_lookups(self) {
        let (mut tasks, mut busy) = (JoinSet::new(), HashMap::new());
        // One that stays open rests for a while, so that it does not keep the others from their turn.
        let mut resting: HashMap<String, Instant> = HashMap::new();
        while !self.shutdown.is_cancelled() {
            resting.retain(|_, since| since.elapsed() < PAUSE_AFTER_FAILURE);
            while let Some(ended) = tasks.try_join_next_with_id() {
                let name = busy.remove(&ended.map_or_else(|bug| bug.id(), |(id, ())| id));
                resting.extend(name.map(|name| (name, Instant::now())));
            }
            for inquiry in self.state.open_inquiries().await.unwrap_or_default() {
                let name = inquiry.name();
                if busy.len() < AT_ONCE && !resting.contains_key(&name) && busy.values().all(|other| *other != name) {
                    busy.insert(tasks.spawn(self.clone().attend(inquiry)).id(), name);
                }
            }
            let _ =
                tokio::time::timeout(if busy.len() < AT_ONCE { POLL } else { POLL / 10 }, self.state.inquired()).await;
        }
    }

    async fn attend(self, inquiry: Inquiry) {
        if let Err(error) = self.answer(&inquiry).await {
            tracing::warn!("cannot answer a lookup of the review {}: {error}", inquiry.review.id);
        }
    }

    async fn answer(&self, inquiry: &Inquiry) -> Result<()> {
        let Some(review) = self.state.snapshot(&inquiry.review).await?.filter(|review| !review.progress.ended) else {
            return self.state.close_inquiry(inquiry, None).await;
        };
        let (library, lookup, origin) = (Arc::clone(&self.library), inquiry.lookup.clone(), review.head.origin);
        let search: Box<dyn FnOnce() -> Result<Option<Found>> + Send> = match review.head.source {
            Source::Upload => {
                let passages = self.state.uploaded(&inquiry.review).await?;
                Box::new(move || Ok(Some(uploaded::look_up(&passages, &lookup))))
            }
            Source::Checkout if !library.is_own(&inquiry.review) => return Ok(()),
            Source::Checkout => {
                Box::new(move || Ok(library.checkout.as_ref().map(|tree| tree.look_up(&lookup)).transpose()?))
            }
            Source::Mirror => {
                let access = match review.head.pull_request.as_str() {
                    "" => None,
                    url => Some(Library::git_access(&library.forges()?.pull(url)?).await?),
                };
                Box::new(move || {
                    let (repository, [head]) =
                        library.mirrors.fetch(&origin.repository, access.as_ref(), [&origin.head])?;
                    Ok(Some(Tree::at(repository, &head, library.cache.as_deref()).look_up(&lookup)?))
                })
            }
        };
        let found = tokio::task::spawn_blocking(search).await.map_err(|bug| Error::new(ErrorKind::Internal, bug))??;
        self.state.close_inquiry(inquiry, found.as_ref()).await
    }
}
