//! `reviewfleet explain`: what a review would do with one file.

use std::path::Path;

use reviewfleet_diff::Change;
use reviewfleet_domain::change::Gathered;
use reviewfleet_domain::{Error, Result};
use reviewfleet_gather::{Checkout, trial_edit};
use reviewfleet_git::Repository;
use reviewfleet_report::inert;
use reviewfleet_review::explain::{AgentUse, Exclusion, Explanation, explain};
use serde::Serialize;

use crate::args::Format;
use crate::settings::Sources;
use crate::{gather, output};

/// Stands for a file in a folder that was asked about.
const ANY_FILE: &str = "new-file";

#[derive(Serialize)]
struct Answer {
    /// The commit that the policy was read from.
    base: String,
    /// If not, it is explained as a new file.
    in_base: bool,
    #[serde(flatten)]
    explanation: Explanation,
}

pub fn run(typed: &Path, base: Option<&str>, mut sources: Sources, format: Format) -> Result<()> {
    let repository = gather::this_repository()?;
    let base = base.map_or_else(|| repository.default_commit(), |base| repository.resolve(base))?;
    let edit = trial_edit(&repository, &base, &file_named(typed, &repository, &base)?)?;
    let in_base = edit.change != Change::Added;

    let mut change = Gathered { files: vec![edit], ..Gathered::default() };
    change.origin.repository = repository.identity();
    let checkout = Checkout::of_patch(repository, base.clone());
    let (settings, settled) = gather::settle_policy(&mut change, Some(&checkout), &mut sources)?;
    checkout.complete(&mut change, &settled.policy, settings.graph_cache().as_deref())?;
    reviewfleet_gather::redact_change(&mut change);

    let explanation = explain(&change, settled, &|key| sources.source_of(key))?;
    let answer = Answer { base, in_base, explanation };
    output::print_as(format, &answer, || text(&answer))
}

/// The path from the root. As in git, what is typed starts at the current folder.
fn file_named(typed: &Path, repository: &Repository, base: &str) -> Result<String> {
    let path = gather::without_parent_steps(&std::env::current_dir().map_err(Error::input)?.join(typed));
    // An absolute path may reach the repository through a link.
    let root = path.ancestors().find(|above| above.canonicalize().is_ok_and(|above| above == repository.root()));
    let inside = root.and_then(|root| path.strip_prefix(root).ok()).ok_or_else(|| {
        Error::input(format!("`{}` is outside the repository at {}", typed.display(), repository.root().display()))
    })?;
    let mut names: Vec<_> = inside.iter().map(|name| name.to_string_lossy()).collect();
    if path.is_dir() || repository.has_path(base, &format!("{}/", names.join("/"))) {
        names.push(ANY_FILE.into());
    }
    Ok(names.join("/"))
}

fn text(Answer { base, in_base, explanation: it }: &Answer) -> String {
    let exclusion = |Exclusion { pattern, source }: &Exclusion| format!("by `{pattern}` in {source}");
    let agent = |AgentUse { name, file, passed_over }: &AgentUse| match passed_over {
        Some(why) => format!("{name} ({file}) does not read it: {why}"),
        None => format!("{name} ({file})"),
    };
    let reading = match &it.skipped {
        Some(reason) => format!("skipped: {reason}"),
        None => format!("by {}", it.reviewers.join(", ")),
    };
    let rows = [
        ("Review", [reading].into_iter().chain(it.excluded_by.iter().map(exclusion)).collect()),
        ("Policy", it.policy_files.clone()),
        ("Level", vec![format!("{} ({})", it.level, it.level_source)]),
        ("Critical", vec![if it.critical { "yes, so it is read first" } else { "no" }.to_owned()]),
        ("Agents", it.agents.iter().map(agent).collect()),
        ("Rules", it.rules.clone()),
        ("Owners", it.owners.clone()),
        ("Checklist", it.checklist.clone()),
    ];
    let edit = if *in_base { "for a small edit of it" } else { "as a new file" };
    let mut lines = vec![format!("{}, {edit}, against {base:.12}", it.path), String::new()];
    for (label, values) in rows {
        lines.push(format!("{label:<11}{}", values.first().map_or("none", String::as_str)));
        lines.extend(values.iter().skip(1).map(|value| format!("{:<11}{value}", "")));
    }
    lines.extend(it.notices.iter().flat_map(|notice| [String::new(), notice.clone()]));
    lines.iter().flat_map(|line| [inert(line), "\n".into()]).collect()
}
