//! Where each chunk of a review stands, without merging the review's partials.

use futures::future::try_join_all;
use reviewfleet_domain::Result;
use reviewfleet_domain::job::Stage;
use reviewfleet_domain::report::ChunkPhase;
use reviewfleet_state::{Phase, Snapshot};

use crate::Coordinator;

impl Coordinator {
    /// In the order of the report's chunks. Empty once the review has ended, when the report says it all.
    pub(crate) async fn chunk_phases(&self, review: &Snapshot, stages: &[Stage]) -> Result<Vec<ChunkPhase>> {
        let progress = &review.progress;
        let phase = async |job: u32| match review.tickets.get(&job).map(|ticket| &ticket.phase) {
            Some(Phase::Queued) => Ok(ChunkPhase::Queued),
            Some(Phase::Leased(_)) => Ok(ChunkPhase::Running),
            Some(Phase::Done(result)) if result.is_final => Ok(ChunkPhase::Done),
            None if job >= progress.next || progress.again.binary_search(&job).is_ok() => Ok(ChunkPhase::Waiting),
            None if !progress.unfinished.contains(&job) => Ok(ChunkPhase::Done),
            _ => {
                Ok(self.state.partial(&review.at, job).await?.map(|partial| partial.state().into()).unwrap_or_default())
            }
        };
        let chunks = (0..).zip(stages).filter(|(_, stage)| **stage == Stage::Chunks && !progress.ended);
        try_join_all(chunks.map(|(job, _)| phase(job)).collect::<Vec<_>>()).await
    }
}
