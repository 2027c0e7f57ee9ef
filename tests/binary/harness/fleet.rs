//! A coordinator, a merger and a worker as processes, over a private Redis and RabbitMQ.

use reviewfleet_test_support::servers::{RabbitMq, Redis, free_port};

use super::{Run, Running, Sandbox, until};

pub const ROLES: [&str; 3] = ["coordinator", "merger", "worker"];

pub struct Fleet {
    services: Vec<Service>,
    pub sandbox: Sandbox,
    pub redis: Redis,
    pub rabbitmq: RabbitMq,
    /// The coordinator's, which stays the same when it restarts.
    pub address: String,
    pub token: String,
    environment: Vec<(&'static str, String)>,
}

pub struct Service {
    pub process: Running,
    role: &'static str,
    http_address: String,
}

impl Fleet {
    /// Every service gets these variables too.
    pub async fn start(environment: Vec<(&'static str, String)>) -> Self {
        Self::around(Sandbox::new().await, environment).await
    }

    pub async fn around(sandbox: Sandbox, environment: Vec<(&'static str, String)>) -> Self {
        let (redis, rabbitmq) = tokio::join!(Redis::start(), RabbitMq::start());
        let (address, token) = (format!("127.0.0.1:{}", free_port()), uuid::Uuid::new_v4().to_string());
        let mut fleet = Self { services: Vec::new(), sandbox, redis, rabbitmq, address, token, environment };
        for role in ROLES {
            fleet.add(role).await;
        }
        fleet
    }

    /// Returns once the new service is ready.
    pub async fn add(&mut self, role: &'static str) {
        let http_address = format!("127.0.0.1:{}", free_port());
        let run = (self.sandbox.run(role))
            .env("REVIEWFLEET_REDIS_URL", self.redis.url())
            .env("REVIEWFLEET_AMQP_URL", self.rabbitmq.url())
            .env("REVIEWFLEET_LISTEN", &self.address)
            .env("REVIEWFLEET_HTTP_LISTEN", &http_address)
            .env("REVIEWFLEET_TOKEN", &self.token);
        let mut process = self.environment.iter().fold(run, |run, (name, value)| run.env(name, value)).start();
        process.wait_for_stderr("has started").await;
        let service = Service { process, role, http_address };
        service.wait_for("/readyz", 200).await;
        self.services.push(service);
    }

    /// Hands over the oldest service of a role, to be stopped.
    pub fn take(&mut self, role: &str) -> Service {
        self.services.remove(self.services.iter().position(|service| service.role == role).unwrap())
    }

    pub async fn wait_for_all(&self, path: &str, status: u16) {
        for service in &self.services {
            service.wait_for(path, status).await;
        }
    }

    /// The status and body that the oldest service of a role answers with.
    pub async fn get(&self, role: &str, path: &str) -> (u16, String) {
        let service = self.services.iter().find(|service| service.role == role).unwrap();
        let response = http_client().get(format!("http://{}{path}", service.http_address)).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    /// A client that knows of no model, and prints JSON.
    pub fn client(&self, line: &str) -> Run {
        let line = format!("{line} --server http://{} --format json", self.address);
        self.sandbox.bare(&line).env("REVIEWFLEET_TOKEN", &self.token)
    }

    pub fn logs(&self) -> String {
        self.services.iter().map(|service| format!("{}:\n{}", service.role, service.process.stderr())).collect()
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.logs());
        }
    }
}

impl Service {
    pub async fn wait_for(&self, path: &str, status: u16) {
        let client = http_client();
        let url = format!("http://{}{path}", self.http_address);
        let answers = async || client.get(&url).send().await.is_ok_and(|response| response.status() == status);
        until(&format!("{status} from the {}'s {path}", self.role), answers).await;
    }
}

fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}
