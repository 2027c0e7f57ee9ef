//! What we ask of a forge. Each kind of forge has a folder here with its two clients and its [`Profile`].

mod app_tokens;
mod gitea;
mod github;
mod github_style;
mod gitlab;
mod values;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::publication::{Comment, CommitStatus, Event};
use reviewfleet_domain::{Error, ErrorKind, Result};
use secrecy::SecretString;
use url::Url;

pub(crate) use self::app_tokens::AppTokens;
use self::github::identity::App;
pub(crate) use self::values::{items, required, text};
use crate::address::{Address, extended};
use crate::http::{Http, Reply};
use crate::own_posts::{Post, Posts};
use crate::settings::{Credential, Site};
use crate::{Details, Kind, OpenPull, Person, QueueEntry, Role, plan};

/// The name of our check or commit status.
const STATUS_NAME: &str = "reviewfleet";

pub(crate) struct Review<'a> {
    pub identity: &'a str,
    pub commit: &'a str,
    pub event: Event,
    pub body: &'a str,
    pub comments: &'a [Comment],
}

pub(crate) enum ReviewOutcome {
    Posted,
    /// We may not approve or request changes, or a comment cannot be placed.
    Refused(Reply),
}

pub(crate) struct Hook {
    pub id: String,
    pub url: String,
    /// The events that it does not send, and whatever else keeps it from working.
    pub lacks: Vec<String>,
}

/// A forge's API for one pull request.
#[async_trait]
pub(crate) trait Client: RepositoryClient {
    async fn details(&self) -> Result<Details>;
    /// The current diffs of these files. A diff that the forge refuses to give is left out.
    async fn diffs(&self, paths: &HashSet<&str>) -> Result<Vec<FileDiff>>;
    /// Without `everyones`, other people's posts may be left out.
    async fn posts(&self, identity: &str, everyones: bool) -> Result<Posts>;
    async fn review(&self, review: &Review<'_>) -> Result<ReviewOutcome>;
    /// Returns its URL.
    async fn comment(&self, body: &str) -> Result<String>;
    /// Adds to the thread of a comment on a line.
    async fn reply(&self, to: &Post, body: &str) -> Result<Reply>;
    async fn edit(&self, comment: &Post, body: &str) -> Result<()>;
    /// Deletes a comment that is on no line.
    async fn delete(&self, comment: &Post) -> Result<()>;
    async fn react(&self, comment: &Post) -> Result<Reply>;
    /// Resolves or reopens the threads of these comments, as far as the forge allows it.
    async fn set_resolved(&self, _threads: &[(&Post, bool)]) -> Result<()> {
        Ok(())
    }
    /// Deletes a draft of ours, or on Gitea any review of ours. We make no drafts on GitLab.
    async fn discard(&self, _draft: &str) -> Result<()> {
        Ok(())
    }
    async fn withdraw(&self, request: &str, message: &str) -> Result<Reply>;
    /// Where an approval is a review, it is dismissed as a request for changes is.
    async fn withdraw_approval(&self, approval: &str, message: &str) -> Result<Reply> {
        self.withdraw(approval, message).await
    }
}

/// A forge's API for one repository.
#[async_trait]
pub(crate) trait RepositoryClient: Send + Sync {
    async fn open_pulls(&self) -> Result<Vec<OpenPull>>;
    async fn file(&self, path: &str, branch: &str) -> Result<Option<Vec<u8>>>;
    async fn role_of(&self, person: &Person) -> Result<Role>;
    /// For a forge whose posts do not say so themselves.
    async fn is_bot(&self, _person: &Person) -> Result<bool> {
        Ok(false)
    }
    /// `None` too if we may not read statuses.
    async fn status(&self, commit: &str) -> Result<Option<CommitStatus>>;
    /// Returns the forge's words if it refuses.
    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<Option<String>>;
    async fn merge_queue(&self) -> Result<Vec<QueueEntry>> {
        Ok(Vec::new())
    }
    /// Those of the repository, or of the organisation or group that owns it. `None` if we may not see them.
    async fn hooks(&self, of_owner: bool) -> Result<Option<Vec<Hook>>>;
    /// Registers a hook, in place of the one with the id `old`.
    async fn set_hook(&self, of_owner: bool, old: Option<&str>, url: &str, secret: &str) -> Result<()>;
    async fn missing_permissions(&self) -> Result<Vec<String>>;
}

/// The facts about one kind of forge that code outside its client needs.
pub(crate) struct Profile {
    pub connect: fn(Http, &Address) -> Box<dyn Client>,
    /// What stands between the repository and the number in a pull request's URL.
    pub pull_path: &'static str,
    /// The folder under `refs/` that holds the heads of pull requests.
    pub ref_folder: &'static str,
    /// The user name that git sends with a token.
    pub git_user: &'static str,
    /// The header that carries a token, and what precedes the token in it.
    pub token_header: (&'static str, &'static str),
    /// The rights that a token needs in order to publish.
    pub token_rights: &'static str,
    pub status_rights: &'static str,
    pub has_merge_queues: bool,
    /// The path and the query of the list of the account's repositories, and the field that names one.
    pub own_repositories: [&'static str; 3],
    /// The field of `GET /user` that names the account.
    pub login_field: &'static str,
    /// The query that asks for the largest page of a list.
    pub page_size: &'static str,
    /// The forges count characters, so a limit in bytes is on the safe side.
    pub max_body_bytes: usize,
    /// The info string of a code block that one click commits in place of so many lines, if the forge has those.
    pub suggestion: fn(usize) -> Option<String>,
}

impl Kind {
    pub(crate) fn profile(self) -> &'static Profile {
        match self {
            Self::Github => &github::PROFILE,
            Self::Gitlab => &gitlab::PROFILE,
            Self::Gitea => &gitea::PROFILE,
        }
    }
}

pub(crate) async fn connect(address: &Address) -> Result<Box<dyn Client>> {
    Ok((address.site.kind.profile().connect)(Http::new(&address.site, token(address).await?)?, address))
}

pub(crate) async fn token(address: &Address) -> Result<Option<SecretString>> {
    let site = &address.site;
    match &site.credential {
        None => Ok(None),
        Some(Credential::Token(token)) => Ok(Some(token.clone())),
        Some(Credential::App { .. }) => {
            let mint = async { App::of(site)?.token(&address.repository).await };
            site.cache.app_tokens.get(address.repository_url(), mint).await.map(Some)
        }
    }
}

/// The name under which our posts appear.
pub(crate) async fn identity(site: &Arc<Site>) -> Result<String> {
    let ask = || async {
        match site.kind {
            _ if site.is_app() => App::of(site)?.login().await,
            Kind::Github => github::identity::of_token(&as_account(site)?).await,
            kind => {
                let user = as_account(site)?.get(extended(&site.api, ["user"])).await?;
                required(&user[kind.profile().login_field], "user name")
            }
        }
    };
    site.cache.identity.get_or_try_init(ask).await.cloned()
}

/// Their owners and names, without those that are archived.
pub(crate) async fn reachable_repositories(site: &Arc<Site>) -> Result<Vec<String>> {
    let [path, query, name] = site.kind.profile().own_repositories;
    let listed = match site.is_app() {
        true => App::of(site)?.repositories().await?,
        false => as_account(site)?.list(with_query(extended(&site.api, path.split('/')), query)).await?,
    };
    Ok(listed
        .iter()
        .filter(|repository| repository["archived"] != true)
        .map(|repository| text(&repository[name]))
        .collect())
}

pub(crate) async fn show_status(address: &Address, commit: &str, status: &CommitStatus) -> Result<()> {
    let (client, status) = (connect(address).await?, &plan::portable(status));
    if plan::is_shown(status, client.status(commit).await?.as_ref()) {
        return Ok(());
    }
    client.set_status(commit, status).await?.map_or(Ok(()), |refusal| {
        let (site, needs) = (&address.site, address.site.kind.profile().status_rights);
        Err(Error::new(
            ErrorKind::Auth,
            format!("{} refused a status ({refusal}); {} needs {needs}", site.web, site.source),
        ))
    })
}

fn as_account(site: &Arc<Site>) -> Result<Http> {
    Http::new(site, if let Some(Credential::Token(token)) = &site.credential { Some(token.clone()) } else { None })
}

fn with_query(mut url: Url, query: &str) -> Url {
    url.set_query(Some(query).filter(|query| !query.is_empty()));
    url
}

/// `None` if the forge will not show the list to us.
async fn list_if_allowed(http: &Http, url: Url) -> Result<Option<Vec<serde_json::Value>>> {
    match http.list(url).await {
        Err(error) if matches!(error.kind, ErrorKind::Auth | ErrorKind::NotFound) => Ok(None),
        listed => listed.map(Some),
    }
}

/// Reads a file from an endpoint that wraps it in JSON.
async fn file_at(http: &Http, mut url: Url, branch: &str) -> Result<Option<Vec<u8>>> {
    url.query_pairs_mut().append_pair("ref", branch);
    Ok(http.get_if_any(url).await?.map(|file| values::from_base64(&file["content"])))
}

/// Reads a list of changed files until it has the wanted ones. `fields` name the path, the old path and the hunks.
async fn listed_diffs(http: &Http, url: Url, paths: &HashSet<&str>, fields: [&str; 3]) -> Result<Vec<FileDiff>> {
    let [path, old_path, hunks] = fields;
    let (mut files, mut missing) = (Vec::new(), paths.clone());
    let listed = http.pages(url, |entries| {
        for entry in entries.iter().filter(|entry| missing.remove(text(&entry[path]).as_str())) {
            let patch = format!("--- a\n+++ a\n{}\n", text(&entry[hunks]).trim_end_matches('\n'));
            let parsed = reviewfleet_diff::parse_keeping_endings(patch.as_bytes()).unwrap_or_default().pop();
            let old_path = entry[old_path].as_str().map(str::to_owned);
            files.extend(parsed.map(|file| FileDiff { path: text(&entry[path]), old_path, ..file }));
        }
        !missing.is_empty()
    });
    match listed.await {
        // The pull request was just read, so these two kinds of error mean only that the forge refuses the diff.
        Err(error) if !matches!(error.kind, ErrorKind::Input | ErrorKind::NotFound) => Err(error),
        _ => Ok(files),
    }
}
