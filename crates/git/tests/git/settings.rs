//! Settings, attributes and the environment neither shape a diff nor get to run anything.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use reviewfleet_git::{Error, Repository};
use reviewfleet_test_support::git_fixture::{Fixture, numbered_lines, outline};

/// Tells a test that it is its own child, since a test cannot safely change its own environment.
const IN_CHILD: &str = "REVIEWFLEET_TEST_IN_CHILD";

fn in_environment(test: &str, variables: &[(&str, &str)], check: impl FnOnce()) {
    if std::env::var_os(IN_CHILD).is_some() {
        return check();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--exact", test]).env(IN_CHILD, "1").envs(variables.iter().copied()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}

#[test]
fn settings_and_attributes_change_nothing() {
    let code = numbered_lines("a", 30);
    let repo = Fixture::on_topic(&[("folder/a.py", &code), ("b.py", "$Id$\n")]);
    let attributes = "*.py -diff filter=own ident working-tree-encoding=UTF-16\nb.py diff=own\n";
    repo.commit("Edit", &[("folder/a.py", &code.replace("= 15\n", "= 0\n"))]);
    repo.write("b.py", "$Id: run() $\n");
    repo.write(".gitattributes", attributes);
    // An index that is no newer than its files makes git read them again.
    let written = fs::metadata(repo.path("folder/a.py")).unwrap().modified().unwrap();
    fs::File::open(repo.path(".git/index")).unwrap().set_modified(written).unwrap();
    let before = (repo.committed(), repo.uncommitted());
    assert_eq!(outline(&before.0.files), ["folder/a.py Modified Text +1 -1"]);
    assert_eq!(outline(&before.1.files), [".gitattributes Added Text +2 -0", "b.py Modified Text +1 -1"]);

    let (program, trace) = (repo.path(".git/program"), repo.path(".git/ran"));
    fs::write(&program, format!("#!/bin/sh\ntouch '{}'\n", trace.display())).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    repo.git(&["replace", "topic", "main"]);
    repo.write(".git/info/attributes", "* -diff\n");
    repo.write(".git/info/grafts", format!("{}\n", before.0.head));
    let programs = "diff.external diff.own.textconv filter.own.clean filter.own.process core.fsmonitor";
    let others = "diff.noprefix=true diff.context=9 diff.orderFile=absent diff.relative=true color.ui=always \
        diff.default.xfuncname=^none diff.renames=false log.showSignature=true i18n.logOutputEncoding=UTF-16 \
        blame.ignoreRevsFile=absent filter.own.required=true";
    let programs = programs.split(' ').map(|name| (name, program.to_str().unwrap()));
    for (name, value) in programs.chain(others.split(' ').filter_map(|setting| setting.split_once('='))) {
        repo.git(&["config", name, value]);
    }
    assert_eq!((repo.committed(), repo.uncommitted()), before);
    assert_eq!(repo.open().history("main", &before.0.files[0]).len(), 1);
    assert!(!trace.exists());
}

#[test]
fn the_environment_changes_nothing() {
    let variables = [
        ("GIT_DIFF_OPTS", "--unified=0"),
        ("GIT_EXTERNAL_DIFF", "false"),
        ("GIT_DIR", "absent"),
        ("GIT_INDEX_FILE", "absent"),
        ("GIT_CONFIG_PARAMETERS", "'diff.default.xfuncname=^none'"),
    ];
    in_environment("settings::the_environment_changes_nothing", &variables, || {
        let code = numbered_lines("a", 30);
        let repo = Fixture::on_topic(&[("a.py", &code)]);
        repo.commit("Edit", &[("a.py", &code.replace("= 15\n", "= 0\n"))]);
        let hunk = &repo.committed().files[0].hunks[0];
        assert_eq!((hunk.lines.len(), &*hunk.heading), (8, "a_11 = 11"));
        assert_eq!(repo.uncommitted().files, []);
    });
}

#[test]
fn a_missing_git_is_named() {
    in_environment("settings::a_missing_git_is_named", &[("PATH", "/absent")], || {
        assert!(matches!(Repository::discover(&std::env::temp_dir()), Err(Error::GitMissing)));
    });
}

#[test]
fn another_owner_is_named() {
    let variables =
        [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")];
    in_environment("settings::another_owner_is_named", &variables, || {
        let repo = Fixture::new();
        let error = Repository::discover(repo.root()).unwrap_err();
        assert!(matches!(error, Error::DubiousOwnership(root) if root == repo.root().canonicalize().unwrap()));
    });
}
