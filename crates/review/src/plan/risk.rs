//! Judges an edit by what it does: how early it is read, and whether it earns a second reader.
//!
//! The signs are words and the starts of lines, so they hold for any language. They only order and add readings, and
//! never exempt a line from its first one.

use std::sync::LazyLock;

use regex::Regex;
use reviewfleet_diff::{FileDiff, LineKind};
use reviewfleet_domain::change::FileFacts;
use reviewfleet_domain::data::is_among_fixtures;
use reviewfleet_domain::job::Concern;
use reviewfleet_domain::paths::{self, Risk};

/// Code is widely used when this many other files use what changed in it.
const MANY_DEPENDANTS: u32 = 8;
const CONTRACT_EXTENSIONS: &[&str] = &["proto", "graphql", "graphqls", "thrift", "avdl", "wsdl"];
const CONTRACT_WORDS: &[&str] = &["openapi", "swagger"];
const MIGRATION_WORDS: &[&str] = &["migration", "migrations", "migrate"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static NO_LOGIC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?:$|//|/\*|\*(?:$|[ /])|#(?:$| )|-- |import\b|from \S+ import\b|use [\w\\:{]|using [\w.]+;|#include\b|require(?:_relative)? ['"])"#,
    )
});
/// A statement after a closed comment or after an import.
static TRAILING_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^/?\*.*\*/\s*\w|^\*/\s*\w|^(?:import|from|use|using|require)[^;]*;\s*\w"));
static SECURITY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)passw(?:or)?d|authenticat|authori[sz]|csrf|saniti[sz]|hmac|encrypt|decrypt|\bjwt|innerhtml|shell=true|\beval\(|pickle\.load|skip_?verify",
    )
});
static CONCURRENCY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)mutex|rwlock|\.r?(?:un)?lock\(|semaphore|\batomic[.:<(]|waitgroup|\bgo func\b|\bsynchronized\b|\bthreading\.|thread::spawn|\bpthread_",
    )
});
static MIGRATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\b(?:alter|drop) (?:table|column|index)\b"));
static EXPORTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:pub|public|export) |^func (?:\([^)]*\) )?[A-Z]"));

/// The changed lines that are no comments, imports or blanks.
fn logic(diff: &FileDiff) -> impl Iterator<Item = (LineKind, &str)> {
    let changed = diff.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind != LineKind::Context);
    changed
        .map(|line| (line.kind, line.text.trim()))
        .filter(|(_, text)| !NO_LOGIC.is_match(text) || TRAILING_CODE.is_match(text))
}

pub fn lines_of_logic(diff: &FileDiff) -> usize {
    logic(diff).count()
}

/// For a file that is no data and on no critical path.
pub fn of_edit(diff: &FileDiff, facts: &FileFacts) -> Risk {
    match paths::risk(&diff.path) {
        Risk::Docs => Risk::Docs,
        _ if is_among_fixtures(&diff.path) && facts.dependants == 0 => Risk::Fixture,
        // Here even a swapped import can change who is let in.
        Risk::Sensitive => Risk::Sensitive,
        _ if !diff.hunks.is_empty() && logic(diff).next().is_none() => Risk::NoLogic,
        Risk::Source if facts.dependants >= MANY_DEPENDANTS => Risk::WidelyUsed,
        by_path => by_path,
    }
}

/// Whether a file gets neither related code nor a second reader. Looking generated is only the change's own word, so it
/// does not count.
pub fn is_minor(risk: Risk) -> bool {
    risk > Risk::Source && risk != Risk::LooksGenerated
}

pub fn concerns(diff: &FileDiff, risk: Risk, dependants: u32) -> Vec<Concern> {
    if is_minor(risk) {
        return Vec::new();
    }
    let (path, has) = (&diff.path, |signs: &Regex| logic(diff).any(|(_, text)| signs.is_match(text)));
    let is_migration = paths::has_word(path, MIGRATION_WORDS);
    let is_contract = CONTRACT_EXTENSIONS.contains(&paths::extension(path))
        || paths::has_word(paths::file_name(path), CONTRACT_WORDS);
    let changes_an_export = || logic(diff).any(|(kind, text)| kind == LineKind::Removed && EXPORTED.is_match(text));
    let signs = [
        (Concern::CriticalPath, risk == Risk::Critical),
        (Concern::Security, (paths::risk(path) == Risk::Sensitive && !is_migration) || has(&SECURITY)),
        (Concern::Concurrency, has(&CONCURRENCY)),
        (Concern::Migration, is_migration || has(&MIGRATION)),
        (Concern::PublicContract, is_contract || (dependants >= 2 && changes_an_export())),
        (Concern::HighImpact, dependants >= MANY_DEPENDANTS),
    ];
    signs.into_iter().filter_map(|(concern, holds)| holds.then_some(concern)).collect()
}
