//! The SQLite store as a file among processes.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Barrier;
use std::{env, fs, thread};

use reviewfleet_backend::Write::Add;
use reviewfleet_backend::{SqliteStore, Store};

use crate::store_suite::{assert_record, brief, key, put, write};
use crate::{assert_refused, eventually};

#[tokio::test]
async fn only_its_owner_may_read_it() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("new/state");
    let store = SqliteStore::open(&folder.join("state.db")).unwrap();
    write(&store, [put(key("record").cell("field"), "code")]).await;
    for (name, mode) in [("..", 0o700), (".", 0o700), ("state.db", 0o600), ("state.db-wal", 0o600)] {
        assert_eq!(fs::metadata(folder.join(name)).unwrap().permissions().mode() & 0o777, mode, "{name}");
    }
}

#[test]
fn a_file_that_it_cannot_use_is_refused_with_a_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    rusqlite::Connection::open(path("newer.db")).unwrap().pragma_update(None, "user_version", 2).unwrap();
    fs::write(path("damaged.db"), "not a database ".repeat(100)).unwrap();
    for (name, remedy) in [("newer.db", "upgrade"), ("damaged.db", "move"), ("damaged.db/state.db", "may write")] {
        assert_refused(SqliteStore::open(&path(name)), &[name, remedy, "`state_dir`"]);
    }
}

#[test]
fn many_may_create_it_at_once() {
    for _ in 0..10 {
        let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(6));
        thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    start.wait();
                    assert_eq!(SqliteStore::open(&folder.path().join("new/state.db")).err(), None);
                });
            }
        });
    }
}

/// Runs itself in child processes, which count and then wait to be killed.
#[tokio::test]
async fn commits_of_several_processes_survive_sigkill() {
    const FILE_OF_CHILD: &str = "SQLITE_TEST_FILE";
    if let Some(path) = env::var_os(FILE_OF_CHILD) {
        let store = SqliteStore::open(Path::new(&path)).unwrap();
        for _ in 0..200 {
            write(&store, [Add(key("record").cell("count"), 1)]).await;
        }
        println!("committed");
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "sqlite_file::commits_of_several_processes_survive_sigkill", "--nocapture"]);
    command.env(FILE_OF_CHILD, &path).stdin(Stdio::piped()).stdout(Stdio::piped());
    for mut child in [(); 3].map(|()| command.spawn().unwrap()) {
        let committed =
            BufReader::new(child.stdout.as_mut().unwrap()).lines().any(|l| l.unwrap().ends_with("committed"));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(committed);
    }
    assert_record(&SqliteStore::open(&path).unwrap(), &key("record"), &[("count", "600")]).await;
}

#[tokio::test]
async fn expired_records_are_wiped_from_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let store = SqliteStore::open(&path).unwrap();
    let secrets = |name| (0..2500).map(move |field| put(brief(name).cell(field.to_string()), "private code"));
    write(&store, secrets("expired").chain(secrets("reused")).collect::<Vec<_>>()).await;
    eventually(async || store.record(&key("reused")).await.unwrap().is_empty()).await;
    write(&store, [put(key("reused").cell("0"), "alive")]).await;
    drop(store);
    let is_on_disk = || String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("private code");
    assert!(is_on_disk());

    let store = SqliteStore::open(&path).unwrap();
    let observer = rusqlite::Connection::open(&path).unwrap();
    let rows = "SELECT (SELECT count(*) FROM records) + (SELECT count(*) FROM cells)";
    eventually(async || observer.query_row(rows, [], |row| row.get(0)) == Ok(2)).await;
    assert_record(&store, &key("reused"), &[("0", "alive")]).await;
    drop((observer, store));
    assert!(!is_on_disk());
}
