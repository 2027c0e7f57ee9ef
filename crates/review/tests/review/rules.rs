//! Which rule files apply to a path, and what the report says of those that reviewers lack.

use std::collections::BTreeMap;

use reviewfleet_domain::report::FileStatus::{Reused, Reviewed};
use reviewfleet_review::plan::rule_paths;

use crate::harness::{World, filler};
use crate::script::silence;

const COPILOT: &str = ".github/instructions/a.instructions.md";
const CURSOR: &str = ".cursor/rules/a.mdc";

#[test]
fn a_rule_file_applies_where_its_tool_would_apply_it() {
    const PATHS: [&str; 3] = ["a.py", "web/src/b.ts", "web/c.tsx"];
    let cases = [
        ("GEMINI.md", "", [true, true, true]),
        (".github/copilot-instructions.md", "", [true, true, true]),
        ("web/.cursor/BUGBOT.md", "", [false, true, true]),
        ("NOT_AGENTS.md", "", [false, false, false]),
        (COPILOT, "applyTo: \"**/*.py\"", [true, false, false]),
        (COPILOT, "applyTo: '**/*.ts, **/*.tsx' # the web", [false, true, true]),
        (COPILOT, "applyTo: \"**\"\nexcludeAgent: [\"code-review\"]", [false, false, false]),
        (COPILOT, "description: On request", [false, false, false]),
        (CURSOR, "description: Style: ours\nglobs: *.py,*.tsx\nalwaysApply: false", [true, false, true]),
        (CURSOR, "globs: web/**/*.{ts,tsx}", [false, true, true]),
        (CURSOR, "globs: [\"*.py\", \"web/*.tsx\"]", [true, false, true]),
        (CURSOR, "globs:\n  - \"web/**\"\n  - \"!*.tsx\"\nalwaysApply: false", [false, true, false]),
        (CURSOR, "description: \nglobs: \nalwaysApply: true", [true, true, true]),
        (CURSOR, "description: On request\nglobs: \nalwaysApply: false", [false, false, false]),
        ("web/.cursor/rules/deep/a.mdc", "globs: src/*.ts, *.py", [false, true, false]),
        ("web/.cursor/rules/a.mdc", "globs: web/*.tsx", [false, false, true]),
    ];
    for (file, header, expected) in cases {
        for (start, ending) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
            let text = format!("{start}---\n{header}\n---\nA rule.\n").replace('\n', ending);
            let base_files = BTreeMap::from([(file.to_owned(), text)]);
            assert_eq!(PATHS.map(|path| rule_paths(&base_files, path) == [file]), expected, "{file} with {header}");
        }
    }
}

#[test]
fn an_edited_rule_has_only_the_files_in_its_reach_read_again() {
    let mut world = World::new("chunk_tokens = 200", ["a.py", "b.go"].map(|path| filler(path, 15)));
    let rounds = [
        ("---\nglobs: *.py\n---\nCount cents.", [Reviewed, Reviewed]),
        ("---\nglobs: *.py\n---\nCount whole cents.", [Reviewed, Reused]),
        ("---\r\nglobs: *.py,*.go\r\n---\r\nCount whole cents.\r\n", [Reused, Reviewed]),
    ];
    for (text, expected) in rounds {
        world.change.base_files.insert(CURSOR.into(), text.into());
        assert_eq!(world.round(silence).files(), expected, "{text}");
    }
}

#[test]
fn the_report_names_the_rules_that_reviewers_lack() {
    let mut world = World::new("exclude = ['GEMINI.md']", [filler("a.py", 5)]);
    let long = "A long rule.\n".repeat(2_000);
    let files = [
        ("AGENTS.md", &*long),
        ("REVIEW.md", "Short."),
        ("GEMINI.md", "Excluded."),
        (CURSOR, "---\nglobs: a[\n---\nA."),
    ];
    world.change.base_files.extend(files.map(|(path, text)| (path.into(), text.into())));
    world.change.unread_rules = vec!["`CLAUDE.md` was not read.".into()];
    let round = world.round(silence);
    let named: Vec<_> = round.report.degradations.iter().filter_map(|worse| worse.message.split('`').nth(1)).collect();
    assert_eq!(named, ["CLAUDE.md", CURSOR, "AGENTS.md"]);
    let shown = &round.of("engineer")[0].prompt.shared;
    assert!(shown.contains("Short.") && !shown.contains("Excluded."));
}
