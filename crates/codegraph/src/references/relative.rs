//! Paths that start with `./` or `../`, whose meaning depends on where their file is.

use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;
use reviewfleet_domain::paths::folder;

use crate::graph::follow_path;

const MAX_PATH_BYTES: usize = 300;

static RELATIVE_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)["'(\s](\.\.?/[\w./-]+)"#).expect("the pattern is valid"));

/// The folder that `text` is relative to, if it stands alone or ends a relative path in the file `referrer`.
pub fn folder_read(text: &str, referrer: &str, before_and_text: &[u8]) -> Option<String> {
    // A slash at the start of the text still belongs to the folder's path.
    let before = &before_and_text[..before_and_text.len() - text.trim_start_matches('/').len()];
    let is_in_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-./".contains(byte);
    let length = before.iter().rev().take(MAX_PATH_BYTES).take_while(is_in_path).count();
    let start = before[before.len() - length..].to_str().ok()?;
    let is_relative = (start.starts_with("./") || start.starts_with("../")) && start.ends_with('/');
    (start.is_empty() || is_relative).then(|| follow_path(folder(referrer), start))?
}

/// Where a moved file has a relative path that leads to one of `targets` only from its old folder.
pub fn first_broken(text: &[u8], (old_path, new_path): (&str, &str), targets: &HashSet<&str>) -> Option<usize> {
    let is_target =
        |from: &str, relative: &str| follow_path(folder(from), relative).is_some_and(|it| targets.contains(&*it));
    let paths = RELATIVE_PATH.captures_iter(text).filter_map(|found| found.get(1));
    let mut paths = paths.filter_map(|found| Some((found.start(), found.as_bytes().to_str().ok()?)));
    paths.find(|(_, relative)| is_target(old_path, relative) && !is_target(new_path, relative)).map(|(at, _)| at)
}
