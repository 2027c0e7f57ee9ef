//! `reviewfleet eval`: reviews labelled changes with one or two set-ups, and scores the reviews.

mod args;
mod budget;
mod changes;
mod history;
mod receipt;
mod reviewing;
mod setup;

use std::path::Path;
use std::sync::Arc;

use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_eval::{Case, CaseResult, Evaluation, Run, Set, Status};

use self::budget::Budget;
use self::changes::{Finder, Found};
use self::reviewing::Reviewer;
use self::setup::Setup;
use crate::args::{Args, Format};
use crate::output::{self, Exit};
use crate::settings::Settings;
use crate::signals;
pub use args::Eval;

const INTERRUPTED: &str = "the run was interrupted";

pub async fn run(eval: &Eval, args: &Args, settings: &Settings) -> Result<Exit> {
    if !matches!(args.format, Format::Text | Format::Json) {
        return Err(Error::input("`eval` prints text or JSON; use `--format text` or `--format json`"));
    }
    if let Some(file) = &eval.from_history {
        return history::write(file, eval.limit, args.format).map(|()| Exit::Success);
    }
    let mut set = eval.set.as_deref().map_or_else(Set::shipped, |file| Set::parse(&name_of(file), &read(file)?))?;
    set.narrow(&eval.cases, eval.limit.map_or(usize::MAX, usize::from))?;
    let budget = Budget::new(eval, settings)?;
    let setups = Setup::all(eval, args, budget.asked)?;
    let finder = Arc::new(Finder::new(eval, &set, settings)?);
    let mut reviewer = Reviewer { budget, leave: signals::stop_token()?, dry_run: eval.dry_run, trial: eval.trial };

    let (mut cases, mut failure) = (Vec::new(), None);
    for (position, case) in set.cases.iter().enumerate() {
        let mut runs = vec![Run::default(); setups.len()];
        let found = match &failure {
            Some(error) => Err(Run::without_review(Status::NotRun, error)),
            None => find(&finder, case, &reviewer).await,
        };
        // They take turns to go first, since the second may gain from the provider's cache.
        for at in (0..setups.len()).map(|turn| (position + turn) % setups.len()) {
            runs[at] = match (&found, &failure) {
                (Err(run), _) => run.clone(),
                (_, Some(error)) => Run::without_review(Status::NotRun, error),
                (Ok(found), None) => {
                    output::say(&format!(
                        "case {} of {}: {}, {}",
                        position + 1,
                        set.cases.len(),
                        case.id,
                        setups[at].name
                    ));
                    reviewer.review(case, found, &setups[at]).await.unwrap_or_else(|error| {
                        let run = Run::without_review(Status::Failed, &error);
                        // Any other error would come again with each case.
                        if !matches!(error.kind, ErrorKind::Input | ErrorKind::Limit) {
                            failure = Some(Error { message: format!("{}: {error}", setups[at].name), ..error });
                        }
                        run
                    })
                }
            };
        }
        cases.push(CaseResult { id: case.id.clone(), labels: case.labels.len(), runs });
    }

    let allowance = reviewer.budget.allowance();
    if let Some(error) = failure.filter(|_| allowance.paid_tokens == 0 && !cases.iter().any(CaseResult::is_complete)) {
        return Err(error);
    }
    let is_whole = cases.iter().all(if eval.dry_run { CaseResult::is_planned } else { CaseResult::is_complete });
    let names: Vec<String> = setups.into_iter().map(|setup| setup.name).collect();
    let evaluation = Evaluation::new(&set, &names, cases, allowance, eval.dry_run);
    output::print_as(args.format, &evaluation, || reviewfleet_report::evaluation(&evaluation))?;
    Ok(if is_whole { Exit::Success } else { Exit::Incomplete })
}

/// The case's commits, or what each set-up's run is without them.
async fn find(finder: &Arc<Finder>, case: &Case, reviewer: &Reviewer) -> std::result::Result<Arc<Found>, Run> {
    let (finder, case) = (Arc::clone(finder), case.clone());
    match reviewer.leave.run_until_cancelled(off_thread(move || finder.find(&case))).await {
        Some(found) => found.map(Arc::new).map_err(|error| Run::without_review(Status::Failed, error)),
        None => Err(Run::without_review(Status::NotRun, INTERRUPTED)),
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|bug| Error::new(ErrorKind::Internal, bug))?
}

fn name_of(file: &Path) -> String {
    file.display().to_string()
}

fn read(file: &Path) -> Result<String> {
    std::fs::read_to_string(file).map_err(|error| Error::input(format!("cannot read {}: {error}", file.display())))
}
