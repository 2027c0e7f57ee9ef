//! Which forges there are, and which credential belongs to each.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use jsonwebtoken::EncodingKey;
use reviewfleet_domain::{Error, Result};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use crate::address::extended;
use crate::client::AppTokens;

/// The forges that need no settings.
const PUBLIC: [(&str, Kind, &str); 3] = [
    ("github", Kind::Github, "https://github.com"),
    ("gitlab", Kind::Gitlab, "https://gitlab.com"),
    ("codeberg", Kind::Gitea, "https://codeberg.org"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Github,
    Gitlab,
    #[serde(alias = "forgejo")]
    Gitea,
}

/// One `[forges.NAME]` table.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ForgeSettings {
    /// `forgejo` means `gitea`. Optional for the three public hosts.
    pub kind: Option<Kind>,
    /// The web root, with any port and path. Optional if NAME is `github`, `gitlab` or `codeberg`.
    pub url: Option<String>,
    /// The API's root. Default: `api.HOST` on github.com and ghe.com, else `/api/v3` (GitHub), `/api/v4` (GitLab) or
    /// `/api/v1` (Gitea) below `url`
    pub api_url: Option<String>,
    /// An access token.
    #[schemars(with = "Option<String>", extend("writeOnly" = true))]
    pub token: Option<SecretString>,
    /// A GitHub App, in place of a token.
    pub app_id: Option<String>,
    /// The text of its `.pem` file.
    #[schemars(with = "Option<String>", extend("writeOnly" = true))]
    pub app_private_key: Option<SecretString>,
    /// Lets the forge wake the [bot](fleet/bot.md) at `/hooks/NAME`.
    #[schemars(with = "Option<String>", extend("writeOnly" = true))]
    pub webhook_secret: Option<SecretString>,
}

/// A forge whose settings have been checked.
pub(crate) struct Site {
    /// Its name in the settings. Empty for a forge that only the environment names.
    pub name: String,
    pub kind: Kind,
    pub web: Url,
    pub api: Url,
    pub credential: Option<Credential>,
    /// The setting or variable that supplies the credential, for error messages.
    pub source: String,
    pub webhook_secret: Option<SecretString>,
    pub cache: SiteCache,
}

/// What is costly to get, and is therefore shared by all requests to one forge.
#[derive(Default)]
pub(crate) struct SiteCache {
    pub connections: OnceLock<reqwest::Client>,
    pub identity: tokio::sync::OnceCell<String>,
    pub app_tokens: AppTokens,
}

impl Site {
    fn new(kind: Kind, web: Url, api: Option<Url>, credential: Option<Credential>, source: String) -> Self {
        let (api, cache) = (api.unwrap_or_else(|| usual_api(kind, &web)), SiteCache::default());
        Self { name: String::new(), kind, web, api, credential, source, webhook_secret: None, cache }
    }

    pub fn is_app(&self) -> bool {
        matches!(self.credential, Some(Credential::App { .. }))
    }
}

pub(crate) enum Credential {
    Token(SecretString),
    App { id: String, key: EncodingKey },
}

/// The operator's forges come first, then those that the environment names, then the public ones.
pub(crate) fn sites(
    named: &BTreeMap<String, ForgeSettings>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Vec<Site>> {
    let mut sites: Vec<Site> = Vec::new();
    for (name, settings) in named {
        let site = configured(name, settings)?;
        if sites.iter().any(|other| other.web == site.web) {
            return Err(Error::config(format!("forges.{name}.url is the url of another forge too; keep one of them")));
        }
        sites.push(site);
    }
    let public = PUBLIC.map(|(name, ..)| configured(name, &ForgeSettings::default()));
    for site in from_environment(&|name| non_blank(variable(name).as_deref()))?.into_iter().map(Ok).chain(public) {
        let site = site?;
        match sites.iter_mut().find(|known| known.web == site.web) {
            None => sites.push(site),
            Some(known) if known.credential.is_none() && site.credential.is_some() && known.kind == site.kind => {
                (known.credential, known.source) = (site.credential, site.source);
            }
            Some(_) => {}
        }
    }
    Ok(sites)
}

fn configured(name: &str, settings: &ForgeSettings) -> Result<Site> {
    let key = |field: &str| format!("forges.{name}.{field}");
    // The kind does not imply a URL, or a forgotten `url` would send a company's token to the public forge.
    let public_url = PUBLIC.iter().find(|(public, ..)| *public == name).map(|(.., url)| (*url).to_owned());
    let url =
        non_blank(settings.url.as_deref()).or(public_url.filter(|_| non_blank(settings.api_url.as_deref()).is_none()));
    let url = url.ok_or_else(|| Error::config(format!("set {} to the forge's web address", key("url"))))?;
    let web = root_url(&url, &key("url"))?;
    let public_kind = PUBLIC.iter().find(|(.., url)| web.as_str().trim_end_matches('/') == *url).map(|known| known.1);
    let kind = settings.kind.or(public_kind);
    let kind = kind.ok_or_else(|| Error::config(format!("set {} to github, gitlab, gitea or forgejo", key("kind"))))?;
    let api = non_blank(settings.api_url.as_deref()).map(|url| root_url(&url, &key("api_url"))).transpose()?;

    let secret = |value: &Option<SecretString>| non_blank(value.as_ref().map(ExposeSecret::expose_secret));
    let parts = [secret(&settings.token), non_blank(settings.app_id.as_deref()), secret(&settings.app_private_key)];
    let (credential, source) = match parts {
        [text, None, None] => (text.map(|text| token(text, &key("token"))).transpose()?, key("token")),
        [None, Some(id), Some(pem)] if kind == Kind::Github => {
            // A key that has passed through a one-line variable has its line breaks spelled out.
            let pem = EncodingKey::from_rsa_pem(pem.replace("\\n", "\n").as_bytes()).map_err(|_| {
                Error::config(format!("set {} to the text of the App's .pem file", key("app_private_key")))
            })?;
            (Some(Credential::App { id, key: pem }), format!("{} and app_private_key", key("app_id")))
        }
        _ => {
            let choice = "takes either token or, on GitHub only, both app_id and app_private_key";
            return Err(Error::config(format!("forges.{name} {choice}")));
        }
    };
    let webhook_secret = secret(&settings.webhook_secret).map(SecretString::from);
    Ok(Site { name: name.to_owned(), webhook_secret, ..Site::new(kind, web, api, credential, source) })
}

/// In CI, the token is for the server that runs the job, and so it is not for the public forge.
fn from_environment(variable: &dyn Fn(&str) -> Option<String>) -> Result<Vec<Site>> {
    let is_set = |name: &str| variable(name).is_some_and(|value| value == "true");
    // Gitea and Forgejo give their jobs the variables of GitHub Actions.
    let actions = if is_set("GITEA_ACTIONS") || is_set("FORGEJO_ACTIONS") { Kind::Gitea } else { Kind::Github };
    let families = [
        (
            PUBLIC[0],
            &["GITHUB_TOKEN", "GH_TOKEN"][..],
            actions,
            ["GITHUB_ACTIONS", "GITHUB_SERVER_URL", "GITHUB_API_URL"],
        ),
        (PUBLIC[1], &["GITLAB_TOKEN"][..], Kind::Gitlab, ["GITLAB_CI", "CI_SERVER_URL", "CI_API_V4_URL"]),
    ];
    let mut sites = Vec::new();
    for ((_, public_kind, public_url), tokens, ci_kind, [in_ci, server, api]) in families {
        let (kind, web, api) = match variable(server).filter(|_| is_set(in_ci)) {
            Some(url) => (ci_kind, root_url(&url, server)?, variable(api).map(|url| root_url(&url, api)).transpose()?),
            None => (public_kind, root_url(public_url, server)?, None),
        };
        let found = tokens.iter().find_map(|name| Some((*name, variable(name)?)));
        let source = found.as_ref().map_or(tokens[0], |(name, _)| name).to_owned();
        let credential = found.map(|(name, text)| token(text, name)).transpose()?;
        sites.push(Site::new(kind, web, api, credential, source));
    }
    Ok(sites)
}

fn non_blank(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn token(text: String, source: &str) -> Result<Credential> {
    if !text.chars().all(|c| c.is_ascii_graphic()) {
        return Err(Error::config(format!("{source} holds a space or a character that no token has; copy it again")));
    }
    Ok(Credential::Token(text.into()))
}

fn root_url(text: &str, source: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        let extras = [url.password(), url.query(), url.fragment()];
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && extras.iter().all(Option::is_none)
    };
    // The text is not repeated, since it may hold a password.
    Url::parse(text.trim_end_matches('/')).ok().filter(is_plain).ok_or_else(|| {
        Error::config(format!("{source} must be a URL with no user or query, such as https://git.example.com"))
    })
}

fn usual_api(kind: Kind, web: &Url) -> Url {
    match kind {
        Kind::Github if is_github_cloud(web) => {
            let host = format!("{}://api.{}", web.scheme(), web.authority());
            Url::parse(&host).unwrap_or_else(|_| web.clone())
        }
        Kind::Github => extended(web, ["api", "v3"]),
        Kind::Gitlab => extended(web, ["api", "v4"]),
        Kind::Gitea => extended(web, ["api", "v1"]),
    }
}

pub(crate) fn is_github_cloud(web: &Url) -> bool {
    web.domain().is_some_and(|host| host == "github.com" || host.ends_with(".ghe.com"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A line for each forge that has a token.
    fn tokens(named: Value, variables: &str) -> Result<Vec<String>> {
        let variables: BTreeMap<_, _> = variables.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        let sites =
            sites(&serde_json::from_value(named).unwrap(), |name| variables.get(name).map(|&text| text.into()))?;
        let line = |site: &Site| match &site.credential {
            Some(Credential::Token(token)) => Some(format!("{} {} {}", token.expose_secret(), site.kind, site.api)),
            _ => None,
        };
        Ok(sites.iter().filter_map(line).collect())
    }

    #[test]
    fn a_token_belongs_to_one_forge() {
        let none = || json!({});
        let work = |kind, url| json!({"work": {"kind": kind, "url": url, "token": "w"}});
        let actions = "GITHUB_TOKEN=a GITHUB_ACTIONS=true GITHUB_SERVER_URL=https://x.test";
        let cases = [
            (none(), "GITHUB_TOKEN=a GH_TOKEN=b", "a github https://api.github.com/"),
            (none(), "GITHUB_TOKEN= GH_TOKEN=b", "b github https://api.github.com/"),
            (none(), "GITHUB_TOKEN=a GITHUB_SERVER_URL=https://x.test", "a github https://api.github.com/"),
            (none(), actions, "a github https://x.test/api/v3"),
            (none(), &format!("{actions} FORGEJO_ACTIONS=true"), "a gitea https://x.test/api/v1"),
            (none(), "GITLAB_TOKEN=a", "a gitlab https://gitlab.com/api/v4"),
            (
                none(),
                "GITLAB_TOKEN=a GITLAB_CI=true CI_SERVER_URL=https://x.test/l",
                "a gitlab https://x.test/l/api/v4",
            ),
            (json!({"github": {"token": "w"}}), "GITHUB_TOKEN=a", "w github https://api.github.com/"),
            (json!({"codeberg": {"token": "w"}}), "", "w gitea https://codeberg.org/api/v1"),
            (
                json!({"x": {"kind": "github", "url": "https://x.test"}}),
                "GH_TOKEN=b",
                "b github https://api.github.com/",
            ),
            (json!({"x": {"kind": "github", "url": "https://x.test/"}}), actions, "a github https://x.test/api/v3"),
            (work("github", "https://x.ghe.com"), "", "w github https://api.x.ghe.com/"),
            (work("forgejo", "http://x.test:3000/git/"), "", "w gitea http://x.test:3000/git/api/v1"),
        ];
        for (named, variables, expected) in cases {
            assert_eq!(tokens(named.clone(), variables).unwrap(), [expected], "{named} {variables}");
        }
    }

    #[test]
    fn a_wrong_setting_is_named_and_not_repeated() {
        let cases = [
            (json!({"x": {"kind": "github", "token": "hidden"}}), "forges.x.url"),
            (json!({"github": {"api_url": "https://x.test/api/v3", "token": "hidden"}}), "forges.github.url"),
            (json!({"x": {"url": "https://x.test"}}), "forges.x.kind"),
            (json!({"x": {"kind": "gitea", "url": "x.test"}}), "forges.x.url"),
            (json!({"x": {"kind": "gitea", "url": "https://hidden@x.test"}}), "forges.x.url"),
            (json!({"github": {"token": "hidden\nhidden"}}), "forges.github.token"),
            (json!({"github": {"app_id": "7"}}), "both app_id and app_private_key"),
            (json!({"gitlab": {"app_id": "7", "app_private_key": "hidden"}}), "on GitHub only"),
            (json!({"github": {"app_id": "7", "app_private_key": "hidden"}}), "forges.github.app_private_key"),
            (json!({"github": {}, "x": {"url": "https://github.com"}}), "another forge"),
        ];
        for (named, expected) in cases {
            let message = tokens(named, "").unwrap_err().message;
            assert!(message.contains(expected) && !message.contains("hidden"), "{message}");
        }
    }
}
