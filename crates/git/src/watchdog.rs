//! Ends a git that waits too long for a server, with every process that it has started.
//!
//! Git has no deadline of its own for ssh or its native protocol. A fixed one would cut off the first fetch of a large
//! repository, so the limit is on the time without progress.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::progress::{Activity, Probe};

pub const MAX_SILENCE: Duration = Duration::from_secs(60);
/// Git prints nothing while it checks the history that it has received, which takes minutes for millions of objects.
const MAX_CHECKING: Duration = Duration::from_secs(30 * 60);
/// This ends a fetch from a server that keeps sending a little and never finishes.
const MAX_FETCH: Duration = Duration::from_secs(6 * 60 * 60);
const POLLS_PER_SILENCE: u32 = 60;

/// Leads a process group, and ends it when its input closes. That also happens when this process exits or is killed,
/// so no git is left waiting. TERM comes first, which lets git remove its lock files.
const GROUP_LEADER_SCRIPT: &str =
    "trap '' TERM HUP TTIN TTOU; read _; kill -s TERM 0; kill -s CONT 0; sleep 1; kill -s KILL 0";

/// Dropping it ends the process group.
pub struct Watchdog {
    /// The process group that git must join.
    pub group: i32,
    release: Sender<()>,
    exceeded: Arc<OnceLock<Duration>>,
}

impl Watchdog {
    pub fn start(mut probe: Probe, max_silence: Duration) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GROUP_LEADER_SCRIPT]).process_group(0);
        let mut leader = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = i32::try_from(leader.id()).map_err(io::Error::other)?;
        let ((release, released), exceeded) = (mpsc::channel(), Arc::new(OnceLock::new()));
        let verdict = Arc::clone(&exceeded);
        thread::spawn(move || {
            let mut deadline = Deadline::new(max_silence, Instant::now());
            while verdict.get().is_none() {
                match released.recv_timeout(max_silence / POLLS_PER_SILENCE) {
                    Err(RecvTimeoutError::Timeout) => {
                        if let Some(limit) = deadline.exceeded(probe.activity(), Instant::now()) {
                            verdict.get_or_init(|| limit);
                        }
                    }
                    Err(RecvTimeoutError::Disconnected) => break,
                    Ok(()) => {
                        let _ = leader.kill();
                        break;
                    }
                }
            }
            drop(probe);
            // Waiting closes the leader's input first.
            let _ = leader.wait();
        });
        Ok(Self { group, release, exceeded })
    }

    /// The limit that git has passed, if that is why it ended.
    pub fn exceeded(&self) -> Option<Duration> {
        self.exceeded.get().copied()
    }

    /// After a success, whatever git has left running is meant to stay, such as a cache of credentials.
    pub fn release(self) {
        let _ = self.release.send(());
    }
}

struct Deadline {
    max_silence: Duration,
    activity: Activity,
    changed: Instant,
    fetch_began: Instant,
}

impl Deadline {
    fn new(max_silence: Duration, now: Instant) -> Self {
        Self { max_silence, activity: Activity::Local, changed: now, fetch_began: now }
    }

    fn exceeded(&mut self, activity: Activity, now: Instant) -> Option<Duration> {
        if self.activity == Activity::Local {
            self.fetch_began = now;
        }
        if activity != self.activity {
            (self.activity, self.changed) = (activity, now);
        }
        let silence = match activity {
            Activity::Local => return None,
            Activity::Fetching { .. } => self.max_silence,
            Activity::Checking => MAX_CHECKING,
        };
        let limits = [(self.changed, silence), (self.fetch_began, MAX_FETCH)];
        limits.into_iter().find(|(since, limit)| now - *since >= *limit).map(|(_, limit)| limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_silence_or_an_endless_fetch_passes_the_deadline() {
        type Script = fn(u64) -> Activity;
        let cases: [(Script, Option<u64>); 5] = [
            (|_| Activity::Local, None),
            (|_| Activity::Fetching { progress: 0 }, Some(1)),
            (|minute| Activity::Fetching { progress: minute.min(100) }, Some(101)),
            (|minute| Activity::Fetching { progress: minute }, Some(360)),
            (|_| Activity::Checking, Some(30)),
        ];
        for (activity, expected) in cases {
            let start = Instant::now();
            let mut deadline = Deadline::new(MAX_SILENCE, start);
            let at = |minute: u64| start + Duration::from_secs(60 * minute);
            assert_eq!((0..1000).find(|&minute| deadline.exceeded(activity(minute), at(minute)).is_some()), expected);
        }
    }
}
