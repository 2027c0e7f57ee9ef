//! Remotes that are away or silent, and the mirrors that commands leave behind.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use crate::harness::changes::CLEAN;
use crate::harness::fleet::Fleet;
use crate::harness::{Sandbox, in_time, until};
use crate::monorepo::{CALLER, CHANGED_LIBRARY, LIBRARY, curious};

fn mirrors(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.path("state/mirrors")).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_dir()).collect()
}

#[tokio::test]
async fn a_lookup_that_fails_is_told_to_the_model_and_the_review_goes_on() {
    let sandbox = Sandbox::with_script(curious).await;
    let (repo, clone) = (&sandbox.repo, sandbox.path("clone"));
    repo.commit_to_base(&[("cards.py", LIBRARY), ("far/shop.py", CALLER)]);
    repo.commit(&[("cards.py", format!("# read: far/shop.py\n# search: charge\n{CHANGED_LIBRARY}"))]);
    repo.git("config uploadpack.allowFilter true");
    repo.git(&format!("clone --filter=blob:none --sparse file://{} {}", repo.root.display(), clone.display()));
    for line in ["diff origin/main", "remote set-url origin file:///nowhere"] {
        repo.git(&format!("-C {} {line}", clone.display()));
    }
    let running = sandbox.json("review --base origin/main").in_folder(clone).start();
    let output = running.finish().await;
    assert!(output.stderr.contains("This clone lacks 1 source file"), "{}", output.stderr);
    assert_eq!(output.report(0).files(), ["cards.py reviewed"]);
    assert!(sandbox.was_shown("This lookup failed") && sandbox.was_shown("Not searched: 1 file"));
}

#[tokio::test]
async fn git_does_not_outlive_a_command_that_is_killed() {
    let (sandbox, silent) = (Sandbox::new().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/shop.git", silent.local_addr().unwrap());
    let running = sandbox.json(&format!("review --repository {url} --head work")).start();
    let (mut connection, _) = in_time("git to connect", silent.accept()).await.unwrap();
    running.signal("KILL");
    in_time("git to hang up", connection.read_to_end(&mut Vec::new())).await.unwrap();
}

#[tokio::test]
async fn a_coordinator_that_is_silent_in_the_tls_handshake_is_given_up() {
    let (sandbox, silent) = (Sandbox::new().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let server = format!("https://{}", silent.local_addr().unwrap());
    sandbox.json(&format!("list --server {server}")).await.fails("unavailable", &[]);
}

#[tokio::test]
async fn commands_share_a_new_mirror_and_delete_one_that_is_long_unused() {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&[("cart.py", CLEAN)]);
    let review = format!("review --dry-run --repository {} --base main --head work", sandbox.repo.root.display());
    for running in [(); 4].map(|()| sandbox.json(&review).start()) {
        running.finish().await.exits(0);
    }
    sandbox.json("list").await.exits(0);
    let [mirror] = &mirrors(&sandbox)[..] else { panic!("there should be one mirror") };
    File::open(mirror.join("reviewfleet-mirror")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    sandbox.json("list").await.exits(0);
    assert!(!mirror.exists());
}

#[tokio::test]
async fn a_coordinator_deletes_the_mirror_of_a_repository_that_it_does_not_list() {
    let sandbox = Sandbox::new().await;
    let url = format!("file://{}", sandbox.repo.root.display());
    let earlier = reviewfleet_git::Mirrors::new(&sandbox.path("state/mirrors"), std::slice::from_ref(&url));
    earlier.of_service().fetch(&url, None, ["main"]).unwrap();
    assert_eq!(mirrors(&sandbox).len(), 1);
    let fleet = Fleet::around(sandbox, Vec::new()).await;
    until("the mirror to go", async || mirrors(&fleet.sandbox).is_empty()).await;
}
