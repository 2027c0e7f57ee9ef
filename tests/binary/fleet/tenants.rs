//! A shared service: TLS, client certificates and tenants, all changed while it runs.

use std::path::PathBuf;

use reviewfleet_test_support::certificates::Authority;
use reviewfleet_test_support::forge_double::{Forge, ForgeDouble, User};
use reviewfleet_test_support::shared::Shared;
use serde_json::json;

use crate::harness::changes::{HOLDS, patch, six_chunks};
use crate::harness::fleet::Fleet;
use crate::harness::{Run, Sandbox, until};

struct Platform {
    fleet: Fleet,
    forge: ForgeDouble,
    /// Each token with its hash.
    tokens: [(String, String); 4],
}

const SHOP: usize = 0;
const SHOP_NEXT: usize = 1;
const BANK: usize = 2;
const CAFE: usize = 3;

fn save(sandbox: &Sandbox, name: &str, text: &str) -> PathBuf {
    std::fs::write(sandbox.path(name), text).unwrap();
    sandbox.path(name)
}

fn issue(sandbox: &Sandbox, holder: &str) {
    let authority = Authority::new();
    let identity = authority.issue(holder);
    for (suffix, text) in [("ca", authority.pem()), ("crt", identity.certificate), ("key", identity.key)] {
        save(sandbox, &format!("{holder}.{suffix}"), &text);
    }
}

fn tenants(tokens: &[(String, String)], shop_tokens: &[usize], cafe_has: &str) -> String {
    let shop_hashes: Vec<_> = shop_tokens.iter().map(|&token| &tokens[token].1).collect();
    let (bank_hash, cafe_hash) = (&tokens[BANK].1, &tokens[CAFE].1);
    format!(
        "[tenants.shop]\nrepositories = ['*']\ntokens.ci = {{ sha256 = {shop_hashes:?}, permissions = ['admin'] }}\n\
         [tenants.bank]\nrepositories = ['git.example/bank/*']\n\
         tokens.lead = {{ sha256 = ['{bank_hash}'], permissions = ['review', 'publish'] }}\n\
         [tenants.cafe]\nrepositories = ['*']\n{cafe_has}\n\
         tokens.ci = {{ sha256 = ['{cafe_hash}'], permissions = ['admin'] }}\n"
    )
}

impl Platform {
    async fn start() -> Self {
        let (sandbox, forge) = (Sandbox::new().await, ForgeDouble::github().await);
        let mut tokens: [(String, String); 4] = Default::default();
        for token in &mut tokens {
            let made = sandbox.json("token").await.exits(0).value();
            *token = (made["token"].as_str().unwrap().into(), made["sha256"].as_str().unwrap().into());
        }
        save(&sandbox, "tenants.toml", &tenants(&tokens, &[SHOP], ""));
        ["server", "client", "stranger"].iter().for_each(|holder| issue(&sandbox, holder));
        let path = |name| sandbox.path(name).display().to_string();
        let environment = vec![
            ("REVIEWFLEET_TENANTS_FILE", path("tenants.toml")),
            ("REVIEWFLEET_TLS__CERTIFICATE", path("server.crt")),
            ("REVIEWFLEET_TLS__KEY", path("server.key")),
            ("REVIEWFLEET_TLS__CLIENT_CA", path("client.ca")),
            ("REVIEWFLEET_FORGES__OWN__KIND", forge.kind().into()),
            ("REVIEWFLEET_FORGES__OWN__URL", forge.url()),
            ("REVIEWFLEET_FORGES__OWN__TOKEN", forge.token(User::Reviewer)),
        ];
        Self { fleet: Fleet::around(sandbox, environment).await, forge, tokens }
    }

    /// Outside any repository.
    fn client(&self, token: usize, line: &str) -> Run {
        let sandbox = &self.fleet.sandbox;
        (sandbox.bare(&format!("{line} --server https://{} --format json", self.fleet.address)))
            .in_folder(sandbox.path(""))
            .env("REVIEWFLEET_TOKEN", &self.tokens[token].0)
            .env("REVIEWFLEET_TLS__SERVER_CA", sandbox.path("server.ca"))
            .env("REVIEWFLEET_TLS__CLIENT_CERTIFICATE", sandbox.path("client.crt"))
            .env("REVIEWFLEET_TLS__CLIENT_KEY", sandbox.path("client.key"))
    }

    async fn set_tenants(&self, text: &str, awaited: &str) {
        let before = self.fleet.logs().matches(awaited).count();
        save(&self.fleet.sandbox, "tenants.toml", text);
        until(awaited, async || self.fleet.logs().matches(awaited).count() > before).await;
    }
}

/// The tests take turns on one fleet, and may not depend on their order. So only one test uses the shop, whose tokens
/// it changes, and only one the cafe, whose cap it lowers.
fn on_the_platform(test: impl AsyncFnOnce(&Platform)) {
    static PLATFORM: Shared<Platform> = Shared::unstarted();
    PLATFORM.run(Platform::start, async |platform| {
        test(platform).await;
        let logs = platform.fleet.logs();
        assert!(platform.tokens.iter().all(|(token, hash)| !logs.contains(token) && !logs.contains(hash)));
    });
}

#[test]
fn certificates_are_checked_both_ways() {
    on_the_platform(async |platform| {
        let (sandbox, list) = (&platform.fleet.sandbox, || platform.client(BANK, "list"));
        list().await.exits(0);
        list().env("REVIEWFLEET_TLS__SERVER_CA", sandbox.path("stranger.ca")).await.fails("auth", &["`tls.server_ca`"]);
        let with = |certificate: PathBuf, key: PathBuf| {
            list().env("REVIEWFLEET_TLS__CLIENT_CERTIFICATE", certificate).env("REVIEWFLEET_TLS__CLIENT_KEY", key)
        };
        for run in [with(sandbox.path("stranger.crt"), sandbox.path("stranger.key")), with("".into(), "".into())] {
            // The kind depends on whether the refusal or the end of the connection is seen first.
            let refused = run.await.exits(2);
            assert!(refused.stderr.contains("`tls.client_certificate`"), "{refused:?}");
        }
    });
}

#[test]
fn a_renewed_certificate_is_served() {
    on_the_platform(async |platform| {
        issue(&platform.fleet.sandbox, "server");
        until("the new certificate", async || platform.fleet.logs().contains("reloaded the certificate")).await;
        platform.client(BANK, "list").await.exits(0);
    });
}

#[test]
fn a_token_is_rotated_under_a_running_review() {
    on_the_platform(async |platform| {
        let (sandbox, tokens) = (&platform.fleet.sandbox, &platform.tokens);
        let submit = platform.client(SHOP, "review --diff - --detach").stdin(patch(&six_chunks("rotated")));
        let accepted = sandbox.start_held(submit).await.finish().await.report(0);
        let show = |token| platform.client(token, &format!("show {}", accepted.id()));
        show(SHOP_NEXT).await.fails("auth", &[]);
        show(BANK).await.fails("not_found", &[]);

        platform.set_tenants(&tenants(tokens, &[SHOP, SHOP_NEXT], ""), "reloaded the tenants").await;
        platform.set_tenants("[tenants.shop", "cannot reload the tenants").await;
        for token in [SHOP, SHOP_NEXT] {
            show(token).await.exits(3);
        }
        platform.set_tenants(&tenants(tokens, &[SHOP_NEXT], ""), "reloaded the tenants").await;
        show(SHOP).await.fails("auth", &[]);
        sandbox.model.release();
        let report = platform.client(SHOP_NEXT, &format!("show {} --wait", accepted.id())).await.report(1);

        let audit = platform.client(SHOP_NEXT, "audit").await.report(0);
        assert_eq!(audit.rows("entries", &["by", "action", "subject"]), [format!("ci submit {}", accepted.id())]);
        let usage = platform.client(SHOP_NEXT, "usage").await.report(0);
        let days = usage["tenants"][0]["days"].as_array().unwrap();
        let calls: u64 = days.iter().map(|day| day["calls"].as_u64().unwrap()).sum();
        assert_eq!((&usage["tenants"][0]["name"], &json!(calls)), (&json!("shop"), &report["usage"]["calls"]));
    });
}

#[test]
fn the_forges_token_serves_only_a_tenants_own_repositories() {
    on_the_platform(async |platform| {
        let pull = platform.forge.open(&[("README.md", "A shop.\n")], &[("cart.py", HOLDS)]).await;
        platform.client(BANK, &format!("review --pr {}", pull.url)).await.fails("permission", &["`repositories`"]);
        let own = platform.client(BANK, "review --diff -").stdin(patch(&[("cart.py", HOLDS)])).await.report(1);
        let publish = format!("publish {} --pr {} --yes", own.id(), pull.url);
        platform.client(BANK, &publish).await.fails("permission", &["`repositories`"]);
        assert!(platform.forge.posts(&pull).await.is_empty());
    });
}

#[test]
fn only_an_admin_sees_the_usage() {
    on_the_platform(async |platform| {
        platform.client(BANK, "usage").await.fails("permission", &["`admin`"]);
    });
}

#[test]
fn a_lowered_cap_stops_a_running_review() {
    on_the_platform(async |platform| {
        let (sandbox, tokens) = (&platform.fleet.sandbox, &platform.tokens);
        let review = platform.client(CAFE, "review --diff -").stdin(patch(&six_chunks("capped")));
        let review = sandbox.start_held(review).await;
        platform.set_tenants(&tenants(tokens, &[SHOP], "daily_cost = 0"), "the tenant cafe has a daily cap").await;
        let calls = sandbox.calls();
        sandbox.model.release();
        let report = review.finish().await.report(3);
        assert!(report["stop"]["message"].as_str().unwrap().contains("`daily_cost`"), "{}", report["stop"]);
        assert_eq!(sandbox.calls(), calls);
    });
}

#[test]
fn a_nearly_full_redis_refuses_submissions_and_serves_reports() {
    on_the_platform(async |platform| {
        let redis = &platform.fleet.redis;
        redis.command(&["SETRANGE", "ballast", "50000000", "x"]).await;
        redis.command(&["CONFIG", "SET", "maxmemory", "55000000"]).await;
        let review = platform.client(BANK, "review --diff -").stdin(patch(&[("till.py", HOLDS)]));
        review.await.fails("limit", &["`limits.store_memory`"]);
        platform.client(BANK, "list").await.exits(0);

        redis.command(&["CONFIG", "SET", "maxmemory", "0"]).await;
        redis.command(&["DEL", "ballast"]).await;
    });
}
