//! What a repository adds to a diff.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use reviewfleet_review::agent::{self, AGENT_FOLDER};
use reviewfleet_review::change::{Credential, FileFacts, Gathered};
use reviewfleet_review::globs::Globs;
use reviewfleet_review::policy::{POLICY_FILE, Policy};
use reviewfleet_review::{Error, Result, kinds, ultra};

use crate::git::folders_above;
use crate::{Repository, normalize_url, redact, redact_text};

const MAX_STEERING_BYTES: usize = 100_000;
/// Each costs a `git blame`.
const MAX_FILES_WITH_HISTORY: usize = 200;
const BUILD_FILES: &[&str] = &[
    "BUILD",
    "BUILD.bazel",
    "BUCK",
    "Cargo.toml",
    "go.mod",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "CMakeLists.txt",
    "Gemfile",
    "composer.json",
    "mix.exs",
    "pubspec.yaml",
    "Package.swift",
];

/// The commits of a repository that a change is read against.
pub struct Checkout {
    pub repository: Repository,
    /// Policy and marks come from here, where the change has no say.
    pub base: String,
    /// What the diff's old lines belong to.
    pub merge_base: String,
    /// Empty when the change is not a commit.
    pub head: String,
}

impl Checkout {
    /// The base's policy file and agent files.
    pub fn steering_files(&self) -> Result<BTreeMap<String, String>> {
        let mut paths = self.repository.list_folders(&self.base, &[AGENT_FOLDER.to_owned()])?;
        paths.retain(|path| agent::is_agent_file(path));
        paths.push(POLICY_FILE.to_owned());
        let text = |(path, bytes): (String, Vec<u8>)| {
            if bytes.len() > MAX_STEERING_BYTES {
                return Err(Error::config(format!("{path} is larger than {MAX_STEERING_BYTES} bytes; shorten it")));
            }
            let text = String::from_utf8(bytes)
                .map_err(|_| Error::config(format!("{path} is not UTF-8; save it as UTF-8")))?;
            Ok((path, text))
        };
        self.repository.read_files(&self.base, &paths, MAX_STEERING_BYTES)?.into_iter().map(text).collect()
    }

    /// Adds what the repository knows of each changed file.
    pub fn add_facts(&self, change: &mut Gathered, policy: &Policy) -> Result<()> {
        let paths: Vec<String> =
            change.files.iter().flat_map(|file| [&file.path].into_iter().chain(&file.old_path)).cloned().collect();
        let marks = self.repository.marked(&self.base, &paths)?;
        let packages = self.packages(&paths)?;
        let critical = Globs::new("critical_paths", &policy.critical_paths)?;
        let labelled = || change.labels.iter().any(|label| label == ultra::LABEL);
        let is_ultra = ultra::is_open(&policy.ultra, labelled, || paths.iter().any(|path| critical.matches(path)));
        let mut histories_left = if is_ultra { MAX_FILES_WITH_HISTORY } else { 0 };

        for file in &change.files {
            // Moving a file into a marked folder must not hide what the same change does to it.
            let mark = marks.get(&file.path).filter(|_| file.old_path.iter().all(|old| marks.contains_key(old)));
            let package =
                folders_above(&file.path).filter(|folder| packages.contains(*folder)).max_by_key(|folder| folder.len());
            let mut facts = FileFacts {
                path: file.path.clone(),
                mark: mark.map(ToString::to_string).unwrap_or_default(),
                package: package.unwrap_or_default().to_owned(),
                ..FileFacts::default()
            };
            if histories_left > 0 && mark.is_none() && kinds::skip_reason(file).is_none() {
                facts.history = self.repository.history(&self.merge_base, file);
                histories_left -= 1;
            }
            change.facts.push(facts);
        }
        Ok(())
    }

    /// The folders above these paths that hold a build file.
    fn packages(&self, paths: &[String]) -> Result<HashSet<String>> {
        let folders: BTreeSet<&str> = paths.iter().flat_map(|path| folders_above(path)).collect();
        let folders: Vec<String> = folders.into_iter().map(String::from).collect();
        let listed =
            self.repository.list_folders(if self.head.is_empty() { &self.base } else { &self.head }, &folders)?;
        let build_files = listed.iter().chain(paths).filter(|path| BUILD_FILES.contains(&kinds::file_name(path)));
        Ok(build_files.map(|path| kinds::folder(path).to_owned()).collect())
    }
}

/// Redacts every text of a change, and records the credentials that it adds. A second pass changes nothing.
pub fn redact_change(change: &mut Gathered) {
    change.credentials.extend(redact(&mut change.files).into_iter().map(|found| Credential {
        path: found.path,
        line: found.line,
        kind: found.kind.to_owned(),
        certain: found.certain,
    }));
    change.credentials.sort();
    change.credentials.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
    change.origin.repository = normalize_url(&change.origin.repository);

    let notes = change.lint.iter_mut().map(|note| &mut note.message);
    let histories = change.facts.iter_mut().flat_map(|facts| &mut facts.history);
    let texts = [&mut change.title, &mut change.description].into_iter().chain(change.base_files.values_mut());
    for text in texts.chain(notes).chain(histories) {
        *text = redact_text(text);
    }
}
