//! Reads files and folders at a commit.
//!
//! Trees are walked here, a level at a time, so that each is read once. Asking git for `COMMIT:PATH` would read every
//! tree above the path again for each path.

use std::collections::{BTreeMap, HashSet};

use bstr::ByteSlice;
use reviewfleet_domain::paths::folders_above;

use crate::objects::Objects;
use crate::{BlobId, Error, Repository};

const KIND_MASK: u32 = 0o170_000;
pub const FOLDER: u32 = 0o040_000;
pub const REGULAR_FILE: u32 = 0o100_000;

impl Repository {
    /// The regular files among `paths`. One that is larger than `max_bytes` is cut to `max_bytes + 1`.
    pub fn read_files(
        &self,
        commit: &str,
        paths: &[String],
        max_bytes: usize,
    ) -> Result<BTreeMap<String, Vec<u8>>, Error> {
        let mut files = BTreeMap::new();
        self.visit_files(commit, paths, max_bytes.saturating_add(1), |path, _, content| {
            files.insert(path.to_owned(), content);
        })?;
        Ok(files)
    }

    /// The full paths of the regular files directly in `folders`, sorted. The root is `""`.
    pub fn list_folders(&self, commit: &str, folders: &[String]) -> Result<Vec<String>, Error> {
        let folders = folders.iter().map(|folder| folder.strip_suffix('/').filter(|f| !f.is_empty()).unwrap_or(folder));
        let mut paths = Vec::new();
        let mut objects = Objects::new(|name| self.git(name));
        self.walk(&mut objects, commit, &folders.collect(), |path, _| paths.push(path))?;
        paths.sort_unstable();
        Ok(paths)
    }

    /// Hands `each` the path, the blob id and up to `limit` bytes of every regular file among `paths`.
    pub fn visit_files(
        &self,
        commit: &str,
        paths: &[String],
        limit: usize,
        mut each: impl FnMut(&str, &str, Vec<u8>),
    ) -> Result<(), Error> {
        let mut objects = Objects::new(|name| self.git(name));
        let found = self.locate(&mut objects, commit, paths)?;
        let ids: Vec<_> = found.iter().map(|(_, id)| id.as_str()).collect();
        objects.read(&ids, limit, |index, blob| {
            each(&found[index].0, ids[index], blob.start);
            Ok(())
        })
    }

    /// The ids of the regular files among `paths`.
    pub fn find_files(&self, commit: &str, paths: &[String]) -> Result<Vec<(String, BlobId)>, Error> {
        let found = self.locate(&mut Objects::new(|name| self.git(name)), commit, paths)?;
        Ok(found.into_iter().filter_map(|(path, id)| Some((path, BlobId::from_hex(id.as_bytes())?))).collect())
    }

    fn locate(&self, objects: &mut Objects, commit: &str, paths: &[String]) -> Result<Vec<(String, String)>, Error> {
        let wanted: HashSet<_> = paths.iter().map(String::as_str).collect();
        let folders = paths.iter().filter_map(|path| folders_above(path).next()).collect();
        let mut found = Vec::new();
        self.walk(objects, commit, &folders, |path, id| {
            if wanted.contains(path.as_str()) {
                found.push((path, hex::encode(id)));
            }
        })?;
        Ok(found)
    }

    pub(crate) fn id_of(&self, commit: &str) -> Result<String, Error> {
        let is_id = commit.len() == self.empty_tree().len() && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id { Ok(commit.to_owned()) } else { self.resolve(commit) }
    }

    /// Hands `each` the path and the id of every regular file directly in `folders`.
    fn walk(
        &self,
        objects: &mut Objects,
        commit: &str,
        folders: &HashSet<&str>,
        mut each: impl FnMut(String, &[u8]),
    ) -> Result<(), Error> {
        // A repository with no commit has an empty base, and no files there.
        if commit.is_empty() || folders.is_empty() {
            return Ok(());
        }
        let id_bytes = self.empty_tree().len() / 2;
        let commit = self.id_of(commit)?;
        let on_the_way: HashSet<_> = folders.iter().flat_map(|&folder| folders_above(folder).chain([folder])).collect();

        let mut level = vec![(String::new(), format!("{commit}^{{tree}}"))];
        while !level.is_empty() {
            let mut below = Vec::new();
            let ids: Vec<_> = level.iter().map(|(_, id)| id.as_str()).collect();
            objects.read(&ids, usize::MAX, |index, tree| {
                let folder = level[index].0.as_str();
                let is_listed = folders.contains(folder);
                for (kind, name, id) in entries(&tree.start, id_bytes) {
                    if kind == FOLDER {
                        let path = join(folder, name);
                        if on_the_way.contains(path.as_str()) {
                            below.push((path, hex::encode(id)));
                        }
                    } else if kind == REGULAR_FILE && is_listed {
                        each(join(folder, name), id);
                    }
                }
                Ok(())
            })?;
            level = below;
        }
        Ok(())
    }
}

pub fn join(folder: &str, name: &[u8]) -> String {
    [folder, if folder.is_empty() { "" } else { "/" }, &name.to_str_lossy()].concat()
}

/// The kind, name and id of each entry of a tree object, which is a series of `MODE NAME\0ID`.
pub fn entries(mut tree: &[u8], id_bytes: usize) -> impl Iterator<Item = (u32, &[u8], &[u8])> {
    let all = std::iter::from_fn(move || {
        let (mode, rest) = tree.split_at(tree.find_byte(b' ')?);
        let (name, rest) = rest[1..].split_at(rest[1..].find_byte(0)?);
        let id;
        (id, tree) = rest[1..].split_at_checked(id_bytes)?;
        Some((u32::from_str_radix(mode.to_str().ok()?, 8).ok()? & KIND_MASK, name, id))
    });
    // Git never writes such names, but a tree can be forged.
    all.filter(|(_, name, _)| !matches!(*name, b"" | b"." | b"..") && !name.contains(&b'/'))
}
