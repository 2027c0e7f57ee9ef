//! Deletes the mirrors that nobody wants any more, since they hold code that is not redacted.

use std::time::Duration;

use reviewfleet_git::Mirrors;

use crate::settings::Settings;

const INTERVAL: Duration = Duration::from_secs(60 * 60);

/// For a command that runs embedded. It may exit soon, so it deletes before it goes on.
pub fn delete_now(settings: &Settings) {
    let Ok(state) = settings.state_dir() else { return };
    for name in ["mirrors", "eval/mirrors"] {
        delete(&Mirrors::new(&state.join(name), &[]));
    }
}

/// For a coordinator, from its start.
pub async fn keep_deleting(mirrors: Mirrors) {
    loop {
        let mirrors = mirrors.clone();
        let _ = tokio::task::spawn_blocking(move || delete(&mirrors)).await;
        tokio::time::sleep(INTERVAL).await;
    }
}

fn delete(mirrors: &Mirrors) {
    for (folder, outcome) in mirrors.delete_unwanted() {
        let folder = folder.display();
        match outcome {
            Ok(()) => tracing::info!("deleted the mirror {folder}, which is unused or no longer in `repositories`"),
            Err(error) => tracing::warn!("cannot delete the old mirror {folder}: {error}; delete it by hand"),
        }
    }
}
