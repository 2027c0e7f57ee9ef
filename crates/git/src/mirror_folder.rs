//! One mirror on disk, which threads and processes share.
//!
//! Three file locks order them, and the system releases each when its holder dies. Every user shares the first, and
//! deletion needs it alone. Whoever creates the mirror or fetches holds the second. A repack holds the third.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reviewfleet_domain::{Error, Result};

use crate::Repository;
use crate::process::Git;

/// This file exists once the mirror is complete, and its date is that of the last use.
const READY: &str = "reviewfleet-mirror";
const USED_BY_COMMAND: &str = "reviewfleet-command";
const STALLED: &str = "reviewfleet-stalled";
const WRITING: &str = "reviewfleet-writing";
const REPACKING: &str = "reviewfleet-repacking";
/// Each fetch adds a pack. Beyond this many, which is git's own default, the mirror is repacked.
const MAX_PACKS: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Command,
    Service,
}

#[derive(Clone, Copy, Debug)]
pub struct IdleTimes {
    pub unused: Duration,
    pub unused_by_commands: Duration,
}

#[derive(Clone, PartialEq, Eq)]
pub struct MirrorFolder(PathBuf);

/// While this lives, no other git of ours writes refs in the mirror.
pub struct WriteLock<'a> {
    folder: &'a Path,
    _lock: File,
}

impl MirrorFolder {
    pub fn new(parent: &Path, name: &str) -> Self {
        Self(parent.join(format!("{name}.git")))
    }

    /// The folders whose names `new` could have made, so that nothing else is ever deleted.
    pub fn all_in(parent: &Path) -> Vec<Self> {
        let is_digest = |name: &str| name.len() >= 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_mirror = |path: &PathBuf| file_name(path).strip_suffix(".git").is_some_and(is_digest);
        entries(parent).filter(is_mirror).map(Self).collect()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Creates the mirror if need be. It is not deleted while the repository or a clone of that value lives.
    pub fn open(&self, owner: Owner) -> Result<Repository> {
        let in_use = self.use_lock().and_then(|lock| lock.lock_shared().map(|()| lock)).map_err(unwritable)?;
        if !self.0.join(READY).exists() {
            create_private(&self.0).map_err(unwritable)?;
            let _write_lock = self.lock_for_writing()?;
            if !self.0.join(READY).exists() {
                Git::new(&self.0, "init").args(["--quiet", "--bare", "--template="]).bytes()?;
                touch(&self.0.join(READY)).map_err(unwritable)?;
            }
        }
        let dated = [Some(READY), (owner == Owner::Command).then_some(USED_BY_COMMAND)];
        dated.into_iter().flatten().try_for_each(|name| touch(&self.0.join(name))).map_err(unwritable)?;
        Ok(Repository::discover(&self.0)?.holding(in_use))
    }

    /// Waits for the fetch that is running, which has a deadline, and clears up after one that was killed.
    pub fn lock_for_writing(&self) -> Result<WriteLock<'_>> {
        let lock = open(&self.0.join(WRITING)).and_then(|lock| lock.lock().map(|()| lock)).map_err(unwritable)?;
        let write_lock = WriteLock { folder: &self.0, _lock: lock };
        write_lock.remove_leftovers();
        Ok(write_lock)
    }

    pub fn last_stall(&self) -> Option<SystemTime> {
        modified(&self.0.join(STALLED))
    }

    /// Says whether it was deleted. One that is in use is left for another time.
    pub fn delete_if(&self, is_unwanted: impl Fn(IdleTimes) -> bool) -> io::Result<bool> {
        let is_due = || self.0.exists() && is_unwanted(self.idle_times());
        if !is_due() {
            return Ok(false);
        }
        let Some(_alone) = try_lock(self.use_lock()?)? else { return Ok(false) };
        // A review may have come and gone before the lock was taken.
        if !is_due() {
            return Ok(false);
        }
        let Some(_not_repacking) = try_lock(open(&self.0.join(REPACKING))?)? else { return Ok(false) };
        // In this order, a deletion that is cut short leaves no ref to a missing object, and is finished next time.
        for name in [READY, "packed-refs", "refs"] {
            let path = self.0.join(name);
            let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
        fs::remove_dir_all(&self.0).map(|()| true)
    }

    fn idle_times(&self) -> IdleTimes {
        let age = |name| modified(&self.0.join(name)).map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default());
        IdleTimes { unused: age(READY), unused_by_commands: age(USED_BY_COMMAND) }
    }

    /// It lies beside the mirror and is never deleted, so that everyone always locks the same file.
    fn use_lock(&self) -> io::Result<File> {
        self.0.parent().map_or(Ok(()), create_private)?;
        open(&self.0.with_extension("lock"))
    }
}

impl WriteLock<'_> {
    pub fn note_stall(&self) {
        let _ = touch(&self.folder.join(STALLED));
    }

    /// Removes what a git that was killed leaves behind. Whatever cannot be removed, git will complain of.
    pub fn remove_leftovers(&self) {
        let is_lock = |path: &PathBuf| file_name(path).ends_with(".lock");
        // A power cut can leave a ref empty, and git then refuses to fetch at all.
        let is_empty = |path: &PathBuf| path.metadata().is_ok_and(|metadata| metadata.len() == 0);
        let refs = files_below(&self.folder.join("refs")).into_iter().filter(|path| is_lock(path) || is_empty(path));
        let mut leftovers: Vec<_> = entries(self.folder).filter(is_lock).chain(refs).collect();

        // A repack names its unfinished files as a fetch does.
        let not_repacking = self.repacking_lock();
        if not_repacking.is_some() {
            let is_unfinished = |path: &PathBuf| match file_name(path) {
                name if name.starts_with("tmp_") || name.starts_with(".tmp-") || name.ends_with(".keep") => true,
                name if name.ends_with(".pack") => !path.with_extension("idx").exists(),
                _ => is_lock(path),
            };
            let folders = ["objects", "objects/pack", "objects/info"].map(|name| self.folder.join(name));
            leftovers.extend(folders.iter().flat_map(|folder| entries(folder)).filter(is_unfinished));
        }
        for path in leftovers {
            let _ = fs::remove_file(path);
        }
    }

    /// Repacks in the background. A repack leaves the refs alone, so a ref lock that the next writer finds is always
    /// stale.
    pub fn repack_if_due(&self) {
        let packs =
            entries(&self.folder.join("objects/pack")).filter(|path| file_name(path).ends_with(".pack")).count();
        if packs > MAX_PACKS
            && let Some(lock) = self.repacking_lock()
        {
            let settings = ["-c", "gc.packRefs=false"].map(Into::into);
            let _ =
                Git::with_settings(self.folder, "gc", &settings).args(["--quiet", "--force"]).run_in_background(lock);
        }
    }

    fn repacking_lock(&self) -> Option<File> {
        open(&self.folder.join(REPACKING)).and_then(try_lock).ok()?
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::config(format!("cannot keep a mirror under `state_dir`: {error}; choose a writable folder on a local disk"))
}

/// Mirrors hold the code unredacted.
fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

fn try_lock(file: File) -> io::Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn touch(path: &Path) -> io::Result<()> {
    open(path)?.set_modified(SystemTime::now())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    entries(folder).flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}
