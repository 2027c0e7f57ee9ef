//! What a path says about a file: whether it needs a review, and how early.

use reviewfleet_diff::{Change, Content, FileDiff};

const LOCKFILES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "deno.lock",
    "go.sum",
    "go.work.sum",
    "poetry.lock",
    "uv.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pixi.lock",
    "conda-lock.yml",
    "Gemfile.lock",
    "composer.lock",
    "mix.lock",
    "pubspec.lock",
    "Podfile.lock",
    "Package.resolved",
    "flake.lock",
    "packages.lock.json",
    "gradle.lockfile",
    "MODULE.bazel.lock",
    "buf.lock",
    "Chart.lock",
    ".terraform.lock.hcl",
];

const SENSITIVE_WORDS: &[&str] = &[
    "auth",
    "authn",
    "authz",
    "authentication",
    "authorization",
    "oauth",
    "login",
    "session",
    "sessions",
    "password",
    "secret",
    "secrets",
    "credentials",
    "crypto",
    "security",
    "permission",
    "permissions",
    "acl",
    "rbac",
    "iam",
    "jwt",
    "payment",
    "payments",
    "billing",
    "migration",
    "migrations",
    "workflows",
    "sandbox",
];

const TEST_WORDS: &[&str] = &["test", "tests", "testing", "testdata", "spec", "fixtures", "e2e", "conftest"];

/// Ordered with the riskiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Critical,
    Sensitive,
    Source,
    Test,
    Docs,
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// From the nearest to the root.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain([""])
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn has_word(path: &str, words: &[&str]) -> bool {
    path.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.iter().any(|w| w.eq_ignore_ascii_case(word)))
}

pub fn is_test(path: &str) -> bool {
    let stem = file_name(path).split('.').next().unwrap_or_default();
    has_word(path, TEST_WORDS) || stem.ends_with("Test") || stem.ends_with("Tests")
}

/// `Critical` is for policy to say.
pub fn risk(path: &str) -> Risk {
    if matches!(extension(path), "md" | "mdx" | "rst" | "adoc") || file_name(path).starts_with("LICENSE") {
        Risk::Docs
    } else if is_test(path) {
        Risk::Test
    } else if has_word(path, SENSITIVE_WORDS) {
        Risk::Sensitive
    } else {
        Risk::Source
    }
}

/// Why a model has nothing to read in this file.
pub fn skip_reason(file: &FileDiff) -> Option<&'static str> {
    match file.content {
        Content::Binary => Some("binary file"),
        Content::Submodule => Some("submodule pointer"),
        // Renaming a file to a lockfile must not hide what the same change does to it.
        Content::Text if crate::selection::names(file).all(|path| LOCKFILES.contains(&file_name(path))) => {
            Some("lockfile")
        }
        Content::Text if !file.hunks.is_empty() => None,
        Content::Text => Some(match file.change {
            Change::Renamed => "renamed without changes",
            Change::Copied => "copied without changes",
            Change::Added | Change::Deleted => "empty file",
            Change::Modified if file.mode_change.is_some() => "mode change only",
            Change::Modified => "no changed lines",
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_the_risk() {
        let cases = [
            ("svc/auth/check.go", Risk::Sensitive),
            (".github/workflows/ci.yml", Risk::Sensitive),
            ("svc/authors.go", Risk::Source),
            ("svc/latest.go", Risk::Source),
            ("svc/auth/check_test.go", Risk::Test),
            ("web/cart.spec.ts", Risk::Test),
            ("app/CartTest.java", Risk::Test),
            ("docs/security.md", Risk::Docs),
        ];
        for (path, expected) in cases {
            assert_eq!(risk(path), expected, "{path}");
        }
    }
}
