//! `model.base_url`: checking it, extending it and printing it.

use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::{Endpoint, Failure};

pub(crate) fn base_url(endpoint: &Endpoint, default: &str) -> Result<Url, Failure> {
    // The text is not repeated, because a password in it could not be told from the rest.
    Url::parse(endpoint.base_url.as_deref().unwrap_or(default))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Failure::config(format!("model.base_url must be an http or https URL, such as {default}")))
}

/// `base` with more of a path, and its query kept.
pub(crate) fn extended(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub(crate) fn is_under(url: &Url, domain: &str) -> bool {
    url.domain().and_then(|host| host.strip_suffix(domain)).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The URL without its user, password and query, any of which can be a secret.
pub(crate) fn printable(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

/// The URL's password, as it is written and as the server sees it.
pub(super) fn passwords(url: &Url) -> impl Iterator<Item = String> {
    url.password().into_iter().flat_map(|text| [text.to_owned(), percent_decode_str(text).decode_utf8_lossy().into()])
}

/// Whether a `base_url` is on this machine.
pub(crate) fn is_local(base_url: &str) -> bool {
    Url::parse(base_url).is_ok_and(|url| url.host_str().is_some_and(reviewfleet_domain::is_loopback))
}
