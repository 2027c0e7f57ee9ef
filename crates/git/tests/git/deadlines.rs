//! A git server that is silent is given up, and one that is only slow is not.

use reviewfleet_domain::ErrorKind;
use reviewfleet_git::{Error, Remote, Repository};
use reviewfleet_test_support::git_fixture::{Fixture, noise, range, strings};
use reviewfleet_test_support::git_server::{GitServer, LARGE_BYTES, MAX_SILENCE, Pace};

pub fn with_a_large_file() -> Fixture {
    let origin = Fixture::on_topic(&[("a.py", "one\n")]);
    origin.write("large", noise(LARGE_BYTES));
    origin.commit("Add", &[]);
    origin
}

#[test]
fn a_silent_server_is_given_up_over_every_protocol() {
    let give_up = |scheme: &str, reference: &str| {
        let here = Fixture::new();
        here.git(&["config", "http.proxy", ""]);
        here.git(&["config", "core.sshCommand", "ssh -F /dev/null"]);
        let server = GitServer::start(&here, Pace::SilentAfter(0));
        let remote = Remote { url: format!("{scheme}://{}/shop.git", server.address), authorization: None };
        let error = remote.bring(&here.open().with_max_silence(MAX_SILENCE), reference).unwrap_err();
        assert!(error.kind == ErrorKind::Unavailable && error.message.contains("gave up"), "{scheme}: {error}");
        server.await_hang_up();
    };
    std::thread::scope(|scope| {
        for scheme in ["http", "https", "ssh", "git"] {
            scope.spawn(move || give_up(scheme, "refs/heads/main"));
            scope.spawn(move || give_up(scheme, &"1".repeat(40)));
        }
    });
}

#[test]
fn a_slow_fetch_that_makes_progress_is_not_cut_off() {
    let (origin, here) = (with_a_large_file(), Fixture::new());
    let remote = Remote { url: GitServer::start(&origin, Pace::Slow).url(), authorization: None };
    let head = remote.bring(&here.open().with_max_silence(MAX_SILENCE), "refs/heads/topic").unwrap();
    assert_eq!(here.git(&["cat-file", "-s", &format!("{head}:large")]), LARGE_BYTES.to_string());
}

/// Runs `check` on a partial clone whose server has changed to this pace.
fn in_partial_clone(pace: Pace, check: impl FnOnce(Repository, &GitServer)) {
    let origin = with_a_large_file();
    let server = GitServer::start(&origin, Pace::Fast);
    let clone = Fixture::made_by(&["clone", "--bare", "--filter=blob:none", &server.url()]);
    server.set_pace(pace);
    check(clone.open().with_max_silence(MAX_SILENCE), &server);
}

#[test]
fn a_partial_clone_gives_up_on_a_silent_server() {
    in_partial_clone(Pace::SilentAfter(0), |repository, server| {
        assert!(matches!(repository.compare(&range("main", "topic")), Err(Error::Stalled(_))));
        server.await_hang_up();
    });
}

#[test]
fn a_partial_clone_gives_up_on_a_server_that_stops_halfway() {
    in_partial_clone(Pace::SilentAfter(LARGE_BYTES / 2), |repository, server| {
        assert!(matches!(repository.read_files("topic", &strings(&["large"]), LARGE_BYTES), Err(Error::Stalled(_))));
        server.await_hang_up();
    });
}

#[test]
fn a_partial_clone_waits_for_a_slow_server() {
    in_partial_clone(Pace::Slow, |repository, _| {
        let files = repository.read_files("topic", &strings(&["large"]), LARGE_BYTES).unwrap();
        assert_eq!(files["large"].len(), LARGE_BYTES);
    });
}
