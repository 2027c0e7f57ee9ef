//! Settings in files that may change while a service runs, such as tokens and certificates.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reviewfleet_domain::Result;
use tokio::sync::watch;

const POLL: Duration = Duration::from_secs(1);

/// Loads now, and again whenever a file has changed. A later failure is logged, and leaves the last good value.
///
/// It compares contents, since Kubernetes updates a mounted file by swapping a link further up its path.
pub fn watch_files<T: Send + Sync + 'static>(
    what: &'static str,
    files: Vec<PathBuf>,
    load: impl Fn() -> Result<T> + Send + 'static,
) -> Result<watch::Receiver<Arc<T>>> {
    let read = move || files.iter().map(|file| std::fs::read(file).ok()).collect::<Vec<_>>();
    let mut loaded = read();
    let (sender, receiver) = watch::channel(Arc::new(load()?));
    tokio::spawn(async move {
        let mut last = loaded.clone();
        while !sender.is_closed() {
            tokio::time::sleep(POLL).await;
            // A file is loaded only once two reads agree, so that a half-written one is not.
            let before = std::mem::replace(&mut last, read());
            if last != before || last == loaded {
                continue;
            }
            loaded = before;
            match load() {
                Ok(value) => {
                    sender.send_replace(Arc::new(value));
                    tracing::info!("reloaded the {what}");
                }
                Err(error) => tracing::error!("cannot reload the {what}, so nothing has changed: {error}"),
            }
        }
    });
    Ok(receiver)
}
