//! Mirrors outlast killed fetches and each other, and go when nobody wants them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::time::{Duration, SystemTime};

use reviewfleet_git::Mirrors;
use reviewfleet_test_support::git_fixture::Fixture;
use reviewfleet_test_support::git_server::{GitServer, LARGE_BYTES, MAX_SILENCE, Pace};
use tempfile::TempDir;

use crate::deadlines::with_a_large_file;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn unfinished_packs(mirror: &Path) -> usize {
    let packs = files_in(&mirror.join("objects/pack"));
    packs.iter().filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with("tmp_")).count()
}

/// Fetches, and returns the mirror's folder without holding it.
fn use_once(mirrors: &Mirrors, url: &str) -> PathBuf {
    mirrors.fetch(url, None, ["main"]).unwrap().0.root().to_owned()
}

fn backdate(mirror: &Path, days: u64) {
    for path in files_in(mirror).iter().filter(|path| path.is_file()) {
        File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60)).unwrap();
    }
}

#[test]
fn what_a_killed_fetch_leaves_is_removed() {
    let (origin, state) = (Fixture::on_topic(&[]), TempDir::new().unwrap());
    let mirrors = Mirrors::new(state.path(), &[origin.url()]);
    let mirror = mirrors.fetch(&origin.url(), None, ["main", "topic"]).unwrap().0.root().to_owned();
    for reference in files_in(&mirror.join("refs/fetched")) {
        fs::write(reference.with_extension("lock"), "half").unwrap();
    }
    for name in ["packed-refs.lock", "refs/fetched/empty", "objects/pack/tmp_pack_abc"] {
        fs::write(mirror.join(name), "").unwrap();
    }
    let head = origin.commit("Push", &[("a", "1\n")]);
    assert_eq!(mirrors.fetch(&origin.url(), None, ["topic"]).unwrap().1, [head]);
    assert_eq!(unfinished_packs(&mirror), 0);
}

#[test]
fn a_fetch_that_stalls_keeps_no_pack_and_the_next_one_works() {
    let (origin, state) = (with_a_large_file(), TempDir::new().unwrap());
    let server = GitServer::start(&origin, Pace::Fast);
    let mirrors = Mirrors::new(state.path(), &[server.url()]).with_max_silence(MAX_SILENCE);
    let (mirror, url) = (use_once(&mirrors, &server.url()), server.url());

    server.set_pace(Pace::SilentAfter(LARGE_BYTES / 2));
    let fetch = || mirrors.fetch(&url, None, ["topic"]);
    let errors = std::thread::scope(|scope| {
        [scope.spawn(fetch), scope.spawn(fetch)].map(|fetching| fetching.join().unwrap().unwrap_err().message).concat()
    });
    assert!(errors.contains("gave up") && errors.contains("has just timed out"), "only one waits it out: {errors}");
    assert_eq!(unfinished_packs(&mirror), 0);
    server.set_pace(Pace::Fast);
    assert_eq!(fetch().unwrap().1, [origin.git(&["rev-parse", "topic"])]);
}

/// Each has a value of its own, so that only the file locks order them, as they do processes.
#[test]
fn many_reviews_can_create_one_mirror_at_once() {
    let (origin, state, start) = (Fixture::on_topic(&[]), TempDir::new().unwrap(), Barrier::new(8));
    let head = origin.commit("Edit", &[("a", "1\n")]);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let mirrors = Mirrors::new(&state.path().join("mirrors"), &[origin.url()]);
                start.wait();
                assert_eq!(mirrors.fetch(&origin.url(), None, ["topic"]).unwrap().1[0], head);
            });
        }
    });
}

#[test]
fn a_mirror_is_repacked_once_fetches_have_left_many_packs() {
    let (origin, state) = (Fixture::on_topic(&[]), TempDir::new().unwrap());
    let mirrors = Mirrors::new(state.path(), &[origin.url()]);
    let mirror = use_once(&mirrors, &origin.url());
    for _ in 0..50 {
        origin.git(&["commit", "--quiet", "--allow-empty", "--message", "Push"]);
        mirrors.fetch(&origin.url(), None, ["topic"]).unwrap();
    }
    File::open(mirror.join("reviewfleet-repacking")).unwrap().lock().unwrap();
    assert!(files_in(&mirror.join("objects/pack")).len() < 10);
}

/// Deletes what `mirrors` does not want, and tells whether the folder is still there.
fn survives(mirrors: &Mirrors, folder: &Path) -> bool {
    mirrors.delete_unwanted().into_iter().for_each(|(_, outcome)| outcome.unwrap());
    folder.exists()
}

/// It tries again and again, since a child that another test is starting holds a copy of each lock for a moment.
fn is_deleted(mirrors: &Mirrors, folder: &Path) -> bool {
    (0..100_000).any(|_| !survives(mirrors, folder))
}

#[test]
fn a_service_deletes_a_delisted_mirror_once_nobody_reads_it() {
    let (origin, state) = (Fixture::on_topic(&[]), TempDir::new().unwrap());
    let earlier = Mirrors::new(state.path(), &[origin.url()]).of_service();
    let service = Mirrors::new(state.path(), &[]).of_service();
    let reader = earlier.fetch(&origin.url(), None, ["main"]).unwrap().0;
    let folder = reader.root().to_owned();
    assert!(survives(&service, &folder));
    drop(reader);
    assert!(is_deleted(&service, &folder));
}

#[test]
fn a_command_and_a_service_keep_each_others_mirrors() {
    let (origins, state) = ([(); 2].map(|()| Fixture::on_topic(&[])), TempDir::new().unwrap());
    let service = Mirrors::new(state.path(), &[origins[0].url()]).of_service();
    let command = Mirrors::new(state.path(), &[origins[1].url()]);
    let folders = [use_once(&service, &origins[0].url()), use_once(&command, &origins[1].url())];
    assert!(survives(&command, &folders[0]) && survives(&service, &folders[1]));
}

#[test]
fn a_mirror_goes_after_two_weeks_without_use_and_can_be_made_again() {
    let (origin, state) = (Fixture::on_topic(&[]), TempDir::new().unwrap());
    fs::create_dir(state.path().join("notes.git")).unwrap();
    let command = Mirrors::new(state.path(), &[origin.url()]);
    for mirrors in [command.clone().of_service(), command] {
        let folder = use_once(&mirrors, &origin.url());
        backdate(&folder, 13);
        assert!(survives(&mirrors, &folder));
        backdate(&folder, 15);
        assert!(is_deleted(&mirrors, &folder));
    }
    assert!(state.path().join("notes.git").exists());
}
