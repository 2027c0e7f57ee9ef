use super::*;
use crate::change::Gathered;

fn owners(place: &str, file: &str, forge: Option<Forge>) -> Owners {
    Owners::of_base(&[(place.to_owned(), file.to_owned())].into(), forge)
}

/// Tries each path with every way of saving the file.
fn check(forge: Forge, file: &str, cases: &[(&str, &str)]) {
    for (start, ending) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let owners = owners("CODEOWNERS", &format!("{start}{}", file.replace('\n', ending)), Some(forge));
        for (path, expected) in cases {
            assert_eq!(owners.of(path).join(" "), *expected, "{path} with {ending:?}");
        }
    }
}

#[test]
fn on_github_the_last_matching_rule_decides() {
    let file = "# Everyone\n* @org/all\n*.js @web # not @them\ndocs/* docs@example.com\napps/ @apps @lead\n\
        /apps/free\n/my\\ files/ @spaces\n/web/[id]/ @routes\n!*.c\n";
    let cases = [
        ("main.c", "@org/all"),
        ("lib/a.js", "@web"),
        ("docs/a.md", "docs@example.com"),
        ("docs/deep/a.md", "@org/all"),
        ("lib/docs/a.md", "@org/all"),
        ("x/apps/a.js", "@apps @lead"),
        ("apps/free/a.js", ""),
        ("my files/a", "@spaces"),
        ("web/[id]/page.js", "@routes"),
    ];
    check(Forge::Github, file, &cases);
}

#[test]
fn on_gitlab_each_section_decides_and_an_exclusion_is_final() {
    let file = "* @all\n!*.lock\n/keep.lock @never\ndocs/a.md @writers\n/lib @file\n/web/ @web # and @them\n\
        /api/** @api\n/\\#x @hash\n^[Database][2] @dba\n*.sql\n!/old/\n[Locks]\n*.lock @bot\n[DATABASE]\n/new/*.sql @new\n";
    let cases = [
        ("lib/docs/a.md", "@writers"),
        ("lib/a.c", "@all"),
        ("web/deep/a.js", "@web @them"),
        ("x/web/a.js", "@all"),
        ("api/a.c", "@api"),
        ("api/deep/a.c", "@all"),
        ("#x", "@hash"),
        ("keep.lock", "@bot"),
        ("a.sql", "@all @dba"),
        ("old/a.sql", "@all"),
        ("new/a.sql", "@all @new"),
    ];
    check(Forge::Gitlab, file, &cases);
}

#[test]
fn on_gitea_every_matching_expression_counts() {
    let file = ".*\\\\.go @go # not @them\n/web/.* @org/web\n!docs/.* @code\n( @broken\n";
    check(Forge::Gitea, file, &[("web/a.go", "@go @org/web @code"), ("docs/a.go", "@go"), ("docs/ago", "")]);
}

#[test]
fn without_a_known_forge_the_place_and_the_syntax_decide() {
    let cases = [
        ("CODEOWNERS", "", None, false),
        ("CODEOWNERS", "[Bb]in/ @a", None, false),
        ("CODEOWNERS", "[Docs]", None, true),
        ("docs/CODEOWNERS", "!*.lock", None, true),
        (".gitlab/CODEOWNERS", "", None, true),
        ("CODEOWNERS", "", Some(Forge::Gitlab), true),
        ("CODEOWNERS", "!*.lock", Some(Forge::Github), false),
        (".github/CODEOWNERS", "", Some(Forge::Gitlab), false),
    ];
    for (place, line, forge, is_gitlab) in cases {
        let found = owners(place, &format!("docs/a.md @writers\n{line}"), forge).of("lib/docs/a.md");
        assert_eq!(!found.is_empty(), is_gitlab, "{place}, {line}, {forge:?}");
    }
}

#[test]
fn the_forge_and_its_file_come_from_the_pull_request_or_the_host() {
    let files = [".github/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS"];
    let base_files = files.map(|path| (path.to_owned(), String::new())).into();
    let cases = [
        ("https://git.example.com/a/pull/-/merge_requests/7", "git.example.com/a/pull", 1),
        ("https://gitlab.example.com/a/b/pulls/7", "gitlab.example.com/a/b", 2),
        ("", "gitlab.example.com:8443/a/b", 1),
        ("", "github.com/gitlab/b", 0),
        ("", "codeberg.org/a/b", 2),
        ("", "/home/gitlab/b", 0),
    ];
    for (pull_request, repository, expected) in cases {
        let mut change = Gathered { pull_request: pull_request.into(), ..Gathered::default() };
        change.origin.repository = repository.into();
        assert_eq!(file_in_force(&base_files, Forge::of(&change)).unwrap().0, files[expected], "{repository}");
    }
}

#[test]
fn only_a_pattern_has_escaped_spaces() {
    assert_eq!(owners("CODEOWNERS", "* @one\\ @two", None).of("a"), ["@one\\", "@two"]);
}

#[test]
fn a_pattern_too_large_to_compile_is_passed_over() {
    let file = format!("* @all\n/{} @huge\n", "*b?".repeat(60_000));
    assert_eq!(owners("CODEOWNERS", &file, None).of("a"), ["@all"]);
}
