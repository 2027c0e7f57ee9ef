//! `reviewfleet ui`: the review page on loopback, for embedded state or for a fleet.

use std::net::Ipv4Addr;

use reviewfleet_client::{Client, say};
use reviewfleet_domain::{Error, ErrorKind, Result};
use reviewfleet_web::Authentication;
use serde_json::json;
use tokio::net::TcpListener;

use crate::args::Format;
use crate::{output, signals};

pub async fn serve(client: &mut Client, port: u16, format: Format) -> Result<()> {
    let stop = signals::stop_token()?;
    let taken = |error| Error::input(format!("cannot listen on port {port}: {error}; choose another `--port`"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(taken)?;
    // Every user of this machine can reach the port, and the page acts as this one.
    let key = uuid::Uuid::new_v4().simple().to_string();
    let url = format!("http://{}/?key={key}", listener.local_addr().map_err(taken)?);
    output::print_as(format, &json!({ "url": url }), || format!("{url}\n"))?;
    say("Open that address in a browser. Ctrl-C stops the page.");
    let page = reviewfleet_web::router(client.transport.clone(), Authentication::Key(key));
    let served = axum::serve(listener, page).with_graceful_shutdown(stop.cancelled_owned()).await;
    served.map_err(|error| Error::new(ErrorKind::Internal, format!("the page failed: {error}")))
}
