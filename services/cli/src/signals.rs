//! The first SIGTERM or Ctrl-C asks for an orderly stop, as does the loss of the terminal. The second exits at once.

use std::io::IsTerminal;

use reviewfleet_domain::{Error, ErrorKind, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::output::Exit;

pub fn stop_token() -> Result<CancellationToken> {
    let listen = |kind| {
        signal(kind).map_err(|error| Error::new(ErrorKind::Internal, format!("cannot watch for signals: {error}")))
    };
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let token = CancellationToken::new();
    if !is_meant_to_outlive_its_terminal() {
        let (mut hang_up, stop) = (listen(SignalKind::hangup())?, token.clone());
        // It never counts as a second signal, since both the shell and the system may send one.
        tokio::spawn(async move { hang_up.recv().await.map(|()| stop.cancel()) });
    }
    let stop = token.clone();
    tokio::spawn(async move {
        for _ in 0..2 {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            stop.cancel();
        }
        std::process::exit(Exit::Incomplete as i32);
    });
    Ok(token)
}

/// `nohup` makes the process ignore SIGHUP, and listening for it would undo that. Linux lists the ignored signals.
/// Elsewhere, the sign of `nohup` is that the output is not a terminal.
fn is_meant_to_outlive_its_terminal() -> bool {
    const HANG_UP: u64 = 1;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.map_or_else(|| !std::io::stderr().is_terminal(), |signals| signals & HANG_UP != 0)
}
