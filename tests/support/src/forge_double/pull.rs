//! The git repository behind a pull request.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reviewfleet_diff::FileDiff;
use tempfile::TempDir;

use super::User;
use super::record::{Hosted, Record, login_of};
use super::request::{Answer, Request, refusal};

pub const BASE_BRANCH: &str = "main";
pub const HEAD_BRANCH: &str = "change";
/// Of every pull request. It is the description too.
pub const TITLE: &str = "A change to review";
pub const LABEL: &str = "review:ultra";

/// Paths and their texts. An empty text deletes the file.
pub type Files<'a> = [(&'a str, &'a str)];

/// Number 1 in a repository of its own.
#[derive(Clone)]
pub struct Pull {
    pub url: String,
    /// The repository's, without its owner.
    pub name: String,
    folder: Arc<TempDir>,
}

pub(super) struct Changed {
    pub diff: FileDiff,
    /// From the first `@@` on.
    pub hunks: String,
}

impl Pull {
    /// `words` stand between the repository and the number in the URL.
    pub(crate) fn new(forge: &str, words: &str, base: &Files<'_>, head: &Files<'_>) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let name = format!("project{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let url = format!("{forge}/{}/{name}/{words}/1", User::Author.name());
        let pull = Self { url, name, folder: Arc::new(TempDir::new().unwrap()) };
        pull.git(&["init", "--quiet", "--initial-branch", BASE_BRANCH]);
        pull.commit(base);
        pull.git(&["switch", "--quiet", "--create", HEAD_BRANCH]);
        pull.commit(head);
        pull
    }

    /// The author's checkout, on the branch of the pull request.
    pub fn checkout(&self) -> &Path {
        self.folder.path()
    }

    pub fn base(&self) -> String {
        self.git(&["rev-parse", BASE_BRANCH]).trim().to_owned()
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", HEAD_BRANCH]).trim().to_owned()
    }

    pub fn diff(&self) -> String {
        self.git(&["diff", "--find-renames", BASE_BRANCH, HEAD_BRANCH])
    }

    /// Runs git in the checkout, with nobody's settings. It must succeed.
    pub fn git(&self, words: &[&str]) -> String {
        let output = self.command().args(words).output().unwrap();
        assert!(output.status.success(), "git {words:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn commit(&self, files: &Files<'_>) {
        for (path, text) in files {
            let path = self.checkout().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if text.is_empty() { fs::remove_file(path) } else { fs::write(path, text) }.unwrap();
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", TITLE]);
    }

    /// The text of a file on a branch, which by default is the base.
    pub(super) fn file(&self, branch: Option<String>, path: &str) -> Option<String> {
        let name = format!("{}:{path}", branch.as_deref().unwrap_or(BASE_BRANCH));
        let output = self.command().args(["cat-file", "blob", &name]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    pub(super) fn changed(&self) -> Vec<Changed> {
        let patch = self.diff();
        let hunks = patch.split("\ndiff --git ").map(|file| file.find("\n@@ ").map_or("", |at| &file[at + 1..]));
        let diffs = reviewfleet_diff::parse_keeping_endings(patch.as_bytes()).unwrap();
        diffs.into_iter().zip(hunks).map(|(diff, hunks)| Changed { diff, hunks: hunks.trim_end().into() }).collect()
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.current_dir(self.checkout()).env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_TERMINAL_PROMPT", "0");
        command.args(["-c", "user.name=author", "-c", "user.email=author@example.com"]);
        command
    }
}

/// Answers a request of git's own, for which a token is the password.
pub(super) fn serve_git(request: &Request, hosted: &Hosted) -> Option<Answer> {
    let (repository, rest) = request.path.split_once(".git/")?;
    let Record { pull, app_tokens, .. } = hosted.repositories.get(repository.rsplit('/').next()?)?;
    let basic = request.header("authorization").strip_prefix("Basic ").and_then(|text| STANDARD.decode(text).ok());
    let is_known = |token: &str| login_of(token).is_some() || app_tokens.accepts(token);
    if !String::from_utf8_lossy(&basic.unwrap_or_default()).split(':').nth(1).is_some_and(is_known) {
        return Some(refusal(401, "Authentication failed"));
    }
    let variables = [
        ("GIT_PROJECT_ROOT", pull.checkout().to_str()?),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("PATH_INFO", &format!("/.git/{rest}")),
        ("REQUEST_METHOD", &request.method),
        ("QUERY_STRING", &request.query),
        ("CONTENT_TYPE", request.header("content-type")),
        ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
        ("GIT_PROTOCOL", request.header("git-protocol")),
    ];
    let mut command = pull.command();
    let mut git =
        command.arg("http-backend").envs(variables).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(&request.bytes).unwrap();
    let mut head = git.wait_with_output().unwrap().stdout;
    let body = head.split_off(head.windows(4).position(|bytes| bytes == b"\r\n\r\n")? + 4);
    let head = String::from_utf8(head).unwrap();
    let response =
        head.lines().filter_map(|line| line.split_once(": ")).fold(Response::builder(), |response, field| {
            if field.0 == "Status" { response.status(&field.1[..3]) } else { response.header(field.0, field.1) }
        });
    Some(response.body(body.into()).unwrap())
}
