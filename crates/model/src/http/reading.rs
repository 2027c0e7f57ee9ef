//! Reading a server's reply: an event stream, lines of JSON, or one JSON document.

use std::error::Error;
use std::pin::pin;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use sse_stream::SseByteStream;

use super::{Answer, Server, printable, refusal};
use crate::classify::ProviderError;
use crate::failure::SecretFilter;
use crate::{Begun, Charge, Completion, Failure, Request};

/// A stream spends some 300 bytes on each token, so this holds the longest answer that any vendor allows.
const ANSWER_BYTES: usize = 64 << 20;

pub(super) struct Reply<'a> {
    pub server: &'a Server,
    pub response: Response,
    pub secrets: SecretFilter,
}

impl<'a> Reply<'a> {
    pub async fn read<A: Answer>(self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure> {
        let content_type = self.response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
        let (mut answer, secrets) = (A::default(), self.secrets.clone());
        let mut begun = Some(begun);
        // Says whether the answer is closed.
        let mut take = |json: &[u8]| {
            answer.take(&parse(json, &secrets)?);
            begun.take().inspect(|begun| begun());
            Ok(answer.is_closed())
        };
        let is_whole = match content_type.split(';').next().unwrap_or_default().trim() {
            "text/event-stream" => self.read_events(take).await?,
            "application/x-ndjson" => self.read_lines(take).await?,
            "text/html" => {
                let url = printable(self.response.url());
                return Err(Failure::config(format!("{url} is a web page and not a model; check model.base_url")));
            }
            _ => take(&self.whole(ANSWER_BYTES).await?).map(|_| true)?,
        };
        answer.finish(request, is_whole)
    }

    /// Says whether the stream ended in `[DONE]`.
    async fn read_events(self, mut take: impl FnMut(&[u8]) -> Result<bool, Failure>) -> Result<bool, Failure> {
        let mut events = pin!(SseByteStream::new(self.pieces(ANSWER_BYTES)));
        while let Some(event) = events.try_next().await.map_err(stream_failure)? {
            match event.data.as_deref().map(str::trim) {
                None | Some("") => {}
                Some("[DONE]") => return Ok(true),
                Some(data) if take(data.as_bytes())? => break,
                Some(_) => {}
            }
        }
        Ok(false)
    }

    /// Such a stream has no end marker, so this always returns `false`.
    async fn read_lines(self, mut take: impl FnMut(&[u8]) -> Result<bool, Failure>) -> Result<bool, Failure> {
        let (mut pieces, mut line) = (pin!(self.pieces(ANSWER_BYTES)), Vec::new());
        while let Some(piece) = pieces.try_next().await? {
            for part in piece.split_inclusive(|&byte| byte == b'\n') {
                line.extend_from_slice(part);
                if part.ends_with(b"\n") && take(&std::mem::take(&mut line))? {
                    return Ok(false);
                }
            }
        }
        Ok(false)
    }

    pub async fn whole(self, limit: usize) -> Result<Vec<u8>, Failure> {
        self.pieces(limit).map_ok(Vec::from).try_concat().await
    }

    /// The body, which fails once it passes `limit` or stands still for too long.
    fn pieces(self, limit: usize) -> impl Stream<Item = Result<Bytes, Failure>> + use<'a> {
        let server = self.server;
        stream::try_unfold((self.response, 0), move |(mut response, total)| async move {
            let next = tokio::time::timeout(server.idle_timeout, response.chunk()).await;
            let next = next.map_err(|_| Failure::stalled(server.idle_timeout))?;
            let Some(piece) = next.map_err(|error| server.transport_failure(&error))? else { return Ok(None) };
            let total = total + piece.len();
            if total > limit { Err(Failure::too_large(limit)) } else { Ok(Some((piece, (response, total)))) }
        })
        .boxed()
    }
}

/// Parses what came after a success status, which can still be an error.
fn parse(json: &[u8], secrets: &SecretFilter) -> Result<Value, Failure> {
    let value: Value = serde_json::from_slice(json).map_err(|error| {
        Failure::interrupted(format!("the server's reply is not JSON ({error}); check model.base_url"))
    })?;
    if value["error"].is_null() && value[0]["error"].is_null() && value["object"] != "error" {
        return Ok(value);
    }
    Err(refusal::explain(&ProviderError::from_json(&value), "during the answer", Charge::Unknown, secrets))
}

fn stream_failure(error: sse_stream::Error) -> Failure {
    let ours = error.source().and_then(|source| source.downcast_ref::<Failure>());
    ours.cloned().unwrap_or_else(|| Failure::interrupted(format!("the server's event stream is malformed: {error}")))
}
