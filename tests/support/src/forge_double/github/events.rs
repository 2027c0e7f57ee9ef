//! GitHub's webhook events. Each has the nesting of the real one, and those of its fields that name things.

use serde_json::{Value, json};

use super::{app, comments, repository, reviews, statuses, user};
use crate::forge_double::controls::queue_ref;
use crate::forge_double::record::Record;
use crate::forge_double::request::text;
use crate::forge_double::{BASE_BRANCH, Happening, TITLE, User};

pub(in crate::forge_double) fn event(record: &Record, happening: Happening) -> (&'static str, Value) {
    let pull = repository::pull(record);
    let (name, mut event) = match happening {
        Happening::Opened => ("pull_request", json!({"action": "opened", "number": 1, "pull_request": pull})),
        Happening::Closed => ("pull_request", json!({"action": "closed", "number": 1, "pull_request": pull})),
        Happening::Pushed => {
            let (before, after) = (record.heads.iter().nth_back(1), record.head());
            let event =
                json!({"action": "synchronize", "number": 1, "before": before, "after": after, "pull_request": pull});
            ("pull_request", event)
        }
        Happening::Posted(id) => posted(record, id, &pull),
        Happening::IssueCommented => {
            let comment = json!({"id": 1, "body": "/reviewfleet review", "user": user(User::Author.name())});
            ("issue_comment", json!({"action": "created", "issue": {"number": 1, "title": TITLE}, "comment": comment}))
        }
        Happening::CheckRerun => {
            let newest = record.statuses.iter().rposition(|status| status.is_check).unwrap();
            let mut check = statuses::describe(record, newest + 1);
            check["check_suite"] = suite(record, &pull);
            check["pull_requests"] = check["check_suite"]["pull_requests"].clone();
            ("check_run", json!({"action": "rerequested", "check_run": check}))
        }
        Happening::SuiteRerun => ("check_suite", json!({"action": "rerequested", "check_suite": suite(record, &pull)})),
        Happening::Enqueued => {
            let group = json!({
                "head_sha": record.merges.last(), "head_ref": queue_ref(&record.base),
                "base_sha": record.base, "base_ref": format!("refs/heads/{BASE_BRANCH}"),
            });
            ("merge_group", json!({"action": "checks_requested", "merge_group": group}))
        }
        Happening::PipelineStarted => panic!("GitHub has no pipelines"),
    };
    (event["repository"], event["sender"]) = (repository::describe(record), user(User::Author.name()));
    (name, event)
}

/// Only the App that owns a check is asked to run it again.
pub(in crate::forge_double) fn subscriber(hook: &Value, event: &str) -> Option<(String, String)> {
    let wants = hook["events"].as_array()?.contains(&json!(event)) && !event.starts_with("check_");
    (wants && hook["active"] != false).then(|| (text(&hook["config"]["url"]), text(&hook["config"]["secret"])))
}

fn posted(record: &Record, id: usize, pull: &Value) -> (&'static str, Value) {
    let entry = record.entries[id].as_ref().unwrap();
    if entry.is_review {
        let review = reviews::describe(record, id);
        return ("pull_request_review", json!({"action": "submitted", "review": review, "pull_request": pull}));
    }
    let comment = comments::describe(record, id);
    if entry.post.place.is_some() {
        return ("pull_request_review_comment", json!({"action": "created", "comment": comment, "pull_request": pull}));
    }
    let issue = json!({"number": 1, "title": TITLE, "pull_request": {"html_url": record.pull.url}});
    ("issue_comment", json!({"action": "created", "issue": issue, "comment": comment}))
}

/// It lists no pull request from a fork.
fn suite(record: &Record, pull: &Value) -> Value {
    let listed = json!({"id": pull["id"], "number": 1, "head": pull["head"], "base": pull["base"]});
    let pulls = if record.is_from_fork { json!([]) } else { json!([listed]) };
    json!({"id": 77, "head_sha": record.head(), "pull_requests": pulls, "app": app::describe()})
}
