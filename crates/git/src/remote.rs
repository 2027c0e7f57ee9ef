//! Fetches from a remote without leaving its URL or its credentials in a file or on a command line.

use reviewfleet_domain::remote::{is_commit_id, normalize_url};
use reviewfleet_domain::{Error, ErrorKind, Result, text};

use crate::Repository;
use crate::process::Git;

const NAME: &str = "reviewfleet-source";

#[derive(Clone)]
pub struct Remote {
    pub url: String,
    /// The value of an HTTP Authorization header.
    pub authorization: Option<String>,
}

impl Remote {
    fn git(&self, repository: &Repository, command: &'static str) -> Git {
        let mut settings = vec![format!("--config-env=remote.{NAME}.url=REVIEWFLEET_GIT_URL")];
        // Git would unpack a fetch of few objects, however large, without a word of progress.
        settings.extend(["-c", "fetch.unpackLimit=1"].map(String::from));
        if self.authorization.is_some() {
            // The empty value drops a header that a CI checkout has left. After a redirect, git would send ours on.
            let header = format!("http.{}.extraHeader", self.url);
            settings.extend(["-c".into(), format!("{header}=")]);
            settings.push(format!("--config-env={header}=REVIEWFLEET_GIT_HEADER"));
            settings.extend(["-c".into(), format!("http.{}.followRedirects=false", self.url)]);
        }
        let header = format!("Authorization: {}", self.authorization.as_deref().unwrap_or_default());
        Git::with_settings(repository.root(), command, &settings)
            .reaching(repository.network())
            .env("REVIEWFLEET_GIT_URL", &self.url)
            .env("REVIEWFLEET_GIT_HEADER", header)
    }

    /// `wanted` is what the user asked for, and `refspec` how it is fetched.
    pub(crate) fn fetch(&self, repository: &Repository, wanted: &str, refspec: &str) -> Result<()> {
        check_reference(wanted)?;
        let flags = ["--progress", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", NAME];
        match self.git(repository, "fetch").args(flags).args([refspec]).bytes() {
            // Not every server hands out a commit by its id.
            Err(error) if error.to_string().contains("unadvertised object") => {
                let everything = ["+refs/heads/*:refs/fetched/heads/*", "+refs/pull/*/head:refs/fetched/pull/*"];
                self.git(repository, "fetch").args(flags).args(everything).bytes()
            }
            fetched => fetched,
        }
        .map(drop)
        .map_err(|error| self.explain(wanted, error))
    }

    /// Brings a commit or the tip of a full ref into a user's repository, and changes none of its refs.
    pub fn bring(&self, repository: &Repository, reference: &str) -> Result<String> {
        check_reference(reference)?;
        let mut commit = reference.to_owned();
        if !is_commit_id(reference) {
            let listing = self.git(repository, "ls-remote").args([NAME, reference]).text();
            let listing = listing.map_err(|error| self.explain(reference, error))?;
            let found = listing.lines().filter_map(|line| line.split_once('\t')).find(|(_, name)| *name == reference);
            commit = found.ok_or_else(|| unknown(reference))?.0.to_owned();
        }
        if repository.resolve(&commit).is_err() {
            self.fetch(repository, &commit, &commit)?;
        }
        Ok(commit)
    }

    fn explain(&self, wanted: &str, error: super::Error) -> Error {
        let cause = if let super::Error::Failed { message, .. } = error { message } else { error.to_string() };
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| cause.contains(phrase));
        if says(&["couldn't find remote ref", "not our ref", "invalid refspec"]) {
            return unknown(wanted);
        }
        let is_refused = says(&["Authentication failed", "could not read Username", "Permission denied", "error: 403"]);
        let (name, cause) = (normalize_url(&self.url), cause.replace(&self.url, "the repository"));
        match is_refused {
            true => Error::new(
                ErrorKind::Auth,
                format!(
                    "git may not fetch {name}; check git's credentials, or for a pull request the forge's token ({cause})"
                ),
            ),
            false => Error::new(ErrorKind::Unavailable, format!("git cannot fetch {name}: {cause}")),
        }
    }
}

/// Anything but a plain name could be read as an option or as a refspec of its own.
fn check_reference(reference: &str) -> Result<()> {
    let is_special = |c: char| c.is_control() || " :*?[\\^~".contains(c);
    if reference.is_empty() || reference.starts_with(['-', '+']) || reference.contains(is_special) {
        return Err(unknown(reference));
    }
    Ok(())
}

pub(crate) fn unknown(reference: &str) -> Error {
    let reference = text::one_line(reference, 200);
    Error::input(format!("the repository has no `{reference}`; name a branch, a tag, a full ref or a full commit id"))
}

impl Repository {
    pub fn has_remote(&self, url: &str) -> bool {
        let urls = self.git("config").args(["--get-regexp", r"^remote\..*\.url$"]).text().unwrap_or_default();
        urls.lines()
            .filter_map(|line| line.split_once(' '))
            .any(|(_, known)| normalize_url(known).eq_ignore_ascii_case(&normalize_url(url)))
    }
}
