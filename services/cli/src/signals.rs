//! The first SIGTERM or Ctrl-C asks for an orderly stop. The second exits at once.

use reviewfleet_review::{Error, ErrorKind, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::output::Exit;

pub fn stop_token() -> Result<CancellationToken> {
    let listen = |kind| {
        signal(kind).map_err(|error| Error::new(ErrorKind::Internal, format!("cannot watch for signals: {error}")))
    };
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let token = CancellationToken::new();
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
