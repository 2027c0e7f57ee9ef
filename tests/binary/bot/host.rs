//! The Gitea that all of the bot's tests use at once, and its accounts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use reqwest::Client;
use reviewfleet_test_support::forge_double::Forge;
use reviewfleet_test_support::gitea::Gitea;
use serde_json::Value;
use tokio::sync::OnceCell;

pub const OWNER: &str = "owner";
/// Opens the pull requests.
pub const WRITER: &str = "writer";
pub const READER: &str = "reader";
pub const BOT: &str = "fleet";
/// Some other program, which may write.
pub const OTHER_BOT: &str = "format-bot";
/// Those that docs/repository/forges.md asks for.
const BOT_SCOPES: &str = "write:repository,write:issue,read:user,read:organization";

struct Server {
    gitea: Gitea,
    tokens: HashMap<&'static str, String>,
}

pub struct Host {
    server: Arc<OnceCell<Server>>,
    /// Its connections end with the test's runtime, so it is not shared.
    pub client: Client,
}

impl Host {
    /// The server lives for as long as a test uses it. Tests mostly wait for it, so they do not take turns.
    pub async fn join() -> Self {
        static SERVER: Mutex<Weak<OnceCell<Server>>> = Mutex::new(Weak::new());
        let server = {
            let mut known = SERVER.lock().unwrap();
            let server = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&server);
            server
        };
        server.get_or_init(start).await;
        Self { server, client: Client::builder().no_proxy().tls_certs_only([]).build().unwrap() }
    }

    pub fn gitea(&self) -> &Gitea {
        &self.server.get().unwrap().gitea
    }

    pub fn url(&self) -> String {
        self.gitea().url()
    }

    pub fn token(&self, account: &str) -> &str {
        &self.server.get().unwrap().tokens[account]
    }

    /// It must succeed.
    pub async fn call(&self, account: &str, method: &str, path: &str, body: Value) -> Value {
        let request = self.client.request(method.parse().unwrap(), format!("{}/api/v1/{path}", self.url()));
        let response = request.bearer_auth(self.token(account)).json(&body).send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "Gitea answered {method} {path} with {status}: {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }
}

async fn start() -> Server {
    let gitea = Gitea::start().await;
    let accounts = [(OWNER, "all"), (WRITER, "all"), (READER, "all"), (OTHER_BOT, "all"), (BOT, BOT_SCOPES)];
    let tokens = accounts.map(|(name, scopes)| (name, gitea.add_account(name, scopes))).into();
    Server { gitea, tokens }
}
