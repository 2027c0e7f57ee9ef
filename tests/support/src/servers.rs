//! Private Redis and RabbitMQ servers on loopback, which end when they are dropped.
//!
//! `REDIS_SERVER` and `RABBITMQ_SERVER` name other programs to run than the installed ones.

use std::env;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::certificates::TlsFiles;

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
        let saving = if is_sentinel { "" } else { "appendonly yes\nappendfsync always\nsave ''" };
        let login = password.map(|password| format!("requirepass {password}")).unwrap_or_default();
        let config = format!("bind 127.0.0.1\nport {port}\n{saving}\n{login}\n{lines}\n");
        fs::write(folder.path().join("redis.conf"), config).unwrap();
        let mut redis = Self { process: None, port, folder, is_sentinel, password };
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
        let program = named_by("REDIS_SERVER").unwrap_or_else(|| installed("redis-server"));
        let mut command = Process::command(&program, self.folder.path());
        command.arg(self.folder.path().join("redis.conf")).args(self.is_sentinel.then_some("--sentinel"));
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
    epmd: Process,
    port: u16,
    tls_port: u16,
    pub tls: TlsFiles,
    folder: TempDir,
}

impl RabbitMq {
    pub async fn start() -> Self {
        let (folder, port, epmd_port) = (TempDir::new().unwrap(), free_port(), free_port());
        let (tls_port, tls) = (free_port(), TlsFiles::write(folder.path()));
        let config = format!(
            "listeners.tcp.1 = 127.0.0.1:{port}\nlisteners.ssl.1 = 127.0.0.1:{tls_port}\n\
             ssl_options.certfile = {}\nssl_options.keyfile = {}\nssl_options.verify = verify_none\n",
            tls.certificate.display(),
            tls.key.display()
        );
        fs::write(folder.path().join("rabbitmq.conf"), config).unwrap();
        fs::write(folder.path().join("plugins"), "[].\n").unwrap();
        fs::write(folder.path().join("env.conf"), "").unwrap();

        // Left to itself, Erlang starts its port mapper as a daemon that outlives the test.
        let mut command = Process::command(&installed("epmd"), folder.path());
        command.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]);
        let epmd = Process::start(command, epmd_port, &folder.path().join("epmd.log")).await;

        let mut rabbitmq = Self { process: None, epmd, port, tls_port, tls, folder };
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
        let mut command = Process::command(&rabbitmq_server(), self.folder.path());
        self.configure(&mut command);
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
        let mut command = Command::new(rabbitmq_server().with_file_name("rabbitmqctl"));
        command.args(words).env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
        self.configure(&mut command);
        let output = tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap();
        assert!(output.status.success(), "rabbitmqctl refused {words:?}: {output:?}");
    }

    fn configure(&self, command: &mut Command) {
        let home = self.folder.path();
        command
            .env("HOME", home)
            .env("LANG", "C.UTF-8")
            .env("ERL_EPMD_ADDRESS", "127.0.0.1")
            .env("ERL_EPMD_PORT", self.epmd.port.to_string())
            .env("ERL_FLAGS", "-kernel inet_dist_use_interface {127,0,0,1}")
            .env("RABBITMQ_NODENAME", "tests@localhost")
            .env("RABBITMQ_DIST_PORT", free_port().to_string())
            .env("RABBITMQ_CONF_ENV_FILE", home.join("env.conf"))
            .env("RABBITMQ_CONFIG_FILE", home.join("rabbitmq.conf"))
            .env("RABBITMQ_ENABLED_PLUGINS_FILE", home.join("plugins"))
            .env("RABBITMQ_MNESIA_BASE", home.join("data"))
            .env("RABBITMQ_LOG_BASE", home.join("log"))
            // Idle schedulers would spin, and starve the tests on a small machine.
            .env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "-start_epmd false +sbwt none +sbwtdcpu none +sbwtdio none");
    }
}

fn rabbitmq_server() -> PathBuf {
    // The script that Debian puts on PATH switches to the system's user and folders.
    let debian = Path::new("/usr/lib/rabbitmq/bin/rabbitmq-server");
    named_by("RABBITMQ_SERVER")
        .unwrap_or_else(|| if debian.is_file() { debian.to_owned() } else { installed("rabbitmq-server") })
}

fn named_by(variable: &str) -> Option<PathBuf> {
    let named = PathBuf::from(env::var_os(variable)?);
    assert!(named.is_file(), "{variable} names {named:?}, which is missing; unset it: `make test` installs one");
    Some(named)
}

fn installed(program: &str) -> PathBuf {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("{program} is not on PATH; `make test` installs it"))
}

/// A server in a process group of its own, under a shell that kills the group once its input closes. So the server
/// ends even if the test is killed and drops nothing.
struct Process {
    shell: Child,
    port: u16,
}

impl Process {
    fn command(program: &Path, folder: &Path) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISE, "sh"]).arg(program).current_dir(folder).process_group(0);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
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
