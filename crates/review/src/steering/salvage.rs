//! What can still be read of a broken policy file. The change that mends it is reviewed under that.

use std::sync::LazyLock;

use regex::Regex;
use reviewfleet_domain::globs::Globs;
use reviewfleet_domain::policy::folder::FOLDER_KEYS;
use reviewfleet_domain::policy::{Policy, file};
use reviewfleet_domain::text;
use toml::{Table, Value};

/// A line that starts a key or a table. The key is captured, whatever is wrong with its `=`.
static START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*(?:["']?([A-Za-z_][\w.-]*)["']?\s*(?:[=:]|\s[\["'])|\[+([A-Za-z_][\w.]*)\]+\s*(?:#|$))"#)
        .expect("the pattern is valid")
});
/// A comment, or a value whose quotes may be missing, unclosed or curly.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#.*|"([^"]*)"|'([^']*)'|((?:\{[^}\s]*\}|[^\s,\[\]"'“”‘’])+)"#).expect("the pattern is valid")
});

/// Every setting that is valid by itself, and all that the file evidently means to exclude.
pub fn keys(folder: &str, file: &str) -> Table {
    let file = text::as_typed(file).replace('\r', "\n");
    let statements = statements(&file);
    let allowed = if folder.is_empty() { file::root_keys() } else { FOLDER_KEYS.map(String::from).into() };
    let mut keys = readable(&statements);
    keys.retain(|key, value| allowed.iter().any(|allowed| allowed == key) && keep_valid(key, value));

    let excluding = statements.iter().filter(|statement| means_exclude(statement.key));
    let patterns: Vec<Value> = excluding.flat_map(Statement::patterns).map(Value::String).collect();
    if !patterns.is_empty() {
        keys.insert("exclude".into(), Value::Array(patterns));
    }
    keys
}

/// A key with its value, or the heading of a table.
struct Statement<'a> {
    key: &'a str,
    /// All of its lines.
    text: String,
    /// Where the key ends in `text`.
    key_end: usize,
}

fn statements(file: &str) -> Vec<Statement<'_>> {
    let mut statements: Vec<Statement> = Vec::new();
    for line in file.split_inclusive('\n') {
        let start = START.captures(line).and_then(|start| start.get(1).or(start.get(2)));
        match (start, statements.last_mut()) {
            (Some(key), _) => {
                statements.push(Statement { key: key.as_str(), text: line.to_owned(), key_end: key.end() })
            }
            (None, Some(last)) => last.text.push_str(line),
            (None, None) => {}
        }
    }
    statements
}

/// Leaves out the statements that are not TOML by themselves, so that an open bracket does not swallow the others.
fn readable(statements: &[Statement]) -> Table {
    let parses = |text: &&str| text.parse::<Table>().is_ok();
    let whole_or_first_line = |statement: &Statement| {
        let readings = [statement.text.as_str(), statement.text.lines().next().unwrap_or_default()];
        readings.into_iter().find(parses).map(|text| format!("{text}\n"))
    };
    let file: String = statements.iter().filter_map(whole_or_first_line).collect();
    // Recovery keeps the first of two equal keys.
    let (table, _) = toml::de::DeTable::parse_recoverable(&file);
    serde::Deserialize::deserialize(toml::de::Deserializer::from(table)).unwrap_or_default()
}

fn is_valid(key: &str, value: Value) -> bool {
    Policy::default().overlaid(Table::from_iter([(key.to_owned(), value)])).is_ok()
}

/// Removes the invalid items of a list or a table, and says whether a valid value is left.
fn keep_valid(key: &str, value: &mut Value) -> bool {
    match value {
        Value::Array(items) => items.retain(|item| is_valid(key, Value::Array(vec![item.clone()]))),
        Value::Table(table) => {
            table.retain(|name, item| is_valid(key, Value::Table(Table::from_iter([(name.to_owned(), item.clone())]))))
        }
        _ => {}
    }
    is_valid(key, value.clone())
}

/// Such as `excludes`, `exclude_paths`, `exlude` or `ignore`.
fn means_exclude(key: &str) -> bool {
    let key = key.to_lowercase();
    let is_near = !key.ends_with("include") && strsim::damerau_levenshtein(&key, "exclude") <= 2;
    is_near || key.contains("exclu") || key.starts_with("ignore")
}

impl Statement<'_> {
    fn patterns(&self) -> Vec<String> {
        let value = self.text[self.key_end..].trim_start_matches(['"', '\'']).trim_start_matches([' ', '\t', '=', ':']);
        let words = value.lines().flat_map(|line| VALUE.captures_iter(line));
        let words = words.filter_map(|word| word.iter().skip(1).flatten().next());
        // An unclosed brace or bracket is the usual reason for an invalid pattern.
        let closed = |word: regex::Match| {
            let readings = ["", "}", "]"].map(|end| format!("{}{end}", word.as_str()));
            readings.into_iter().find(|pattern| Globs::new("exclude", &[pattern]).is_ok())
        };
        words.filter_map(closed).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_file_keeps_its_exclusions_and_its_valid_settings() {
        let cases = [
            ("exclude = ['a/', 'b c']\nlevle = 1", "exclude = ['a/', 'b c']"),
            ("exlude = ['a/']\nlevel = 'thorough'", "exclude = ['a/']\nlevel = 'thorough'"),
            ("exclude = [\n  'a/', # 'b'\n  'c'\ndepth = 3", "exclude = ['a/', 'c']\ndepth = 3"),
            ("exclude = [\"a/]\nrequired_axes = ['load']", "exclude = ['a/']\nrequired_axes = ['load']"),
            ("exclude = [a/, *.{pem,key}]", "exclude = ['a/', '*.{pem,key}']"),
            ("exclude = [“a/”]", "exclude = ['a/']"),
            ("depth = 3\rexclude = ['a/']\r", "depth = 3\nexclude = ['a/']"),
            ("exclude = 'a/'", "exclude = ['a/']"),
            ("exclude: ['a/']", "exclude = ['a/']"),
            ("exclude = ['a/', '!a/b', '*.{pem,key']", "exclude = ['a/', '*.{pem,key}']"),
            ("[ultra]\nenabled = true\nexclude = ['a/']", "exclude = ['a/']\n[ultra]\nenabled = true"),
            (
                "<<<<<<< ours\nexclude = ['a/']\ndepth = 3\n=======\nexclude = ['b/']\ndepth = 1\n>>>>>>> theirs",
                "exclude = ['a/', 'b/']\ndepth = 3",
            ),
            ("depth = 9\ncritical_paths = ['[', 'pay/']", "critical_paths = ['pay/']"),
            ("[visual]\ninclude = ['*.png']\ntolerance = 7", "visual.include = ['*.png']"),
        ];
        for (file, expected) in cases {
            assert_eq!(keys("", file), expected.parse::<Table>().unwrap(), "{file}");
        }
        assert_eq!(keys("pay", "depth = 3\nlevel = 'light'"), "level = 'light'".parse::<Table>().unwrap());
    }
}
