//! Running a program in a process group that ends with the call.

use std::io::{self, ErrorKind};
use std::process::{ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout, Command};

use crate::{Begun, Charge, Failure, FailureKind};

const STDOUT_BYTES: usize = 16 << 20;
const STDERR_BYTES: usize = 64 << 10;

pub(super) struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    /// Only its end.
    pub stderr: String,
}

/// Kills a process group when dropped.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // This fails if the group is gone already, which is all that is wanted.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

pub(super) async fn run(mut command: Command, input: &str, begun: Begun<'_>) -> Result<Output, Failure> {
    // In a group of its own, a paid call is out of the reach of Ctrl-C on the terminal.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(not_started)?;
    let group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(lost(ErrorKind::BrokenPipe.into()));
    };

    let write = async move {
        // A program may exit without reading, and its status then says more than the broken pipe does.
        let _ = stdin.write_all(input.as_bytes()).await;
        Ok(())
    };
    let wait = async move {
        let status = child.wait().await.map_err(lost);
        // Whatever it left running would hold the pipes open.
        drop(group);
        status
    };
    let ((), status, stdout, stderr) = tokio::try_join!(write, wait, read_answer(stdout, begun), read_tail(stderr))?;
    Ok(Output { status, stdout, stderr })
}

async fn read_answer(stdout: ChildStdout, begun: Begun<'_>) -> Result<String, Failure> {
    let mut stdout = BufReader::new(stdout).take(STDOUT_BYTES as u64 + 1);
    if !stdout.fill_buf().await.map_err(lost)?.is_empty() {
        begun();
    }
    let mut answer = Vec::new();
    if stdout.read_to_end(&mut answer).await.map_err(lost)? > STDOUT_BYTES {
        return Err(Failure::too_large(STDOUT_BYTES));
    }
    Ok(String::from_utf8_lossy(&answer).into_owned())
}

async fn read_tail(mut stderr: ChildStderr) -> Result<String, Failure> {
    let mut tail = Vec::with_capacity(2 * STDERR_BYTES);
    while stderr.read_buf(&mut tail).await.map_err(lost)? > 0 {
        tail.drain(..tail.len().saturating_sub(STDERR_BYTES));
    }
    Ok(String::from_utf8_lossy(&tail).into_owned())
}

fn not_started(error: io::Error) -> Failure {
    let kind = match error.kind() {
        ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::InvalidInput => FailureKind::Config,
        _ => FailureKind::Transient,
    };
    Failure::new(kind, Charge::Nothing, format!("cannot start model.command: {error}"))
}

fn lost(error: io::Error) -> Failure {
    Failure::interrupted(format!("cannot read from model.command: {error}"))
}
