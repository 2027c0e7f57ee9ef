//! A git repository whose commit ids are the same on every run.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub struct Repo {
    pub root: PathBuf,
    seconds: Cell<u64>,
}

impl Repo {
    pub(super) fn create(root: PathBuf) -> Self {
        fs::create_dir(&root).unwrap();
        let repo = Self { root, seconds: Cell::new(1_700_000_000) };
        repo.git("init --initial-branch main");
        repo.commit(&[("README.md", "A shop.\n")]);
        repo.git("switch --create work");
        repo
    }

    pub fn git(&self, line: &str) -> String {
        let date = format!("{} +0000", self.seconds.replace(self.seconds.get() + 60));
        let mut command = Command::new("git");
        command.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]);
        command.args(shlex::split(line).unwrap()).current_dir(&self.root).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = command.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date).output().unwrap();
        assert!(output.status.success(), "git {line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn commit(&self, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) {
        files.iter().for_each(|(path, text)| self.write(path.as_ref(), text));
        self.git("add --all");
        self.git("commit --message 'Change the shop'");
    }

    /// Commits to `main`, and rebases `work` onto it.
    pub fn commit_to_base(&self, files: &[(&str, impl AsRef<[u8]>)]) {
        self.git("switch main");
        self.commit(files);
        self.git("rebase main work");
    }
}
