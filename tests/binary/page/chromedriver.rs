//! Which browser chromedriver is asked for. `CHROMIUM` names another program than the one on `PATH`.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde_json::{Value, json};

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

pub fn capabilities() -> Value {
    // Chromium has no sandbox for root, and does not start unless that is said.
    let is_root = tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0;
    let flags: Vec<_> = FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")).collect();
    json!({
        "goog:chromeOptions": {"binary": chromium(), "args": flags},
        "goog:loggingPrefs": {"browser": "ALL"},
    })
}

fn chromium() -> PathBuf {
    let wanted = env::var_os("CHROMIUM").filter(|named| !named.is_empty()).unwrap_or_else(|| "chromium".into());
    let found =
        env::split_paths(&env::var_os("PATH").unwrap()).map(|folder| folder.join(&wanted)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{wanted:?} is missing; `make test` installs it, or name another in CHROMIUM"))
}
