//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum};
use config::Value;
use reviewfleet_model::parse_time;

use crate::commands::eval::Eval;
use crate::services::Role;
use crate::settings::Sources;

const EXIT_CODES: &str = "Exit codes:
  0  complete, and nothing fails it
  1  findings hold or block, or a gate fails
  2  no review was produced
  3  incomplete, and running it again resumes it; or a gate has no result";

const SERVICE_SETTINGS: &str = "Settings, from --config or as REVIEWFLEET_REDIS_URL and so on:
  redis_url, amqp_url  the fleet's Redis and RabbitMQ
  http_listen          where /healthz, /readyz and /metrics answer
  listen, token        a coordinator's address for gRPC and the page, and the token that it asks for
  tenants_file, tls.*  its tenants with their tokens, and its certificate
  model.*              the same on coordinators and workers; only workers need its key";

/// AI code review for large monorepos, on one machine or on a fleet.
#[derive(Parser)]
#[command(name = "reviewfleet", version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// A fleet's coordinator, such as http://127.0.0.1:7420. Without it, everything runs in this process
    #[arg(long, global = true, value_name = "URL", help_heading = "General")]
    server: Option<String>,
    /// The operator's settings [default: reviewfleet/config.toml in your config folder]
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    pub config: Option<PathBuf>,
    /// What goes to stdout
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "General")]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// For a report
    Markdown,
    /// For a report: SARIF 2.1.0
    Sarif,
    /// For a report: reviewdog's diagnostic format
    Rdjson,
    /// For a report: GitLab Code Quality
    Gitlab,
    /// For a report: one page that needs nothing else
    Html,
}

#[derive(Subcommand)]
pub enum Command {
    /// Review a change: by default, the current branch against the default branch
    #[command(after_help = EXIT_CODES)]
    Review(Box<Review>),
    /// Print the report of a review, or what it has so far
    #[command(after_help = EXIT_CODES)]
    Show {
        /// Its id, from the end of a report or from `reviewfleet list`
        review: String,
        /// Wait for a fleet's review to end first
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        flags: ReportFlags,
    },
    /// List recent reviews
    List {
        /// How many, the newest first
        #[arg(long, default_value = "20", value_name = "N")]
        limit: NonZeroUsize,
    },
    /// Stop a review. Calls in flight finish, and running it again resumes it
    Cancel {
        /// Its id, from the end of a report or from `reviewfleet list`
        review: String,
    },
    /// Say that a finding is real
    Confirm(Triage),
    /// Set a finding aside, for this and later rounds of the change
    #[command(mut_arg("reason", |reason| reason.required(true)))]
    Dismiss(Triage),
    /// Say that a finding has been fixed
    Resolve(Triage),
    /// Take back a dismissal, a resolution or a verifier's refutation
    Reopen(Triage),
    /// Clear a breaking API change or a changed snapshot image that is intended
    Approve(Approve),
    /// Make a pull request show a review as it now stands
    Publish(Publish),
    /// Show who has submitted, triaged, approved, recorded, cancelled or published what
    Audit {
        /// How many entries, the newest first
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: usize,
    },
    /// Show what has been spent, by tenant and repository. JSON has each day
    Usage {
        /// How many days of UTC, today included
        #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=400))]
        days: u32,
    },
    /// Print a new token, and its hash for a coordinator's tenants file
    Token,
    /// Record a build system's result for a commit, such as that of a benchmark
    Record(Record),
    /// List the dismissals that this repository remembers
    Memory {
        /// Forget this one. The finding stays dismissed in its own change
        #[arg(long, value_name = "FINDING")]
        forget: Option<String>,
    },
    /// Measure a model or a policy on labelled changes, or compare two
    Eval(Box<Eval>),
    /// Serve the review page on this machine, and print its address
    Ui {
        /// 0 takes any that is free
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
    /// Offer reviews to a coding agent, as an MCP server on stdin and stdout
    Mcp,
    /// Write a short, commented policy file
    Init,
    /// Say which policy, rules, agents and owners apply to a file, and why it would be skipped
    Explain {
        /// From the current folder. A folder stands for a new file in it
        path: PathBuf,
        /// Where policy comes from [default: the default branch]
        #[arg(long, value_name = "REF")]
        base: Option<String>,
    },
    /// Show each setting with its source, and try git, the model (with one small call), the servers and the forges
    Doctor,
    /// Show the messages that a fleet's RabbitMQ has given up on (needs `amqp_url`)
    DeadLetters {
        /// Delete them all instead
        #[arg(long)]
        purge: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Set up the bot that reviews pull requests
    #[command(subcommand)]
    Bot(Bot),
    /// Run the bot, the gRPC API and the review page in this one process, with no Redis or RabbitMQ
    Serve,
    /// Serve a fleet's gRPC API and review page
    #[command(after_help = SERVICE_SETTINGS)]
    Coordinator,
    /// Run a fleet's model calls
    #[command(after_help = SERVICE_SETTINGS)]
    Worker,
    /// Advance a fleet's reviews, and recover lost jobs
    #[command(after_help = SERVICE_SETTINGS)]
    Merger,
}

#[derive(Subcommand)]
pub enum Bot {
    /// Register the bot's webhooks, or on a GitHub that has no credentials yet, create its App
    Install {
        /// The NAME of one [forges.NAME] [default: all that the bot follows]
        forge: Option<String>,
        /// The organisation that is to own a new GitHub App [default: your own account]
        #[arg(long, value_name = "NAME")]
        org: Option<String>,
        /// The new file that gets the settings of a GitHub App, which hold its key
        #[arg(long, value_name = "FILE", default_value = "github-app.toml")]
        save: PathBuf,
    },
}

#[derive(Clone, Default, clap::Args)]
pub struct Review {
    /// Review only files that match these paths or patterns (as in .gitignore; from this folder, else from the root)
    #[arg(value_name = "PATH")]
    pub paths: Vec<String>,

    /// What to compare with, and where policy comes from [default: the default branch]
    #[arg(long, value_name = "REF", help_heading = "The change")]
    pub base: Option<String>,
    /// What to review [default: HEAD]
    #[arg(long, value_name = "REF", help_heading = "The change", conflicts_with_all = ["diff", "uncommitted"])]
    pub head: Option<String>,
    /// Review staged, unstaged and untracked files
    #[arg(long, help_heading = "The change", conflicts_with = "diff")]
    pub uncommitted: bool,
    /// Review a unified diff, or stdin for -
    #[arg(long, value_name = "FILE", help_heading = "The change")]
    pub diff: Option<PathBuf>,
    /// Review a pull or merge request on GitHub, GitLab, Gitea or Forgejo
    #[arg(long, value_name = "URL", help_heading = "The change", conflicts_with_all = ["base", "head", "diff", "uncommitted", "repository"])]
    pub pr: Option<String>,
    /// Take --base and --head from a mirror of this repository, with no checkout
    #[arg(long, value_name = "URL", help_heading = "The change", requires = "head", conflicts_with_all = ["diff", "uncommitted", "lint"])]
    pub repository: Option<String>,
    /// Names the line of work, so that rounds build on each other [default: the pull request or the branch]
    #[arg(long, value_name = "KEY", help_heading = "The change")]
    pub change: Option<String>,
    /// A label of the change; review:ultra starts the ultra tier where policy enables it
    #[arg(long = "label", value_name = "NAME", help_heading = "The change")]
    pub labels: Vec<String>,
    /// A lint report in SARIF or rdjson, which reviewers are shown and do not repeat
    #[arg(long, value_name = "FILE", help_heading = "The change")]
    pub lint: Vec<PathBuf>,

    /// Which reviewers read, and which findings are shown first [default: auto]
    #[arg(long, value_parser = ["auto", "light", "balanced", "thorough"], help_heading = "The review")]
    pub level: Option<String>,
    /// 1 reads each chunk, 2 first draws up questions, 3 adds an adversarial sweep [default: 1 at auto, else 2]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=3), help_heading = "The review")]
    pub depth: Option<u8>,
    /// Pick a reviewer by hand: engineer, qa, architect, security, performance or a custom agent
    #[arg(long = "reviewer", value_name = "NAME", value_delimiter = ',', help_heading = "The review")]
    pub reviewers: Vec<String>,
    /// Stop before spending more than this [default: 25]
    #[arg(long, value_name = "USD", help_heading = "The review")]
    pub max_cost: Option<f64>,
    /// Stop before using more tokens than this [default: 20000000]
    #[arg(long, value_name = "N", help_heading = "The review")]
    pub max_tokens: Option<u64>,
    /// Ask everything afresh, and pay for it again
    #[arg(long, help_heading = "The review")]
    pub full: bool,
    /// Show the plan and its price, and call no model
    #[arg(long, help_heading = "The review")]
    pub dry_run: bool,
    /// Run only the checks that need no model
    #[arg(long, help_heading = "The review")]
    pub no_model: bool,
    /// Print the id of a fleet's review, and leave it running
    #[arg(long, help_heading = "The review", conflicts_with_all = ["dry_run", "timeout"])]
    pub detach: bool,
    /// Report what there is after this long, such as 10m. A fleet's review runs on
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = "The review")]
    pub timeout: Option<Duration>,

    #[command(flatten)]
    pub flags: ReportFlags,
}

#[derive(Clone, Default, clap::Args)]
pub struct ReportFlags {
    /// The mildest verdict that gives exit code 1
    #[arg(long, value_enum, default_value_t, value_name = "VERDICT", help_heading = "The report")]
    pub fail_on: FailOn,
    /// Also print folded, duplicate, refuted and dismissed findings, with evidence and history
    #[arg(long, help_heading = "The report")]
    pub all: bool,
    /// Print only what concerns this owner in CODEOWNERS. The verdict stays that of the whole change
    #[arg(long, value_name = "NAME", help_heading = "The report")]
    pub owner: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    #[default]
    Hold,
    Block,
}

#[derive(clap::Args)]
pub struct Triage {
    /// Its id, from the end of a report or from `reviewfleet list`
    pub review: String,
    /// Its id, from the report
    pub finding: String,
    /// Kept in the finding's history
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
}

#[derive(clap::Args)]
pub struct Publish {
    /// The review's id
    pub review: String,
    /// Needed only if the review was not made with --pr
    #[arg(long, value_name = "URL")]
    pub pr: Option<String>,
    /// consensus posts only confirmed findings
    #[arg(long, value_parser = ["all_open", "consensus"], default_value = "all_open")]
    pub selection: String,
    /// Approve the pull request if the verdict is ship and its head has not moved
    #[arg(long)]
    pub approve_on_ship: bool,
    /// Further findings go into the summary
    #[arg(long, value_name = "N", default_value_t = 25)]
    pub max_inline: u32,
    /// Show what would be posted, and post nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Post without asking, as a script must
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(clap::Args)]
pub struct Approve {
    /// Its id, from the end of a report or from `reviewfleet list`
    pub review: String,
    /// api_contract or visual. Needed only if both have differences
    pub axis: Option<String>,
    /// Approve only the differences in files that match
    #[arg(long = "path", value_name = "PATTERN")]
    pub paths: Vec<String>,
    /// Shown in the report, with your name
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
}

#[derive(clap::Args)]
pub struct Record {
    /// Such as performance. It is a gate where the policy's required_axes names it
    pub axis: String,
    #[arg(value_parser = ["pass", "warn", "fail", "partial", "unavailable"])]
    pub status: String,
    /// One line for the report
    #[arg(long, value_name = "TEXT")]
    pub summary: Option<String>,
    /// The commit that the result is for
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    pub commit: String,
    /// For use outside a checkout. The commit must then be a full id
    #[arg(long, value_name = "URL")]
    pub repository: Option<String>,
}

impl Args {
    /// The same general flags, before a `review` command.
    pub fn with_review(&self, review: Review) -> Self {
        let command = Command::Review(Box::new(review));
        Self { command, server: self.server.clone(), config: self.config.clone(), format: self.format }
    }

    pub fn sources(&self) -> reviewfleet_domain::Result<Sources> {
        Sources::read(self.config.as_deref(), self.settings())
    }

    /// The flags that are settings too, by key.
    pub fn settings(&self) -> Vec<(&'static str, Value)> {
        let mut flags = vec![("server", self.server.clone().map(Value::from))];
        if let Command::Review(review) = &self.command {
            flags.extend([
                ("level", review.level.clone().map(Value::from)),
                ("depth", review.depth.map(Value::from)),
                ("reviewers", Some(review.reviewers.clone()).filter(|names| !names.is_empty()).map(Value::from)),
                ("max_cost", review.max_cost.map(Value::from)),
                ("max_tokens", review.max_tokens.map(Value::from)),
            ]);
        }
        flags.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

impl Command {
    pub fn service(&self) -> Option<Role> {
        match self {
            Self::Coordinator => Some(Role::Coordinator),
            Self::Worker => Some(Role::Worker),
            Self::Merger => Some(Role::Merger),
            Self::Serve => Some(Role::Server),
            _ => None,
        }
    }
}
