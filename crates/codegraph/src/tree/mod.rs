//! The repository as it is after a change, read from git objects and never from the work tree.

mod patch;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use reviewfleet_diff::{FileDiff, without_utf16};
use reviewfleet_domain::policy::Exclusions;
use reviewfleet_git::{BlobId, Blobs, Error, Repository, is_normal_path};

use patch::Patched;
pub use text::{MAX_FILE_BYTES, MAX_LINE_BYTES, Text, Unreadable, is_binary};

pub struct Tree {
    pub(crate) repository: Repository,
    pub(crate) cache: Option<PathBuf>,
    commit: String,
    /// What the change starts from. Empty if there is no such commit.
    pub(crate) merge_base: String,
    /// The old path of each renamed file, by its new one. Unless a diff has given them, git is asked when they are needed.
    renames: OnceLock<BTreeMap<String, String>>,
    /// What differs from the commit, by path.
    patched: BTreeMap<String, Patched>,
    excluded: Exclusions,
    files: OnceLock<Vec<File>>,
    pub(crate) missing_sources: AtomicUsize,
    /// Whether a lookup has already timed out on the remote of a partial clone.
    pub(crate) has_stalled: AtomicBool,
}

/// A regular file.
#[derive(Clone)]
pub(crate) struct File {
    pub path: String,
    pub content: Content,
}

#[derive(Clone)]
pub(crate) enum Content {
    Stored(BlobId),
    Patched(Arc<[u8]>),
}

impl File {
    pub fn id(&self) -> Option<BlobId> {
        match self.content {
            Content::Stored(id) => Some(id),
            Content::Patched(_) => None,
        }
    }
}

impl Tree {
    /// `cache` is a folder that may be deleted at any time. Git is not run until something is asked.
    pub fn at(repository: Repository, commit: &str, cache: Option<&Path>) -> Self {
        let (commit, cache) = (commit.to_owned(), cache.map(Path::to_owned));
        Self {
            repository,
            cache,
            commit,
            merge_base: String::new(),
            renames: OnceLock::new(),
            patched: BTreeMap::new(),
            excluded: Exclusions::default(),
            files: OnceLock::new(),
            missing_sources: 0.into(),
            has_stalled: false.into(),
        }
    }

    /// `base` with these unredacted hunks applied in memory. A file whose hunks do not fit is unknown.
    pub fn patched(
        repository: Repository,
        base: &str,
        files: &[FileDiff],
        cache: Option<&Path>,
    ) -> Result<Self, Error> {
        let patched = patch::apply(&repository, base, files)?;
        let renames = files.iter().filter_map(|file| Some((file.path.clone(), file.old_path.clone()?)));
        let renames = renames.collect::<BTreeMap<_, _>>().into();
        Ok(Self { patched, renames, ..Self::at(repository, base, cache).changed_from(base) })
    }

    /// The same tree, in which lookups can read the files as they were at `merge_base`.
    pub fn changed_from(self, merge_base: &str) -> Self {
        Self { merge_base: merge_base.to_owned(), ..self }
    }

    /// The same tree, in which no lookup, search or related code finds these paths.
    pub fn excluding(self, excluded: Exclusions) -> Self {
        Self { excluded, files: OnceLock::new(), ..self }
    }

    /// A copy that hides these paths too.
    pub fn also_excluding(&self, more: &Exclusions) -> Self {
        let plain = Self::at(self.repository.clone(), &self.commit, self.cache.as_deref());
        let kept = |files: &Vec<File>| files.iter().filter(|it| !more.matches(&it.path)).cloned().collect::<Vec<_>>();
        Self {
            merge_base: self.merge_base.clone(),
            renames: self.renames.clone(),
            patched: self.patched.clone(),
            excluded: self.excluded.and(more),
            files: self.files.get().map(kept).map(OnceLock::from).unwrap_or_default(),
            ..plain
        }
    }

    /// How many source files the code graph had to do without, because the repository lacks their content.
    pub fn missing_sources(&self) -> usize {
        self.missing_sources.load(Ordering::Relaxed)
    }

    /// Every file whose content is known and may be sent, sorted by path.
    pub(crate) fn files(&self) -> Result<&[File], Error> {
        if let Some(files) = self.files.get() {
            return Ok(files);
        }
        let stored = self.repository.list_files(&self.commit)?.into_iter();
        let stored = stored.filter(|(path, _)| !self.patched.contains_key(path));
        let mut files: Vec<_> = stored.map(|(path, id)| File { path, content: Content::Stored(id) }).collect();
        for (path, patched) in &self.patched {
            if let Patched::Known(bytes) = patched {
                files.push(File { path: path.clone(), content: Content::Patched(bytes.clone()) });
            }
        }
        files.retain(|file| !self.excluded.matches(&file.path));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(self.files.get_or_init(|| files))
    }

    /// The content of a changed file after its hunks were applied, if they fitted.
    pub fn patched_file(&self, path: &str) -> Option<Vec<u8>> {
        if let Some(Patched::Known(bytes)) = self.patched.get(path) { Some(bytes.to_vec()) } else { None }
    }

    /// Once the remote has been silent, what would need a fetch fails at once, so that each lookup does not wait again.
    pub(crate) fn repository_for_lookups(&self) -> Repository {
        let repository = self.repository.clone();
        if self.has_stalled.load(Ordering::Relaxed) { repository.offline() } else { repository }
    }

    /// One file, at a cost that does not depend on the size of the repository.
    pub(crate) fn text(&self, path: &str) -> Result<Result<Text, Unreadable>, Error> {
        Ok(match self.patched.get(path) {
            _ if self.excluded.matches(path) => Err(Unreadable::Excluded),
            Some(Patched::Known(bytes)) => Text::new(path, bytes),
            Some(Patched::Unknown) => Err(Unreadable::Unknown),
            Some(Patched::Deleted) => Err(Unreadable::Absent),
            None => self.stored_text(&self.commit, path)?,
        })
    }

    /// One file as it was before the change. A renamed file is found under either name.
    pub(crate) fn text_before(&self, path: &str) -> Result<Result<Text, Unreadable>, Error> {
        let text = self.stored_text(&self.merge_base, path)?;
        if !matches!(text, Err(Unreadable::Absent)) || self.merge_base.is_empty() {
            return Ok(text);
        }
        let renames = match self.renames.get() {
            Some(renames) => renames,
            None => {
                let renames = self.repository_for_lookups().renames(&self.merge_base, &self.commit)?;
                self.renames.get_or_init(|| renames)
            }
        };
        renames.get(path).map_or(Ok(text), |old_path| self.stored_text(&self.merge_base, old_path))
    }

    fn stored_text(&self, commit: &str, path: &str) -> Result<Result<Text, Unreadable>, Error> {
        if self.excluded.matches(path) {
            return Ok(Err(Unreadable::Excluded));
        }
        let paths = Vec::from_iter(is_normal_path(path).then(|| path.to_owned()));
        let files = self.repository_for_lookups().read_files(commit, &paths, MAX_FILE_BYTES)?;
        Ok(files.get(path).map_or(Err(Unreadable::Absent), |bytes| Text::new(path, bytes)))
    }
}

/// Hands `each` the position and the content of these files, in order. One that is larger than `max_bytes` is cut to
/// `max_bytes + 1`.
pub(crate) fn read(
    blobs: &mut Blobs,
    files: &[&File],
    max_bytes: usize,
    mut each: impl FnMut(usize, &[u8]),
) -> Result<(), Error> {
    // What was cut must still look too large, so it is not decoded.
    let mut each = |index, bytes: &[u8]| match bytes.len() > max_bytes {
        true => each(index, bytes),
        false => each(index, &without_utf16(bytes)),
    };
    let mut start = 0;
    for run in files.chunk_by(|a, b| a.id().is_some() && b.id().is_some()) {
        if let Content::Patched(bytes) = &run[0].content {
            each(start, &bytes[..bytes.len().min(max_bytes + 1)]);
        } else {
            let ids: Vec<_> = run.iter().filter_map(|file| file.id()).collect();
            blobs.read(&ids, max_bytes + 1, |index, bytes| each(start + index, bytes))?;
        }
        start += run.len();
    }
    Ok(())
}
