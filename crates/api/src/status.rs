//! Converts the project's error type to and from a gRPC status.

use reviewfleet_domain::{Error, ErrorKind};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

const DOMAIN: &str = "reviewfleet";
/// A status travels in a header, whose size proxies and clients limit.
const MAX_MESSAGE_BYTES: usize = 1_500;

pub fn to_status(error: Error) -> Status {
    let code = match error.kind {
        ErrorKind::Auth => Code::Unauthenticated,
        ErrorKind::Permission => Code::PermissionDenied,
        ErrorKind::Input => Code::InvalidArgument,
        ErrorKind::Config | ErrorKind::Credit => Code::FailedPrecondition,
        ErrorKind::NotFound => Code::NotFound,
        ErrorKind::Unavailable => Code::Unavailable,
        ErrorKind::Storage | ErrorKind::Limit => Code::ResourceExhausted,
        ErrorKind::Internal => Code::Internal,
    };
    let retryable = [("retryable".to_owned(), error.retryable.to_string())];
    let details = ErrorDetails::with_error_info(error.kind.to_string(), DOMAIN, retryable);
    Status::with_error_details(code, reviewfleet_domain::text::clip(&error.message, MAX_MESSAGE_BYTES), details)
}

/// `address` is where the call went.
pub fn from_status(status: Status, address: &str) -> Error {
    if let Some(info) = status.get_details_error_info().filter(|info| info.domain == DOMAIN) {
        let retryable = info.metadata.get("retryable").is_some_and(|value| value == "true");
        return Error { retryable, ..Error::new(info.reason.parse().unwrap_or(ErrorKind::Internal), status.message()) };
    }
    // The rest come from the transport, or from something in between.
    let kind = match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => ErrorKind::Auth,
        Code::Unimplemented => ErrorKind::Config,
        Code::InvalidArgument | Code::OutOfRange => ErrorKind::Input,
        _ => ErrorKind::Unavailable,
    };
    let cause = std::iter::successors(std::error::Error::source(&status), |error| error.source()).last();
    let cause = cause.map_or_else(|| format!("{} {}", status.code(), status.message()), ToString::to_string);
    if cause.to_lowercase().contains("certificate") || cause.contains("UnknownCA") {
        let advice = "check `tls.server_ca`, and `tls.client_certificate` if the coordinator asks for one";
        return Error::new(ErrorKind::Auth, format!("TLS with {address} failed ({}); {advice}", cause.trim()));
    }
    // In TLS 1.3 a client's certificate is refused after its handshake, so it may see only that the connection ends.
    let was_dropped = kind == ErrorKind::Unavailable && !cause.contains("refused");
    let also = if was_dropped { ", and `tls.client_certificate` if it asks for one" } else { "" };
    let problem = format!("no reviewfleet coordinator answers at {address} ({})", cause.trim());
    Error::new(kind, format!("{problem}; check `--server`{also}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_three_fields() {
        for error in [Error::new(ErrorKind::Credit, "empty"), Error::new(ErrorKind::Unavailable, "away")] {
            assert_eq!(from_status(to_status(error.clone()), ""), error);
        }
        assert!(from_status(Status::unknown("broken pipe"), "").retryable);
    }
}
