//! GitLab's commit statuses, each of which is a job of a pipeline.

use reqwest::Method;
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::{CommitStatus, StatusState};
use serde_json::{Value, json};
use url::Url;

use super::Gitlab;
use crate::address::extended;
use crate::client::values::our_status;
use crate::client::{STATUS_NAME, list_if_allowed, text};

/// Where the status of a commit can go.
struct Place {
    project: Url,
    commit: String,
    /// The field that picks the pipeline, and its value.
    pipeline: Option<(&'static str, Value)>,
}

impl Gitlab {
    pub(super) async fn read_status(&self, commit: &str) -> Result<Option<CommitStatus>> {
        for Place { project, commit, pipeline } in self.places(commit).await? {
            let mut url = extended(&project, ["repository", "commits", &commit, "statuses"]);
            let pipeline = pipeline.map(|(field, value)| (field, text(&value)));
            url.query_pairs_mut().append_pair("name", STATUS_NAME).extend_pairs(pipeline);
            let status = our_status(&list_if_allowed(&self.http, url).await?.unwrap_or_default(), "name");
            if status.is_some() {
                return Ok(status);
            }
        }
        Ok(None)
    }

    /// Returns the forge's words if every place refuses.
    pub(super) async fn write_status(&self, commit: &str, status: &CommitStatus) -> Result<Option<String>> {
        let mut refusal = None;
        for place in self.places(commit).await? {
            refusal = self.write_at(&place, status).await?;
            if refusal.is_none() {
                break;
            }
        }
        Ok(refusal)
    }

    /// The best comes first. A status that names no pipeline can make a new one, which would then hide a failing one
    /// from the merge request.
    async fn places(&self, commit: &str) -> Result<Vec<Place>> {
        let request = self.http.get(self.root.clone()).await?;
        let (pipeline, target) = (&request["head_pipeline"], &request["target_project_id"]);
        // A pipeline of merged results runs on a commit of its own.
        let is_of_merge = request["diff_refs"]["head_sha"] == commit && text(&pipeline["ref"]).ends_with("/merge");
        let in_pipeline = (pipeline["sha"] == commit || is_of_merge).then(|| Place {
            project: extended(&self.address.site.api, ["projects", &text(&pipeline["project_id"])]),
            commit: text(&pipeline["sha"]),
            pipeline: Some(("pipeline_id", pipeline["id"].clone())),
        });
        // No branch of the project has a fork's commit, and GitLab then refuses a status that names no ref.
        let of_fork = (request["source_project_id"] != *target)
            .then(|| ("ref", json!(format!("refs/merge-requests/{}/head", self.address.number))));
        // A fork's pipeline is usually closed to us.
        let on_commit = (in_pipeline.is_none() || pipeline["project_id"] != *target).then(|| Place {
            project: self.project.clone(),
            commit: commit.to_owned(),
            pipeline: of_fork,
        });
        Ok(in_pipeline.into_iter().chain(on_commit).collect())
    }

    async fn write_at(&self, place: &Place, status: &CommitStatus) -> Result<Option<String>> {
        let post = async |state: &str| {
            let mut body = json!({"name": STATUS_NAME, "state": state, "description": status.description});
            if let Some((field, value)) = &place.pipeline {
                body[*field] = value.clone();
            }
            if !status.url.is_empty() {
                body["target_url"] = json!(status.url);
            }
            let url = extended(&place.project, ["statuses", &place.commit]);
            self.http.write(Method::POST, url, Some(&body)).await?.refusal()
        };
        let is_no_change =
            |refusal: &Option<String>| refusal.as_ref().is_some_and(|words| words.contains("Cannot transition"));
        match status.state {
            StatusState::Success => post("success").await,
            StatusState::Failure | StatusState::Error => post("failed").await,
            // GitLab refuses to set the state that a status has. Of its two open states the second can still be reached,
            // and after that only the description is left as it was.
            StatusState::Pending => match post("pending").await? {
                refusal if is_no_change(&refusal) => {
                    post("running").await.map(|again| again.clone().filter(|_| !is_no_change(&again)))
                }
                refusal => Ok(refusal),
            },
        }
    }
}
