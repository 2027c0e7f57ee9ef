//! A private repository on Gitea, its checkout, and the settings of the bot that follows it.

use std::sync::atomic::{AtomicUsize, Ordering};

use reviewfleet_test_support::forge_double::Files;
use reviewfleet_test_support::model_double::{Call, Reply};
use reviewfleet_test_support::servers::free_port;
use serde_json::{Value, json};

use super::host::{BOT, Host, OWNER, READER, WRITER};
use crate::harness::{Run, Running, Sandbox, reviewer, until};

const TOKEN: &str = "the-token-of-the-operator";

/// Settings by their names in the environment, without `REVIEWFLEET_`.
pub type Settings<'a> = [(&'a str, &'a str)];

pub struct Project {
    pub host: Host,
    pub sandbox: Sandbox,
    /// With its owner.
    pub name: String,
    /// Where the bot listens.
    pub address: String,
}

/// Dropping it kills the process.
pub struct Service(Running);

impl Project {
    /// A person's repository, in which the bot may write but is no administrator.
    pub async fn new(base: &Files<'_>) -> Self {
        Self::with_script(base, reviewer::answer).await
    }

    pub async fn with_script(base: &Files<'_>, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let project = Self::create(Host::join().await, Sandbox::with_script(script).await, OWNER, base).await;
        for (account, permission) in [(BOT, "write"), (WRITER, "write"), (READER, "read")] {
            project.permit(account, permission).await;
        }
        project
    }

    /// The repository of a new organisation, with a team that reads and one that writes. The bot is in the second.
    pub async fn of_organisation() -> Self {
        let (host, organisation) = (Host::join().await, new_name("company"));
        host.call(OWNER, "POST", "orgs", json!({"username": organisation})).await;
        for (permission, members) in [("read", &[READER][..]), ("write", &[WRITER, BOT])] {
            let units = json!({"repo.code": permission, "repo.issues": permission, "repo.pulls": permission});
            let team = json!({
                "name": permission, "permission": permission, "units_map": units, "includes_all_repositories": true,
            });
            let team = host.call(OWNER, "POST", &format!("orgs/{organisation}/teams"), team).await;
            for member in members {
                host.call(OWNER, "PUT", &format!("teams/{}/members/{member}", team["id"]), Value::Null).await;
            }
        }
        Self::create(host, Sandbox::new().await, &organisation, &[]).await
    }

    /// Another repository of the same owner, which the same bot can follow.
    pub async fn sibling(&self) -> Self {
        let sibling = Self::create(Host::join().await, Sandbox::new().await, self.owner(), &[]).await;
        Self { address: self.address.clone(), ..sibling }
    }

    async fn create(host: Host, sandbox: Sandbox, owner: &str, base: &Files<'_>) -> Self {
        let (name, path) = (new_name("shop"), if owner == OWNER { "user".into() } else { format!("orgs/{owner}") });
        host.call(OWNER, "POST", &format!("{path}/repos"), json!({"name": name, "private": true})).await;
        let project = Self { host, sandbox, name: format!("{owner}/{name}"), address: new_address() };
        if !base.is_empty() {
            project.sandbox.repo.commit_to_base(base);
        }
        project.send(OWNER, &project.name, "main");
        // Gitea learns of the first push in the background.
        let path = format!("repos/{}", project.name);
        until("the first push", async || project.host.call(OWNER, "GET", &path, Value::Null).await["empty"] == false)
            .await;
        project
    }

    pub fn owner(&self) -> &str {
        self.name.split_once('/').unwrap().0
    }

    pub fn url(&self) -> String {
        format!("{}/{}", self.host.url(), self.name)
    }

    pub async fn call(&self, account: &str, method: &str, path: &str, body: Value) -> Value {
        self.host.call(account, method, &format!("repos/{}/{path}", self.name), body).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(OWNER, "GET", path, Value::Null).await
    }

    pub async fn permit(&self, account: &str, permission: &str) {
        self.call(OWNER, "PUT", &format!("collaborators/{account}"), json!({"permission": permission})).await;
    }

    /// Pushes a branch of the checkout, by force if need be.
    pub fn send(&self, account: &str, repository: &str, branch: &str) {
        let header = format!("http.extraHeader=Authorization: token {}", self.host.token(account));
        self.sandbox.repo.git(&format!("-c '{header}' push --force {}/{repository}.git {branch}", self.host.url()));
    }

    /// A command of the operator, with the bot's settings and then these.
    pub fn operator(&self, line: &str, settings: &Settings<'_>) -> Run {
        let usual = [
            ("LISTEN", &*self.address),
            ("HTTP_LISTEN", &new_address()),
            ("PUBLIC_URL", &format!("http://{}", self.address)),
            ("TOKEN", TOKEN),
            ("REPOSITORIES", &self.url()),
            ("BOT__REPOSITORIES", "*"),
            ("BOT__QUIET_SECONDS", "0"),
            ("FORGES__OWN__KIND", "gitea"),
            ("FORGES__OWN__URL", &self.host.url()),
            ("FORGES__OWN__TOKEN", self.host.token(BOT)),
            ("FORGES__OWN__WEBHOOK_SECRET", "the-secret-of-the-webhook"),
            ("LOG", "reviewfleet=info,reviewfleet_bot=debug"),
        ];
        let run = self.sandbox.run(line).in_folder(self.sandbox.path(""));
        usual.iter().chain(settings).fold(run, |run, (name, value)| run.env(&format!("REVIEWFLEET_{name}"), value))
    }

    /// Registers the webhook with the owner's token, and returns where.
    pub async fn install(&self, settings: &Settings<'_>) -> Value {
        let run = self.operator("bot install --format json", settings);
        run.env("REVIEWFLEET_FORGES__OWN__TOKEN", self.host.token(OWNER)).await.exits(0).value()["hooks"].take()
    }

    /// Returns once a bot has made its first sweep, so that only a webhook or a later sweep can wake it.
    pub async fn start(&self, role: &str, settings: &Settings<'_>) -> Service {
        let mut process = self.operator(role, settings).start();
        process.wait_for_stderr("has started").await;
        if matches!(role, "serve" | "coordinator") {
            process.wait_for_stderr("swept the open pull requests").await;
        }
        Service(process)
    }

    pub async fn install_and_serve(&self, settings: &Settings<'_>) -> Service {
        self.install(settings).await;
        self.start("serve", settings).await
    }

    /// A client of the bot's server, which prints JSON.
    pub fn client(&self, line: &str) -> Run {
        let line = format!("{line} --server http://{} --format json", self.address);
        self.sandbox.bare(&line).env("REVIEWFLEET_TOKEN", TOKEN)
    }

    /// What people have done, as `NAME ACTION`, sorted.
    pub async fn audited(&self) -> Vec<String> {
        let mut rows = self.client("audit").await.report(0).rows("entries", &["by", "action"]);
        rows.retain(|row| !row.starts_with("the bot "));
        rows
    }
}

impl Service {
    /// Returns once the process has ended, and its ports are free.
    pub async fn kill(mut self) {
        self.0.kill().await;
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0.stderr());
        }
    }
}

pub fn new_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

fn new_name(stem: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    format!("{stem}{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
