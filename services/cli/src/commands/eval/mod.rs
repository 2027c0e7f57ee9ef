//! The flags of `reviewfleet eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

const EXIT_CODES: &str = "Exit codes:
  0  every case has a complete review, whatever the scores
  2  bad input or settings
  3  some case has none; running it again resumes it";

#[derive(Clone, clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Eval {
    /// Labelled changes, in TOML or in AACR-Bench's JSON [default: the shipped cases]
    pub set: Option<PathBuf>,
    /// A settings file with a model or a policy to try, laid over your settings. Give two to compare them
    #[arg(long = "setup", value_name = "FILE")]
    pub setups: Vec<PathBuf>,
    /// Take only the cases whose ids start with this
    #[arg(long = "case", value_name = "ID", value_delimiter = ',')]
    pub cases: Vec<String>,
    /// Take only the first N cases [default: all, or 30 with --from-history]
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// Stop before this whole run spends more [default: the setting `max_cost`, or 25]
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<f64>,
    /// Stop before this whole run uses more tokens [default: the setting `max_tokens`, or 20000000]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// Show the price, and call no model
    #[arg(long)]
    pub dry_run: bool,
    /// Another number asks everything afresh, and pays again, to show how much a model varies
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub trial: u32,
    /// Where clones of the set's repositories are, as OWNER/NAME or NAME
    #[arg(long, value_name = "FOLDER")]
    pub clones: Option<PathBuf>,
    /// Fetch the repositories that the set names by URL, which can take gigabytes
    #[arg(long)]
    pub fetch: bool,
    /// Review nothing, but write a set from this repository's fixes to a new file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["set", "setups", "cases", "max_cost", "max_tokens", "dry_run", "trial", "clones", "fetch"])]
    pub from_history: Option<PathBuf>,
}
