//! Gathers the change that a command line names, and the settings that apply to it.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use reviewfleet_api::{Submission, v1};
use reviewfleet_diff::{FileDiff, MAX_BYTES};
use reviewfleet_review::change::Gathered;
use reviewfleet_review::globs::Globs;
use reviewfleet_review::policy::POLICY_FILE;
use reviewfleet_review::{Error, Result, lint};
use reviewfleet_source::{Checkout, Range, Repository, Tree, redact_change};

use crate::args::Review;
use crate::output;
use crate::settings::{Settings, Sources};

/// Where CI systems name the pull request, and the branch of a detached head.
const PULL_VARIABLES: &[&str] = &[
    "CI_MERGE_REQUEST_IID",
    "BUILDKITE_PULL_REQUEST",
    "CHANGE_ID",
    "BITBUCKET_PR_ID",
    "SYSTEM_PULLREQUEST_PULLREQUESTID",
];
const BRANCH_VARIABLES: &[&str] = &[
    "GITHUB_HEAD_REF",
    "GITHUB_REF_NAME",
    "CI_COMMIT_REF_NAME",
    "BUILDKITE_BRANCH",
    "BRANCH_NAME",
    "CIRCLE_BRANCH",
    "BITBUCKET_BRANCH",
];

/// The tree is the change's code, for lookups.
pub fn gather(review: &Review, sources: Sources) -> Result<(Submission, Settings, Option<Tree>)> {
    let range = review.repository.clone().map(|repository| v1::GitRange {
        repository,
        base: review.base.clone().unwrap_or_default(),
        head: review.head.clone().unwrap_or_default(),
    });
    let (mut change, checkout) = match &review.diff {
        _ if range.is_some() => (Gathered::default(), None),
        Some(file) => from_diff(file, review.base.as_deref())?,
        None => from_git(review)?,
    };
    change.labels.clone_from(&review.labels);
    change.paths = review.paths.iter().map(|typed| path_filter(typed, &change.files)).collect::<Result<_>>()?;
    if let Some(key) = &review.change {
        change.origin.change.clone_from(key);
    }
    change.lint = read_lint(review, &change.files)?;

    if let Some(checkout) = &checkout {
        change.origin.repository = checkout.repository.identity();
        change.base_files = checkout.steering_files()?;
    }
    let settings = sources.with_policy(change.base_files.get(POLICY_FILE).map_or("", String::as_str))?.resolve()?;
    let cache = settings.graph_cache();
    let tree =
        checkout.map(|checkout| checkout.complete(&mut change, &settings.policy, cache.as_deref())).transpose()?;
    redact_change(&mut change);
    let (policy, caps) = (settings.policy_keys.to_string(), settings.caps());
    Ok((Submission { change, policy, caps, full: review.full, no_model: review.no_model, range }, settings, tree))
}

pub fn this_repository() -> std::result::Result<Repository, reviewfleet_source::Error> {
    Repository::discover(&std::env::current_dir()?)
}

fn from_git(review: &Review) -> Result<(Gathered, Option<Checkout>)> {
    let repository = this_repository()?;
    let range = match review.uncommitted {
        true => Range::Uncommitted { base: review.base.clone() },
        false => Range::Commits { base: review.base.clone(), head: review.head.clone() },
    };
    let mut found = repository.compare(&range)?;
    if found.files.is_empty() && !review.uncommitted && review.base.is_none() && review.head.is_none() {
        output::say("Nothing is committed beyond the default branch. Try `--uncommitted`, or `--base HEAD~1`.");
    }
    found.branch = match found.branch {
        // Against HEAD, the branch's own commits are not in the diff, and their findings would seem to be resolved.
        branch if review.uncommitted && review.base.is_none() => {
            Some(format!("{} (uncommitted)", branch.as_deref().unwrap_or("HEAD")))
        }
        None => name_in_ci(|name| std::env::var(name).ok()).filter(|_| is_checked_out(&repository, &found.head)),
        branch => branch,
    };
    let (checkout, change) = Checkout::of_comparison(repository, found);
    Ok((change, Some(checkout)))
}

/// CI's variables speak of what it checked out, which for a pull request may be a merge of the head into the base.
fn is_checked_out(repository: &Repository, head: &str) -> bool {
    head.is_empty() || ["HEAD", "HEAD^2"].iter().any(|name| repository.resolve(name).is_ok_and(|commit| commit == head))
}

/// A pull request's number comes first, since two forks can use one branch name.
fn name_in_ci(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let on_github =
        variable("GITHUB_REF").and_then(|name| Some(name.strip_prefix("refs/pull/")?.split('/').next()?.to_owned()));
    let mut numbers = on_github.into_iter().chain(PULL_VARIABLES.iter().filter_map(|name| variable(name)));
    let pull = numbers.find(|number| number.parse::<u64>().is_ok()).map(|number| format!("#{number}"));
    pull.or_else(|| BRANCH_VARIABLES.iter().filter_map(|name| variable(name)).find(|branch| !branch.is_empty()))
}

/// In a repository, the policy is that of `base` or the default branch: HEAD may hold the change itself.
fn from_diff(file: &Path, base: Option<&str>) -> Result<(Gathered, Option<Checkout>)> {
    let files = reviewfleet_diff::parse(&read_bounded(file)?).map_err(Error::input)?;
    let found = match base {
        Some(base) => Some(this_repository().and_then(|repository| Ok((repository.resolve(base)?, repository)))?),
        None => this_repository().and_then(|repository| Ok((repository.default_commit()?, repository))).ok(),
    };
    let checkout = found.map(|(base, repository)| Checkout::of_patch(repository, base));
    Ok((Gathered { files, ..Gathered::default() }, checkout))
}

/// Reads one byte more than a diff may have, so that an endless input gets a quick refusal.
fn read_bounded(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    let result = if file == Path::new("-") {
        read(&mut std::io::stdin())
    } else {
        std::fs::File::open(file).and_then(|mut file| read(&mut file))
    };
    result.map_err(|error| Error::input(format!("cannot read {}: {error}", file.display())))?;
    Ok(bytes)
}

fn read_lint(review: &Review, files: &[FileDiff]) -> Result<Vec<lint::LintNote>> {
    let paths: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let mut notes = Vec::new();
    for file in &review.lint {
        let name = file.display().to_string();
        let report = String::from_utf8(read_bounded(file)?)
            .map_err(|_| Error::input(format!("{name} is not UTF-8; save it as UTF-8")))?;
        notes.extend(lint::parse(&name, &report, &paths)?);
    }
    Ok(notes)
}

/// A filter that matches nothing by mistake would skip every file and ship. One that names a path which exists merely
/// has nothing to read.
fn path_filter(typed: &str, files: &[FileDiff]) -> Result<String> {
    const WILDCARDS: [char; 6] = ['*', '?', '[', ']', '{', '}'];
    let here = std::env::current_dir().unwrap_or_default();
    let root = this_repository().map_or_else(|_| here.clone(), |repository| repository.root().to_owned());
    let pattern = from_root(typed, &here, &root).unwrap_or_else(|| typed.to_owned());
    let path = pattern.trim_start_matches('/');
    if path.is_empty() {
        return Ok("**".into());
    }
    if root.join(path).exists() || files.iter().any(|file| Path::new(&file.path).starts_with(path)) {
        // A name such as `app/[id]` means itself.
        return Ok(WILDCARDS.iter().fold(pattern, |pattern, sign| pattern.replace(*sign, &format!("\\{sign}"))));
    }
    let wanted = Globs::new("PATH", &[&pattern])?;
    if pattern.contains(WILDCARDS) || files.iter().any(|file| wanted.matches(&file.path)) {
        return Ok(pattern);
    }
    Err(Error::input(format!(
        "`{typed}` is no path in this repository or change; paths start at its root, and branches go after --base and --head"
    )))
}

/// Reads `.`, `./a`, `../a` and an absolute path in the repository as a shell would.
fn from_root(typed: &str, here: &Path, root: &Path) -> Option<String> {
    if matches!(Path::new(typed).components().next()?, Component::Normal(_)) {
        return None;
    }
    let mut path = PathBuf::new();
    for part in here.join(typed).components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    Some(format!("/{}", path.strip_prefix(root).ok()?.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ci_names_the_change() {
        let cases: [(&[_], _); 5] = [
            (&[("GITHUB_REF", "refs/pull/12/merge"), ("GITHUB_HEAD_REF", "patch-1")], Some("#12")),
            (&[("GITHUB_REF", "refs/heads/fix"), ("GITHUB_HEAD_REF", ""), ("GITHUB_REF_NAME", "fix")], Some("fix")),
            (&[("CI_MERGE_REQUEST_IID", "7"), ("CI_COMMIT_REF_NAME", "fix")], Some("#7")),
            (&[("BUILDKITE_PULL_REQUEST", "false"), ("BUILDKITE_BRANCH", "fix")], Some("fix")),
            (&[], None),
        ];
        for (variables, expected) in cases {
            let variable =
                |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
            assert_eq!(name_in_ci(variable).as_deref(), expected, "{variables:?}");
        }
    }
}
