//! Walks a branch's commits, and finds where single lines were written.

use bstr::ByteSlice;
use reviewfleet_domain::remote::is_commit_id;
use reviewfleet_redact::redact_text;

use crate::{Error, Repository};

/// A commit with exactly one parent.
pub struct Commit {
    pub id: String,
    pub parent: String,
    /// Redacted.
    pub subject: String,
}

/// A line as it stood in the commit that wrote it.
pub struct Blamed {
    pub commit: String,
    pub path: String,
    pub line: u32,
}

impl Repository {
    /// Up to `limit` commits from `head` back, the newest first. Merges and root commits are left out.
    pub fn commits(&self, head: &str, limit: usize) -> Result<Vec<Commit>, Error> {
        let listing = self
            .git("rev-list")
            .args(["--min-parents=1", "--max-parents=1", "--no-commit-header", "--encoding=UTF-8", "--format=%H %P %s"])
            .args([&format!("--max-count={}", limit.min(i32::MAX as usize)), &self.resolve(head)?, "--"])
            .text()?;
        let commit = |line: &str| {
            let mut parts = line.splitn(3, ' ');
            let (id, parent) = (parts.next()?.to_owned(), parts.next()?.to_owned());
            Some(Commit { id, parent, subject: redact_text(parts.next().unwrap_or_default()) })
        };
        Ok(listing.lines().filter_map(commit).collect())
    }

    /// Looks through changes of whitespace, renames, and moves within the file.
    pub fn blame(&self, commit: &str, path: &str, lines: &[u32]) -> Result<Vec<Blamed>, Error> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let output = self
            .git("blame")
            .args(["--line-porcelain", "-w", "-M", "--no-textconv", "--no-ignore-revs-file"])
            .args(lines.iter().map(|line| format!("-L{line},{line}")))
            .args([&self.resolve(commit)?, "--", path])
            .bytes()?;
        let (mut blamed, mut entry) = (Vec::new(), None);
        for (key, value) in output.to_str_lossy().lines().filter_map(|line| line.split_once(' ')) {
            if is_commit_id(key) {
                entry = value.split(' ').next().and_then(|line| Some((key.to_owned(), line.parse().ok()?)));
            } else if let Some((commit, line)) = entry.take_if(|_| key == "filename") {
                // Git quotes an unusual path, and it is most likely the one that was asked for.
                let path = if value.starts_with('"') { path } else { value };
                blamed.push(Blamed { commit, line, path: path.to_owned() });
            }
        }
        Ok(blamed)
    }
}
