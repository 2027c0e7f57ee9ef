//! Turning a server's error into a failure that tells the operator what to do.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use url::Url;

use super::printable;
use crate::classify::ProviderError;
use crate::failure::SecretFilter;
use crate::{Charge, Failure, FailureKind};

/// A request that the server answered with an error status.
pub(super) struct Rejection {
    pub reported: ProviderError,
    pub failure: Failure,
}

pub(super) fn from_response(
    url: &Url,
    status: StatusCode,
    headers: &HeaderMap,
    body: &[u8],
    secrets: &SecretFilter,
) -> Rejection {
    let mut reported = match serde_json::from_slice(body) {
        Ok(json) => ProviderError::from_json(&json),
        Err(_) => ProviderError { message: String::from_utf8_lossy(body).into_owned(), ..ProviderError::default() },
    };
    reported.status = Some(status.as_u16());
    reported.should_retry = header(headers, "x-should-retry").and_then(|value| value.parse().ok());
    if status.is_redirection() {
        reported.message = "redirects are not followed".to_owned();
    }
    let source = format!("HTTP {} from {}", status.as_u16(), printable(url));
    let retry_after = retry_after(headers, SystemTime::now());
    Rejection { failure: Failure { retry_after, ..explain(&reported, &source, Charge::Nothing, secrets) }, reported }
}

pub(super) fn explain(reported: &ProviderError, source: &str, charge: Charge, secrets: &SecretFilter) -> Failure {
    let kind = reported.kind();
    let advice = match kind {
        FailureKind::Auth => "the provider refused the credentials; check model.api_key, or the cloud role's rights",
        FailureKind::Credit => "the account behind model.api_key is out of credit or at its spending limit",
        FailureKind::Config if matches!(reported.status, Some(400 | 422)) => {
            "the provider does not accept these settings; check model.name, model.effort, model.max_output_tokens \
             and model.max_tokens_field"
        }
        FailureKind::Config => "the provider has no such model or path; check model.name and model.base_url",
        FailureKind::RateLimited => "the provider's rate limit was reached; lower concurrency if it keeps happening",
        FailureKind::PromptTooLong => "the prompt is too long for the model; check model.context_window",
        FailureKind::Rejected => "the provider rejected the request",
        FailureKind::Transient | FailureKind::Unreachable => "the provider failed",
    };
    let words = secrets.head(&reported.message);
    let separator = if words.is_empty() { "" } else { ": " };
    Failure::new(kind, charge, format!("{advice} ({source}{separator}{words})"))
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let number = |name, per_second: f64| {
        let count: f64 = header(headers, name)?.parse().ok()?;
        Duration::try_from_secs_f64(count / per_second).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(now).unwrap_or_default())
    })
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_retry_after_is_read() {
        let now = httpdate::parse_http_date("Wed, 21 Oct 2015 07:28:00 GMT").unwrap();
        for (milliseconds, seconds, expected) in [
            ("", "2", Some(2000)),
            ("", "0.5", Some(500)),
            ("250", "9", Some(250)),
            ("soon", "9", Some(9000)),
            ("", "Wed, 21 Oct 2015 07:28:30 GMT", Some(30_000)),
            ("", "Wed, 21 Oct 2015 07:00:00 GMT", Some(0)),
            ("NaN", "-1", None),
            ("", "1e400", None),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("retry-after-ms", milliseconds.parse().unwrap());
            headers.insert("retry-after", seconds.parse().unwrap());
            assert_eq!(retry_after(&headers, now), expected.map(Duration::from_millis), "{milliseconds} {seconds}");
        }
    }
}
