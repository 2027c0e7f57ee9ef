//! The code graph of each language, from its case in `languages/`. Every case has a decoy, which is a file that uses
//! a changed name to mean something else.

use std::collections::BTreeSet;

use crate::graph::facts;
use reviewfleet_test_support::git_fixture::Fixture;

/// A case starts with what the graph must say of the changed files, apart from their own other lines. After a blank
/// line come the files, each under a line `== PATH` and with `«old|new»` wherever the change edits it.
fn check(case: &str, has_grammar: bool) {
    let (expected, files) = case.split_once("\n\n").unwrap();
    let version = |side: usize| -> Vec<(&str, String)> {
        let edit = |part: &str| match part.split_once('»') {
            Some((edit, rest)) => [edit.split('|').nth(side).unwrap(), rest].concat(),
            None => part.to_owned(),
        };
        let files = files.split("== ").skip(1).map(|file| file.split_once('\n').unwrap());
        files.map(|(path, text)| (path, text.split('«').map(edit).collect())).collect()
    };
    let fixture = Fixture::new();
    for (side, branch) in ["topic", "other"].into_iter().enumerate() {
        version(side).iter().for_each(|(path, text)| fixture.write(path, text));
        fixture.commit("Edit", &[]);
        fixture.git(&["switch", "-c", branch]);
    }
    let mut said = BTreeSet::new();
    for facts in facts(&fixture, None) {
        assert_eq!(facts.in_graph, has_grammar, "{}", facts.path);
        said.extend(facts.uses.iter().map(|other| format!("{} uses {other}", facts.path)));
        said.extend(facts.untested.iter().map(|name| format!("Untested {name}")));
        said.extend(facts.context.iter().map(|it| format!("{:?} {} in {}", it.relation, it.symbol, it.passage.path)));
    }
    said.retain(|line| !line.starts_with("Enclosing") && !line.starts_with("RestOfFile"));
    assert_eq!(said, expected.lines().map(String::from).collect());
}

macro_rules! cases {
    ($($language:ident),*) => {$(
        #[test]
        fn $language() {
            check(include_str!(concat!("languages/", stringify!($language), ".case")), true);
        }
    )*};
}

cases!(c, csharp, go, inheritance, java, javascript, kotlin, php, python, ruby, rust, scala, swift);

#[test]
fn languages_without_a_grammar() {
    check(include_str!("languages/other.case"), false);
}
