//! What a forge's reply means.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::header::{HeaderMap, LINK};
use reviewfleet_domain::text::one_line;
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_redact::{REDACTED, redact_text};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::settings::Site;

const MAX_EXPLANATION_BYTES: usize = 300;
/// What GitHub asks of a client when a limit gives no time.
const UNSTATED_WAIT: Duration = Duration::from_secs(60);
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Reply {
    pub status: u16,
    pub(super) headers: HeaderMap,
    /// Absent if it is too large to hold.
    pub(super) body: Option<Vec<u8>>,
    /// The method and the path.
    pub(super) request: String,
    pub(super) site: Arc<Site>,
    pub(super) token: Option<SecretString>,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body of a success.
    pub fn bytes(&self) -> Result<&[u8]> {
        if !self.is_success() {
            return Err(self.error());
        }
        self.body.as_deref().ok_or_else(|| self.unexpected("a reply of a size that can be read"))
    }

    pub fn json(&self) -> Result<Value> {
        serde_json::from_slice(self.bytes()?).map_err(|_| self.unexpected("JSON"))
    }

    pub fn items(&self) -> Result<Vec<Value>> {
        match self.json()? {
            Value::Array(items) => Ok(items),
            Value::Null => Ok(Vec::new()),
            // GitHub wraps some lists in an object, beside their count.
            Value::Object(fields) if fields.contains_key("total_count") => {
                Ok(fields.into_iter().find_map(|(_, value)| serde_json::from_value(value).ok()).unwrap_or_default())
            }
            _ => Err(self.unexpected("a list")),
        }
    }

    /// The forge's words if it refuses. An outage is an error, since trying again can help.
    pub fn refusal(&self) -> Result<Option<String>> {
        if self.is_success() {
            return Ok(None);
        }
        let error = self.error();
        if error.kind == ErrorKind::Unavailable { Err(error) } else { Ok(Some(self.explanation())) }
    }

    pub fn error(&self) -> Error {
        let Site { web, source, kind, .. } = &*self.site;
        let needs = kind.profile().token_rights;
        let (kind, remedy) = match (self.status, self.token.is_some()) {
            (401 | 403, false) => (ErrorKind::Auth, format!("set {source}")),
            (401, true) => (ErrorKind::Auth, format!("check that {source} is valid and has not expired")),
            (403, true) => (ErrorKind::Auth, format!("{source} needs {needs}")),
            (404, false) => (ErrorKind::NotFound, format!("check the URL, and for a private repository set {source}")),
            (404, true) => (ErrorKind::NotFound, format!("check the URL, and that {source} may see the repository")),
            (408 | 500.., _) => (ErrorKind::Unavailable, "try again, which posts nothing twice".to_owned()),
            _ => (ErrorKind::Input, "check the state of the pull request on the forge".to_owned()),
        };
        Error::new(
            kind,
            format!("{web} answered {} with {} ({}); {remedy}", self.request, self.status, self.explanation()),
        )
    }

    /// The forge's own words, on one line and with no secret.
    pub fn explanation(&self) -> String {
        let json: Value = serde_json::from_slice(self.body.as_deref().unwrap_or_default()).unwrap_or_default();
        let parts: Vec<String> =
            ["message", "errors", "error", "error_description"].iter().flat_map(|key| words(&json[key])).collect();
        let text = if parts.is_empty() { "no reason given".to_owned() } else { parts.join(": ") };
        let text = self.token.iter().fold(text, |text, token| text.replace(token.expose_secret(), REDACTED));
        reviewfleet_report::inert(&one_line(&redact_text(&text), MAX_EXPLANATION_BYTES))
    }

    /// How long to wait, if a rate limit turned the request away.
    pub(super) fn rate_limit(&self, now: SystemTime) -> Option<Duration> {
        if !matches!(self.status, 403 | 422 | 429) {
            return None;
        }
        let until = |time: SystemTime| time.duration_since(now).unwrap_or_default();
        let date = || httpdate::parse_http_date(self.header("retry-after")?).ok();
        let stated = self.number("retry-after").map(Duration::from_secs).or_else(|| date().map(until));
        let reset = ["x-ratelimit", "ratelimit"].iter().find_map(|prefix| {
            self.number(&format!("{prefix}-remaining")).filter(|&left| left == 0 && self.status != 422)?;
            UNIX_EPOCH.checked_add(Duration::from_secs(self.number(&format!("{prefix}-reset"))?)).map(until)
        });
        let explanation = self.explanation().to_lowercase();
        let says_so =
            self.status == 429 || ["rate limit", "too quickly"].iter().any(|words| explanation.contains(words));
        stated.or(reset).or(says_so.then_some(UNSTATED_WAIT)).map(|wait| wait.max(SHORTEST_WAIT))
    }

    /// The query of the link to the next page.
    pub(super) fn next_query(&self) -> Option<String> {
        let links = self.headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok());
        let mut links = links.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
        let (target, _) = links.find(|(_, parameters)| parameters.contains("rel=\"next\""))?;
        Some(target.split_once('?')?.1.to_owned())
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.header(name)?.trim().parse().ok()
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let (web, request) = (&self.site.web, &self.request);
        Error::config(format!("{web} did not answer {request} with {wanted}; check the forge's kind, url and api_url"))
    }
}

/// GitHub's errors are strings or objects, and GitLab's are strings or maps of lists.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::Object(fields) => fields.get("message").map_or_else(|| fields.values().flat_map(words).collect(), words),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn how_long_a_rate_limit_lasts() {
        let site = Arc::new(crate::settings::sites(&Default::default(), |_| None).unwrap().remove(0));
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1090")];
        let cases = [
            (403, &[("retry-after", "7"), spent[0], spent[1]][..], "", Some(7)),
            (429, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], "", Some(20)),
            (429, &[("retry-after", "0")], "", Some(1)),
            (403, &spent, "", Some(90)),
            (429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "1030")], "", Some(30)),
            (429, &[spent[0], ("x-ratelimit-reset", "18446744073709551615")], "", Some(60)),
            (403, &[], "You have exceeded a secondary rate limit", Some(60)),
            (422, &[], "was submitted too quickly", Some(60)),
            (403, &[("x-ratelimit-remaining", "9"), spent[1]], "Resource not accessible by integration", None),
            (422, &spent, "Line could not be resolved", None),
            (200, &spent, "", None),
        ];
        for (status, headers, message, expected) in cases {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let body = Some(serde_json::json!({"errors": [{"message": message}]}).to_string().into_bytes());
            let reply = Reply { status, headers, body, request: String::new(), site: site.clone(), token: None };
            let wait = reply.rate_limit(UNIX_EPOCH + Duration::from_secs(1000));
            assert_eq!(wait, expected.map(Duration::from_secs), "{status} {:?} {message}", reply.headers);
        }
    }
}
