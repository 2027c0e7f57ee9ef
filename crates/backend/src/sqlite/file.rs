//! Creates and opens the file.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};

use super::failure::Failure;
use super::tables;
use crate::retry::Pauses;

const FORMAT: i64 = 1;
const LONGEST_WAIT_FOR_LOCK: Duration = Duration::from_secs(30);
/// One large value would otherwise leave the write-ahead log at its size.
const LOG_BYTES_KEPT: i64 = 8 << 20;

pub(super) fn open(path: &Path) -> Result<Connection, Failure> {
    // SQLite would read a relative path that starts with `file:` as a URI.
    let path = std::path::absolute(path)?;
    create_privately(&path)?;
    let mut connection = Connection::open(&path)?;
    connection.busy_timeout(LONGEST_WAIT_FOR_LOCK)?;

    // When two processes switch a new file to WAL at once, SQLite fails one of them without waiting.
    let started = Instant::now();
    let mut pauses = Pauses::new(Duration::from_millis(2), Duration::from_millis(100));
    loop {
        match prepare(&mut connection) {
            Err(failure) if failure.is_busy() && started.elapsed() < LONGEST_WAIT_FOR_LOCK => {
                std::thread::sleep(pauses.next_pause());
            }
            outcome => return outcome.map(|()| connection),
        }
    }
}

/// SQLite gives its `-wal` and `-shm` files the permissions of this one.
fn create_privately(path: &Path) -> io::Result<()> {
    // Closing a file drops all the process's POSIX locks on it, so no other thread may be using it yet.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock();

    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn prepare(connection: &mut Connection) -> Result<(), Failure> {
    let had_tables = has_tables(connection)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "secure_delete", "ON")?;
    connection.pragma_update(None, "journal_size_limit", LOG_BYTES_KEPT)?;
    if had_tables {
        return Ok(());
    }
    let creation = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !has_tables(&creation)? {
        creation.execute_batch(tables::SCHEMA)?;
        creation.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(creation.commit()?)
}

fn has_tables(connection: &Connection) -> Result<bool, Failure> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => Ok(false),
        FORMAT => Ok(true),
        other => Err(Failure::NewerFormat(other)),
    }
}
