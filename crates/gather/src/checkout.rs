//! What a repository adds to a diff.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read;
use std::path::Path;

use reviewfleet_codegraph::Tree;
use reviewfleet_diff::{Change, FileDiff};
use reviewfleet_domain::Result;
use reviewfleet_domain::change::{FileFacts, Gathered, Origin};
use reviewfleet_domain::owners::OWNERS_FILES;
use reviewfleet_domain::paths::{self, folders_above};
use reviewfleet_domain::policy::{Exclusions, Policy};
use reviewfleet_gates::Side;
use reviewfleet_git::{Comparison, Repository};
use reviewfleet_review::selection::Selection;
use reviewfleet_review::shown;

use crate::{gates, generated, read_rules, steering};

/// GitHub's own limit.
const MAX_OWNERS_BYTES: usize = 3_000_000;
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
    /// Policy, rules and marks come from here, where the change has no say.
    pub(crate) base: String,
    /// What the diff's old lines belong to.
    pub(crate) merge_base: String,
    pub(crate) after: After,
}

/// Where the files are as the change leaves them.
pub(crate) enum After {
    Commit(String),
    WorkTree,
    Patch,
}

impl Checkout {
    pub fn of_comparison(repository: Repository, found: Comparison) -> (Self, Gathered) {
        let origin = Origin {
            repository: String::new(),
            change: found.branch.unwrap_or_default(),
            base: found.merge_base.clone(),
            head: found.head.clone(),
            head_time: found.head_time,
            ancestors: found.ancestors,
        };
        let after = if found.head.is_empty() { After::WorkTree } else { After::Commit(found.head) };
        let change = Gathered {
            origin,
            title: found.title,
            description: found.description,
            files: found.files,
            ..Gathered::default()
        };
        (Self { repository, base: found.base, merge_base: found.merge_base, after }, change)
    }

    /// For a patch that is taken to apply to `base`.
    pub fn of_patch(repository: Repository, base: String) -> Self {
        Self { repository, merge_base: base.clone(), base, after: After::Patch }
    }

    /// The base's policy files and agent files, those of every folder.
    pub fn steering_files(&self) -> Result<BTreeMap<String, String>> {
        steering::files_at(&self.repository, &self.base)
    }

    /// Adds all else that the repository knows of a change, which must not be redacted yet. The tree serves lookups.
    pub fn complete(&self, change: &mut Gathered, policy: &Policy, cache: Option<&Path>) -> Result<Tree> {
        let tree = match &self.after {
            After::Commit(head) => Tree::at(self.repository.clone(), head, cache),
            After::WorkTree | After::Patch => {
                Tree::patched(self.repository.clone(), &self.merge_base, &change.files, cache)?
            }
        };
        let tree = tree.excluding(Exclusions::of(policy)?);
        let paths: Vec<String> = change.files.iter().flat_map(FileDiff::paths).cloned().collect();
        let folders: BTreeSet<&str> = paths.iter().flat_map(|path| folders_above(path)).collect();
        let folders: Vec<String> = folders.into_iter().map(String::from).collect();
        let newest = if let After::Commit(head) = &self.after { head } else { &self.base };
        let neighbours = self.repository.list_folders(newest, &folders)?;

        change.base_files.extend(self.owners()?);
        change.facts = self.facts(&change.files, &paths, &neighbours)?;
        let selection = Selection::new(change, policy)?;
        self.add_rules(change, &paths, &selection)?;
        let changed: HashSet<&String> = paths.iter().collect();
        let read = |side, paths: &[String], max_bytes| self.read(&tree, &changed, side, paths, max_bytes);
        generated::mark_installed(&self.repository, &self.merge_base, &change.files, &mut change.facts)?;
        generated::mark_by_header(&read, &change.files, &mut change.facts)?;
        let is_read = |file: &FileDiff, facts: &FileFacts| selection.skip(file, facts).is_none();
        for (file, facts) in change.files.iter().zip(&mut change.facts).filter(|(file, facts)| is_read(file, facts)) {
            generated::find_notebook_outputs(&read, file, facts)?;
        }
        let in_graph =
            change.files.iter().zip(&change.facts).filter(|(file, facts)| {
                is_read(file, facts) && (!file.hunks.is_empty() || file.change == Change::Renamed)
            });
        let in_graph: HashSet<&str> = in_graph.map(|(file, _)| file.path.as_str()).collect();
        tree.add_graph(&change.files, &mut change.facts, &self.merge_base, &|path| in_graph.contains(path))?;
        let may_be_missed = |(file, facts): &(&FileDiff, &mut FileFacts)| {
            let is_only_moved = file.hunks.is_empty() && selection.left_out(file).is_none();
            shown::may_leave_references(file) && (is_only_moved || is_read(file, facts))
        };
        tree.add_references(change.files.iter().zip(&mut change.facts).filter(may_be_missed).collect())?;
        if selection.opens_ultra(change, policy) {
            let files =
                change.files.iter().zip(&mut change.facts).filter(|(file, _)| in_graph.contains(file.path.as_str()));
            for (file, facts) in files.take(MAX_FILES_WITH_HISTORY) {
                facts.history = self.repository.history(&self.merge_base, file);
            }
        }
        steering::add_mistakes(change, |paths, max_bytes| read(Side::After, paths, max_bytes))?;
        change.comparisons = gates::compare(
            change,
            policy,
            &gates::Code { read: &read, referrers: &|paths| Ok(self.repository.data_files_mentioning(newest, paths)?) },
        )?;
        change.pictures = gates::pictures(change, &read);
        Ok(tree)
    }

    /// Adds the base's rule files for these paths.
    fn add_rules(&self, change: &mut Gathered, paths: &[String], selection: &Selection) -> Result<()> {
        let rules = read_rules(&self.repository, &self.base, paths, &|path| selection.excludes(path))?;
        change.base_files.extend(rules.texts);
        change.unread_rules = rules.unread;
        Ok(())
    }

    fn owners(&self) -> Result<BTreeMap<String, String>> {
        let owners = self.repository.read_files(&self.base, &OWNERS_FILES.map(String::from), MAX_OWNERS_BYTES)?;
        Ok(owners.into_iter().map(|(path, bytes)| (path, reviewfleet_diff::decode(&bytes).0.into_owned())).collect())
    }

    fn facts(&self, files: &[FileDiff], paths: &[String], neighbours: &[String]) -> Result<Vec<FileFacts>> {
        let marks = self.repository.marked(&self.base, paths)?;
        let build_files = neighbours.iter().chain(paths).filter(|path| BUILD_FILES.contains(&paths::file_name(path)));
        let packages: HashSet<&str> = build_files.map(|path| paths::folder(path)).collect();
        let facts = |file: &FileDiff| {
            // Moving a file into a marked folder must not hide what the same change does to it.
            let mark = marks.get(&file.path).filter(|_| file.paths().all(|path| marks.contains_key(path)));
            FileFacts {
                path: file.path.clone(),
                mark: mark.map(ToString::to_string).unwrap_or_default(),
                package: folders_above(&file.path)
                    .find(|folder| packages.contains(folder))
                    .unwrap_or_default()
                    .to_owned(),
                ..FileFacts::default()
            }
        };
        Ok(files.iter().map(facts).collect())
    }

    fn read(
        &self,
        tree: &Tree,
        changed: &HashSet<&String>,
        side: Side,
        paths: &[String],
        max_bytes: usize,
    ) -> Result<BTreeMap<String, Vec<u8>>> {
        let stored = |commit: &str| self.repository.read_files(commit, paths, max_bytes);
        let mut files = match (side, &self.after) {
            (Side::After, After::Commit(head)) => return Ok(stored(head)?),
            (Side::Before, _) => return Ok(stored(&self.merge_base)?),
            (Side::After, _) => stored(&self.merge_base)?,
        };
        for path in paths.iter().filter(|path| changed.contains(path)) {
            files.remove(path);
            let bytes =
                if let After::WorkTree = self.after { self.on_disk(path, max_bytes) } else { tree.patched_file(path) };
            files.extend(bytes.map(|bytes| (path.clone(), bytes)));
        }
        Ok(files)
    }

    /// Only for paths that git itself has listed as changed.
    fn on_disk(&self, path: &str, max_bytes: usize) -> Option<Vec<u8>> {
        let (path, mut bytes) = (self.repository.root().join(path), Vec::new());
        let file = path.symlink_metadata().ok()?.is_file().then(|| std::fs::File::open(&path))?.ok()?;
        file.take(max_bytes as u64 + 1).read_to_end(&mut bytes).ok().map(|_| bytes)
    }
}
