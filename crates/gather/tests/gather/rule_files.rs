//! Finding the base's rule files, through links too.

use reviewfleet_gather::{RuleFiles, read_rules};
use reviewfleet_test_support::git_fixture::{Fixture, strings};

fn read(files: &[(&str, &str)], links: &[(&str, &str)]) -> RuleFiles {
    let fixture = Fixture::new();
    for (link, target) in links {
        std::fs::create_dir_all(fixture.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, fixture.path(link)).unwrap();
    }
    let commit = fixture.commit("Start", files);
    let changed = strings(&["pay/a.py", "new/b.py", "private/c.py"]);
    read_rules(&fixture.open(), &commit, &changed, &|path| path.starts_with("private/")).unwrap()
}

#[test]
fn only_the_rules_above_changed_files_are_read() {
    let wanted = [
        ".cursor/rules/deep/a.mdc",
        ".github/copilot-instructions.md",
        ".github/instructions/deep/a.instructions.md",
        "GEMINI.md",
        "pay/.cursor/BUGBOT.md",
    ];
    let others =
        [".github/instructions/README.md", ".github/workflows/AGENTS.md", "web/AGENTS.md", "private/AGENTS.md"];
    let rules = read(&wanted.iter().chain(&others).map(|path| (*path, "Rule.")).collect::<Vec<_>>(), &[]);
    assert_eq!((rules.texts.into_keys().collect::<Vec<_>>(), rules.unread), (strings(&wanted), vec![]));
}

#[test]
fn links_are_followed_within_the_repository_and_the_others_are_named() {
    let files = [("docs/guide.md", "One.\rTwo.\r\n"), ("team-rules/a.mdc", "Shared."), ("private/terms.md", "Terms.")];
    let links = [
        ("pay/AGENTS.md", "../guides/guide.md"),
        ("guides", "docs/"),
        (".cursor/rules", "../team-rules"),
        ("team-rules/again", "."),
        ("AGENTS.md", "../docs/guide.md"),
        ("CLAUDE.md", "/docs/guide.md"),
        ("GEMINI.md", "GEMINI.md"),
        ("REVIEW.md", "private/terms.md"),
    ];
    let rules = read(&files, &links);
    let texts: Vec<_> = rules.texts.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    assert_eq!(texts, [(".cursor/rules/a.mdc", "Shared."), ("pay/AGENTS.md", "One.\nTwo.\n")]);
    let named: Vec<_> = rules.unread.iter().filter_map(|sentence| sentence.split('`').nth(1)).collect();
    assert_eq!(named, ["REVIEW.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"]);
}
