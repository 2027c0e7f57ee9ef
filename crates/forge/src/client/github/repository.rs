//! GitHub's API for a repository. An App writes a check, and an account a commit status.

use async_trait::async_trait;
use reqwest::Method;
use reviewfleet_domain::publication::{CommitStatus, StatusState};
use reviewfleet_domain::{Error, Result};
use serde_json::{Value, json};

use super::Github;
use super::identity::App;
use crate::address::extended;
use crate::client::github_style::hook;
use crate::client::{Hook, RepositoryClient, STATUS_NAME, identity, list_if_allowed, text, with_query};
use crate::github_app::{EVENTS, PERMISSIONS};
use crate::{OpenPull, Person, QueueEntry, Role};

/// The queue's branches are named `gh-readonly-queue/BASE/pr-NUMBER-PARENT`.
const QUEUE_FOLDER: &str = "gh-readonly-queue";

impl Github {
    fn is_app(&self) -> bool {
        self.0.address.site.is_app()
    }

    async fn our_check(&self, commit: &str) -> Result<Option<Value>> {
        let url = with_query(self.0.at(&["commits", commit, "check-runs"]), &format!("check_name={STATUS_NAME}"));
        let (login, checks) = (identity(&self.0.address.site).await?, list_if_allowed(&self.0.http, url).await?);
        let ours =
            checks.into_iter().flatten().filter(|check| format!("{}[bot]", text(&check["app"]["slug"])) == login);
        Ok(ours.max_by_key(|check| check["id"].as_u64()))
    }
}

#[async_trait]
impl RepositoryClient for Github {
    async fn open_pulls(&self) -> Result<Vec<OpenPull>> {
        self.0.open_pulls().await
    }

    async fn file(&self, path: &str, branch: &str) -> Result<Option<Vec<u8>>> {
        self.0.file(path, branch).await
    }

    async fn role_of(&self, person: &Person) -> Result<Role> {
        let rights = self
            .0
            .http
            .get_if_any(self.0.at(&["collaborators", &person.name, "permission"]))
            .await?
            .unwrap_or_default();
        // A maintainer's `permission` is only `write`.
        Ok(match rights["permission"].as_str() {
            Some("admin") => Role::Maintainer,
            Some("write") if rights["role_name"] == "maintain" => Role::Maintainer,
            Some("write") => Role::Writer,
            _ => Role::Reader,
        })
    }

    async fn status(&self, commit: &str) -> Result<Option<CommitStatus>> {
        if !self.is_app() {
            return self.0.status(commit).await;
        }
        Ok(self.our_check(commit).await?.map(|check| {
            let state = match check["conclusion"].as_str() {
                None => StatusState::Pending,
                Some("success") => StatusState::Success,
                Some(_) => StatusState::Failure,
            };
            CommitStatus { state, description: text(&check["output"]["title"]), url: text(&check["details_url"]) }
        }))
    }

    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<Option<String>> {
        if !self.is_app() {
            return self.0.set_status(commit, status).await;
        }
        // `neutral` and `skipped` would let a merge through.
        let mut check = match status.state {
            StatusState::Pending => json!({"status": "in_progress"}),
            StatusState::Success => json!({"status": "completed", "conclusion": "success"}),
            StatusState::Failure | StatusState::Error => json!({"status": "completed", "conclusion": "failure"}),
        };
        (check["name"], check["external_id"]) = (json!(STATUS_NAME), json!(self.0.number));
        check["output"] =
            json!({"title": status.description, "summary": reviewfleet_report::markdown::line(&status.description)});
        if !status.url.is_empty() {
            check["details_url"] = json!(status.url);
        }
        // A check that has ended cannot run again, so a new one takes its place.
        let is_reusable = |old: &Value| old["status"] != "completed" || status.state != StatusState::Pending;
        let (method, url) = match self.our_check(commit).await?.filter(is_reusable) {
            Some(old) => (Method::PATCH, self.0.at(&["check-runs", &text(&old["id"])])),
            None => {
                check["head_sha"] = json!(commit);
                (Method::POST, self.0.at(&["check-runs"]))
            }
        };
        self.0.http.write(method, url, Some(&check)).await?.refusal()
    }

    async fn merge_queue(&self) -> Result<Vec<QueueEntry>> {
        let entry = |branch: &Value| {
            let name = text(&branch["ref"]);
            let in_queue = name.strip_prefix("refs/heads/")?.strip_prefix(QUEUE_FOLDER)?.strip_prefix('/')?;
            let (number, parent) = in_queue.rsplit_once("/pr-")?.1.split_once('-')?;
            Some(QueueEntry {
                number: number.parse().ok()?,
                commit: text(&branch["object"]["sha"]),
                parent: parent.to_owned(),
            })
        };
        let reply =
            self.0.http.read(Method::GET, self.0.at(&["git", "matching-refs", "heads", QUEUE_FOLDER]), None).await?;
        // An empty repository gives 409.
        Ok(if reply.status == 409 { Vec::new() } else { reply.items()?.iter().filter_map(entry).collect() })
    }

    async fn hooks(&self, of_owner: bool) -> Result<Option<Vec<Hook>>> {
        if !self.is_app() {
            return self.0.hooks(of_owner, &EVENTS).await;
        }
        let app = App::of(&self.0.address.site)?;
        let (config, installation) =
            futures::try_join!(app.hook_config(), app.installation(&self.0.address.repository))?;
        Ok(Some(vec![hook(&json!({"config": config, "events": installation["events"]}), &EVENTS)]))
    }

    async fn set_hook(&self, of_owner: bool, old: Option<&str>, url: &str, secret: &str) -> Result<()> {
        if self.is_app() {
            return Err(Error::input("a GitHub App has its own webhook; `reviewfleet doctor` checks it"));
        }
        let hook = json!({"name": "web", "active": true, "events": EVENTS, "config": {"url": url, "content_type": "json", "secret": secret}});
        let method = if old.is_some() { Method::PATCH } else { Method::POST };
        self.0.http.submit(method, extended(&self.0.hooks_url(of_owner), old), &hook).await.map(drop)
    }

    async fn missing_permissions(&self) -> Result<Vec<String>> {
        if self.is_app() {
            let installation = App::of(&self.0.address.site)?.installation(&self.0.address.repository).await?;
            let has = |name: &str, level: &str| {
                [level, "write"].iter().any(|enough| installation["permissions"][name] == *enough)
            };
            let missing = PERMISSIONS.iter().filter(|(name, level)| !has(name, level));
            return Ok(missing.map(|(name, level)| format!("the permission `{name}: {level}`")).collect());
        }
        let probes = [
            (self.0.http.get(self.0.root.clone()).await?["permissions"]["push"] != true, "the Write role"),
            (self.0.is_forbidden(self.0.at(&["statuses", "0"])).await?, "write access to commit statuses"),
            (self.0.is_forbidden(self.0.at(&["pulls", "0", "reviews"])).await?, "write access to pull requests"),
            (
                self.0.http.read(Method::GET, self.0.at(&["contents"]), None).await?.status == 403,
                "read access to contents",
            ),
        ];
        Ok(probes.into_iter().filter(|(lacks, _)| *lacks).map(|(_, what)| what.to_owned()).collect())
    }
}
