//! Finds the file or folder that an import names.
//!
//! A module is known by its key: its path without the extension, and without a last part such as `mod` or `index` that
//! stands for the folder. In Go it is the folder.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use reviewfleet_domain::paths::{file_name, folder, folders_above};
use reviewfleet_git::{Error, Repository};

use crate::syntax::{Family, Language};
use crate::tree::{self, File};

const MAX_MANIFESTS: usize = 10_000;
const MAX_MANIFEST_BYTES: usize = 256 << 10;

pub fn key(path: &str, family: Family) -> &str {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    let stem = if family == Family::Script { stem.strip_suffix(".d").unwrap_or(stem) } else { stem };
    match (family, file_name(stem)) {
        (Family::Go, _) | (Family::Rust, "mod" | "lib" | "main") => folder(path),
        (Family::Python, "__init__") | (Family::Script, "index") => folder(path),
        _ => stem,
    }
}

pub fn is_within(path: &str, module: &str) -> bool {
    module.is_empty() || path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// How many leading parts two paths share.
pub fn closeness(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

/// The modules of one family of languages.
pub struct Modules<'a> {
    family: Family,
    /// Those of files, and every folder above one.
    keys: HashSet<&'a str>,
    by_last_part: HashMap<&'a str, Vec<&'a str>>,
    /// Folders with `lib.rs` or `main.rs`, or with `__init__.py`.
    roots: HashSet<&'a str>,
    /// The folders of the manifests that give each name.
    packages: HashMap<String, Vec<&'a str>>,
    by_suffix: RefCell<HashMap<(&'a str, String), Option<&'a str>>>,
}

impl<'a> Modules<'a> {
    /// `former` are paths that the change does away with, but that leftover imports still name.
    pub fn new(repository: &Repository, family: Family, files: &'a [File], former: &[&'a str]) -> Result<Self, Error> {
        let mut modules = Self {
            family,
            keys: HashSet::new(),
            by_last_part: HashMap::new(),
            roots: HashSet::new(),
            packages: packages(repository, family, files)?,
            by_suffix: RefCell::default(),
        };
        let paths = files.iter().map(|file| file.path.as_str()).chain(former.iter().copied());
        for path in paths.filter(|path| Language::of(path).is_some_and(|it| it.family() == family)) {
            if matches!(file_name(path), "lib.rs" | "main.rs" | "__init__.py") {
                modules.roots.insert(folder(path));
            }
            let key = key(path, family);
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
        let is_relative = name.starts_with('.');
        match self.family {
            Family::Rust => self.in_rust(from, name),
            Family::Go if self.packages.is_empty() => {
                // Without a manifest, the folder is the end of the path. The standard library has no dot in its paths.
                let mut ends = name.match_indices('/').map(|(at, _)| &name[at + 1..]);
                ends.find_map(|end| self.keys.get(end).copied()).filter(|_| name.contains('.'))
            }
            Family::Go => self.in_package(from, name).and_then(|(root, rest)| self.below(root, rest)),
            Family::Python if is_relative => self.below(folder(from), name),
            Family::Python | Family::Java => self.ending_in(from, name),
            Family::Script => {
                let name = if Language::of(name).is_some() { name.rsplit_once('.')?.0 } else { name };
                let name = name.strip_suffix("/index").unwrap_or(name);
                if is_relative {
                    return self.below(folder(from), name);
                }
                if let Some((root, rest)) = self.in_package(from, name) {
                    return self.below(root, &format!("src/{rest}")).or_else(|| self.below(root, rest));
                }
                // An alias from a bundler's settings. A single word is someone else's package.
                let (first, rest) = name.split_once('/')?;
                self.ending_in(from, if matches!(first, "@" | "~" | "#") { rest } else { name.trim_start_matches('@') })
            }
            Family::C => {
                let name = name.rsplit_once('.')?.0;
                self.below(folder(from), name).or_else(|| self.ending_in(from, name))
            }
        }
    }

    pub fn below(&self, start: &str, path: &str) -> Option<&'a str> {
        let mut parts: Vec<_> = start.split('/').filter(|part| !part.is_empty()).collect();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        self.keys.get(parts.join("/").as_str()).copied()
    }

    fn in_rust(&self, from: &'a str, name: &str) -> Option<&'a str> {
        let own = key(from, Family::Rust);
        let root = folders_above(from).find(|it| self.roots.contains(it)).unwrap_or(folder(from));
        let (first, rest) = name.split_once('/').unwrap_or((name, ""));
        match first {
            "crate" => self.below(root, rest),
            "self" => self.below(own, rest),
            "super" => self.below(
                own,
                &name.split('/').map(|it| if it == "super" { ".." } else { it }).collect::<Vec<_>>().join("/"),
            ),
            _ => self.below(own, name).or_else(|| match self.in_package(from, name) {
                Some((package, rest)) => self.below(package, &format!("src/{rest}")),
                // A file in `tests` or `examples` is the root of its own crate.
                None => self.below(root, name).filter(|_| !self.roots.contains(root)),
            }),
        }
    }

    /// The folder of the package whose name starts `name`, and the rest of the name.
    fn in_package<'n>(&self, from: &str, name: &'n str) -> Option<(&'a str, &'n str)> {
        let mut starts = [name].into_iter().chain(folders_above(name));
        let (start, folders) = starts.find_map(|start| Some((start, self.packages.get(start)?)))?;
        Some((nearest(from, folders.iter().copied())?, &name[start.len()..]))
    }

    /// For languages whose search path is set outside the source.
    fn ending_in(&self, from: &'a str, name: &str) -> Option<&'a str> {
        let search = || {
            let is_match = |key: &&str| {
                let root =
                    key.strip_suffix(name).and_then(|root| root.strip_suffix('/').or(root.is_empty().then_some("")));
                // One word, such as `json`, is more often a library than some far folder's file.
                root.is_some_and(|root| {
                    let is_on_path =
                        is_within(from, root) || matches!(file_name(root), "src" | "lib" | "include" | "python");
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

fn packages<'a>(
    repository: &Repository,
    family: Family,
    files: &'a [File],
) -> Result<HashMap<String, Vec<&'a str>>, Error> {
    let (manifest, name_in): (_, fn(&str) -> Option<String>) = match family {
        Family::Rust => ("Cargo.toml", |text| {
            let manifest: toml::Table = text.parse().ok()?;
            let name = |table: &str| manifest.get(table)?.get("name")?.as_str();
            Some(name("lib").or(name("package"))?.replace('-', "_"))
        }),
        Family::Go => ("go.mod", |text| {
            let rest = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
            Some(rest.split_whitespace().next()?.trim_matches('"').to_owned())
        }),
        Family::Script => ("package.json", |text| {
            Some(serde_json::from_str::<serde_json::Value>(text).ok()?.get("name")?.as_str()?.to_owned())
        }),
        Family::Python | Family::Java | Family::C => return Ok(HashMap::new()),
    };
    let manifests: Vec<_> = files.iter().filter(|it| file_name(&it.path) == manifest).take(MAX_MANIFESTS).collect();
    let mut packages = HashMap::<_, Vec<_>>::new();
    tree::read(&mut repository.blobs(false)?, &manifests, MAX_MANIFEST_BYTES, |index, bytes| {
        if let Some(name) = name_in(&bytes.to_str_lossy()) {
            packages.entry(name).or_default().push(folder(&manifests[index].path));
        }
    })?;
    Ok(packages)
}
