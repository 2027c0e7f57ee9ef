//! The bot: reviews pull requests, keeps what they show true, and takes commands in their comments.
//!
//! A webhook, the sweep and the end of a review only leave a wake-up in the store. A *visit* then reads the pull request
//! from the forge and does whatever is left to do, so an event may be lost, late or repeated. One process at a time has
//! the turn to visit a pull request. All that concerns a review goes through the gRPC service.

mod commands;
mod hooks;
mod merge_queue;
mod next_step;
mod questions;
mod reviews;
mod scope;
mod status;
mod sweep;
mod talk;
mod visit;
mod wake_ups;

use std::sync::Arc;

use reviewfleet_api::Transport;
use reviewfleet_domain::Result;
use reviewfleet_domain::policy::Policy;
use reviewfleet_state::State;
use tokio_util::sync::CancellationToken;

pub use scope::{BotSettings, Scope};

/// Gives a way to the service for a repository and a name. Its calls are those of the tenant that pays for the
/// repository, and enter the audit log under that name.
pub type Connect = dyn Fn(&str, &str) -> Result<Transport> + Send + Sync;

#[derive(Clone)]
pub struct Bot {
    state: State,
    scope: Arc<Scope>,
    /// The operator's, which a base's policy overrides.
    policy: Arc<Policy>,
    public_url: Option<String>,
    connect: Arc<Connect>,
    started_ms: i64,
}

impl Bot {
    pub fn new(state: State, scope: Scope, policy: Policy, public_url: Option<String>, connect: Arc<Connect>) -> Self {
        Self {
            started_ms: state.clock.now_ms(),
            state,
            scope: scope.into(),
            policy: policy.into(),
            public_url,
            connect,
        }
    }

    /// Runs until `stop`, and then gives the visits that have begun a moment to end.
    pub async fn run(self, stop: CancellationToken) {
        let sources = async { tokio::join!(self.keep_sweeping(), self.follow_endings()) };
        tokio::join!(self.serve_wake_ups(&stop), stop.run_until_cancelled(sources));
    }
}
