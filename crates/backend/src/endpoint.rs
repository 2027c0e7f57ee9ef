//! What the URLs and certificates of both servers share.

use crate::Error;

/// A parser's own message may quote the URL, and with it the password.
pub(crate) fn invalid(setting: &str, form: &str) -> Error {
    Error::Refused(format!("`{setting}` is not valid; write it as {form}, and percent-encode the password"))
}

/// A bare `/`, `?` or `#` in a password ends the URL's authority early. The start of the password is then taken for
/// the host or the port, which errors quote.
pub(crate) fn spills_password(url: &str) -> bool {
    let parts = url.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?', '#']));
    parts.is_some_and(|(authority, rest)| !authority.is_empty() && rest.contains('@'))
}

/// Both clients pass on the text of rustls's error, but not its type.
pub(crate) fn is_untrusted(error: &dyn std::fmt::Display) -> bool {
    error.to_string().contains("invalid peer certificate")
}
