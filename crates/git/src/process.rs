//! Runs git with an environment that cannot redirect it or make it start other programs.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bstr::ByteSlice;
use reviewfleet_redact::redact_text;

use crate::Error;
use crate::progress::{Messages, Probe, Trace};
use crate::watchdog::Watchdog;

/// Git's variables that stay: those that say which repositories to trust, and how a partial clone reaches its remote.
const INHERITED: [&str; 11] = [
    "GIT_ALLOW_PROTOCOL",
    "GIT_ASKPASS",
    "GIT_CEILING_DIRECTORIES",
    "GIT_CONFIG_",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_EXEC_PATH",
    "GIT_NO_LAZY_FETCH",
    "GIT_PROXY_",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_TEST_ASSUME_DIFFERENT_OWNER",
];

const SETTINGS: [&str; 6] = [
    // Before git 2.36, `false` would be the name of a program to run.
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "core.useReplaceRefs=false",
    // Git streams larger blobs instead of loading them.
    "core.bigFileThreshold=16m",
    // After a fetch, git would leave housekeeping running that no lock of ours covers.
    "gc.auto=0",
    "maintenance.auto=false",
];

const MAX_MESSAGE_CHARS: usize = 1000;

pub struct Git {
    command: Command,
    name: &'static str,
    network: Option<Network>,
}

/// For a command that may reach a server, and so needs a deadline.
pub struct Network {
    /// It fetches only if it meets an object that a partial clone lacks.
    pub is_lazy: bool,
    pub packs: PathBuf,
    pub max_silence: Duration,
}

impl Git {
    pub fn new(folder: &Path, name: &'static str) -> Self {
        Self::with_settings(folder, name, &[])
    }

    pub fn with_settings(folder: &Path, name: &'static str, settings: &[String]) -> Self {
        let mut command = Command::new("git");
        for (variable, _) in std::env::vars_os() {
            let text = variable.to_string_lossy();
            if text.starts_with("GIT_") && !INHERITED.iter().any(|prefix| text.starts_with(prefix)) {
                command.env_remove(&variable);
            }
        }
        command.current_dir(folder).envs([
            ("LC_ALL", "C"),
            ("GIT_GRAFT_FILE", ""),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ]);
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(settings).arg(name);
        Self { command, name, network: None }
    }

    pub fn reaching(self, network: Network) -> Self {
        Self { network: Some(network), ..self }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(variable, value);
        self
    }

    pub fn spawn(mut self) -> Result<(Process, ChildStdin, BufReader<ChildStdout>), Error> {
        let has_folder = self.command.get_current_dir().is_none_or(Path::is_dir);
        let messages = Messages::default();
        let watchdog = self.network.take().map(|network| self.watch(network, &messages)).transpose()?;
        let spawned = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if has_folder => Error::GitMissing,
            _ => Error::Io(error),
        })?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::unexpected_output(self.name));
        };
        let written = messages.clone();
        let collector = Some(thread::spawn(move || written.collect(stderr)));
        let process = Process { child, name: self.name, messages, collector, watchdog };
        Ok((process, stdin, BufReader::with_capacity(64 << 10, stdout)))
    }

    fn watch(&mut self, network: Network, messages: &Messages) -> Result<Watchdog, Error> {
        let Network { is_lazy, packs, max_silence } = network;
        let probe = if is_lazy {
            let trace = Trace::new().map_err(Error::TemporaryFolder)?;
            self.command.env("GIT_TRACE2_PERF", trace.path()).env("GIT_TRACE2_PERF_BRIEF", "1");
            Probe::LazyFetch { trace, packs }
        } else {
            Probe::Fetch { messages: messages.clone(), packs }
        };
        // In a process group of its own, ssh would be stopped as soon as it asked the terminal for a passphrase.
        let asker = std::env::var_os("SSH_ASKPASS").unwrap_or_else(|| "false".into());
        self.command.env("SSH_ASKPASS", asker).env("SSH_ASKPASS_REQUIRE", "force");
        let watchdog = Watchdog::start(probe, max_silence)?;
        self.command.process_group(watchdog.group);
        Ok(watchdog)
    }

    /// Leaves git to finish by itself. It gets the locked file as its input, so the lock lasts as long as git does.
    pub fn run_in_background(mut self, lock: File) -> io::Result<()> {
        let mut child = self.command.stdin(lock).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        thread::spawn(move || child.wait());
        Ok(())
    }

    pub fn bytes(self) -> Result<Vec<u8>, Error> {
        self.bytes_up_to(usize::MAX)
    }

    /// Stops git once it has written `limit` bytes.
    pub fn bytes_up_to(self, limit: usize) -> Result<Vec<u8>, Error> {
        let (mut process, _, stdout) = self.spawn()?;
        let output = read_up_to(stdout, limit)?;
        if output.len() < limit {
            process.finish()?;
        }
        Ok(output)
    }

    pub fn text(self) -> Result<String, Error> {
        Ok(self.bytes()?.to_str_lossy().trim_end().to_owned())
    }

    /// For commands that say "there is none" with status 1.
    pub fn optional_text(self) -> Result<Option<String>, Error> {
        let (mut process, _, stdout) = self.spawn()?;
        let output = read_up_to(stdout, usize::MAX)?;
        if process.child.wait()?.code() == Some(1) {
            return Ok(None);
        }
        process.finish()?;
        Ok(Some(output.to_str_lossy().trim_end().to_owned()))
    }

    /// The output, unless git fails or takes longer than `limit`.
    pub fn bytes_within(self, limit: Duration) -> Option<Vec<u8>> {
        let (mut process, _, stdout) = self.spawn().ok()?;
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(read_up_to(stdout, usize::MAX)));
        let output = receiver.recv_timeout(limit).ok()?.ok()?;
        process.finish().ok().map(|()| output)
    }

    /// The output of a command whose input `write` supplies.
    pub fn feed(self, write: impl FnOnce(&mut dyn Write) -> Result<(), Error>) -> Result<Vec<u8>, Error> {
        let (mut process, stdin, stdout) = self.spawn()?;
        let reader = thread::spawn(move || read_up_to(stdout, usize::MAX));
        let mut input = BufWriter::with_capacity(64 << 10, stdin);
        let written = write(&mut input).and_then(|()| Ok(input.flush()?));
        drop(input);
        // A broken pipe is only the symptom: git's own message has the cause.
        if matches!(written, Ok(()) | Err(Error::Io(_))) {
            process.finish()?;
        }
        written?;
        Ok(reader.join().map_err(|_| Error::unexpected_output(process.name))??)
    }
}

/// A running git, which is stopped when this is dropped.
pub struct Process {
    child: Child,
    name: &'static str,
    messages: Messages,
    collector: Option<JoinHandle<()>>,
    watchdog: Option<Watchdog>,
}

impl Process {
    pub fn finish(&mut self) -> Result<(), Error> {
        let status = self.child.wait()?;
        if status.success() {
            self.watchdog.take().into_iter().for_each(Watchdog::release);
            return Ok(());
        }
        // Dropping the watchdog ends git's children, which could otherwise keep stderr open.
        if let Some(limit) = self.watchdog.take().and_then(|watchdog| watchdog.exceeded()) {
            return Err(Error::Stalled(limit));
        }
        let _ = self.collector.take().map(JoinHandle::join);
        // A failed fetch can quote a URL with its password.
        let messages = redact_text(&self.messages.text()).replace(char::is_control, " ");
        let message =
            if messages.is_empty() { status.to_string() } else { messages.chars().take(MAX_MESSAGE_CHARS).collect() };
        Err(Error::Failed { command: self.name, message })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn read_up_to(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Git's C-style quoting. Even a plain path gets quotes, since a colon would otherwise split it in a list of paths.
pub fn quote(path: &[u8]) -> String {
    let quoted = gix_quote::ansi_c::quote(path.into()).to_string();
    if quoted.starts_with('"') { quoted } else { format!("\"{quoted}\"") }
}
