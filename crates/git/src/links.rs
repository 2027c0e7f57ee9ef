//! Finds paths in a commit as a checkout would, by following its symbolic links. Nothing outside it is ever read.

use std::collections::{BTreeMap, HashMap};

use bstr::ByteSlice;

use crate::objects::Objects;
use crate::trees::{FOLDER, REGULAR_FILE, entries};
use crate::{Error, Repository};

const LINK: u32 = 0o120_000;
/// A path may pass through this many links, which ends a loop of them.
const MAX_LINKS: usize = 16;
const MAX_TARGET_BYTES: usize = 4_096;

/// The kind and the id of each name in a folder.
type Listing = BTreeMap<String, (u32, String)>;

pub struct LinkedTree<'a> {
    objects: Objects<'a>,
    root: String,
    id_bytes: usize,
    /// The folders that have been read, by the id of their tree.
    listings: HashMap<String, Listing>,
}

/// A file or a folder that a path leads to.
pub struct Target {
    /// The path with every link resolved.
    pub path: String,
    pub is_folder: bool,
    id: String,
}

impl<'a> LinkedTree<'a> {
    pub fn at(repository: &'a Repository, commit: &str) -> Result<Self, Error> {
        Ok(Self {
            objects: Objects::new(|name| repository.git(name)),
            root: format!("{}^{{tree}}", repository.id_of(commit)?),
            id_bytes: repository.empty_tree().len() / 2,
            listings: HashMap::new(),
        })
    }

    /// `None` if the path leads to nothing, out of the repository or into a submodule.
    pub fn follow(&mut self, path: &str) -> Result<Option<Target>, Error> {
        let mut ahead: Vec<String> = path.rsplit('/').map(String::from).collect();
        // The name and the id of each step so far.
        let mut behind: Vec<(String, String)> = Vec::new();
        let (mut is_folder, mut links) = (true, 0);
        while let Some(name) = ahead.pop() {
            if !is_folder || (name == ".." && behind.pop().is_none()) {
                return Ok(None);
            }
            if matches!(name.as_str(), "" | "." | "..") {
                continue;
            }
            let folder = behind.last().map_or(&self.root, |(_, id)| id).clone();
            match self.listing(&folder)?.get(&name).cloned() {
                Some((kind @ (FOLDER | REGULAR_FILE), id)) => {
                    is_folder = kind == FOLDER;
                    behind.push((name, id));
                }
                Some((LINK, id)) if links < MAX_LINKS => {
                    links += 1;
                    let target = self.object(&id, MAX_TARGET_BYTES)?;
                    if target.starts_with(b"/") {
                        return Ok(None);
                    }
                    ahead.extend(target.to_str_lossy().rsplit('/').map(String::from));
                }
                _ => return Ok(None),
            }
        }
        let path = behind.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join("/");
        Ok(Some(Target { path, is_folder, id: behind.pop().map_or_else(|| self.root.clone(), |(_, id)| id) }))
    }

    /// The names in a folder, sorted.
    pub fn names(&mut self, folder: &Target) -> Result<Vec<String>, Error> {
        Ok(self.listing(&folder.id)?.keys().cloned().collect())
    }

    /// Up to `limit` bytes of a file.
    pub fn read(&mut self, file: &Target, limit: usize) -> Result<Vec<u8>, Error> {
        self.object(&file.id, limit)
    }

    fn listing(&mut self, id: &str) -> Result<&Listing, Error> {
        if !self.listings.contains_key(id) {
            let tree = self.object(id, usize::MAX)?;
            let listing = entries(&tree, self.id_bytes)
                .map(|(kind, name, id)| (name.to_str_lossy().into_owned(), (kind, hex::encode(id))));
            self.listings.insert(id.to_owned(), listing.collect());
        }
        Ok(&self.listings[id])
    }

    fn object(&mut self, id: &str, limit: usize) -> Result<Vec<u8>, Error> {
        let mut content = Vec::new();
        self.objects.read(&[id], limit, |_, object| {
            content = object.start;
            Ok(())
        })?;
        Ok(content)
    }
}
