//! The runs that answer replies to a review's findings. The review lists them, since they count against its caps.

use reviewfleet_domain::Result;
use serde::{Deserialize, Serialize};

use crate::codec::Txn;
use crate::{ReviewInfo, ReviewRef, Run, State, Stored, keys};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnswerRun {
    /// A hash of the question.
    pub question: String,
    pub id: String,
}

impl State {
    pub async fn answer_runs(&self, review: &ReviewRef) -> Result<Option<Stored<Vec<AnswerRun>>>> {
        self.stored(keys::answer_runs(review)).await
    }

    /// Starts a run whose work is stored, unless the review has got another since `seen` was read.
    pub async fn create_answer_run(
        &self,
        review: &ReviewRef,
        seen: Option<&Stored<Vec<AnswerRun>>>,
        new: &AnswerRun,
        info: &ReviewInfo,
        run: &Run,
    ) -> Result<bool> {
        let (cell, at) = (keys::answer_runs(review), ReviewRef::new(&review.tenant, &new.id));
        let all: Vec<&AnswerRun> = seen.into_iter().flat_map(|runs| runs.iter()).chain([new]).collect();
        let listed = Txn::new().if_still(cell.clone(), seen).put(cell, &all);
        self.applies(run.begun(listed, &at).put(keys::review(&at).cell("head"), info)).await
    }
}
