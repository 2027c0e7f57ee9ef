//! Webhooks: registering ours, and reading which pull request a delivery names. Nothing else in a delivery is believed.

use aws_lc_rs::{constant_time, hmac};
use reqwest::header::HeaderMap;
use reviewfleet_domain::{Error, ErrorKind, Result};
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use crate::address::Address;
use crate::client::{self, Hook, items, text};
use crate::marker::Marker;
use crate::settings::Site;
use crate::{Forges, Kind, PullRequest, Repository, http};

#[derive(Clone)]
pub enum HookEvent {
    Changed(PullRequest),
    /// Someone with the right to has asked for our check to run again.
    Rerun(PullRequest),
    MergeQueue(Repository),
    /// A pipeline that names no merge request has started for this commit, and does not have our status yet.
    Pipeline(Repository, String),
}

pub enum Delivery {
    /// The forge is unknown, it has no secret, or the signature is wrong.
    Unsigned,
    NotJson,
    /// There are none if it is about something else.
    Events(Vec<HookEvent>),
}

impl Forges {
    /// Does no I/O.
    pub fn read_delivery(&self, forge: &str, headers: &HeaderMap, body: &[u8]) -> Delivery {
        let Some(site) = self.named(forge).ok().filter(|site| is_signed(site, headers, body)) else {
            return Delivery::Unsigned;
        };
        let Ok(event) = serde_json::from_slice::<Value>(body) else { return Delivery::NotJson };
        let name = event["repository"]["full_name"].as_str().or(event["project"]["path_with_namespace"].as_str());
        let repository = name.and_then(|name| Address::of_repository(site, name)).map(|address| Repository { address });
        Delivery::Events(repository.map(|repository| events_in(&repository, &event)).unwrap_or_default())
    }

    /// Sends an unsigned delivery to the address of a forge's hook, which only a coordinator answers with 401.
    pub async fn probe_hook(&self, forge: &str, public_url: &str) -> Result<()> {
        let url = hook_url(public_url, &self.named(forge)?.name)?;
        let problem = match http::client_for(&url)?.post(url.clone()).body("{}").send().await {
            Ok(reply) if reply.status() == 401 => return Ok(()),
            Ok(reply) => format!("it answers {}", reply.status().as_u16()),
            Err(error) => http::cause(&error),
        };
        let remedy = "start a coordinator with `bot.repositories`, and check `public_url`";
        Err(Error::new(ErrorKind::Unavailable, format!("no bot takes deliveries at {url} ({problem}); {remedy}")))
    }
}

impl Repository {
    /// Registers our webhook in place of any with the same address, and says where. With `for_owner` it covers all of
    /// the owner's repositories, if the forge and the account allow that.
    pub async fn install_hook(&self, public_url: &str, for_owner: bool) -> Result<String> {
        let site = &self.address.site;
        let (url, secret) = (hook_url(public_url, &site.name)?, secret(site)?);
        self.with_deadline(async {
            let client = client::connect(&self.address).await?;
            let owners = if for_owner { client.hooks(true).await? } else { None };
            let (is_owners, before) = match owners {
                Some(hooks) => (true, hooks),
                None => (false, client.hooks(false).await?.ok_or_else(|| self.may_not_see_hooks())?),
            };
            let old = before.iter().find(|hook| hook.url == url.as_str()).map(|hook| hook.id.as_str());
            client.set_hook(is_owners, old, url.as_str(), secret).await?;
            let own_url = self.url();
            Ok(own_url.rsplit_once('/').filter(|_| is_owners).map_or(&*own_url, |(owner, _)| owner).to_owned())
        })
        .await
    }

    /// Says how our webhook stands, and fails with what it lacks.
    pub async fn check_hook(&self, public_url: &str) -> Result<&'static str> {
        let site = &self.address.site;
        let url = secret(site).and_then(|_| hook_url(public_url, &site.name))?;
        let (own, owners) = self
            .with_deadline(async {
                let client = client::connect(&self.address).await?;
                futures::try_join!(client.hooks(false), client.hooks(true))
            })
            .await?;
        let hooks: Vec<&Hook> = own.iter().chain(&owners).flatten().filter(|hook| hook.url == url.as_str()).collect();
        let remedy = if site.is_app() { "mend it in the App's settings" } else { "run `reviewfleet bot install`" };
        match hooks.iter().min_by_key(|hook| hook.lacks.len()) {
            Some(hook) if hook.lacks.is_empty() => Ok("its webhook is registered"),
            Some(hook) => Err(Error::config(format!("its webhook lacks {}; {remedy}", hook.lacks.join(", ")))),
            None if own.is_none() => Ok("its webhook was not checked, since only an administrator can see one"),
            None => Err(Error::config(format!("this account sees no webhook for {url}; {remedy}"))),
        }
    }

    fn may_not_see_hooks(&self) -> Error {
        let (url, source) = (self.url(), &self.address.site.source);
        let remedy = format!("for this one command, set {source} to an administrator's token");
        Error::new(ErrorKind::Auth, format!("this account may not manage the webhooks of {url}; {remedy}"))
    }
}

pub(crate) fn hook_url(public_url: &str, forge: &str) -> Result<Url> {
    if forge.is_empty() {
        return Err(Error::config("a webhook needs its forge to have a [forges.NAME] in the settings"));
    }
    let root = Url::parse(public_url)
        .map_err(|_| Error::config("set `public_url` to the address at which the forge reaches the coordinator"))?;
    Ok(crate::address::extended(&root, ["hooks", forge]))
}

fn secret(site: &Site) -> Result<&str> {
    let remedy =
        || format!("set forges.{}.webhook_secret to a random text, such as `reviewfleet token` prints", site.name);
    site.webhook_secret.as_ref().map(ExposeSecret::expose_secret).ok_or_else(|| Error::config(remedy()))
}

fn is_signed(site: &Site, headers: &HeaderMap, body: &[u8]) -> bool {
    let Ok(secret) = secret(site) else { return false };
    let header = |name: &str| headers.get(name).map_or(&[][..], |value| value.as_bytes());
    let signs = |hex: &[u8]| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        hex::decode(hex).is_ok_and(|signature| hmac::verify(&key, body, &signature).is_ok())
    };
    match site.kind {
        // GitLab sends the secret itself.
        Kind::Gitlab => constant_time::verify_slices_are_equal(header("x-gitlab-token"), secret.as_bytes()).is_ok(),
        Kind::Gitea if signs(header("x-gitea-signature")) => true,
        Kind::Github | Kind::Gitea => header("x-hub-signature-256").strip_prefix(b"sha256=").is_some_and(signs),
    }
}

fn events_in(repository: &Repository, event: &Value) -> Vec<HookEvent> {
    let pull =
        |number: &Value| text(number).parse().ok().filter(|number| *number > 0).map(|number| repository.pull(number));
    let bodies = [
        &event["comment"]["body"],
        &event["review"]["body"],
        &event["review"]["content"],
        &event["object_attributes"]["note"],
    ];
    // Our own posts come back as events.
    if bodies.iter().any(|body| Marker::of(&text(body)).is_some()) {
        return Vec::new();
    }
    // The check of a merge queue's commit has the number 0.
    let is_rerun = event["action"] == "rerequested";
    if event["merge_group"].is_object() || (is_rerun && event["check_run"]["external_id"] == "0") {
        return vec![HookEvent::MergeQueue(repository.clone())];
    }
    if is_rerun {
        // The lists of pull requests are empty for a fork, so a check carries its own number.
        let of_suite = items(&event["check_suite"]["pull_requests"]).iter().map(|pull| &pull["number"]);
        return of_suite.chain([&event["check_run"]["external_id"]]).filter_map(pull).map(HookEvent::Rerun).collect();
    }
    if event["object_kind"] == "pipeline" && event["merge_request"].is_null() {
        return vec![HookEvent::Pipeline(repository.clone(), text(&event["object_attributes"]["sha"]))];
    }
    let numbers = [
        Some(&event["pull_request"]["number"]),
        event["issue"]["pull_request"].is_object().then(|| &event["issue"]["number"]),
        Some(&event["merge_request"]["iid"]),
        (event["object_kind"] == "merge_request").then(|| &event["object_attributes"]["iid"]),
    ];
    numbers.into_iter().flatten().find_map(pull).map(HookEvent::Changed).into_iter().collect()
}
