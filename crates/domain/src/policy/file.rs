//! Reads one policy file, and finds the line of its first mistake.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::MAX_POLICY_BYTES;
use super::folder::FOLDER_KEYS;
use crate::mistake::{Mistake, check_text, key_named_in};
use crate::policy::{POLICY_FILE, Policy};
use crate::text;

/// The keys that the policy file of a folder sets. The root is `""`.
pub fn read(folder: &str, file: &str) -> Result<toml::Table, Mistake> {
    check_text(file, MAX_POLICY_BYTES)?;
    keys(file, folder.is_empty())
}

pub fn keys(file: &str, is_root: bool) -> Result<toml::Table, Mistake> {
    let file = text::as_typed(file);
    let of_toml = |error: toml::de::Error| Mistake::new(text::line_of(&file, error.span()), error.message());
    let table: toml::Table = toml::from_str(&file)
        .map_err(of_toml)
        .map_err(|mistake| Mistake { problem: format!("this is not valid TOML: {}", mistake.problem), ..mistake })?;

    let root_keys = root_keys();
    let allowed: Vec<&str> = if is_root { root_keys.iter().map(String::as_str).collect() } else { FOLDER_KEYS.into() };
    let strays = table.keys().filter(|key| !allowed.contains(&key.as_str()));
    if let Some(key) = strays.min_by_key(|key| line_of(&file, key, "")) {
        let problem = if root_keys.contains(key) {
            format!("`{key}` can be set only in the root's {POLICY_FILE}; a folder can set {}", allowed.join(", "))
        } else if let Some(near) = allowed.iter().find(|near| strsim::damerau_levenshtein(near, key) <= 2) {
            format!("`{key}` is not a key; the nearest one is `{near}`")
        } else {
            format!("`{key}` is not a key; the keys are {}", allowed.join(", "))
        };
        return Err(locate(&file, problem));
    }
    let policy: Policy = toml::from_str(&file).map_err(|error| {
        let key = error.span().and_then(|span| key_at(&file, span.start));
        let Mistake { line, problem } = of_toml(error);
        Mistake { line, problem: key.map_or(problem.clone(), |key| format!("`{key}` is invalid: {problem}")) }
    })?;
    policy.check().map_err(|error| locate(&file, error.message))?;
    Ok(table)
}

pub fn root_keys() -> Vec<String> {
    let schema = schemars::schema_for!(Policy);
    let mut keys: Vec<String> =
        schema.as_value()["properties"].as_object().into_iter().flat_map(|keys| keys.keys().cloned()).collect();
    keys.sort();
    keys
}

/// Puts a problem on the line of the key that it names, or of the value of that key which it quotes.
pub fn locate(file: &str, problem: String) -> Mistake {
    Mistake::new(line_of(file, key_named_in(&problem), &problem), problem)
}

fn line_of(file: &str, key: &str, problem: &str) -> usize {
    let written_keys = written_keys(file);
    let of_key = || written_keys.iter().filter(|written| written.key == key);
    let is_quoted =
        |written: &&WrittenKey| written.text.as_ref().is_some_and(|text| problem.contains(&format!("`{text}`")));
    text::line_of(file, of_key().find(is_quoted).or_else(|| of_key().next()).map(|written| written.at..written.at))
}

fn key_at(file: &str, at: usize) -> Option<String> {
    written_keys(file).into_iter().rfind(|written| written.at <= at).map(|written| written.key)
}

/// Where a dotted key, or one of its strings, is written.
struct WrittenKey {
    key: String,
    text: Option<String>,
    at: usize,
}

/// In the order of the file.
fn written_keys(file: &str) -> Vec<WrittenKey> {
    fn of_table(prefix: &str, table: &DeTable, written_keys: &mut Vec<WrittenKey>) {
        for (name, value) in table {
            let key = format!("{prefix}{}", name.get_ref());
            written_keys.push(WrittenKey { key: key.clone(), text: None, at: name.span().start });
            of_value(&key, value, written_keys);
        }
    }
    fn of_value(key: &str, value: &Spanned<DeValue>, written_keys: &mut Vec<WrittenKey>) {
        match value.get_ref() {
            DeValue::Table(table) => of_table(&format!("{key}."), table, written_keys),
            DeValue::Array(items) => items.iter().for_each(|item| of_value(key, item, written_keys)),
            other => {
                written_keys.push(WrittenKey {
                    key: key.into(),
                    text: other.as_str().map(String::from),
                    at: value.span().start,
                });
            }
        }
    }
    let mut written_keys = Vec::new();
    of_table("", DeTable::parse_recoverable(file).0.get_ref(), &mut written_keys);
    written_keys.sort_by_key(|written| written.at);
    written_keys
}
