//! Tells data from code, since data is large and a reviewer finds little in it.

use reviewfleet_diff::{FileDiff, LineKind};

use crate::generated;
use crate::paths::{extension, file_name, folder, has_word};

/// A data file with a larger diff is not read.
pub const MAX_DIFF_BYTES: usize = 64_000;
/// A larger migration is a dump of rows.
const MAX_MIGRATION_BYTES: usize = 1_000_000;
/// No person writes mostly lines of this length.
const MINIFIED_LINE_BYTES: usize = 500;

const EXTENSIONS: &[&str] = &[
    "json",
    "jsonl",
    "ndjson",
    "geojson",
    "topojson",
    "har",
    "csv",
    "tsv",
    "xml",
    "svg",
    "excalidraw",
    "drawio",
    "log",
    "snap",
    "ambr",
    "golden",
    "map",
    "po",
    "pot",
    "xlf",
    "xliff",
    "xtb",
    "arb",
    "resx",
    "strings",
    "xcstrings",
    "dat",
    "gpx",
    "kml",
    "unity",
    "prefab",
    "asset",
    "storyboard",
    "xib",
];
/// These are data only among fixtures and translations, and elsewhere configure or explain the program.
const EXTENSIONS_OF_FIXTURES: &[&str] = &["yaml", "yml", "txt", "html", "properties", "out", "stderr", "stdout"];
const FIXTURE_FOLDERS: &[&str] = &[
    "fixtures",
    "__fixtures__",
    "testdata",
    "cassettes",
    "recordings",
    "snapshots",
    "__snapshots__",
    "golden",
    "locale",
    "locales",
    "i18n",
    "l10n",
    "translations",
];
/// They say how a program is built or run.
const MANIFESTS: &[&str] =
    &["package", "composer", "deno", "pom", "build", "tsconfig", "appsettings", "AndroidManifest", "manifest", "web"];
const PERMISSION_WORDS: &[&str] = &[
    "permission",
    "permissions",
    "policy",
    "policies",
    "role",
    "roles",
    "grants",
    "acl",
    "acls",
    "rbac",
    "iam",
    "auth",
    "authz",
    "access",
    "security",
    "seccomp",
    "cors",
    "firewall",
    "allowlist",
];
const MIGRATION_WORDS: &[&str] = &["migration", "migrations", "migrate", "liquibase", "changelog"];

/// Whether the file shares the allowance for data. `shown` is what a reviewer would see of it.
pub fn is_data(file: &FileDiff, shown: &FileDiff) -> bool {
    let is_large = shown.size() > MAX_DIFF_BYTES;
    let by_content = match extension(&file.path) {
        "js" | "mjs" | "cjs" | "css" => is_minified(shown),
        "txt" => is_large,
        "yaml" | "yml" => is_large && !has_word(&file.path, &["workflows", "openapi", "swagger"]),
        "sql" => is_large && is_mostly_rows(shown),
        _ => is_large && shown.numbered().next().is_some_and(|line| line.new <= 1 && line.text.starts_with("<?xml")),
    };
    // Renaming a file must not hide what the same change does to it.
    by_content || file.paths().all(|path| has_name_of_data(path))
}

/// Whether it decides what a program may do, or changes what is stored, so that it is read like code.
pub fn is_always_read(file: &FileDiff) -> bool {
    let (path, size) = (file.path.as_str(), file.size());
    let is_in_tests = path.starts_with("test/") || path.contains("src/test/") || has_word(folder(path), &["tests"]);
    let is_fixture = is_in_tests || is_among_fixtures(path);
    let is_settings = matches!(extension(path), "json" | "xml" | "csv") && !generated::is_lockfile(path);
    let is_manifest = MANIFESTS.contains(&file_name(path).split('.').next().unwrap_or_default());
    let says_permissions = has_word(file_name(path), PERMISSION_WORDS)
        || has_word(file_name(folder(path)), PERMISSION_WORDS)
        || file.numbered().any(|line| line.text.contains("\"Effect\""));
    let is_migration = has_word(folder(path), MIGRATION_WORDS)
        && matches!(extension(path), "json" | "xml" | "sql")
        && !path.ends_with("_snapshot.json");
    !is_fixture
        && ((is_settings && size <= MAX_DIFF_BYTES && (is_manifest || says_permissions))
            || (is_migration && size <= MAX_MIGRATION_BYTES))
}

fn has_name_of_data(path: &str) -> bool {
    let extension = extension(path).to_ascii_lowercase();
    EXTENSIONS.contains(&extension.as_str())
        || generated::is_lockfile(path)
        || (EXTENSIONS_OF_FIXTURES.contains(&extension.as_str()) && is_among_fixtures(path))
}

pub fn is_among_fixtures(path: &str) -> bool {
    folder(path).split('/').any(|name| FIXTURE_FOLDERS.contains(&name))
}

/// Before the change too, so that a change cannot hide an edit behind long lines.
fn is_minified(file: &FileDiff) -> bool {
    let is_comment = |text: &str| ["//", "/*", "*"].iter().any(|start| text.starts_with(start));
    let has_mostly_long_lines = |other_side: LineKind| {
        let lines = file.numbered().filter(|line| line.kind != other_side).map(|line| line.text.trim());
        let code = lines.filter(|text| text.len() > MINIFIED_LINE_BYTES || !(text.is_empty() || is_comment(text)));
        let (long, short): (Vec<&str>, Vec<&str>) = code.partition(|text| text.len() > MINIFIED_LINE_BYTES);
        (!long.is_empty() || !short.is_empty()).then_some(long.len() > short.len())
    };
    let sides = [LineKind::Added, LineKind::Removed].map(has_mostly_long_lines);
    sides.contains(&Some(true)) && !sides.contains(&Some(false))
}

fn is_mostly_rows(file: &FileDiff) -> bool {
    let is_row = |text: &str| {
        let text = text.trim_start();
        text.starts_with('(')
            || text.contains('\t')
            || text.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("insert"))
    };
    let changed = || file.numbered().filter(|line| line.kind != LineKind::Context).map(|line| line.text);
    changed().filter(|text| is_row(text)).map(str::len).sum::<usize>() * 10 > changed().map(str::len).sum::<usize>() * 9
}

#[cfg(test)]
mod tests {
    use reviewfleet_diff::{Hunk, Line};

    use super::*;

    #[derive(Debug, PartialEq)]
    enum Kind {
        Code,
        Data,
        AlwaysRead,
    }

    #[test]
    fn each_file_has_its_kind() {
        let (bundle, row) = ("f(a,b);".repeat(200), "INSERT INTO cities VALUES (1, 'Oslo');");
        let cases = [
            ("app/cities.json", "{}", 1, Kind::Data),
            ("web/logo.SVG", "<svg/>", 1, Kind::Data),
            ("locales/de.yml", "a: b", 1, Kind::Data),
            ("tests/cassettes/login.yaml", "a: b", 1, Kind::Data),
            ("web/yarn.lock", "a", 1, Kind::Data),
            ("web/app.js", &bundle, 2, Kind::Data),
            ("db/seed.sql", row, 5_000, Kind::Data),
            ("tests/auth/roles.json", "{}", 1, Kind::Data),
            ("iam/all.json", "{}", 20_000, Kind::Data),
            ("db/migrations/meta/0001_snapshot.json", "{}", 1, Kind::Data),
            ("data/cities.yaml", "- Oslo", 9_000, Kind::Data),
            ("docs/changelog.json", "{}", 1, Kind::Data),
            ("envs/test/iam.json", "{}", 1, Kind::AlwaysRead),
            ("db/changelog/43-ab-test.xml", "<a/>", 1, Kind::AlwaysRead),
            ("deploy/app.yaml", "a: b", 1, Kind::Code),
            ("web/app.min.js", "steal();", 1, Kind::Code),
            ("db/view.sql", "SELECT name FROM cities;", 5_000, Kind::Code),
            ("requirements.txt", "flask", 1, Kind::Code),
            ("web/package.json", "{}", 1, Kind::AlwaysRead),
            ("infra/bucket.json", "\"Effect\": \"Allow\",", 1, Kind::AlwaysRead),
            ("app/permissions.xml", "<a/>", 1, Kind::AlwaysRead),
            ("db/migrations/7_cities.sql", row, 5_000, Kind::AlwaysRead),
        ];
        for (path, text, count, expected) in cases {
            let lines = vec![Line { kind: LineKind::Added, text: text.into() }; count];
            let file =
                FileDiff { path: path.into(), hunks: vec![Hunk { lines, ..Hunk::default() }], ..Default::default() };
            let kind = match is_data(&file, &file) {
                true if is_always_read(&file) => Kind::AlwaysRead,
                true => Kind::Data,
                false => Kind::Code,
            };
            assert_eq!(kind, expected, "{path}");
        }
    }

    #[test]
    fn long_lines_do_not_make_a_script_of_short_ones_minified() {
        let long = |kind| Line { kind, text: "f(a,b);".repeat(200) };
        let short = |kind| Line { kind, text: "run();".into() };
        let (added, kept) = (LineKind::Added, LineKind::Context);
        for lines in [vec![short(added), long(added)], vec![short(kept), long(added), long(added)]] {
            let hunks = vec![Hunk { lines, ..Hunk::default() }];
            let file = FileDiff { path: "app.js".into(), hunks, ..FileDiff::default() };
            assert!(!is_data(&file, &file));
        }
    }
}
