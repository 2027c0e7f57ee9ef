//! A loopback server that hands each request, whole, to one function.

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::serve::ListenerExt;
use reqwest::Url;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::PAGE_SIZE;

pub(super) type Answer = Response<Body>;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Still percent-encoded.
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    pub(super) fn segments(&self) -> Vec<&str> {
        self.path.split('/').skip(1).collect()
    }

    pub(super) fn parameter(&self, name: &str) -> Option<String> {
        field(&self.query, name)
    }

    pub(super) fn number(&self, name: &str) -> Option<usize> {
        self.parameter(name)?.parse().ok()
    }

    /// The page of a list that the request asks for, with a link to the next.
    pub(super) fn page(&self, items: impl Iterator<Item = Value>) -> Answer {
        self.page_as(&items.collect::<Vec<_>>(), |page| json!(page))
    }

    /// The same for a list that GitHub wraps in an object.
    pub(super) fn counted_page(&self, name: &str, items: Vec<Value>) -> Answer {
        self.page_as(&items, |page| json!({"total_count": items.len(), name: page}))
    }

    fn page_as(&self, items: &[Value], wrap: impl Fn(&[Value]) -> Value) -> Answer {
        let page = self.number("page").unwrap_or(1);
        let mut answer = answer(200, wrap(items.chunks(PAGE_SIZE).nth(page - 1).unwrap_or_default()));
        let kept = self.query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("page="));
        let start = format!("http://{}{}?", self.header("host"), self.path);
        let start = kept.fold(start, |url, pair| url + pair + "&");
        if items.len() > page * PAGE_SIZE {
            let links = format!("<{start}page=1>; rel=\"first\", <{start}page={}>; rel=\"next\"", page + 1);
            answer.headers_mut().insert("link", links.parse().unwrap());
        }
        answer
    }
}

/// A value of a query or a form.
pub(super) fn field(encoded: &str, name: &str) -> Option<String> {
    let url = Url::parse(&format!("form:?{encoded}")).ok()?;
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A link may be left out, but not be empty.
pub(super) fn is_web_address(link: &Value) -> bool {
    link.is_null() || ["http://", "https://"].iter().any(|scheme| text(link).starts_with(scheme))
}

pub(super) fn no_content() -> Answer {
    Response::builder().status(204).body(Body::empty()).unwrap()
}

pub(super) fn answer(status: u16, body: Value) -> Answer {
    Response::builder().status(status).header("content-type", "application/json").body(body.to_string().into()).unwrap()
}

pub(super) fn refusal(status: u16, message: &str) -> Answer {
    answer(status, json!({"message": message}))
}

pub(super) struct Server {
    pub url: String,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start<F>(handle: impl Fn(Request) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().fallback(|request: axum::extract::Request| async move {
            let (head, body) = request.into_parts();
            let (path, query) = (head.uri.path().into(), head.uri.query().unwrap_or_default().into());
            let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
            handle(Request { method: head.method.to_string(), path, query, headers: head.headers, bytes }).await
        });
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Self { url, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}
