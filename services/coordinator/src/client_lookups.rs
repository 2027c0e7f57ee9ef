//! Passes the lookups of an uploaded change to the client that waits in its checkout, and takes its answers.

use std::collections::HashMap;

use futures::Stream;
use reviewfleet_backend::SLOW_POLL;
use reviewfleet_domain::lookup::{Found, Lookup, MAX_RESULT_BYTES};
use reviewfleet_domain::policy::Exclusions;
use reviewfleet_domain::{Error, Result};
use reviewfleet_redact::redact_text;
use reviewfleet_state::{Listener, LookupRequest, ReviewRef, Snapshot, Source};
use tokio::time::Instant;

use crate::Coordinator;
use crate::lookups::MAX_SEARCH;

const MAX_ANSWER_BYTES: usize = 4 * MAX_RESULT_BYTES;

struct Relay {
    coordinator: Coordinator,
    at: ReviewRef,
    listener: Listener,
    /// When each lookup was sent, by its name.
    sent: HashMap<String, Instant>,
    next_note: Instant,
}

impl Coordinator {
    /// The stream ends with the review, and at once if the review's lookups are not a client's to answer.
    pub(crate) fn lookups_for_client(&self, review: Snapshot) -> impl Stream<Item = Result<Vec<Lookup>>> + use<> {
        let (is_for_client, listener) =
            (review.info.source == Source::Client, self.state.listen_to_answers(&review.at));
        let relay = Relay {
            coordinator: self.clone(),
            at: review.at,
            listener,
            sent: HashMap::new(),
            next_note: Instant::now(),
        };
        futures::stream::try_unfold(relay, move |mut relay| async move {
            Ok(if is_for_client { relay.next().await?.map(|lookups| (lookups, relay)) } else { None })
        })
    }

    /// An answer is as much its sender's word as the upload was, and is redacted and filtered like it.
    pub(crate) async fn take_answer(&self, review: Snapshot, lookup: Lookup, mut found: Found) -> Result<()> {
        if review.info.source != Source::Client {
            return Err(Error::input("this review was not submitted with `answers_lookups`"));
        }
        let bytes: usize = found.passages.iter().map(|passage| passage.path.len() + passage.text.len()).sum();
        if bytes + found.note.len() > MAX_ANSWER_BYTES {
            return Err(Error::input(format!("the answer to a lookup may hold {MAX_ANSWER_BYTES} bytes")));
        }
        let excluded = Exclusions::of(&review.info.policy)?;
        found.passages.retain(|passage| !excluded.matches(&passage.path));
        for text in found.passages.iter_mut().map(|passage| &mut passage.text).chain([&mut found.note]) {
            *text = redact_text(text);
        }
        // Only what a worker has asked for is stored, so a client cannot fill the store with answers.
        let request = LookupRequest { review: review.at, lookup };
        if self.state.is_lookup_open(&request).await? {
            self.state.close_lookup(&request, Some(&found)).await?;
        }
        Ok(())
    }
}

impl Relay {
    async fn next(&mut self) -> Result<Option<Vec<Lookup>>> {
        let state = &self.coordinator.state;
        loop {
            if Instant::now() >= self.next_note {
                if !state.note_waiting_client(&self.at).await? {
                    return Ok(None);
                }
                self.next_note = Instant::now() + SLOW_POLL / 2;
            }
            let mut lookups = Vec::new();
            for request in state.open_lookups().await?.into_iter().filter(|request| request.review == self.at) {
                match self.sent.get(&request.name()) {
                    Some(sent) if sent.elapsed() < MAX_SEARCH => {}
                    // The client is still connected but does not answer, so the review goes on without it.
                    Some(_) => state.close_lookup(&request, Some(&Found::failed())).await?,
                    None => {
                        self.sent.insert(request.name(), Instant::now());
                        lookups.push(request.lookup);
                    }
                }
            }
            if !lookups.is_empty() {
                return Ok(Some(lookups));
            }
            self.coordinator.wait(&mut self.listener).await?;
        }
    }
}
