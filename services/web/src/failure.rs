//! Shows an error as a page.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::html;
use reviewfleet_api::from_status;
use reviewfleet_domain::{Error, ErrorKind};
use reviewfleet_report::html::{Viewer, document, notice};
use tonic::Status;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    pub error: Error,
    /// Where the Back button leads.
    back: String,
    viewer: Option<Viewer>,
}

impl Failure {
    pub fn no_such_page() -> Self {
        Error::new(ErrorKind::NotFound, "There is no such page.").into()
    }

    /// An action on a review failed, so the Back button leads to that review.
    pub fn on(review: &str, viewer: &Viewer, status: Status) -> Self {
        Self { back: crate::pages::address(review), viewer: Some(viewer.clone()), ..status.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, back: "/".into(), viewer: None }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        from_status(status, "its address").into()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, title) = match self.error.kind {
            ErrorKind::Auth | ErrorKind::Permission => (StatusCode::FORBIDDEN, "Not allowed"),
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
            ErrorKind::Input => (StatusCode::BAD_REQUEST, "That was not done"),
            ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "Something broke"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "That cannot be done now"),
        };
        let body = html! {
            div.panel.narrow { h1 { (title) } (notice("bad", &self.error.message)) a.button href=(self.back) { "Back" } }
        };
        (status, Html(document(title, self.viewer.as_ref(), body))).into_response()
    }
}
