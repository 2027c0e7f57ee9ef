//! The tenants file: who may call, for which repositories, and at what daily cost. It holds only hashes of tokens.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::models::Models;
use reviewfleet_domain::remote::normalize_url;
use reviewfleet_domain::repositories::RepositoryPatterns;
use reviewfleet_domain::{Error, Result, text};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::access::{Caller, Permission};

const MAX_NAME_CHARS: usize = 63;

#[derive(Default)]
pub struct Tenants {
    by_hash: HashMap<String, Caller>,
    daily_caps: BTreeMap<String, AskedCaps>,
    /// Each tenant of the file, as the caller that the bot is there, and whether it has `pays_for_bot`.
    payers: Vec<(Caller, bool)>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    tenants: BTreeMap<String, Tenant>,
    overseers: BTreeMap<String, Overseer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tenant {
    repositories: Vec<String>,
    daily_cost: Option<f64>,
    daily_tokens: Option<u64>,
    #[serde(default)]
    pays_for_bot: bool,
    #[serde(default)]
    tokens: BTreeMap<String, Token>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Token {
    sha256: Vec<String>,
    permissions: Vec<Permission>,
    repositories: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Overseer {
    sha256: Vec<String>,
}

pub fn hash_of(token: &str) -> String {
    format!("{:x}", Sha256::digest(token))
}

impl Tenants {
    /// `operator_token` has every permission, for the tenant `default`.
    pub fn parse(file: &str, operator_token: Option<&str>, models: &Models) -> Result<Self> {
        let file = text::as_typed(file);
        let File { tenants, overseers } = toml::from_str(&file).map_err(|error| {
            // The parser's own message quotes the line or the value, where someone may have put a token by mistake.
            let line = text::line_of(&file, error.span());
            let problem: Vec<&str> = error.message().split('"').step_by(2).collect();
            Error::config(format!("line {line}: {}", problem.join("…")))
        })?;
        let mut all = Self::default();
        for (name, tenant) in tenants {
            all.add_tenant(&name, tenant, models)
                .map_err(|problem| Error::config(format!("in [tenants.{}]: {problem}", text::one_line(&name, 64))))?;
        }
        if let Some(token) = operator_token {
            let operator = Caller::operator("operator");
            let daily_cap = *all.daily_caps.entry(operator.tenant.clone()).or_default();
            all.admit(&[hash_of(token)], Caller { daily_cap, ..operator }).map_err(Error::config)?;
        }
        let overseen = Arc::new(all.daily_caps.clone());
        for (name, Overseer { sha256 }) in overseers {
            let overseer = Caller { name, overseen: Some(Arc::clone(&overseen)), ..Caller::default() };
            all.admit(&sha256, overseer).map_err(|problem| Error::config(format!("in [overseers]: {problem}")))?;
        }
        Ok(all)
    }

    fn add_tenant(&mut self, name: &str, tenant: Tenant, models: &Models) -> std::result::Result<(), String> {
        check_name(name)?;
        if tenant.daily_cost.is_some_and(|cost| cost.is_nan() || cost < 0.0) {
            return Err("`daily_cost` must be a number of dollars, 0 or more".into());
        }
        let unpriced = models.main.iter().chain(models.named.values()).find(|model| !model.has_prices());
        if let Some(model) = unpriced.filter(|_| tenant.daily_cost.is_some()) {
            let remedy = "set its `input_price` and `output_price`, or cap `daily_tokens` instead";
            return Err(format!("`daily_cost` needs the prices of `{}`; {remedy}", model.name));
        }
        let daily_cap = AskedCaps { max_cost: tenant.daily_cost, max_tokens: tenant.daily_tokens };
        self.daily_caps.insert(name.to_owned(), daily_cap);
        // A patch that names no repository is only its sender's own text.
        let own = Repositories::new(&tenant.repositories, true)?;
        let payer = Caller { tenant: name.into(), repositories: vec![own.clone()], daily_cap, ..Caller::operator("") };
        self.payers.push((payer, tenant.pays_for_bot));
        for (holder, Token { sha256, permissions, repositories }) in tenant.tokens {
            let narrower = repositories.map(|patterns| Repositories::new(&patterns, false)).transpose()?;
            let repositories = [own.clone()].into_iter().chain(narrower).collect();
            let caller =
                Caller { tenant: name.into(), name: holder, permissions, repositories, daily_cap, ..Caller::default() };
            self.admit(&sha256, caller)?;
        }
        Ok(())
    }

    fn admit(&mut self, hashes: &[String], caller: Caller) -> std::result::Result<(), String> {
        check_name(&caller.name)?;
        for hash in hashes.iter().map(|hash| hash.trim().to_lowercase()) {
            let name = &caller.name;
            if hash.len() != 64 || !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) || hash == hash_of("") {
                return Err(format!("`sha256` of `{name}` is not the hash of a token; `reviewfleet token` prints one"));
            }
            if let Some(other) = self.by_hash.insert(hash, caller.clone()) {
                return Err(format!("`{name}` and `{}` have the same token; give each its own", other.name));
            }
        }
        Ok(())
    }

    /// How long this takes tells nothing of any token, since only hashes are compared.
    pub(crate) fn caller(&self, token: &str) -> Option<&Caller> {
        self.by_hash.get(&hash_of(token))
    }

    /// The tenant that has the repository. If several do, it is the one with `pays_for_bot`.
    pub(crate) fn payer(&self, repository: &str) -> Result<Caller> {
        if self.payers.is_empty() {
            return Ok(Caller::operator(""));
        }
        let having: Vec<&(Caller, bool)> = self.payers.iter().filter(|(payer, _)| payer.reaches(repository)).collect();
        let willing: Vec<&(Caller, bool)> = having.iter().copied().filter(|(_, pays)| *pays).collect();
        let name = text::one_line(&normalize_url(repository), 200);
        match (&having[..], &willing[..]) {
            ([(payer, _)], _) | (_, [(payer, _)]) => Ok(payer.clone()),
            ([], _) => Err(Error::config(format!("no tenant pays for `{name}`; add it to the `repositories` of one"))),
            _ => Err(Error::config(format!("several tenants have `{name}`; set `pays_for_bot = true` in exactly one"))),
        }
    }

    pub(crate) fn daily_caps(&self) -> &BTreeMap<String, AskedCaps> {
        &self.daily_caps
    }
}

/// A tenant's name is part of its keys in the store, where a colon would let it reach another's.
fn check_name(name: &str) -> std::result::Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte));
    if is_plain && (1..=MAX_NAME_CHARS).contains(&name.len()) {
        return Ok(());
    }
    Err(format!("a name may have {MAX_NAME_CHARS} letters, digits, and the signs - _ . @"))
}

#[derive(Clone, Debug)]
pub(crate) struct Repositories {
    patterns: RepositoryPatterns,
    takes_nameless: bool,
}

impl Repositories {
    fn new(patterns: &[String], takes_nameless: bool) -> std::result::Result<Self, String> {
        Ok(Self {
            patterns: RepositoryPatterns::new("repositories", patterns).map_err(|error| error.message)?,
            takes_nameless,
        })
    }

    pub fn contain(&self, url: &str) -> bool {
        (normalize_url(url).is_empty() && self.takes_nameless) || self.patterns.contain(url)
    }
}

#[cfg(test)]
mod tests {
    use reviewfleet_domain::models::ModelSpec;

    use super::*;

    fn file(tenant: &str, token: &str) -> String {
        let hash = hash_of("secret").to_uppercase();
        format!("[tenants.shop]\n{tenant}\n[tenants.shop.tokens.ci]\nsha256 = ['{hash}']\n{token}\n")
    }

    #[test]
    fn a_token_reaches_only_its_repositories() {
        let own = "repositories = ['https://git.example/shop/*', 'git@git.example:tools/lint.git']";
        let narrowed = "permissions = ['read']\nrepositories = ['git.example/shop/cart', 'git.example/bank/core']";
        let cases = [
            ("ssh://git@GIT.example/Shop/cart.git", true, true),
            ("https://git.example/shop/group/till", true, false),
            ("https://git.example/tools/lint", true, false),
            ("", true, false),
            ("https://git.example/shopping/cart", false, false),
            ("https://git.example/bank/core", false, false),
            ("https://git.example/shop/../bank/core", false, false),
            ("https://git.example/shop/%2E%2E/bank/core", false, false),
            ("https://git.example@other.example/shop/cart", false, false),
        ];
        let saved_on_windows = |token| format!("\u{feff}{}", file(own, token).replace('\n', " \r\n"));
        let [whole, narrow] = ["permissions = ['read']", narrowed]
            .map(|token| Tenants::parse(&saved_on_windows(token), None, &Models::default()).unwrap());
        for (url, for_whole, for_narrow) in cases {
            let reaches = |tenants: &Tenants| tenants.caller("secret").unwrap().reaches(url);
            assert_eq!((reaches(&whole), reaches(&narrow)), (for_whole, for_narrow), "{url}");
        }
        assert!(whole.caller(&hash_of("secret")).is_none());
    }

    #[test]
    fn one_tenant_pays_for_the_bot() {
        let (shop, all) =
            ("[tenants.shop]\nrepositories = ['git.test/shop/*']\n", "[tenants.all]\nrepositories = ['*']\n");
        let cases = [
            (String::new(), "git.test/shop/cart", "default"),
            (shop.to_owned(), "git.test/shop/cart", "shop"),
            (shop.to_owned(), "git.test/bank/core", "no tenant pays"),
            (format!("{shop}{all}"), "git.test/shop/cart", "several tenants"),
            (format!("{shop}pays_for_bot = true\n{all}"), "git.test/shop/cart", "shop"),
            (format!("{shop}pays_for_bot = true\n{all}"), "git.test/bank/core", "all"),
        ];
        for (file, repository, expected) in cases {
            let payer = Tenants::parse(&file, Some("token"), &Models::default()).unwrap().payer(repository);
            assert!(payer.map_or_else(|error| error.message, |payer| payer.tenant).starts_with(expected), "{file}");
        }
    }

    #[test]
    fn a_mistake_is_named_and_no_token_is_quoted() {
        let (any, read) = ("repositories = ['*']", "permissions = ['read']");
        let cases = [
            (file("", read), "missing field `repositories`"),
            (file(any, "permissions = ['write']"), "expected one of `read`"),
            (file(any, "permissions = 'hunter2'"), "line 5"),
            (file(any, "token = 'hunter2'"), "unknown field `token`"),
            (file(any, read).replace(&hash_of("secret").to_uppercase(), "hunter2"), "`reviewfleet token`"),
            (file(any, read).replace("shop", "'a:b'"), "a name may have"),
            (file(any, read) + &file(any, read).replace("shop", "bank"), "the same token"),
            (file("repositories = ['*']\ndaily_cost = -1", read), "0 or more"),
            (file("repositories = ['*']\ndaily_cost = 5", read), "needs the prices of `free`"),
        ];
        let (provider, name) = ("openai".into(), "free".into());
        let main =
            Some(ModelSpec { provider, name, context_window: 9000, max_output_tokens: 900, ..ModelSpec::default() });
        let models = Models { main, ..Models::default() };
        for (file, expected) in cases {
            let message = Tenants::parse(&file, None, &models).err().unwrap().message;
            assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
        }
    }
}
