//! A real repository in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use reviewfleet_diff::{FileDiff, LineKind};
use reviewfleet_git::{Comparison, Range, Repository};
use tempfile::TempDir;

pub struct Fixture(TempDir);

impl Fixture {
    #[allow(clippy::new_without_default, reason = "it runs git, which a default should not")]
    pub fn new() -> Self {
        Self::made_by(&["init", "--initial-branch=main"])
    }

    /// Runs `git init` or `git clone` in an empty folder.
    pub fn made_by(command: &[&str]) -> Self {
        let fixture = Self(tempfile::tempdir().unwrap());
        fixture.git(&[command, &["."]].concat());
        fixture
    }

    /// With these files on main, and the branch `topic` checked out.
    pub fn on_topic(files: &[(&str, &str)]) -> Self {
        let fixture = Self::new();
        fixture.commit("Start", files);
        fixture.git(&["switch", "-c", "topic"]);
        fixture
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.root().display())
    }

    pub fn git(&self, args: &[&str]) -> String {
        String::from_utf8_lossy(&self.git_bytes(args)).trim_end().to_owned()
    }

    pub fn git_bytes(&self, args: &[&str]) -> Vec<u8> {
        let output = Command::new("git")
            .current_dir(self.root())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"])
            .args(args)
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Commits these files and whatever else has changed, and returns the id.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(name, content)| self.write(name, content));
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn open(&self) -> Repository {
        Repository::discover(self.root()).unwrap()
    }

    pub fn committed(&self) -> Comparison {
        self.open().compare(&Range::Commits { base: None, head: None }).unwrap()
    }

    pub fn uncommitted(&self) -> Comparison {
        self.open().compare(&Range::Uncommitted { base: None }).unwrap()
    }
}

pub fn range(base: &str, head: &str) -> Range {
    Range::Commits { base: Some(base.into()), head: Some(head.into()) }
}

pub fn numbered_lines(name: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{name}_{number} = {number}\n")).collect()
}

pub fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise
}

/// Such as `a.py Modified Text +1 -0`.
pub fn outline(files: &[FileDiff]) -> Vec<String> {
    let describe = |file: &FileDiff| {
        let (added, removed) = (file.count(LineKind::Added), file.count(LineKind::Removed));
        format!("{} {:?} {:?} +{added} -{removed}", file.path, file.change, file.content)
    };
    files.iter().map(describe).collect()
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}
