//! GitLab's webhook events. Each has the nesting of the real one, and those of its fields that name things.

use serde_json::{Value, json};

use super::{project, statuses, user};
use crate::forge_double::record::Record;
use crate::forge_double::request::text;
use crate::forge_double::{BASE_BRANCH, HEAD_BRANCH, Happening, TITLE, User};

/// The name in the header, the `object_kind`, and the hook's switch.
const KINDS: [[&str; 3]; 3] = [
    ["Merge Request Hook", "merge_request", "merge_requests_events"],
    ["Note Hook", "note", "note_events"],
    ["Pipeline Hook", "pipeline", "pipeline_events"],
];

pub(in crate::forge_double) fn event(record: &Record, happening: Happening) -> (&'static str, Value) {
    let [of_request, of_note, of_pipeline] = KINDS;
    let mut request = json!({
        "id": 9_000 + record.id, "iid": 1, "title": TITLE, "url": record.pull.url, "last_commit": {"id": record.head()},
        "source_branch": HEAD_BRANCH, "target_branch": BASE_BRANCH,
        "source_project_id": record.source_id(), "target_project_id": record.id,
    });
    let ([name, kind, _], mut event) = match happening {
        Happening::Opened | Happening::Closed => {
            request["action"] = json!(if happening == Happening::Opened { "open" } else { "close" });
            (of_request, json!({"object_attributes": request}))
        }
        Happening::Pushed => {
            (request["action"], request["oldrev"]) = (json!("update"), json!(record.heads.iter().nth_back(1)));
            (of_request, json!({"object_attributes": request}))
        }
        Happening::Posted(id) => {
            let body = &record.entries[id].as_ref().unwrap().post.body;
            let note = json!({"id": id, "note": body, "noteable_type": "MergeRequest", "noteable_id": request["id"]});
            (of_note, json!({"object_attributes": note, "merge_request": request}))
        }
        Happening::IssueCommented => {
            let note = json!({"id": 1, "note": "/reviewfleet review", "noteable_type": "Issue"});
            (of_note, json!({"object_attributes": note, "issue": {"iid": 1, "title": TITLE}}))
        }
        Happening::PipelineStarted => {
            let pipeline = record.pipelines.last().unwrap();
            // A branch's pipeline names no merge request.
            let request = (pipeline.reference != HEAD_BRANCH).then_some(request);
            let pipeline = statuses::describe_pipeline(record, pipeline);
            (of_pipeline, json!({"object_attributes": pipeline, "merge_request": request}))
        }
        Happening::CheckRerun | Happening::SuiteRerun | Happening::Enqueued => panic!("GitLab has no {happening:?}"),
    };
    (event["object_kind"], event["user"]) = (json!(kind), user(User::Author.name()));
    (event["project"], event["repository"]) = (project::describe(record), json!({"name": record.pull.name}));
    (name, event)
}

pub(in crate::forge_double) fn subscriber(hook: &Value, event: &str) -> Option<(String, String)> {
    let wants = KINDS.iter().any(|[name, _, switch]| *name == event && hook[switch] == true);
    wants.then(|| (text(&hook["url"]), text(&hook["token"])))
}
