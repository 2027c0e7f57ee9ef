//! Ollama's own chat API. Its copy of OpenAI's silently drops part of a long prompt, and cannot be told not to.

use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use crate::classify::ProviderError;
use crate::http::{Answer, Feature, Features, HttpModel, Server, WireFormat, extended};
use crate::openai::Chat;
use crate::{Begun, Completion, Effort, Endpoint, Failure, FailureKind, Finish, Model, Request, Usage, schema};

/// The whole page at Ollama's root URL.
const ROOT_PAGE: &[u8] = b"Ollama is running";

/// A server that was named as a copy of OpenAI's API. The first call asks whether it is Ollama.
pub(crate) struct MaybeOllama {
    copy_of_openai: HttpModel<Chat>,
    ollama: HttpModel<Ollama>,
    is_ollama: OnceCell<bool>,
}

impl MaybeOllama {
    pub(crate) fn new(copy_of_openai: HttpModel<Chat>, server: Server, endpoint: &Endpoint) -> Self {
        let (name, effort, bounded_schema) =
            (endpoint.name.clone(), endpoint.settings.effort, endpoint.settings.bounded_schema);
        let ollama = Ollama { name, effort, bounded_schema, window: AtomicU32::new(0) };
        Self { copy_of_openai, ollama: HttpModel::new(server, ollama, Features::new()), is_ollama: OnceCell::new() }
    }

    async fn detect_ollama(&self) -> Result<bool, Failure> {
        let server = &self.ollama.server;
        match server.page(root_of(server.base()), ROOT_PAGE.len()).await {
            Ok(page) => Ok(page == ROOT_PAGE),
            // It may be Ollama that has yet to start, so the next call asks again.
            Err(failure) if failure.kind == FailureKind::Unreachable => Err(failure),
            Err(_) => Ok(false),
        }
    }
}

#[async_trait]
impl Model for MaybeOllama {
    async fn complete(&self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure> {
        match self.is_ollama.get_or_try_init(|| self.detect_ollama()).await? {
            true => self.ollama.complete(request, begun).await,
            false => self.copy_of_openai.complete(request, begun).await,
        }
    }
}

/// The base URL without its `/v1`.
fn root_of(base: &Url) -> Url {
    let mut root = base.clone();
    root.set_path(base.path().trim_end_matches('/').trim_end_matches("/v1"));
    root
}

struct Ollama {
    name: String,
    effort: Option<Effort>,
    bounded_schema: bool,
    /// The largest window that has been asked for. Each new size makes Ollama load the model again.
    window: AtomicU32,
}

impl Ollama {
    /// Enough for the request, since Ollama's default is often 4,096 tokens, and all of `context_window` may take
    /// more memory than the machine has.
    fn window_for(&self, request: &Request<'_>) -> u32 {
        /// Few texts take more tokens. One that does is refused, and then split.
        const BYTES_PER_TOKEN: usize = 2;
        let prompt = (request.system.len() + request.shared.len() + request.own.len()) / BYTES_PER_TOKEN;
        let needed = (prompt + request.max_output_tokens as usize).next_power_of_two();
        let needed = u32::try_from(needed).unwrap_or(u32::MAX);
        self.window.fetch_max(needed, Ordering::Relaxed).max(needed).min(request.context_window)
    }
}

impl WireFormat for Ollama {
    type Answer = OllamaAnswer;

    fn url(&self, base: &Url) -> Url {
        extended(&root_of(base), &["api", "chat"])
    }

    fn body(&self, request: &Request<'_>, _refused: &Features) -> Value {
        let mut body = json!({
            "model": self.name,
            "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": request.user_text()}],
            "format": schema::outgoing(request.schema, self.bounded_schema),
            "options": {"num_ctx": self.window_for(request), "num_predict": request.max_output_tokens},
            "truncate": false,
            // Otherwise a long answer pushes the start of the prompt out of the window.
            "shift": false,
            "stream": true,
        });
        if let Some(effort) = self.effort {
            body["think"] = match effort {
                Effort::None => false.into(),
                Effort::Minimal => "low".into(),
                Effort::XHigh => "max".into(),
                effort => json!(effort),
            };
        }
        body
    }

    fn refused_feature(&self, _complaint: &ProviderError, _refused: &Features) -> Option<Feature> {
        None
    }
}

#[derive(Default)]
struct OllamaAnswer {
    text: String,
    last_event: Option<Value>,
}

impl Answer for OllamaAnswer {
    fn take(&mut self, event: &Value) {
        self.text.push_str(event["message"]["content"].as_str().unwrap_or_default());
        if event["done"] == true {
            self.last_event = Some(event.clone());
        }
    }

    fn is_closed(&self) -> bool {
        self.last_event.is_some()
    }

    fn finish(self, _request: &Request<'_>, _is_whole: bool) -> Result<Completion, Failure> {
        let last = self.last_event.ok_or_else(Failure::unfinished)?;
        let counts = last["prompt_eval_count"].as_u64().zip(last["eval_count"].as_u64());
        let usage = counts.map(|(input, output)| Usage { input, output, ..Usage::default() });
        let finish = match last["done_reason"].as_str().unwrap_or_default() {
            "stop" => Finish::Complete,
            "length" => Finish::CutOff,
            reason => return Err(Failure::bad_stop(reason, usage)),
        };
        Ok(Completion { text: self.text, finish, usage })
    }
}
