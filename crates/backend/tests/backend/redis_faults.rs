//! The Redis store when its server is away or says no.

use reviewfleet_backend::Write::{Add, Remove};
use reviewfleet_backend::{RedisOptions, RedisStore, Store};
use reviewfleet_test_support::certificates::{Authority, TlsFiles};
use reviewfleet_test_support::servers::{Redis, free_port};

use crate::store_suite::{assert_record, key, put, unguarded, write};
use crate::{assert_refused, assert_unavailable, eventually, silent_server};

async fn server_with_a_record() -> (Redis, RedisStore) {
    let server = Redis::start().await;
    let store = RedisStore::connect(&server.url()).unwrap();
    write(&store, [Add(key("record").cell("count"), 1)]).await;
    (server, store)
}

/// Starts with a removal, after which a full Redis would let an ordinary script go on writing.
async fn assert_only_writes_are_refused(store: &RedisStore, remedy: &str) {
    let writes = [Remove(key("record").cell("count")), put(key("other").cell("field"), "new")];
    assert_refused(store.commit(&unguarded(writes)).await, &[remedy]);
    let cells = [key("record").cell("count"), key("other").cell("field")];
    assert_eq!(store.get(&cells).await, Ok(vec![Some("1".into()), None]));
}

#[test]
fn a_bad_url_is_refused_without_its_password() {
    for url in ["", "hunter2", "http://:hunter2@127.0.0.1", "redis://:hunter2@127.0.0.1:port", "redis://u:/hunter2@h"] {
        assert!(!assert_refused(RedisStore::connect(url), &["`redis_url`"]).contains("hunter2"));
    }
}

#[test]
fn a_password_that_would_be_taken_for_a_host_is_refused() {
    let text = assert_refused(RedisStore::connect("redis://:p@hunter2#x@127.0.0.1"), &["percent-encode"]);
    assert!(!text.contains("hunter2"));
}

#[tokio::test]
async fn tls_is_verified() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let tls = TlsFiles::write(folder.path());
    let server = Redis::start_with(&Redis::tls_lines(port, &tls)).await;
    server.command(&["CONFIG", "SET", "requirepass", "hunter2"]).await;
    let url = format!("rediss://:hunter2@127.0.0.1:{port}");
    let store = |url: &str, ca| RedisStore::connect_with(url, &RedisOptions { ca, ..RedisOptions::default() });

    for ca in [None, Some(Authority::new().pem())] {
        let outcome = store(&url, ca).unwrap().record(&key("record")).await;
        assert!(!assert_refused(outcome, &["not trusted", "`tls.redis_ca`"]).contains("hunter2"));
    }
    assert_refused(store(&format!("{url}#insecure"), None), &["always verified"]);
    assert_refused(store(&server.url(), Some(tls.ca_pem())), &["`tls.redis_ca`", "rediss://"]);

    let store = store(&url, Some(tls.ca_pem())).unwrap();
    write(&store, [Add(key("record").cell("count"), 1)]).await;
    assert_record(&store, &key("record"), &[("count", "1")]).await;
}

#[tokio::test]
async fn fullness_nears_one_as_writes_are_refused() {
    let (server, store) = server_with_a_record().await;
    assert_eq!(store.memory().await, Ok(None));
    server.command(&["CONFIG", "SET", "maxmemory", "20mb"]).await;
    assert!(store.memory().await.unwrap().unwrap().fullness() < 0.5);
    let filler = "x".repeat(1 << 20);
    let mut written = 0;
    while store.commit(&unguarded([put(key("filler").cell(written.to_string()), &filler)])).await.is_ok() {
        written += 1;
    }
    // The refused request took some of the memory too.
    let fullness = store.memory().await.unwrap().unwrap().fullness();
    assert!((0.8..1.2).contains(&fullness), "{fullness}");
}

#[tokio::test]
async fn a_full_server_still_removes() {
    let (server, store) = server_with_a_record().await;
    write(&store, [put(key("filler").cell("field"), "x")]).await;
    server.command(&["CONFIG", "SET", "maxmemory", "1"]).await;
    write(&store, [Remove(key("filler").cell("field"))]).await;
    assert_record(&store, &key("filler"), &[]).await;
}

#[tokio::test]
async fn it_carries_on_after_a_crash() {
    let (mut server, store) = server_with_a_record().await;
    assert_eq!(server.command(&["KEYS", "*"]).await, "reviewfleet:record");
    server.kill();
    for _ in 0..2 {
        assert_unavailable(store.commit(&unguarded([Add(key("record").cell("count"), 10)])).await, "`redis_url`");
    }
    server.restart().await;
    write(&store, [Add(key("record").cell("count"), 1)]).await;
    assert_record(&store, &key("record"), &[("count", "2")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_unavailable() {
    let (_server, address) = silent_server();
    let store = RedisStore::connect(&format!("redis://{address}")).unwrap();
    assert_unavailable(store.record(&key("record")).await, "does not answer");
}

#[tokio::test]
async fn tls_to_a_missing_server_is_unavailable() {
    let store = RedisStore::connect(&format!("rediss://127.0.0.1:{}", free_port())).unwrap();
    assert_unavailable(store.record(&key("record")).await, "`redis_url`");
}

/// A replica's first copy is the one load that can be slowed down on a running server.
#[tokio::test]
async fn a_loading_server_is_unavailable() {
    let ((primary, filler), (server, store)) = futures::join!(server_with_a_record(), server_with_a_record());
    write(&filler, (0..10_000).map(|number| put(key(&number.to_string()).cell("field"), "x")).collect::<Vec<_>>())
        .await;
    primary.command(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]).await;
    server.command(&["CONFIG", "SET", "key-load-delay", "5000", "loading-process-events-interval-bytes", "1024"]).await;
    server.command(&["REPLICAOF", "127.0.0.1", primary.url().rsplit(':').next().unwrap()]).await;
    eventually(async || server.command(&["INFO", "persistence"]).await.contains("\nloading:1")).await;
    assert_unavailable(store.record(&key("record")).await, "loading");
    // Its append-only file is off meanwhile, which is no reason to refuse it.
    let newcomer = RedisStore::connect(&server.url()).unwrap();
    assert_eq!(newcomer.check_settings().await, Ok(()));
    assert_unavailable(newcomer.record(&key("record")).await, "loading");
}

#[tokio::test]
async fn it_waits_for_a_slow_reply() {
    let (server, store) = server_with_a_record().await;
    server.command(&["CLIENT", "PAUSE", "1200"]).await;
    assert_record(&store, &key("record"), &[("count", "1")]).await;
}

#[tokio::test]
async fn a_full_server_applies_nothing() {
    let (server, store) = server_with_a_record().await;
    server.command(&["CONFIG", "SET", "maxmemory", "1"]).await;
    assert_only_writes_are_refused(&store, "raise its `maxmemory`").await;
    server.command(&["CONFIG", "SET", "maxmemory", "0"]).await;
    write(&store, [Add(key("record").cell("count"), 1)]).await;
}

#[tokio::test]
async fn a_server_that_cannot_save_applies_nothing() {
    let (server, store) = server_with_a_record().await;
    let folder = server.command(&["CONFIG", "GET", "dir"]).await;
    std::fs::create_dir(format!("{}/dump.rdb", folder.lines().last().unwrap())).unwrap();
    server.command(&["CONFIG", "SET", "save", "3600 1"]).await;
    server.command(&["BGSAVE"]).await;
    eventually(async || server.command(&["INFO", "persistence"]).await.contains("rdb_last_bgsave_status:err")).await;
    assert_only_writes_are_refused(&store, "free some space").await;
}

#[tokio::test]
async fn a_replica_applies_nothing_and_is_dialled_again() {
    let (server, store) = server_with_a_record().await;
    server.command(&["REPLICAOF", "127.0.0.1", &free_port().to_string()]).await;
    server.command(&["CONFIG", "RESETSTAT"]).await;
    assert_only_writes_are_refused(&store, "point `redis_url` at the primary").await;
    // One connection is the store's, and one asks this question.
    assert!(server.command(&["INFO", "stats"]).await.contains("total_connections_received:2\r"));
}

#[tokio::test]
async fn a_foreign_key_applies_nothing() {
    let (server, store) = server_with_a_record().await;
    server.command(&["SET", "reviewfleet:foreign", "text"]).await;
    let writes = [Add(key("record").cell("count"), 1), put(key("foreign").cell("field"), "new")];
    assert_refused(store.commit(&unguarded(writes)).await, &["nothing else write"]);
    assert_record(&store, &key("record"), &[("count", "1")]).await;
}

#[tokio::test]
async fn a_password_must_be_right() {
    let (server, _) = server_with_a_record().await;
    server.command(&["CONFIG", "SET", "requirepass", "hunter2"]).await;
    let store = |login| RedisStore::connect(&server.url().replace("//", login)).unwrap();
    for login in ["//", "//:hunter3@", "//nobody:hunter2@"] {
        let text = assert_refused(store(login).record(&key("record")).await, &["password in `redis_url`"]);
        assert!(!text.contains("hunter"), "{text}");
    }
    assert_record(&store("//:hunter2@"), &key("record"), &[("count", "1")]).await;
}
