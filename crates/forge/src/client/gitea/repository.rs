//! Gitea's API for a repository.

use async_trait::async_trait;
use reqwest::Method;
use reviewfleet_domain::publication::CommitStatus;
use reviewfleet_domain::{ErrorKind, Result};
use serde_json::{Value, json};

use super::Gitea;
use crate::address::extended;
use crate::client::{Hook, RepositoryClient, list_if_allowed, text};
use crate::{OpenPull, Person, Role};

/// `pull_request` stands for all that happens to one, but a list of hooks names the parts.
const EVENTS_TO_ASK_FOR: [&str; 2] = ["pull_request", "issue_comment"];
const EVENTS_NEEDED: [&str; 4] = ["pull_request", "pull_request_sync", "pull_request_comment", "pull_request_label"];

impl Gitea {
    /// For an account that is no administrator of the repository, and so may not ask for another's permission.
    async fn role_by_lists(&self, person: &Person) -> Result<Role> {
        let (api, is_person) = (&self.0, |user: &Value| text(&user["id"]) == person.id);
        let owner = api.http.get(api.root.clone()).await?["owner"].take();
        if is_person(&owner) {
            return Ok(Role::Maintainer);
        }
        // Those who may be assigned are the writers, and the members of an organisation's teams that may only read.
        if !api.http.list(api.at(&["assignees"])).await?.iter().any(is_person) {
            return Ok(Role::Reader);
        }
        let reply = api.http.read(Method::GET, api.at(&["teams"]), None).await?;
        let teams = match reply.status {
            // The repository is a person's, so it has no teams.
            405 => return Ok(Role::Writer),
            401 | 403 | 404 => return Ok(Role::Reader),
            _ => reply.items()?,
        };
        let (root, organisation) = (&api.address.site.api, text(&owner["login"]));
        let rights = extended(root, ["users", &person.name, "orgs", &organisation, "permissions"]);
        let rights = api.http.read(Method::GET, rights, None).await?;
        if !matches!(rights.status, 401 | 403 | 404) && rights.json()?["is_owner"] == true {
            return Ok(Role::Maintainer);
        }
        let (mut role, mut may_be_reading_member, mut is_in_a_team) = (Role::Reader, false, false);
        for team in &teams {
            let is_member = self.members_of(team).await?.map(|members| members.iter().any(is_person));
            is_in_a_team |= is_member.is_some();
            match role_of_team(team) {
                Role::Reader => may_be_reading_member |= is_member != Some(false),
                given if is_member == Some(true) => role = role.max(given),
                _ => {}
            }
        }
        // Only a member of the organisation is told truly who else is one.
        if role == Role::Reader && may_be_reading_member && is_in_a_team {
            let membership = extended(root, ["orgs", &organisation, "members", &person.name]);
            may_be_reading_member = api.http.read(Method::GET, membership, None).await?.status != 404;
        }
        Ok(if may_be_reading_member { role } else { role.max(Role::Writer) })
    }

    /// Gitea shows them only to the team itself and to the organisation's owners.
    async fn members_of(&self, team: &Value) -> Result<Option<Vec<Value>>> {
        let url = extended(&self.0.address.site.api, ["teams", &text(&team["id"]), "members"]);
        list_if_allowed(&self.0.http, url).await
    }

    /// The names of the teams that write, but whose members [`Self::role_by_lists`] would take for readers.
    async fn missed_teams(&self) -> Result<Vec<String>> {
        let reply = self.0.http.read(Method::GET, self.0.at(&["teams"]), None).await?;
        let (teams, mut missed) = (if reply.status == 200 { reply.items()? } else { Vec::new() }, Vec::new());
        if teams.iter().any(|team| role_of_team(team) == Role::Reader) {
            for team in teams.iter().filter(|team| role_of_team(team) > Role::Reader && team["permission"] != "owner") {
                if self.members_of(team).await?.is_none() {
                    missed.push(text(&team["name"]));
                }
            }
        }
        Ok(missed)
    }
}

#[async_trait]
impl RepositoryClient for Gitea {
    async fn open_pulls(&self) -> Result<Vec<OpenPull>> {
        // An empty repository, or one that takes no pull requests, gives 404.
        match self.0.open_pulls().await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                self.0.http.get(self.0.root.clone()).await.map(|_| Vec::new())
            }
            listed => listed,
        }
    }

    async fn file(&self, path: &str, branch: &str) -> Result<Option<Vec<u8>>> {
        self.0.file(path, branch).await
    }

    async fn role_of(&self, person: &Person) -> Result<Role> {
        let reply =
            self.0.http.read(Method::GET, self.0.at(&["collaborators", &person.name, "permission"]), None).await?;
        match reply.status {
            403 => self.role_by_lists(person).await,
            404 => Ok(Role::Reader),
            _ => Ok(role_named(&reply.json()?["permission"])),
        }
    }

    async fn status(&self, commit: &str) -> Result<Option<CommitStatus>> {
        self.0.status(commit).await
    }

    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<Option<String>> {
        self.0.set_status(commit, status).await
    }

    async fn hooks(&self, of_owner: bool) -> Result<Option<Vec<Hook>>> {
        self.0.hooks(of_owner, &EVENTS_NEEDED).await
    }

    /// The secret of a hook cannot be changed, so the hook is made anew.
    async fn set_hook(&self, of_owner: bool, old: Option<&str>, url: &str, secret: &str) -> Result<()> {
        let config = json!({"url": url, "content_type": "json", "secret": secret});
        let hook = json!({"type": "gitea", "active": true, "events": EVENTS_TO_ASK_FOR, "config": config});
        self.0.http.submit(Method::POST, self.0.hooks_url(of_owner), &hook).await?;
        match old {
            Some(id) => self.0.http.delete(extended(&self.0.hooks_url(of_owner), [id])).await,
            None => Ok(()),
        }
    }

    async fn missing_permissions(&self) -> Result<Vec<String>> {
        let api = &self.0;
        let permissions = api.http.get(api.root.clone()).await?["permissions"].take();
        let missed = if permissions["admin"] == true { Vec::new() } else { self.missed_teams().await? };
        let of_teams = format!(
            "the scope read:organization or a place in the teams whose writers it takes for readers ({})",
            missed.join(", ")
        );
        let probes = [
            (permissions["push"] != true, "write access to the repository"),
            (api.is_forbidden(api.at(&["pulls", "0", "reviews"])).await?, "the scope write:repository"),
            (api.is_forbidden(api.at(&["issues", "0", "comments"])).await?, "the scope write:issue"),
            (!missed.is_empty(), &of_teams),
        ];
        Ok(probes.into_iter().filter(|(lacks, _)| *lacks).map(|(_, what)| what.to_owned()).collect())
    }
}

fn role_of_team(team: &Value) -> Role {
    match role_named(&team["permission"]) {
        Role::Maintainer => Role::Maintainer,
        _ => role_named(&team["units_map"]["repo.code"]).min(Role::Writer),
    }
}

fn role_named(permission: &Value) -> Role {
    match permission.as_str() {
        Some("owner" | "admin") => Role::Maintainer,
        Some("write") => Role::Writer,
        _ => Role::Reader,
    }
}
