//! What we ask of a forge. Each kind of forge has a file here with its [`Client`] and its [`Profile`].

mod app_tokens;
mod gitea;
mod github;
mod github_identity;
mod github_style;
mod gitlab;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::publication::{Comment, Event};
use reviewfleet_domain::remote::is_commit_id;
use reviewfleet_domain::{Error, ErrorKind, Result};
use secrecy::SecretString;
use serde_json::Value;

pub(crate) use self::app_tokens::AppTokens;
use crate::address::{Address, extended};
use crate::http::{Http, Reply};
use crate::own_posts::OwnPosts;
use crate::settings::{Credential, Site};
use crate::{Details, Kind};

pub(crate) struct Review<'a> {
    pub identity: &'a str,
    pub commit: &'a str,
    pub event: Event,
    pub body: &'a str,
    pub comments: &'a [Comment],
}

pub(crate) enum ReviewOutcome {
    Posted {
        url: String,
    },
    /// We may not approve, or request changes.
    EventRefused(Reply),
    /// The review was refused, most likely because of its comments.
    Refused(Reply),
}

/// A forge's API for one pull request.
#[async_trait]
pub(crate) trait Client: Send + Sync {
    async fn details(&self) -> Result<Details>;
    /// The current diffs of these files. A diff that the forge refuses to give is left out.
    async fn diffs(&self, paths: &HashSet<&str>) -> Result<Vec<FileDiff>>;
    async fn own_posts(&self, identity: &str) -> Result<OwnPosts>;
    /// Whatever happens, the body is not visible before the comments and the event are.
    async fn review(&self, review: &Review<'_>) -> Result<ReviewOutcome>;
    async fn comment(&self, body: &str) -> Result<()>;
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

pub(crate) async fn token(address: &Address, app_tokens: &AppTokens) -> Result<Option<SecretString>> {
    match &address.site.credential {
        None => Ok(None),
        Some(Credential::Token(token)) => Ok(Some(token.clone())),
        Some(Credential::App { id, key }) => {
            let mint = async { github_identity::App::new(&address.site, id, key)?.token(&address.repository).await };
            app_tokens.get(address.repository_url(), mint).await.map(Some)
        }
    }
}

/// The name under which our posts appear.
pub(crate) async fn identity(site: &Arc<Site>) -> Result<String> {
    let http = match &site.credential {
        Some(Credential::App { id, key }) => return github_identity::App::new(site, id, key)?.login().await,
        Some(Credential::Token(token)) => Http::new(site, Some(token.clone()))?,
        None => Http::new(site, None)?,
    };
    match site.kind {
        Kind::Github => github_identity::of_token(&http).await,
        kind => required(&http.get(extended(&site.api, ["user"])).await?[kind.profile().login_field], "user name"),
    }
}

/// A string or a number as text. Anything else gives an empty string.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn required(value: &Value, what: &str) -> Result<String> {
    Some(text(value))
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Error::config(format!("the forge's reply has no {what}; check its kind, url and api_url")))
}

/// A new merge request has no commits until GitLab has worked out its diff.
fn commit(value: &Value) -> Result<String> {
    let message = "the forge does not name the pull request's commits yet; check that it has some, and try again";
    Some(text(value)).filter(|id| is_commit_id(id)).ok_or_else(|| Error::new(ErrorKind::Unavailable, message))
}

/// Reads a list of changed files until it has the wanted ones. `fields` name the path, the old path and the hunks.
async fn listed_diffs(http: &Http, url: url::Url, paths: &HashSet<&str>, fields: [&str; 3]) -> Result<Vec<FileDiff>> {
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
