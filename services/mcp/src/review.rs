//! The `review` tool: builds the request that the command line would, under a cap that it can only lower.

use std::path::{Component, Path};

use reviewfleet_client::Observer;
use reviewfleet_domain::cost::{AskedCaps, Money};
use reviewfleet_domain::policy::Level;
use reviewfleet_domain::{Error, Result};
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::progress::{self, ProgressSender};
use super::summary::Summary;
use super::tool::{Call, Outcome, Tool};

/// Review a change with language models: by default, the current branch against the default branch. It spends money
/// and may take minutes. The same request is the same review, so repeating it resumes a stopped one and pays for
/// nothing twice. It changes no file and posts nothing.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    /// The git ref to compare with. The default is the default branch.
    pub base: Option<String>,
    /// The git ref to review. The default is HEAD.
    pub head: Option<String>,
    /// Review staged, unstaged and untracked files, instead of `head`.
    pub uncommitted: bool,
    /// The URL of a pull request on a forge that the settings know, instead of `base`, `head` and `uncommitted`.
    pub pr: Option<String>,
    /// Review only files that match these patterns, which are as in .gitignore.
    pub paths: Vec<String>,
    /// Which reviewers read. The default is the repository's.
    pub level: Option<Level>,
    /// 1 reads each chunk, 2 first draws up questions, 3 adds an adversarial sweep.
    #[schemars(range(min = 1, max = 3))]
    pub depth: Option<u8>,
    /// Give the plan's price, and call no model.
    pub dry_run: bool,
    /// Dollars. It can lower the user's cap, and never raise it.
    #[schemars(range(min = 0))]
    pub max_cost: Option<f64>,
}

impl Tool for Review {
    const NAME: &str = "review";
    const TITLE: &str = "Review a change";
    type Output = Summary;

    fn annotations() -> ToolAnnotations {
        // Not idempotent: a repeat resumes a stopped review, or reads what has been committed since.
        ToolAnnotations::new().read_only(false).destructive(false).idempotent(false).open_world(true)
    }

    async fn run(self, call: &Call) -> Outcome<Summary> {
        self.check()?;
        let (host, stop) = (&call.server.host, CancellationToken::new());
        let allowed = host.max_cost()?;
        let (mut sender, notifications) = progress::start(&call.context);
        let max_cost = self.max_cost.map(|asked| lowered(asked, allowed, &mut sender));
        let work = async {
            let report = host.review(Self { max_cost, ..self }, &stop, &mut sender).await?;
            Ok::<_, Error>(Summary::of(&report, sender.into_notes()))
        };
        let watch_for_cancellation = async {
            tokio::select! {
                () = call.abandoned() => stop.cancel(),
                _ = notifications => {}
            }
        };
        Ok(tokio::join!(biased; watch_for_cancellation, work).1?)
    }
}

impl Review {
    /// Checks what clap checks for the command line, and that no path leaves the repository.
    fn check(&self) -> Result<()> {
        let leaves_repository = |path: &String| Path::new(path).components().any(|part| part == Component::ParentDir);
        let problem = if self.pr.is_some() && (self.base.is_some() || self.head.is_some() || self.uncommitted) {
            "`pr` names the whole change; leave out `base`, `head` and `uncommitted`"
        } else if self.uncommitted && self.head.is_some() {
            "give either `uncommitted` or `head`"
        } else if self.depth.is_some_and(|depth| !(1..=3).contains(&depth)) {
            "`depth` must be 1, 2 or 3"
        } else if self.max_cost.is_some_and(|cost| cost < 0.0) {
            "`max_cost` must be a number of dollars, 0 or more"
        } else if self.paths.iter().any(leaves_repository) {
            "`paths` may not hold `..`; start them at the repository's root"
        } else {
            return Ok(());
        };
        Err(Error::input(problem))
    }
}

/// A cap is sent even where it lowers nothing, so that a model without prices is refused and never runs past it.
fn lowered(asked: f64, set: Option<f64>, sender: &mut ProgressSender) -> f64 {
    let allowed = set.unwrap_or(AskedCaps::DEFAULT.cost.dollars());
    if asked <= allowed {
        return asked;
    }
    sender.note(&format!("The cap stays at {}. Only the user's settings can raise it.", Money::from_dollars(allowed)));
    allowed
}
