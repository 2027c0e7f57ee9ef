//! Finds the file or folder that an import names.
//!
//! A module is known by its key: its path without the extension, and without a last part such as `mod` or `index` that
//! stands for the folder. A language can make its keys otherwise.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use reviewfleet_domain::paths::{file_name, folder, folders_above};
use reviewfleet_git::{Error, Repository};

use crate::languages::Language;
use crate::tree::{self, File};

const MAX_MANIFESTS: usize = 10_000;
const MAX_MANIFEST_BYTES: usize = 256 << 10;

/// The path without its extension, or its folder if the file has one of the names that stand for their folder.
pub fn module_key<'a>(path: &'a str, folder_files: &[&str]) -> &'a str {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    if folder_files.contains(&file_name(stem)) { folder(path) } else { stem }
}

/// Follows a relative path from the folder `start`. `None` if it leaves the repository.
pub fn follow_path(start: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = start.split('/').filter(|part| !part.is_empty()).collect();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub fn is_within(path: &str, module: &str) -> bool {
    module.is_empty() || path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// How many leading parts two paths share.
pub fn closeness(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

/// The folders of the manifests that give each package name.
type Packages<'a> = HashMap<String, Vec<&'a str>>;

/// The modules of one language.
pub struct Modules<'a> {
    language: Language,
    /// The keys of all files, and every folder above one.
    pub keys: HashSet<&'a str>,
    by_last_part: HashMap<&'a str, Vec<&'a str>>,
    /// The folders that hold one of the language's root files.
    pub roots: HashSet<&'a str>,
    pub packages: Packages<'a>,
    by_suffix: RefCell<HashMap<(&'a str, String), Option<&'a str>>>,
}

impl<'a> Modules<'a> {
    /// `former` are paths that the change does away with, but that leftover imports still name.
    pub fn new(
        repository: &Repository,
        language: Language,
        files: &'a [File],
        former: &[&'a str],
    ) -> Result<Self, Error> {
        let mut modules = Self {
            language,
            keys: HashSet::new(),
            by_last_part: HashMap::new(),
            roots: HashSet::new(),
            packages: packages(repository, language, files)?,
            by_suffix: RefCell::default(),
        };
        let paths = files.iter().map(|file| file.path.as_str()).chain(former.iter().copied());
        for path in paths.filter(|path| Language::of(path) == Some(language)) {
            if language.root_files.contains(&file_name(path)) {
                modules.roots.insert(folder(path));
            }
            let key = (language.module_key)(path);
            for key in [key].into_iter().chain(folders_above(key)) {
                if !modules.keys.insert(key) {
                    break;
                }
                modules.by_last_part.entry(file_name(key)).or_default().push(key);
            }
        }
        Ok(modules)
    }

    /// The key of the module that the file at `from` calls `name`.
    pub fn find(&self, from: &'a str, name: &str) -> Option<&'a str> {
        (self.language.find_module)(self, from, name)
    }

    /// The key of the module that a relative path leads to from the folder `start`.
    pub fn below(&self, start: &str, path: &str) -> Option<&'a str> {
        self.keys.get(follow_path(start, path)?.as_str()).copied()
    }

    /// The folder of the package whose name starts `name`, and the rest of the name.
    pub fn in_package<'n>(&self, from: &str, name: &'n str) -> Option<(&'a str, &'n str)> {
        let mut starts = [name].into_iter().chain(folders_above(name));
        let (start, folders) = starts.find_map(|start| Some((start, self.packages.get(start)?)))?;
        Some((nearest(from, folders.iter().copied())?, &name[start.len()..]))
    }

    /// The nearest module whose key ends in `name`, for languages whose search path is set outside the source.
    pub fn ending_in(&self, from: &'a str, name: &str) -> Option<&'a str> {
        let search = || {
            let is_match = |key: &&str| {
                let root =
                    key.strip_suffix(name).and_then(|root| root.strip_suffix('/').or(root.is_empty().then_some("")));
                // One word, such as `json`, is more often a library than some far folder's file.
                root.is_some_and(|root| {
                    let is_on_path = is_within(from, root) || self.language.search_folders.contains(&file_name(root));
                    let is_in_package = !root.is_empty() && self.roots.contains(root);
                    !is_in_package && (is_on_path || name.contains('/') || self.roots.contains(key))
                })
            };
            nearest(from, self.by_last_part.get(file_name(name))?.iter().copied().filter(is_match))
        };
        *self.by_suffix.borrow_mut().entry((folder(from), name.to_owned())).or_insert_with(search)
    }
}

/// `None` if two are equally near.
fn nearest<'a>(from: &str, keys: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let ranked: Vec<_> = keys.map(|key| (closeness(folder(from), key), key)).collect();
    let best = ranked.iter().max()?;
    (ranked.iter().filter(|other| other.0 == best.0).count() == 1).then_some(best.1)
}

fn packages<'a>(repository: &Repository, language: Language, files: &'a [File]) -> Result<Packages<'a>, Error> {
    let Some((manifest, name_in)) = language.manifest else { return Ok(HashMap::new()) };
    let manifests: Vec<_> = files.iter().filter(|it| file_name(&it.path) == manifest).take(MAX_MANIFESTS).collect();
    let mut packages = HashMap::<_, Vec<_>>::new();
    tree::read(&mut repository.blobs(false)?, &manifests, MAX_MANIFEST_BYTES, |index, bytes| {
        if let Some(name) = name_in(&bytes.to_str_lossy()) {
            packages.entry(name).or_default().push(folder(&manifests[index].path));
        }
    })?;
    Ok(packages)
}
