use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use reviewfleet_gates::Versions;

use crate::table::{Case, cases, check};
use crate::{compare, edit};

const TABLE: &str = include_str!("protobuf.cases");

/// `file NAME` starts another file. Unless it says otherwise, a file is proto3 in the package `shop`.
fn files(version: &str) -> BTreeMap<String, String> {
    let text = format!("a.proto\n{version}");
    let files = text.split("\nfile ").filter_map(|file| file.split_once('\n'));
    let with_defaults = |body: &str| {
        let syntax = if body.contains("syntax =") { "" } else { "syntax = 'proto3';" };
        let package = if body.contains("package ") { "" } else { "package shop;" };
        format!("{syntax}\n{body}\n{package}\n")
    };
    files.map(|(path, body)| (path.to_owned(), with_defaults(body))).collect()
}

fn changed(case: &Case) -> Vec<Versions> {
    let [before, after] = case.versions().map(|version| files(&version));
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let versions = paths.into_iter().map(|path| {
        let [before, after] = [&before, &after].map(|files| files.get(path).map(|text| text.clone().into_bytes()));
        Versions { path: path.clone(), old_path: None, before, after }
    });
    versions.filter(|file| file.before != file.after).collect()
}

/// The rules that the real `buf breaking` finds broken.
fn ask_buf(case: &Case) -> BTreeSet<String> {
    let folder = tempfile::tempdir().unwrap();
    for (side, version) in ["before", "after"].into_iter().zip(case.versions()) {
        let module = folder.path().join(side);
        fs::create_dir(&module).unwrap();
        fs::write(module.join("buf.yaml"), "version: v2\nbreaking:\n  use: [PACKAGE]\n").unwrap();
        files(&version).iter().for_each(|(path, text)| fs::write(module.join(path), text).unwrap());
    }
    let output = Command::new("buf")
        .args(["breaking", "after", "--against", "before", "--error-format", "json"])
        .current_dir(folder.path())
        .env("BUF_CACHE_DIR", folder.path().join("cache"))
        .output()
        .unwrap_or_else(|error| panic!("cannot run buf, which `make test` installs: {error}"));
    assert!(matches!(output.status.code(), Some(0 | 100)), "{}: {output:?}", case.name);
    let reports = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    reports.map(|report| report.unwrap()["type"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_case_gives_its_notes() {
    check(&cases(TABLE), |case| compare(&changed(case)));
}

#[test]
fn buf_agrees_unless_the_case_says_why_not() {
    let disagreements = cases(TABLE).into_iter().filter_map(|case| {
        let rules = ask_buf(&case);
        let listed: BTreeSet<_> =
            case.remark("buf").unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        let agrees = rules.is_empty() == compare(&changed(&case)).is_empty();
        (rules != listed || agrees == case.remark("differs").is_some()).then(|| format!("{}: {rules:?}", case.name))
    });
    assert_eq!(disagreements.collect::<Vec<_>>(), Vec::<String>::new());
}

#[test]
fn a_renamed_file_is_compared_with_its_old_self() {
    let file = |option| format!("syntax = 'proto3'; package shop; option go_package = '{option}'; message M {{}}");
    let renamed =
        |path, option| Versions { old_path: Some("a.proto".to_owned()), ..edit(path, file("a"), file(option)) };
    assert!(compare(&[renamed("b.proto", "a")]).is_empty());
    assert_eq!(compare(&[renamed("b.proto", "b")]), ["! The file changed its go_package from `a` to `b`."]);
    assert_eq!(compare(&[renamed("a.txt", "a")]), ["! Message `shop.M` was removed."]);
}

#[test]
fn modules_that_define_the_same_name_do_not_hide_each_other() {
    let one = edit("one/a.proto", "message M {} message N {}", "message N {}");
    let two = edit("two/a.proto", "message M {}", "message M {} message O {}");
    assert_eq!(compare(&[one, two]), ["! Message `M` was removed."]);
}

#[test]
fn an_unreadable_file_hides_only_what_may_have_moved_into_it() {
    let source = edit("a.proto", "message Moved {} message Gone {}", "");
    let target = edit("b.proto", "message Kept {}", "message Kept {} message Moved {");
    let notes = compare(&[source, target]);
    assert_eq!(notes[0], "! Message `Gone` was removed.");
    assert!(notes.len() == 2 && notes[1].starts_with("? The new version cannot be read"), "{notes:?}");
}
