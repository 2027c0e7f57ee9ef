//! Every language that has no grammar here. Its files are read by their indentation, and names are matched as words.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::*;

const DOCUMENTS: &str = "md mdx markdown rst adoc txt text org tex rtf pdf html htm man doc docx xls xlsx ppt pptx odt \
    ods odp epub";
const DATA: &str = "json jsonc json5 jsonl ndjson geojson topojson har yaml yml toml ini cfg conf env properties \
    plist xml xsd svg csv tsv lock sum mod log out snap ambr golden map po pot mo xlf xliff xtb arb resx strings \
    xcstrings dat ipynb patch diff pem crt key der p12 pfx jks csproj sln pbxproj storyboard xib excalidraw drawio \
    gpx kml unity prefab asset db sqlite sqlite3 parquet avro orc arrow npy npz pkl pickle h5 onnx safetensors pb";
const MEDIA: &str = "png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd mp3 wav ogg flac aac m4a mp4 mov avi \
    mkv webm ttf otf woff woff2 eot glb fbx";
const ARCHIVES_AND_PROGRAMS: &str = "zip tar gz tgz bz2 xz zst 7z rar jar war aar apk ipa whl deb rpm dmg iso bin exe \
    dll so dylib a o obj lib pdb class pyc wasm";
static NOT_CODE: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    [DOCUMENTS, DATA, MEDIA, ARCHIVES_AND_PROGRAMS].into_iter().flat_map(|list| list.split(' ')).collect()
});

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

const FUNCTION_KEYWORDS: &[&str] =
    &["def", "defp", "defmacro", "defn", "defun", "fn", "fun", "func", "function", "sub", "proc", "procedure", "rpc"];
const TYPE_KEYWORDS: &[&str] =
    &["class", "module", "defmodule", "struct", "interface", "trait", "object", "contract", "message", "service"];
const CONTROL_WORDS: &str = "if elif elsif else unless for foreach while until switch case when match catch with try";
const CLOSING_WORDS: &[&str] = &["end", "fi", "done", "esac", "END", "End"];

pub const OTHER: Description = Description {
    name: "other",
    declared_word: |line| declared(line).map(|(name, _)| name),
    is_comment: |line| ["#", "--", ";", "%"].iter().any(|it| line.starts_with(it)) || (DEFAULTS.is_comment)(line),
    resolve_bare: |graph, from, name| graph.only_definition(from, name),
    // These words belong to no one language.
    vocabulary: &[
        (CommonMethods, "any append apply build clear close contains count decode default delete empty encode"),
        (CommonMethods, "entries equals error extend filter first flush format include insert inspect items length"),
        (CommonMethods, "match merge message name parse present print reject remove replace resolve select split"),
        (CommonMethods, "start stream strip update value values where write"),
        (TypeWrappers, "const new await Optional"),
        (InferredTypes, "var"),
        (BundleFolders, "dist"),
        (CopyFolders, "vendor third_party Fixtures"),
        (MinifiedExtensions, "css json html svg"),
    ],
    ..DEFAULTS
};

/// The extension that stands for the file's language, which is empty for a script that has none. `None` if the file is
/// not code.
pub fn main_extension(path: &str) -> Option<&str> {
    let (name, extension) = (file_name(path), extension(path));
    // Such as `LICENSE` and `.gitignore`.
    let is_notice_or_settings = name.starts_with('.') || !name.contains(char::is_lowercase);
    if is_notice_or_settings || name.contains(".min.") || NOT_CODE.contains(&*extension.to_ascii_lowercase()) {
        return None;
    }
    Some(DIALECTS.iter().find(|all| all.contains(&extension)).map_or(extension, |all| all[0]))
}

/// The name that a line seems to define, and what kind of thing it is.
pub fn declared(line: SourceLine<'_>) -> Option<(&[u8], Kind)> {
    // A Lisp puts a bracket before the keyword.
    let line = SourceLine { code: line.code.strip_prefix(b"(").unwrap_or(line.code), ..line };
    let first = first_word(line.code)?;
    if CONTROL_WORDS.split(' ').any(|it| it.as_bytes() == first) {
        return None;
    }
    // In `function shop.total(cart)`, the name is the last part.
    let after_keyword = |keywords| {
        let (name, rest) = line.split_after_keyword(keywords)?;
        // A call of a function that is named like a keyword defines nothing.
        if line.code[..line.code.len() - rest.len()].contains(&b'(') {
            return None;
        }
        let parts = rest.find_byteset(b" (<[").map_or(rest, |end| &rest[..end]);
        Some(words(parts).last().map_or(name, |(_, last)| last))
    };
    let ends_with = |ends: &[&str]| ends.iter().any(|end| line.code.ends_with_str(end));
    let before_bracket = || line.before_bracket().filter(|_| ends_with(&["{"])).map(|(_, name)| name);
    let is_equation = line.is_outermost && line.code.starts_with(first) && ends_with(&["=", "->", "= do", ":"]);
    let function = after_keyword(FUNCTION_KEYWORDS).map(|name| (name, Kind::Function));
    function
        .or_else(|| Some((after_keyword(TYPE_KEYWORDS)?, Kind::Type)))
        .or_else(|| Some((before_bracket().or(is_equation.then_some(first))?, Kind::Function)))
}

/// Whether a trimmed line that is indented like the start of a block still belongs to it.
pub fn continues_block(code: &str, first_word: &str) -> bool {
    code.starts_with(['{', '}', ')', ']']) || CLOSING_WORDS.contains(&first_word) || code == "begin"
}
