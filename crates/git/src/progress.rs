//! Tells whether a running git is fetching, and whether it gets anywhere.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

/// Only the end of stderr is kept, since that is where git gives the cause of a failure.
const MAX_KEPT_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Git is not waiting for a server.
    Local,
    /// `progress` changes whenever something arrives.
    Fetching { progress: u64 },
    /// The whole pack has arrived.
    Checking,
}

pub enum Probe {
    /// For a command whose job is to reach a server. With `--progress`, it reports each step on stderr.
    Fetch { messages: Messages, packs: PathBuf },
    /// Any command in a partial clone may start a fetch, which prints nothing. Only git's trace tells of it.
    LazyFetch { trace: Trace, packs: PathBuf },
}

impl Probe {
    pub fn activity(&mut self) -> Activity {
        match self {
            Self::Fetch { messages, .. } if messages.has_whole_pack() => Activity::Checking,
            Self::Fetch { messages, packs } => {
                Activity::Fetching { progress: messages.bytes() + unfinished_pack_bytes(packs) }
            }
            Self::LazyFetch { trace, packs } => {
                trace.catch_up();
                match trace.started > trace.ended {
                    true => Activity::Fetching { progress: trace.started + unfinished_pack_bytes(packs) },
                    false => Activity::Local,
                }
            }
        }
    }
}

/// The size of the packs that are still being written.
fn unfinished_pack_bytes(packs: &Path) -> u64 {
    let files = std::fs::read_dir(packs).into_iter().flatten().flatten();
    let unfinished = files.filter(|file| file.file_name().as_encoded_bytes().contains_str("tmp_pack"));
    unfinished.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// What a git has written on stderr so far.
#[derive(Clone, Default)]
pub struct Messages(Arc<Mutex<Stderr>>);

#[derive(Default)]
struct Stderr {
    latest: Vec<u8>,
    bytes: u64,
}

impl Messages {
    /// Returns when the stream ends.
    pub fn collect(&self, mut stderr: impl Read) {
        let mut piece = [0; 4096];
        loop {
            let length = match stderr.read(&mut piece) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => length,
            };
            let mut written = self.0.lock();
            written.bytes += length as u64;
            written.latest.extend(&piece[..length]);
            if written.latest.len() > 2 * MAX_KEPT_BYTES {
                // Only whole lines go, since half a secret would not be recognised as one.
                let end = written.latest[MAX_KEPT_BYTES..].find_byteset(b"\r\n").map(|at| MAX_KEPT_BYTES + at);
                written.latest = end.map(|end| written.latest[end..].to_vec()).unwrap_or_default();
            }
        }
    }

    /// What git has written, without its reports of progress.
    pub fn text(&self) -> String {
        let is_progress = |line: &str| line.contains("% (") || line.contains(" objects: ") || line.contains(": Total ");
        let text = self.0.lock().latest.to_str_lossy().into_owned();
        let lines = text.split(['\r', '\n']).map(str::trim);
        let lines = lines.filter(|line| !line.is_empty() && (line.contains("fatal: ") || !is_progress(line)));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn bytes(&self) -> u64 {
        self.0.lock().bytes
    }

    /// The percentage counts objects, so it is 100 only once the last one is here.
    fn has_whole_pack(&self) -> bool {
        let written = self.0.lock();
        ["Receiving objects: 100%", "Resolving deltas:"].iter().any(|words| written.latest.contains_str(words))
    }
}

/// Counts the children of a git, in the brief form of `GIT_TRACE2_PERF`. Our commands start none but to fetch.
pub struct Trace {
    file: NamedTempFile,
    unread: Vec<u8>,
    started: u64,
    ended: u64,
}

impl Trace {
    pub fn new() -> io::Result<Self> {
        let file = tempfile::Builder::new().prefix("reviewfleet-").tempfile()?;
        Ok(Self { file, unread: Vec::new(), started: 0, ended: 0 })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    fn catch_up(&mut self) {
        let _ = self.file.read_to_end(&mut self.unread);
        let whole_lines = self.unread.rfind_byte(b'\n').map_or(0, |at| at + 1);
        // A line is `DEPTH | THREAD | EVENT | ...`, and the children write theirs to the same file.
        for line in self.unread[..whole_lines].lines().filter(|line| line.starts_with(b"d0 ")) {
            match line.split_str("|").nth(2).map(<[u8]>::trim_ascii) {
                Some(b"child_start") => self.started += 1,
                Some(b"child_exit") => self.ended += 1,
                _ => {}
            }
        }
        self.unread.drain(..whole_lines);
    }
}
