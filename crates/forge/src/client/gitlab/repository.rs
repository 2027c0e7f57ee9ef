//! GitLab's API for a project.

use async_trait::async_trait;
use reqwest::Method;
use reviewfleet_domain::Result;
use reviewfleet_domain::publication::CommitStatus;
use serde_json::{Value, json};
use url::Url;

use super::Gitlab;
use crate::address::{Address, extended};
use crate::client::values::time_ms;
use crate::client::{Hook, RepositoryClient, file_at, items, list_if_allowed, text, with_query};
use crate::{OpenPull, Person, PullRequest, Role};

const DEVELOPER: u64 = 30;
const MAINTAINER: u64 = 40;
/// A new pipeline for the same commit lacks our status, so pipelines wake the bot too.
const EVENTS: [&str; 3] = ["merge_requests_events", "note_events", "pipeline_events"];

impl Gitlab {
    async fn access_level(&self, user_id: &str) -> Result<u64> {
        let member = self.http.get_if_any(extended(&self.project, ["members", "all", user_id])).await?;
        Ok(member.and_then(|member| member["access_level"].as_u64()).unwrap_or(0))
    }

    fn hooks_url(&self, of_owner: bool) -> Url {
        let group = self.address.repository.split_last().map(|(_, group)| group.join("/")).unwrap_or_default();
        if of_owner {
            extended(&self.address.site.api, ["groups", &group, "hooks"])
        } else {
            extended(&self.project, ["hooks"])
        }
    }
}

#[async_trait]
impl RepositoryClient for Gitlab {
    async fn open_pulls(&self) -> Result<Vec<OpenPull>> {
        let open = |request: &Value| {
            // The forge's own spelling of the name is the one that its webhooks have.
            let reference = text(&request["references"]["full"]);
            let named =
                reference.split_once('!').and_then(|(name, _)| Address::of_repository(&self.address.site, name));
            let address = Address { number: request["iid"].as_u64()?, ..named.unwrap_or_else(|| self.address.clone()) };
            let (head_commit, updated_ms) = (text(&request["sha"]), time_ms(&request["updated_at"]));
            Some(OpenPull {
                pull: PullRequest { address },
                head_commit,
                is_draft: request["draft"] == true,
                updated_ms,
            })
        };
        let url = with_query(extended(&self.project, ["merge_requests"]), "state=opened");
        Ok(self.http.list(url).await?.iter().filter_map(open).collect())
    }

    async fn file(&self, path: &str, branch: &str) -> Result<Option<Vec<u8>>> {
        file_at(&self.http, extended(&self.project, ["repository", "files", path]), branch).await
    }

    async fn role_of(&self, person: &Person) -> Result<Role> {
        Ok(match self.access_level(&person.id).await? {
            MAINTAINER.. => Role::Maintainer,
            DEVELOPER..MAINTAINER => Role::Writer,
            _ => Role::Reader,
        })
    }

    async fn is_bot(&self, person: &Person) -> Result<bool> {
        let user = self.http.get_if_any(extended(&self.address.site.api, ["users", &person.id])).await?;
        Ok(user.is_some_and(|user| user["bot"] == true))
    }

    async fn status(&self, commit: &str) -> Result<Option<CommitStatus>> {
        self.read_status(commit).await
    }

    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<Option<String>> {
        self.write_status(commit, status).await
    }

    async fn hooks(&self, of_owner: bool) -> Result<Option<Vec<Hook>>> {
        let hook = |hook: &Value| {
            let unsent = EVENTS.iter().filter(|event| hook[**event] != true).map(|event| (*event).to_owned());
            let is_disabled = text(&hook["alert_status"]).contains("disabled");
            let lacks = unsent
                .chain(is_disabled.then(|| "being enabled, which failed deliveries have ended".to_owned()))
                .collect();
            Hook { id: text(&hook["id"]), url: text(&hook["url"]), lacks }
        };
        Ok(list_if_allowed(&self.http, self.hooks_url(of_owner)).await?.map(|hooks| hooks.iter().map(hook).collect()))
    }

    async fn set_hook(&self, of_owner: bool, old: Option<&str>, url: &str, secret: &str) -> Result<()> {
        let mut hook = json!({"url": url, "token": secret, "push_events": false});
        EVENTS.iter().for_each(|event| hook[*event] = json!(true));
        let method = if old.is_some() { Method::PUT } else { Method::POST };
        self.http.submit(method, extended(&self.hooks_url(of_owner), old), &hook).await.map(drop)
    }

    async fn missing_permissions(&self) -> Result<Vec<String>> {
        let api = &self.address.site.api;
        let token = self.http.get(extended(api, ["personal_access_tokens", "self"])).await?;
        let probes = [
            (!items(&token["scopes"]).contains(&json!("api")), "the scope api"),
            (self.access_level(&text(&token["user_id"])).await? < DEVELOPER, "the Developer role"),
        ];
        Ok(probes.into_iter().filter(|(lacks, _)| *lacks).map(|(_, what)| what.to_owned()).collect())
    }
}
