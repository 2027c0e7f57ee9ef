//! `reviewfleet mcp`: lets the MCP server review as the command line does.

use reviewfleet_client::{Client, Observer};
use reviewfleet_domain::report::Report;
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_mcp::{Host, Review};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::args::{self, Args};
use crate::{connect, signals};

struct CommandLine {
    args: Args,
    /// Each embedded review has a worker of its own, so two at once would pass `concurrency`.
    reviewing: Mutex<()>,
}

pub async fn run(args: Args) -> Result<()> {
    let host = Box::new(CommandLine { args, reviewing: Mutex::default() });
    reviewfleet_mcp::run(host, signals::stop_token()?.child_token()).await
}

#[async_trait::async_trait(?Send)]
impl Host for CommandLine {
    fn connect(&self) -> Result<Client> {
        connect::for_reading(&self.args.sources()?.resolve()?)
    }

    fn max_cost(&self) -> Result<Option<f64>> {
        Ok(self.args.sources()?.resolve()?.max_cost)
    }

    async fn review(&self, request: Review, stop: &CancellationToken, observer: &mut dyn Observer) -> Result<Report> {
        // The request is copied field by field, so that no text of an agent is parsed as a command line.
        let Review { base, head, uncommitted, pr, paths, level, depth, dry_run, max_cost } = request;
        let (level, rest) = (level.map(|level| level.to_string()), args::Review::default());
        let review = args::Review { base, head, uncommitted, pr, paths, level, depth, dry_run, max_cost, ..rest };
        let sources = self.args.with_review(review.clone()).sources()?;
        let ended = || {
            Error::new(ErrorKind::Unavailable, "the request ended while it waited for another review; send it again")
        };
        let _lock = match sources.resolve()?.server.is_none() && !dry_run {
            true => Some(stop.run_until_cancelled(self.reviewing.lock()).await.ok_or_else(ended)?),
            false => None,
        };
        super::review::perform(&review, &sources, stop, observer).await
    }
}
