//! Reviews each case of a set with each set-up.

use std::path::PathBuf;
use std::sync::Arc;

use reviewfleet_api::Submission;
use reviewfleet_client::{Client, say};
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_gather::Checkout;
use tokio_util::sync::CancellationToken;

use crate::commits::{CaseCommits, CommitFinder};
use crate::{Budget, Case, CaseResult, Evaluation, Run, Set, Status};

pub const INTERRUPTED: &str = "the run was interrupted";

/// Settings to evaluate, which the program that starts the run supplies.
pub trait Setup: Send + Sync {
    fn name(&self) -> &str;
    /// Gathers the change as `reviewfleet review` would. It blocks.
    fn gather(&self, checkout: Checkout, change: Gathered, use_cache: bool) -> Result<(Submission, Connect)>;
}

pub type Connect = Box<dyn FnOnce() -> Result<Connection> + Send>;

pub struct Connection {
    pub client: Client,
    pub server: Option<String>,
    pub state_dir: PathBuf,
    /// The settings of embedded models that can change a review or its time. It is null for a fleet.
    pub own_models: serde_json::Value,
}

pub struct Runner {
    pub budget: Budget,
    pub stop: CancellationToken,
    pub dry_run: bool,
    pub trial: u32,
}

impl Runner {
    pub async fn run(mut self, set: &Set, finder: CommitFinder, setups: &[Arc<dyn Setup>]) -> Result<Evaluation> {
        let finder = Arc::new(finder);
        let (mut cases, mut failure) = (Vec::new(), None);
        for (position, case) in set.cases.iter().enumerate() {
            let mut runs = vec![Run::default(); setups.len()];
            let found = match &failure {
                Some(error) => Err(Run::without_review(Status::NotRun, error)),
                None => self.find(&finder, case).await,
            };
            // The set-ups take turns to go first, since the second may gain from the provider's cache.
            for at in (0..setups.len()).map(|turn| (position + turn) % setups.len()) {
                runs[at] = match (&found, &failure) {
                    (Err(run), _) => run.clone(),
                    (_, Some(error)) => Run::without_review(Status::NotRun, error),
                    (Ok(found), None) => {
                        let name = setups[at].name();
                        say(&format!("case {} of {}: {}, {name}", position + 1, set.cases.len(), case.id));
                        self.review(case, found, &setups[at]).await.unwrap_or_else(|error| {
                            let run = Run::without_review(Status::Failed, &error);
                            // Any other error would come again with each case.
                            if !matches!(error.kind, ErrorKind::Input | ErrorKind::Limit) {
                                failure = Some(Error { message: format!("{name}: {error}"), ..error });
                            }
                            run
                        })
                    }
                };
            }
            cases.push(CaseResult { id: case.id.clone(), labels: case.labels.len(), runs });
        }

        let spending = self.budget.spending();
        if let Some(error) = failure.filter(|_| spending.paid_tokens == 0 && !cases.iter().any(CaseResult::is_complete))
        {
            return Err(error);
        }
        let names: Vec<&str> = setups.iter().map(|setup| setup.name()).collect();
        Ok(Evaluation::new(set, &names, cases, spending, self.dry_run))
    }

    /// The case's commits. If they cannot be found, the error is the run to record for each set-up.
    async fn find(&self, finder: &Arc<CommitFinder>, case: &Case) -> std::result::Result<Arc<CaseCommits>, Run> {
        let (finder, case) = (Arc::clone(finder), case.clone());
        match self.stop.run_until_cancelled(run_blocking(move || finder.find(&case))).await {
            Some(found) => found.map(Arc::new).map_err(|error| Run::without_review(Status::Failed, error)),
            None => Err(Run::without_review(Status::NotRun, INTERRUPTED)),
        }
    }
}

pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|bug| Error::new(ErrorKind::Internal, bug))?
}

pub fn no_model() -> Error {
    Error::config(
        "there is no model to evaluate; set ANTHROPIC_API_KEY or OPENAI_API_KEY, or `model.provider` and `model.name`",
    )
}
