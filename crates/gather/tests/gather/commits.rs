//! The messages of a change's commits.

use reviewfleet_domain::change::{CommitMessage, Gathered};
use reviewfleet_gather::{Checkout, redact_change};
use reviewfleet_redact::REDACTED;
use reviewfleet_test_support::git_fixture::{Fixture, strings};

#[test]
fn a_branch_has_a_title_and_commits_but_no_description() {
    let repo = Fixture::on_topic(&[]);
    repo.commit("Add a\n\nBecause.", &[("a", "1\n")]);
    let (_, change) = Checkout::of_comparison(repo.open(), repo.committed());
    assert_eq!((&*change.title, &*change.description), ("Add a", ""));
    assert_eq!(change.commits, [CommitMessage { message: "Add a\n\nBecause.".into(), paths: strings(&["a"]) }]);
}

#[test]
fn the_messages_of_an_upload_are_redacted() {
    let message = format!("Use {}_{}", "ghp", "x7Kq2Lm9Pz4R".chars().cycle().step_by(5).take(36).collect::<String>());
    let mut change = Gathered { commits: vec![CommitMessage { message, paths: Vec::new() }], ..Gathered::default() };
    redact_change(&mut change);
    assert_eq!(change.commits[0].message, format!("Use {REDACTED}"));
}
