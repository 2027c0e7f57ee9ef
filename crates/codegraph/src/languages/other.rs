//! Every language that has no grammar here. Its files are read by their indentation, and names are matched as words.

use super::*;

const NOT_CODE: &str = "md mdx markdown rst adoc txt text org tex rtf pdf html htm man json jsonc json5 jsonl ndjson \
    geojson har yaml yml toml ini cfg conf env properties plist xml xsd svg csv tsv lock sum mod log out snap ambr golden \
    map po pot xlf xliff resx strings dat ipynb patch diff pem crt key csproj sln pbxproj storyboard xib";
/// The extensions of files that can use each other, the main one first.
const DIALECTS: &[&[&str]] = &[
    &["ex", "exs"],
    &["erl", "hrl"],
    &["sh", "bash", "zsh"],
    &["ps1", "psm1"],
    &["pl", "pm", "t"],
    &["ml", "mli"],
    &["fs", "fsi", "fsx"],
    &["clj", "cljs", "cljc"],
    &["m", "mm"],
    &["r", "R"],
];

pub const OTHER: Description = Description {
    name: "other",
    declared_word: indented::declared_word,
    is_comment: |line| ["#", "--", ";", "%"].iter().any(|it| line.starts_with(it)) || (DEFAULTS.is_comment)(line),
    resolve_bare: |graph, from, name| graph.only_definition(from, name),
    ..DEFAULTS
};

/// The extension that stands for the file's language, which is empty for a script that has none. `None` if the file is
/// not code.
pub fn main_extension(path: &str) -> Option<&str> {
    let (name, extension) = (file_name(path), extension(path));
    // Such as `LICENSE` and `.gitignore`.
    let is_notice_or_settings = name.starts_with('.') || !name.contains(char::is_lowercase);
    if is_notice_or_settings || name.contains(".min.") || NOT_CODE.split(' ').any(|it| it == extension) {
        return None;
    }
    Some(DIALECTS.iter().find(|all| all.contains(&extension)).map_or(extension, |all| all[0]))
}
