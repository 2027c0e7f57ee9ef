//! What is skipped, how the rest is cut into chunks, and in what order.

use std::collections::BTreeSet;

use reviewfleet_diff::{Change, Content, FileDiff, LineKind};
use reviewfleet_domain::change::{Credential, FileFacts};
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::job::Job;
use reviewfleet_domain::report::{FileStatus, Verdict};

use crate::harness::*;
use crate::script::*;

fn chunks(world: &World) -> Vec<String> {
    world.plan().plan.chunks.iter().map(|planned| planned.chunk.files.join(" ")).collect()
}

#[test]
fn each_skip_has_its_reason() {
    let bare = |path: &str| FileDiff { path: path.into(), ..FileDiff::default() };
    let cases = [
        (FileDiff { content: Content::Binary, ..bare("logo.png") }, Some("binary file")),
        (FileDiff { content: Content::Submodule, ..bare("lib") }, Some("submodule pointer")),
        (filler("web/yarn.lock", 1), Some("lockfile")),
        (renamed("old.py", bare("new.py")), Some("renamed without changes")),
        (FileDiff { mode_change: Some(("100644".into(), "100755".into())), ..bare("run") }, Some("mode change only")),
        (filler("vendor/a.py", 1), Some("excluded by policy")),
        (filler("api.pb.go", 1), Some("marked as generated")),
        (renamed("src/a.py", filler("vendor/a.py", 1)), None),
        (filler("tests/test_a.py", 1), None),
        (filler("BUILD", 1), None),
        (FileDiff { change: Change::Deleted, ..file("gone.py", "-check()") }, None),
    ];
    for (diff, reason) in cases {
        let mut world = World::new("exclude = ['vendor']", [diff]);
        world.change.facts =
            vec![FileFacts { path: "api.pb.go".into(), mark: "generated".into(), ..FileFacts::default() }];
        let round = world.round(silence);
        let file = &round.report.files[0];
        let status = if reason.is_some() { FileStatus::Skipped } else { FileStatus::Reviewed };
        assert_eq!((file.status, file.reason.as_deref()), (status, reason), "{}", file.path);
        assert_eq!((round.calls.is_empty(), round.report.verdict), (reason.is_some(), Verdict::Ship), "{}", file.path);
    }
}

#[test]
fn asked_paths_narrow_the_review() {
    let mut world = World::new("", [cart(), filler("web/a.js", 1)]);
    world.change.paths = vec!["shop".into()];
    assert_eq!(world.round(silence).files(), [FileStatus::Reviewed, FileStatus::Skipped]);
}

#[test]
fn small_cohorts_share_a_chunk_and_stay_whole() {
    let files = [("a/1.py", 200), ("b/1.py", 200), ("c/1.py", 200), ("c/2.py", 200)];
    let world = World::new("", files.map(|(path, lines)| filler(path, lines)));
    assert_eq!(chunks(&world), ["a/1.py b/1.py", "c/1.py c/2.py"]);
}

#[test]
fn the_riskiest_goes_first() {
    let paths = ["core/a.py", "z/auth.py", "m/a.py", "b/a_test.py", "a/guide.md"];
    let files = paths.iter().rev().map(|path| filler(path, 15));
    assert_eq!(chunks(&World::new("chunk_tokens = 200\ncritical_paths = ['core']", files)), paths);
}

#[test]
fn a_large_file_is_split_by_hunk_and_then_by_line_and_loses_nothing() {
    let mut diff = filler("big.py", 500);
    for (new_start, lines) in [(1_000, 500), (2_000, 2_000)] {
        diff.hunks.push(reviewfleet_diff::Hunk { new_start, ..filler("", lines).hunks.remove(0) });
    }
    let planned = World::new("", [diff.clone()]).plan();
    let chunks = planned.jobs.iter().filter_map(|job| if let Job::Chunk(chunk) = job { Some(chunk) } else { None });
    let pieces: Vec<&FileDiff> = chunks.flat_map(|chunk| &chunk.pieces).map(|piece| &piece.diff).collect();
    let sizes: Vec<usize> = pieces.iter().map(|piece| piece.count(LineKind::Added)).collect();
    assert_eq!((&sizes[..2], sizes.len()), (&[500, 500][..], 5));
    assert!(pieces.iter().flat_map(|piece| piece.numbered()).eq(diff.numbered()));
    assert!(planned.plan.chunks.iter().all(|planned| planned.chunk.tokens <= 8_050));
}

#[test]
fn the_sample_of_ten_thousand_files_is_real_code_from_many_packages() {
    let files = (0..10_000).map(|n| filler(&format!("pkg{}/file{n}.py", n / 10), 8));
    let planned = World::new("depth = 2", files).plan();
    let Job::Questions(sample) = &planned.jobs[0] else { panic!("the questions come first") };
    let packages: BTreeSet<_> = sample.files.iter().map(|file| file.path.split('/').next()).collect();
    assert!(sample.excerpted && sample.total_files == 10_000 && packages.len() >= 40, "{} packages", packages.len());
    assert!(sample.files.iter().all(|file| file.count(LineKind::Added) == 8));
    assert!((46_000..=56_000).contains(&sample.files.iter().map(FileDiff::size).sum::<usize>()));
    assert_eq!(planned.plan.chunks.iter().map(|planned| planned.chunk.files.len()).sum::<usize>(), 10_000);
}

#[test]
fn the_estimate_counts_the_calls_of_a_quiet_review() {
    let round = World::new("level = 'balanced'\ndepth = 3", [filler("big.py", 1_000)]).round(silence);
    assert_eq!((round.report.estimate.calls, round.calls.len()), (10, 10));
}

#[test]
fn an_added_credential_is_a_finding_even_without_a_model() {
    let secret = |path| file(path, "+key = \"[REDACTED]\"");
    let cases = [
        (secret("a.py"), true, Some(Priority::P0), Verdict::Block),
        (secret("a.py"), false, Some(Priority::P1), Verdict::Incomplete),
        (secret("a_test.py"), false, Some(Priority::P2), Verdict::Incomplete),
        (renamed("a.py", secret("vendor/a.py")), true, Some(Priority::P0), Verdict::Block),
        (secret("vendor/a.py"), true, None, Verdict::Incomplete),
    ];
    for (diff, certain, priority, verdict) in cases {
        let credential =
            Credential { path: diff.path.clone(), line: 1, kind: "token".into(), certain, ..Credential::default() };
        let mut world = World::new("exclude = ['vendor']", [diff, cart()]);
        (world.change.credentials, world.models.main) = (vec![credential], None);
        let round = world.round(silence);
        assert_eq!((round.each(|f| f.priority).pop(), round.report.verdict, round.calls.len()), (priority, verdict, 0));
    }
}

#[test]
fn a_public_value_does_not_block() {
    for (certain, priority) in [(true, Priority::P2), (false, Priority::P3)] {
        let mut world = World::new("", [file("a.py", "+key = '[REDACTED]'")]);
        world.change.credentials =
            vec![Credential { path: "a.py".into(), line: 1, certain, public: true, ..Credential::default() }];
        let round = world.round(silence);
        assert_eq!((round.only().priority, round.report.verdict), (priority, Verdict::Ship));
    }
}
