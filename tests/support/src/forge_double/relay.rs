//! Stands in front of a forge, as its `api_url`, and makes chosen requests go wrong.

use std::io;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::response::Response;
use reqwest::{Client, redirect};

use super::Forge;
use super::request::{Answer, Request, Server};

#[derive(Clone, Debug)]
pub enum Fault {
    /// The connection breaks, and the forge sees nothing.
    LoseRequest,
    /// The forge acts, and then the connection breaks.
    LoseReply,
    /// The forge sees nothing, and the connection stays open.
    Hang,
    /// The forge sees nothing.
    Answer { status: u16, headers: Vec<(&'static str, String)>, body: String },
}

type Script = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

#[derive(Default)]
struct Shared {
    script: Option<Script>,
    requests: Vec<Request>,
}

pub struct Relay {
    server: Server,
    api_path: &'static str,
    shared: Arc<Mutex<Shared>>,
}

impl Relay {
    pub async fn start(forge: &dyn Forge) -> Self {
        let (shared, target, client) = (Arc::<Mutex<Shared>>::default(), forge.url(), loopback_client());
        let state = shared.clone();
        let server = Server::start(move |request| {
            let mut state = state.lock().unwrap();
            state.requests.push(request.clone());
            let fault = state.script.as_mut().and_then(|script| script(&request));
            relay(client.clone(), format!("{target}{}?{}", request.path, request.query), request, fault)
        });
        Self { server: server.await, api_path: forge.api_path(), shared }
    }

    pub fn api_url(&self) -> String {
        format!("{}{}", self.server.url, self.api_path)
    }

    /// Replaces the script. A request for which it has no fault passes.
    pub fn script(&self, script: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        self.shared.lock().unwrap().script = Some(Box::new(script));
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.lock().unwrap().requests)
    }
}

pub(super) fn loopback_client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).redirect(redirect::Policy::none()).build().unwrap()
}

async fn relay(client: Client, url: String, request: Request, fault: Option<Fault>) -> Answer {
    let broken =
        || Response::new(Body::from_stream(futures::stream::iter([Err::<String, _>(io::Error::other("lost"))])));
    let forward = client.request(request.method.parse().unwrap(), url).headers(request.headers).body(request.bytes);
    match fault {
        None => Response::from(forward.send().await.unwrap()).map(Body::new),
        Some(Fault::Hang) => std::future::pending().await,
        Some(Fault::LoseRequest) => broken(),
        Some(Fault::LoseReply) => forward.send().await.map(|_| broken()).unwrap(),
        Some(Fault::Answer { status, headers, body }) => {
            let response =
                headers.into_iter().fold(Response::builder(), |head, (name, value)| head.header(name, value));
            response.status(status).body(body.into()).unwrap()
        }
    }
}
