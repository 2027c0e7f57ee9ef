//! Private Redis, RabbitMQ and chromedriver servers on loopback, which end when they are dropped.
//!
//! `redis.sh`, `rabbitmq.sh` and `chromedriver.sh` in `scripts/` start them. `REDIS_SERVER`, `RABBITMQ_SERVER` and
//! `CHROMEDRIVER` name other programs to run than the installed ones.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::certificates::TlsFiles;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts");
const KEPT_VARIABLES: [&str; 4] = ["PATH", "REDIS_SERVER", "RABBITMQ_SERVER", "CHROMEDRIVER"];
/// Kills its process group once its input closes, so the server ends even if the test is killed.
pub(crate) const SUPERVISE: &str = r#"("$@" </dev/null; kill -s KILL -- -$$) & read -r _; kill -s KILL -- -$$"#;
pub(crate) const LONGEST_START: Duration = Duration::from_secs(180);
pub(crate) const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// A loopback port that nothing listens on. It lies below the range that the kernel hands out, so no outgoing
/// connection takes it while its server restarts.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(RandomState::new().hash_one(()) >> 1));
    loop {
        let port = 10_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16;
        if TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
            return port;
        }
    }
}

/// Syncs every write to its append-only file, unless it is told otherwise.
pub struct Redis {
    process: Option<Process>,
    port: u16,
    folder: TempDir,
    more_config: String,
    is_sentinel: bool,
    password: Option<&'static str>,
}

impl Redis {
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    /// With more lines of redis.conf.
    pub async fn start_with(lines: &str) -> Self {
        Self::launch(lines, None, false).await
    }

    pub(crate) async fn launch(lines: &str, password: Option<&'static str>, is_sentinel: bool) -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let snapshots = if is_sentinel { "" } else { "save ''" };
        let login = password.map(|password| format!("requirepass {password}")).unwrap_or_default();
        let more_config = format!("{snapshots}\n{login}\n{lines}");
        let mut redis = Self { process: None, port, folder, more_config, is_sentinel, password };
        redis.restart().await;
        redis
    }

    /// The lines of redis.conf that add a port with TLS.
    pub fn tls_lines(port: u16, TlsFiles { ca, certificate, key }: &TlsFiles) -> String {
        format!(
            "tls-port {port}\ntls-cert-file {certificate:?}\ntls-key-file {key:?}\ntls-ca-cert-file {ca:?}\n\
             tls-auth-clients no\ntls-replication yes\n"
        )
    }

    pub fn url(&self) -> String {
        let login = self.password.map(|password| format!(":{password}@")).unwrap_or_default();
        format!("redis://{login}127.0.0.1:{}", self.port)
    }

    /// With SIGSTOP: its connections stay open, and nothing answers on them.
    pub async fn freeze(&self) {
        let info = self.command(&["INFO", "server"]).await;
        let id = info.lines().find_map(|line| line.strip_prefix("process_id:")).unwrap();
        assert!(Command::new("sh").args(["-c", &format!("kill -s STOP {id}")]).status().unwrap().success());
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills the server if it runs, and returns once a new one on the same port has loaded the same data.
    pub async fn restart(&mut self) {
        self.kill();
        let mut command = Process::command("redis.sh", self.folder.path());
        command.arg(self.port.to_string()).args(self.is_sentinel.then_some("--sentinel"));
        command.env("MORE_CONFIG", &self.more_config);
        self.process = Some(Process::start(command, self.port, &self.folder.path().join("redis.log")).await);

        let started = Instant::now();
        while let Err(error) = self.try_command(&[if self.is_sentinel { "PING" } else { "DBSIZE" }]).await {
            assert!(started.elapsed() < LONGEST_START, "Redis does not answer: {error}");
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Runs one command, which must succeed, and returns the reply as text with one line for each item of a list.
    pub async fn command(&self, words: &[&str]) -> String {
        text(self.try_command(words).await.unwrap_or_else(|error| panic!("Redis refused {words:?}: {error}")))
    }

    async fn try_command(&self, words: &[&str]) -> redis::RedisResult<redis::Value> {
        let patient = redis::AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let client = redis::Client::open(self.url())?;
        let mut connection = client.get_multiplexed_async_connection_with_config(&patient).await?;
        redis::Cmd::new().arg(words).query_async(&mut connection).await
    }
}

fn text(reply: redis::Value) -> String {
    match reply {
        redis::Value::Nil => String::new(),
        redis::Value::Array(items) => items.into_iter().map(text).collect::<Vec<_>>().join("\n"),
        redis::Value::BulkString(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        other => redis::from_redis_value(other).unwrap(),
    }
}

/// Has no plugins, and takes over ten seconds to start.
pub struct RabbitMq {
    process: Option<Process>,
    epmd_port: u16,
    port: u16,
    tls_port: u16,
    pub tls: TlsFiles,
    folder: TempDir,
}

impl RabbitMq {
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let tls = TlsFiles::write(folder.path());
        let mut rabbitmq = Self { process: None, epmd_port: 0, port: free_port(), tls_port: free_port(), tls, folder };
        rabbitmq.restart().await;
        rabbitmq
    }

    pub fn url(&self) -> String {
        format!("amqp://guest:guest@127.0.0.1:{}/%2f", self.port)
    }

    pub fn tls_url(&self) -> String {
        format!("amqps://guest:guest@127.0.0.1:{}/%2f", self.tls_port)
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills the broker if it runs, and starts a new one on the same port with the same data.
    pub async fn restart(&mut self) {
        self.kill();
        // The old port mapper may not have let go of its port yet.
        self.epmd_port = free_port();
        let config = format!(
            "listeners.tcp.1 = 127.0.0.1:{}\nlisteners.ssl.1 = 127.0.0.1:{}\n\
             ssl_options.certfile = {}\nssl_options.keyfile = {}\nssl_options.verify = verify_none",
            self.port,
            self.tls_port,
            self.tls.certificate.display(),
            self.tls.key.display()
        );
        let mut command = Process::command("rabbitmq.sh", self.folder.path());
        command.env("MORE_CONFIG", config).env("ERL_EPMD_PORT", self.epmd_port.to_string());
        command.env("RABBITMQ_DIST_PORT", free_port().to_string());
        self.process = Some(Process::start(command, self.port, &self.folder.path().join("rabbitmq.log")).await);
        let started = Instant::now();
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.tls_port)).is_err() {
            assert!(started.elapsed() < LONGEST_START, "RabbitMQ does not listen for TLS");
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Like `restart`, but without its queues and messages.
    pub async fn restart_empty(&mut self) {
        self.kill();
        fs::remove_dir_all(self.folder.path().join("data")).unwrap();
        self.restart().await;
    }

    /// Runs `rabbitmqctl`, which must succeed.
    pub async fn control(&self, words: &[&str]) {
        let mut command = isolated(Path::new(SCRIPTS).join("rabbitmq.sh"), self.folder.path());
        command.args(words).env("ERL_EPMD_PORT", self.epmd_port.to_string());
        let output = tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap();
        assert!(output.status.success(), "rabbitmqctl refused {words:?}: {output:?}");
    }
}

/// The browsers that it starts end with it.
pub struct ChromeDriver {
    process: Process,
    _folder: TempDir,
}

impl ChromeDriver {
    pub async fn start() -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let mut command = Process::command("chromedriver.sh", folder.path());
        command.arg(port.to_string());
        let process = Process::start(command, port, &folder.path().join("chromedriver.log")).await;
        Self { process, _folder: folder }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.process.port)
    }
}

/// A command that sees nothing of the environment but where the servers' programs are.
fn isolated(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let kept = env::vars_os().filter(|(name, _)| KEPT_VARIABLES.iter().any(|kept| name == kept));
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().envs(kept);
    command
}

/// A server in a process group of its own, under a shell that kills the group once its input closes. So the server
/// ends even if the test is killed and drops nothing.
struct Process {
    shell: Child,
    port: u16,
}

impl Process {
    fn command(script: &str, folder: &Path) -> Command {
        let mut command = isolated("sh", folder);
        command.args(["-c", SUPERVISE, "sh"]).arg(Path::new(SCRIPTS).join(script)).process_group(0);
        command
    }

    async fn start(mut command: Command, port: u16, log: &Path) -> Self {
        let output = File::create(log).unwrap();
        command.stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        let mut process = Self { shell: command.spawn().unwrap(), port };
        let started = Instant::now();
        while !process.listens() {
            if process.shell.try_wait().unwrap().is_some() || started.elapsed() > LONGEST_START {
                panic!("{command:?} did not start:\n{}", fs::read_to_string(log).unwrap_or_default());
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
        process
    }

    fn listens(&self) -> bool {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.shell.stdin.take());
        let _ = self.shell.wait();
        // The server is the shell's descendant, so its port is the only sign that it has ended too.
        let killed = Instant::now();
        while self.listens() && killed.elapsed() < LONGEST_START {
            std::thread::sleep(BETWEEN_LOOKS);
        }
    }
}
