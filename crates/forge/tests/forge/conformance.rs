//! What holds on every forge.

use reviewfleet_test_support::forge_double::ForgeDouble;
use reviewfleet_test_support::gitea::Gitea;
use reviewfleet_test_support::shared::Shared;

/// The tests share one server, since it takes seconds to start.
macro_rules! on_gitea {
    ($($file:ident::$case:ident),*) => {
        mod gitea {
            static GITEA: super::Shared<super::Gitea> = super::Shared::unstarted();

            $(#[test]
            fn $case() {
                GITEA.run(super::Gitea::start, async |gitea| crate::$file::$case(&*gitea).await);
            })*
        }
    };
}

macro_rules! on_every_forge {
    ($($file:ident::$case:ident),* $(,)?) => {
        mod github {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                crate::$file::$case(&super::ForgeDouble::github().await).await;
            })*
        }

        mod gitlab {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                crate::$file::$case(&super::ForgeDouble::gitlab().await).await;
            })*
        }

        on_gitea!(
            $($file::$case,)*
            approvals::any_reviewer_withdraws_its_request_on_gitea,
            approvals::any_reviewer_takes_its_approval_back_on_gitea,
            approvals::a_closed_pull_request_only_gets_comments_on_gitea
        );
    };
}

on_every_forge!(
    reading::a_pull_request_is_read_and_fetched,
    reading::a_wrong_or_missing_token_is_explained,
    reading::policy_is_read_from_the_base,
    reading::open_pull_requests_are_listed,
    posting::a_round_is_posted_once_on_its_lines,
    posting::no_comment_returns_on_the_next_push,
    posting::a_comment_outside_the_hunks_fails_nothing,
    posting::a_head_that_moves_is_not_approved,
    posting::refused_comments_go_to_the_summary,
    posting::only_our_own_markers_are_believed,
    posting::ones_own_pull_request_is_not_approved,
    posting::a_leftover_draft_is_never_published,
    posting::model_text_stays_text,
    latest_truth::the_status_follows_the_verdict,
    latest_truth::a_status_goes_to_its_own_commit_and_only_once,
    latest_truth::one_summary_follows_the_rounds_and_a_dismissal,
    latest_truth::an_older_round_does_not_replace_a_later_one,
    latest_truth::threads_are_closed_resolved_and_reopened,
    latest_truth::publishing_twice_writes_nothing,
    latest_truth::a_receipt_says_what_happened,
    crashes::a_round_that_loses_each_write_ends_like_one_that_loses_none,
    crashes::a_long_summary_is_split_resumed_and_shortened,
    conversation::the_conversation_has_what_people_said_and_where,
    conversation::a_message_is_answered_exactly_once,
    conversation::an_answer_that_its_thread_refuses_goes_below,
    conversation::a_message_gets_one_thumb,
    approvals::a_round_that_does_not_ship_takes_the_approval_back,
    approvals::triage_takes_the_approval_back,
);
