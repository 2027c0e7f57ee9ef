//! `reviewfleet eval`: its flags, and the start of a run.

mod setup;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::text::counted;
use reviewfleet_domain::{Error, Result};
use reviewfleet_eval::{Budget, CaseResult, CommitFinder, Runner, Set};

use crate::args::{Args, Format};
use crate::output::{self, Exit};
use crate::settings::Settings;
use crate::{gather, signals};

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

pub async fn run(eval: &Eval, args: &Args, settings: &Settings) -> Result<Exit> {
    if !matches!(args.format, Format::Text | Format::Json) {
        return Err(Error::input("`eval` prints text or JSON; use `--format text` or `--format json`"));
    }
    if let Some(file) = &eval.from_history {
        return from_history(file, eval.limit, args.format).map(|()| Exit::Success);
    }
    let file = eval.set.as_deref();
    let mut set = file.map_or_else(Set::shipped, |file| Set::parse(&file.display().to_string(), &read(file)?))?;
    set.narrow(&eval.cases, eval.limit.map_or(usize::MAX, usize::from))?;
    let caps = AskedCaps {
        max_cost: eval.max_cost.or(settings.max_cost),
        max_tokens: eval.max_tokens.or(settings.max_tokens),
    };
    let (budget, setups) = (Budget::new(caps)?, setup::all(eval, args, caps)?);
    let mirrors = if eval.fetch { Some(settings.state_dir()?.join("eval/mirrors")) } else { None };
    let finder = CommitFinder::new(&set, file, eval.clones.clone(), mirrors)?;
    let runner = Runner { budget, stop: signals::stop_token()?, dry_run: eval.dry_run, trial: eval.trial };
    let evaluation = runner.run(&set, finder, &setups).await?;
    output::print_as(args.format, &evaluation, || reviewfleet_eval::render(&evaluation))?;
    let is_whole = if eval.dry_run { evaluation.cases.iter().all(CaseResult::is_planned) } else { evaluation.complete };
    Ok(if is_whole { Exit::Success } else { Exit::Incomplete })
}

fn from_history(file: &Path, limit: Option<NonZeroUsize>, format: Format) -> Result<()> {
    let (cases, fixes) = reviewfleet_eval::write_set(&gather::this_repository()?, file, limit)?;
    let name = file.display().to_string();
    output::print_as(format, &serde_json::json!({ "file": name, "cases": cases, "fixes": fixes }), || {
        let (name, cases, read) = (reviewfleet_report::inert(&name), counted(cases, "case"), counted(fixes, "commit"));
        format!(
            "Wrote {cases} to {name}, from {read} whose subject names a fix.\n\
             Blame is often wrong, so read the labels. Then `reviewfleet eval {name} --dry-run` gives the price.\n"
        )
    })
}

fn read(file: &Path) -> Result<String> {
    std::fs::read_to_string(file).map_err(|error| Error::input(format!("cannot read {}: {error}", file.display())))
}
