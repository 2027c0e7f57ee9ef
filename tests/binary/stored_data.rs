//! This version can use a store that an earlier one wrote.
//!
//! The sample holds a finished review of the branch `work` with a dismissal, and a stopped review of `stopped`. It is
//! never made again after a release. Its coverage holds only for prompt version 1.

use std::fmt::Write;
use std::fs;

use rusqlite::Connection;

use crate::harness::changes::{BLOCKS, HOLDS, chunk, six_chunks};
use crate::harness::{CONCURRENCY, Sandbox};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/store-v1.sql");
const REASON: &str = "Only the tests call it";

/// Its commits have the same ids as when the sample was made.
async fn sandbox_with_both_branches() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.repo.git("switch --create stopped");
    sandbox.repo.commit(&six_chunks("shop")[..4]);
    sandbox.repo.git("switch work");
    sandbox.repo.commit(&[("cart.py", HOLDS), ("reset.py", BLOCKS)]);
    sandbox
}

#[tokio::test]
async fn a_version_1_store_is_shown_built_on_and_resumed() {
    let sandbox = sandbox_with_both_branches().await;
    fs::create_dir(sandbox.path("state")).unwrap();
    let store = Connection::open(sandbox.path("state/state.sqlite")).unwrap();
    store.execute_batch(&fs::read_to_string(VERSION_1).unwrap()).unwrap();
    store.execute("UPDATE records SET expires_at_ms = (unixepoch() + 86400) * 1000", []).unwrap();
    let id_in_branch = |branch: &str| -> String {
        let query = "SELECT substr(name, -16) FROM records JOIN cells ON record = id
            WHERE field = 'head' AND instr(CAST(value AS TEXT), ?)";
        store.query_row(query, [format!(r#""change":"{branch}""#)], |row| row.get(0)).unwrap()
    };
    let (finished, stopped) = (id_in_branch("work"), id_in_branch("stopped"));
    drop(store);

    let shown = sandbox.json(&format!("show {finished}")).await.report(1);
    assert_eq!(shown.findings(), ["cart.py 2 P1 confirmed", "reset.py 2 P0 dismissed"]);
    sandbox.run("memory").await.exits(0).prints(REASON);

    let halfway = sandbox.json(&format!("show {stopped}")).await.report(3);
    assert_eq!(halfway.files_that_are("reviewed").len(), CONCURRENCY);
    let resumed = sandbox.json("review --head stopped").await.report(0);
    assert_eq!(resumed.id(), stopped);
    assert_eq!(sandbox.read_since(0), halfway.files_that_are("unreviewed"));

    let paid = sandbox.calls();
    sandbox.repo.commit(&[chunk("tax")]);
    let next = sandbox.json("review").await.report(1);
    assert_eq!(next["round"], 2);
    assert_eq!(next.rows("findings", &["id", "status"]), shown.rows("findings", &["id", "status"]));
    assert_eq!(sandbox.read_since(paid), ["tax.py"]);
}

/// Fails once after the format version is raised, having written the sample that is to be committed.
#[tokio::test]
async fn this_format_version_has_a_sample() {
    let path = VERSION_1.replace("-v1.sql", &format!("-v{}.sql", reviewfleet_state::FORMAT_VERSION));
    if !fs::exists(&path).unwrap() {
        fs::write(&path, new_sample().await).unwrap();
        panic!("{path} was missing, and is written now; commit it, with a test that loads it");
    }
}

async fn new_sample() -> String {
    let sandbox = sandbox_with_both_branches().await;
    let report = sandbox.json("review").await.report(1);
    let dismiss = format!("dismiss {} {} --reason '{REASON}'", report.id(), report.finding_in("reset.py"));
    sandbox.run(&dismiss).await.exits(0);
    let mut review = sandbox.start_held(sandbox.json("review --head stopped")).await;
    review.signal("TERM");
    review.wait_for_stderr("Finishing the calls in flight").await;
    sandbox.model.release();
    review.finish().await.exits(3);

    dump(&Connection::open(sandbox.path("state/state.sqlite")).unwrap())
}

/// Like the `.dump` of SQLite's shell, but with values as text instead of hexadecimal.
fn dump(store: &Connection) -> String {
    let statements = [
        "SELECT format('PRAGMA user_version = %d', user_version) FROM pragma_user_version",
        "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL",
        "SELECT format('INSERT INTO records VALUES (%d, %Q, %d)', id, name, expires_at_ms) FROM records ORDER BY id",
        "SELECT format('INSERT INTO cells VALUES (%d, %Q, CAST(%Q AS BLOB))', record, field, CAST(value AS TEXT))
            FROM cells ORDER BY record, field",
    ];
    let mut dump = "-- A store that reviewfleet wrote. tests/binary/stored_data.rs made it, and loads it.\n".to_owned();
    for statement in statements {
        for line in store.prepare(statement).unwrap().query_map([], |row| row.get::<_, String>(0)).unwrap() {
            writeln!(dump, "{};", line.unwrap()).unwrap();
        }
    }
    dump
}
