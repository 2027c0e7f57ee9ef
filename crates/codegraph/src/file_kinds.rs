//! Tells the files that say little about how a program behaves: mocks, fixtures, and what other programs wrote.

use reviewfleet_diff::decode;
use reviewfleet_domain::paths::{extension, file_name, folder};
use reviewfleet_domain::{data, generated};

use crate::languages::Vocabulary;

const MOCK_WORDS: &[&str] = &["mock", "mocks", "fake", "fakes", "stub", "stubs"];
const MINIFIED_MEAN_LINE_BYTES: usize = 500;

/// Whether related code from this file would be noise.
pub fn is_noise(path: &str) -> bool {
    path.split(['/', '.', '_', '-']).any(is_mock)
        || has_generated_path(path)
        || data::is_among_fixtures(path)
        || folder(path).split('/').any(|name| Vocabulary::CopyFolders.contains(name))
}

/// Such as `mocks`, `FakeClock` and `StoreMock`.
pub fn is_mock(name: &str) -> bool {
    let is_first_part = |word: &&str| {
        let (start, rest) = name.split_at_checked(word.len()).unwrap_or_default();
        start.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_lowercase)
    };
    MOCK_WORDS.iter().any(is_first_part) || name.ends_with("Mock")
}

pub fn has_generated_path(path: &str) -> bool {
    [".min.", ".bundle."].iter().any(|part| file_name(path).contains(part))
        || extension(path) == "map"
        || generated::has_generated_name(path)
        || generated::is_lockfile(path)
        || folder(path).split('/').any(|name| Vocabulary::BundleFolders.contains(name))
}

pub fn is_generated(path: &str, bytes: &[u8]) -> bool {
    let lines = || bytes.split(|byte| *byte == b'\n').count();
    has_generated_path(path)
        || (Vocabulary::MinifiedExtensions.contains(extension(path))
            && bytes.len() / lines() > MINIFIED_MEAN_LINE_BYTES)
        || generated::header(path, &decode(&bytes[..bytes.len().min(generated::HEADER_BYTES)]).0).is_some()
}
