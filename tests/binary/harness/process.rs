//! One run of the binary, with nothing of the test's own environment but `PATH`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use futures::future::LocalBoxFuture;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::{Report, in_time};

/// Await it to run it to its end.
pub struct Run {
    words: Vec<String>,
    folder: PathBuf,
    environment: BTreeMap<String, OsString>,
    stdin: Vec<u8>,
}

impl Run {
    pub(super) fn new(line: &str, folder: &Path) -> Self {
        let words = [env!("CARGO_BIN_EXE_reviewfleet").to_owned()].into_iter().chain(shlex::split(line).unwrap());
        Self { words: words.collect(), folder: folder.into(), environment: BTreeMap::new(), stdin: Vec::new() }
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.to_owned(), value.into());
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    pub fn in_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Started by a program that then becomes it.
    pub fn under(mut self, program: &str) -> Self {
        self.words.insert(0, program.to_owned());
        self
    }

    /// A write past the limit fails as on a full disk.
    pub fn with_file_size_limit(mut self, bytes: usize) -> Self {
        let script = format!(r#"trap '' XFSZ; ulimit -f {}; exec "$@""#, bytes / 512);
        self.words.splice(..0, ["sh", "-c", &script, "sh"].map(String::from));
        self
    }

    pub fn start(self) -> Running {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(self.folder).env_clear().envs(self.environment);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();

        let mut stdin = child.stdin.take().unwrap();
        tokio::spawn(async move { stdin.write_all(&self.stdin).await });
        let (mut pipe, (log, stderr)) = (BufReader::new(child.stderr.take().unwrap()), watch::channel(String::new()));
        tokio::spawn(async move {
            let mut line = String::new();
            while pipe.read_line(&mut line).await.unwrap() > 0 {
                log.send_modify(|log| log.push_str(&std::mem::take(&mut line)));
            }
        });
        Running { child, stderr }
    }
}

impl IntoFuture for Run {
    type Output = Output;
    type IntoFuture = LocalBoxFuture<'static, Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.start().finish())
    }
}

/// Dropping it kills the process.
pub struct Running {
    child: Child,
    stderr: watch::Receiver<String>,
}

impl Running {
    /// By its name without `SIG`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.child.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }

    pub fn stderr(&self) -> String {
        self.stderr.borrow().clone()
    }

    /// For a process that prints one line and runs on.
    pub async fn first_line(&mut self) -> String {
        let mut lines = BufReader::new(self.child.stdout.as_mut().unwrap()).lines();
        let line = in_time("a line on stdout", lines.next_line()).await.unwrap();
        line.unwrap_or_else(|| panic!("it printed nothing:\n{}", self.stderr()))
    }

    /// Waits until the text is on stderr, or the process has ended without it.
    pub async fn says(&mut self, text: &str) -> bool {
        in_time(text, self.stderr.wait_for(|log| log.contains(text))).await.is_ok()
    }

    pub async fn wait_for_stderr(&mut self, text: &str) {
        assert!(self.says(text).await, "it ended without saying {text:?}:\n{}", self.stderr());
    }

    pub async fn finish(mut self) -> Output {
        let output = in_time("reviewfleet to exit", self.child.wait_with_output()).await.unwrap();
        while self.stderr.changed().await.is_ok() {}
        let stderr = self.stderr.borrow().clone();
        Output { code: output.status.code(), stdout: String::from_utf8(output.stdout).unwrap(), stderr }
    }
}

#[derive(Debug)]
pub struct Output {
    /// `None` after a fatal signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn report(self, code: i32) -> Report {
        Report(self.exits(code).value())
    }

    /// Checks the JSON error, and that stderr tells a person the same.
    #[track_caller]
    pub fn fails(self, kind: &str, phrases: &[&str]) {
        let output = self.exits(2);
        let error = &output.value()["error"];
        assert!(error["kind"] == kind && error["retryable"].is_boolean(), "expected {kind}: {error}");
        for phrase in phrases {
            let is_said = error["message"].as_str().unwrap().contains(phrase) && output.stderr.contains(phrase);
            assert!(is_said, "{phrase:?} is missing: {output:?}");
        }
    }
}
