//! What a CI system's variables say of the change.

use reviewfleet_git::Repository;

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

/// CI's variables speak of what it checked out, which for a pull request may be a merge of the head into the base.
pub fn is_checked_out(repository: &Repository, head: &str) -> bool {
    head.is_empty() || ["HEAD", "HEAD^2"].iter().any(|name| repository.resolve(name).is_ok_and(|commit| commit == head))
}

/// A pull request's number comes first, since two forks can use one branch name.
pub fn name_in_ci(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let on_github =
        variable("GITHUB_REF").and_then(|name| Some(name.strip_prefix("refs/pull/")?.split('/').next()?.to_owned()));
    let mut numbers = on_github.into_iter().chain(PULL_VARIABLES.iter().filter_map(|name| variable(name)));
    let pull = numbers.find(|number| number.parse::<u64>().is_ok()).map(|number| format!("#{number}"));
    pull.or_else(|| BRANCH_VARIABLES.iter().filter_map(|name| variable(name)).find(|branch| !branch.is_empty()))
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
