//! Reads the URL of a pull request.

use std::sync::Arc;

use reviewfleet_domain::{Error, Result};
use url::Url;

use crate::Kind;
use crate::settings::Site;

#[derive(Clone)]
pub(crate) struct Address {
    pub site: Arc<Site>,
    /// The owner and the name, with any subgroups between them.
    pub repository: Vec<String>,
    /// 0 for the repository itself.
    pub number: u64,
}

impl Address {
    pub fn parse(text: &str, sites: &[Arc<Site>]) -> Result<Self> {
        let text = text.trim().trim_start_matches('<').trim_end_matches(['>', '.', ',', ')']);
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("https://{text}") });
        // The text is not repeated, since it may hold a password.
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(not_a_pull_request)?;
        let path = segments(&url);
        let mut matching: Vec<_> = sites.iter().filter(|site| is_under(&url, &site.web)).collect();
        matching.sort_by_key(|site| (segments(&site.web).len(), site.web.origin() == url.origin()));
        let site = matching.pop().ok_or_else(|| unknown_forge(&url))?;
        let (repository, number) =
            locate(site.kind, &path[segments(&site.web).len()..]).ok_or_else(not_a_pull_request)?;
        Ok(Self { site: site.clone(), repository, number })
    }

    /// `name` is the owner and the name, with slashes between them.
    pub fn of_repository(site: &Arc<Site>, name: &str) -> Option<Self> {
        let repository: Vec<&str> = name.split('/').collect();
        is_repository(&repository).then(|| Self {
            site: site.clone(),
            repository: repository.into_iter().map(String::from).collect(),
            number: 0,
        })
    }

    pub fn url(&self) -> String {
        format!("{}/{}/{}", self.repository_url(), self.site.kind.profile().pull_path, self.number)
    }

    pub fn repository_url(&self) -> Url {
        extended(&self.site.web, &self.repository)
    }
}

/// `base` with more of a path. A slash within a segment is encoded.
pub(crate) fn extended(base: &Url, segments: impl IntoIterator<Item = impl AsRef<str>>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

fn segments(url: &Url) -> Vec<&str> {
    url.path().split('/').filter(|segment| !segment.is_empty()).collect()
}

/// The pasted scheme does not matter, since every request is built from the operator's URL.
fn is_under(url: &Url, root: &Url) -> bool {
    let host = url.host_str();
    (host == root.host_str() || host.and_then(|host| host.strip_prefix("www.")) == root.host_str())
        && url.port() == root.port()
        && segments(url).starts_with(&segments(root))
}

fn locate(kind: Kind, path: &[&str]) -> Option<(Vec<String>, u64)> {
    let (repository, number) = match (kind, path) {
        (Kind::Gitlab, _) => {
            let at = (2..path.len()).rfind(|&at| path[at] == "merge_requests")?;
            (path[..at].strip_suffix(&["-"]).unwrap_or(&path[..at]), path.get(at + 1)?)
        }
        (_, [_, _, "pull" | "pulls", number, ..]) => (&path[..2], number),
        _ => return None,
    };
    let number = number.trim_end_matches(".diff").trim_end_matches(".patch").parse().ok()?;
    (number > 0 && is_repository(repository))
        .then(|| (repository.iter().map(|&name| name.to_owned()).collect(), number))
}

fn is_repository(path: &[&str]) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.+".contains(c);
    path.len() >= 2 && path.iter().all(|name| name.chars().all(is_plain) && !matches!(*name, "" | "." | ".."))
}

fn not_a_pull_request() -> Error {
    Error::input(
        "that is not the URL of a pull request; give one such as https://github.com/OWNER/NAME/pull/7 or \
         https://gitlab.com/GROUP/NAME/-/merge_requests/7",
    )
}

fn unknown_forge(url: &Url) -> Error {
    let has = |word| segments(url).contains(&word);
    let guesses = [("merge_requests", Kind::Gitlab), ("pulls", Kind::Gitea), ("pull", Kind::Github)];
    let Some((_, kind)) = guesses.into_iter().find(|(word, _)| has(word)) else { return not_a_pull_request() };
    let origin = url.origin().ascii_serialization();
    Error::config(format!(
        "no forge is configured for this address on {origin}; if you trust it, add it to your settings:\n\n\
         [forges.work]\nkind = \"{kind}\"\nurl = \"{origin}\"\ntoken = \"...\""
    ))
}

#[cfg(test)]
mod tests {
    use reviewfleet_domain::ErrorKind::{Config, Input};
    use serde_json::json;

    use super::*;

    #[test]
    fn urls_as_people_paste_them() {
        let named = json!({
            "a": {"kind": "gitea", "url": "http://x.test:3000/git"},
            "b": {"kind": "gitlab", "url": "http://x.test:3000"},
        });
        let sites = crate::settings::sites(&serde_json::from_value(named).unwrap(), |_| None).unwrap();
        let sites: Vec<_> = sites.into_iter().map(Arc::new).collect();
        let github = Ok("https://github.com/o/r/pull/7");
        let cases = [
            ("https://github.com/o/r/pull/7/files?w=1#diff-1", github),
            (" <github.com/o/r/pull/7/> ", github),
            ("http://www.GitHub.com/o/r/pull/7.diff", github),
            ("https://me@github.com:443/o/r/pull/7.", github),
            ("https://gitlab.com/g/s/r/-/merge_requests/7/diffs", Ok("https://gitlab.com/g/s/r/-/merge_requests/7")),
            ("https://gitlab.com/g/r/merge_requests/7#note_1", Ok("https://gitlab.com/g/r/-/merge_requests/7")),
            ("https://codeberg.org/o/pulls/pulls/7", Ok("https://codeberg.org/o/pulls/pulls/7")),
            ("x.test:3000/git/o/r/pulls/7", Ok("http://x.test:3000/git/o/r/pulls/7")),
            ("http://x.test:3000/gits/r/-/merge_requests/7", Ok("http://x.test:3000/gits/r/-/merge_requests/7")),
            ("http://x.test/git/o/r/pulls/7", Err(Config)),
            ("https://github.com.x.test/o/r/pull/7", Err(Config)),
            ("https://github.com@x.test/o/r/pull/7", Err(Config)),
            ("https://github.com:8443/o/r/pull/7", Err(Config)),
            ("https://github.com/o/r/issues/7", Err(Input)),
            ("https://github.com/o/r%2F..%2Fx/pull/7", Err(Input)),
            ("https://github.com/o/r/pull/0", Err(Input)),
            ("https://gitlab.com/g/-/merge_requests/7", Err(Input)),
            ("ssh://github.com/o/r/pull/7", Err(Input)),
            ("7", Err(Input)),
            ("", Err(Input)),
        ];
        for (text, expected) in cases {
            let parsed = Address::parse(text, &sites).map(|address| address.url()).map_err(|error| error.kind);
            assert_eq!(parsed, expected.map(str::to_owned), "{text}");
        }
    }
}
