//! Faults that have to be set up on the store's own connection.

use std::time::Duration;

use super::*;
use crate::Write;

fn key() -> Key {
    Key { name: "record".into(), lifetime: Duration::from_secs(3600) }
}

fn put(field: &str, bytes: usize) -> Transaction {
    Transaction { guards: vec![], writes: vec![Write::Put(key().cell(field), vec![7; bytes])] }
}

fn store_with(pragma: &str, value: i64, path: &Path) -> SqliteStore {
    let connection = file::open(path).unwrap();
    connection.pragma_update(None, pragma, value).unwrap();
    SqliteStore::serve(connection, path).unwrap()
}

fn assert_refused(outcome: Result<Commit>, remedy: &str) {
    let Err(Error::Refused(text)) = outcome else { panic!("not refused: {outcome:?}") };
    assert!(["state.db", "`state_dir`", remedy].iter().all(|part| text.contains(part)), "{text}");
}

#[tokio::test]
async fn a_full_disk_refuses_only_the_transaction_that_does_not_fit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let store = store_with("max_page_count", 50, &path);

    // The lock keeps the first batch waiting, so that the large transaction shares a batch with a small one.
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let (before, large, after) = (put("before", 10), put("large", 1 << 20), put("after", 10));
    let (before, large, after, ()) =
        futures::join!(store.commit(&before), store.commit(&large), store.commit(&after), async { drop(other) });

    assert_eq!((before, after), (Ok(Commit::Applied), Ok(Commit::Applied)));
    assert_refused(large, "free some space");
    assert_eq!(store.record(&key()).await.unwrap().into_keys().collect::<Vec<_>>(), ["after", "before"]);
}

#[tokio::test]
async fn a_read_only_file_refuses_writes_and_answers_reads() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_with("query_only", 1, &folder.path().join("state.db"));
    assert_refused(store.commit(&put("field", 1)).await, "may write");
    assert_eq!(store.record(&key()).await, Ok(Record::new()));
}

#[tokio::test]
async fn a_lock_that_is_held_too_long_is_an_outage() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let store = store_with("busy_timeout", 1, &path);
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(matches!(store.commit(&put("field", 1)).await, Err(Error::Unavailable(_))));
    drop(other);
    assert_eq!(store.commit(&put("field", 1)).await, Ok(Commit::Applied));
}
