//! A private chromedriver on loopback. `CHROMIUM` and `CHROMEDRIVER` name other programs than those on `PATH`.

use std::env;
use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use reviewfleet_test_support::servers::free_port;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::until;

/// Kills its process group, browser and all, once its input closes. So they end even if the test is killed.
const SUPERVISE: &str = r#"("$@" </dev/null; kill -s KILL -- -$$) & read -r _; kill -s KILL -- -$$"#;
const FLAGS: [&str; 12] = [
    "--headless",
    "--window-size=1280,900",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-smooth-scrolling",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct ChromeDriver {
    pub url: String,
    shell: Child,
    folder: TempDir,
}

impl ChromeDriver {
    pub async fn start() -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let log = folder.path().join("chromedriver.log");
        let output = File::create(&log).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISE, "sh"]).arg(program("chromedriver")).arg(format!("--port={port}"));
        command.env_clear().env("PATH", env::var_os("PATH").unwrap());
        command.env("HOME", folder.path()).env("TMPDIR", folder.path()).process_group(0);
        command.stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        let driver = Self { url: format!("http://127.0.0.1:{port}"), shell: command.spawn().unwrap(), folder };
        let listens = async || TcpStream::connect(("127.0.0.1", port)).is_ok();
        until("chromedriver", async || listens().await || fs::read_to_string(&log).unwrap().contains("Exiting")).await;
        assert!(listens().await, "chromedriver did not start:\n{}", fs::read_to_string(&log).unwrap());
        driver
    }

    pub fn capabilities(&self) -> Value {
        // Chromium has no sandbox for root, and does not start unless that is said.
        let is_root = self.folder.path().metadata().unwrap().uid() == 0;
        let flags: Vec<_> = FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")).collect();
        json!({
            "goog:chromeOptions": {"binary": program("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
        })
    }
}

impl Drop for ChromeDriver {
    fn drop(&mut self) {
        drop(self.shell.stdin.take());
        let _ = self.shell.wait();
    }
}

fn program(name: &str) -> PathBuf {
    let variable = name.to_uppercase();
    let wanted = env::var_os(&variable).filter(|named| !named.is_empty()).unwrap_or_else(|| name.into());
    let found =
        env::split_paths(&env::var_os("PATH").unwrap()).map(|folder| folder.join(&wanted)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{wanted:?} is missing; `make test` installs it, or name another in {variable}"))
}
