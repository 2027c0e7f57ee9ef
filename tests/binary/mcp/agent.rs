//! The SDK's own client, connected to `reviewfleet mcp`, with a user who answers when the test says.

use std::process::Stdio;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientConfig, ClientRequest, ElicitRequestParams,
    ElicitResult, ElicitationCapability, ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, PeerRequestOptions, RequestContext, RequestHandle,
    RunningService,
};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{Mutex, mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use crate::harness::{Report, Sandbox, in_time};

/// One begins with a handshake and elicits by a request. The other has neither.
pub const PROTOCOLS: [ProtocolVersion; 2] = [ProtocolVersion::V_2025_11_25, ProtocolVersion::V_2026_07_28];

pub struct Setup {
    command: Command,
    protocol: ProtocolVersion,
    elicits: bool,
}

pub struct Agent {
    pub client: RunningService<RoleClient, User>,
    pub progress: watch::Receiver<Vec<ProgressNotificationParam>>,
    questions: Mutex<mpsc::UnboundedReceiver<Question>>,
    stderr: watch::Receiver<String>,
    stdout: JoinHandle<()>,
    child: Child,
}

pub struct Question {
    pub message: String,
    pub answer: oneshot::Sender<ElicitResult>,
}

pub struct User {
    elicits: bool,
    progress: watch::Sender<Vec<ProgressNotificationParam>>,
    questions: mpsc::UnboundedSender<Question>,
}

impl Setup {
    /// With the settings and the state of `Sandbox::bare`.
    pub fn bare(sandbox: &Sandbox) -> Self {
        // This writes the settings file.
        drop(sandbox.bare("mcp"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_reviewfleet"));
        command.arg("mcp").current_dir(&sandbox.repo.root).env_clear().kill_on_drop(true);
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HOME", sandbox.path("home")).env("REVIEWFLEET_STATE_DIR", sandbox.path("state"));
        command.arg("--config").arg(sandbox.path("settings.toml"));
        Self { command, protocol: ProtocolVersion::LATEST_WITH_INITIALIZE, elicits: true }
    }

    pub fn unpriced(sandbox: &Sandbox) -> Self {
        let url = format!("{}/v1", sandbox.model.url());
        Self::bare(sandbox).set("MODEL__PROVIDER", "openai").set("MODEL__NAME", "scripted").set("MODEL__BASE_URL", &url)
    }

    /// With the model of `Sandbox::run`.
    pub fn new(sandbox: &Sandbox) -> Self {
        Self::unpriced(sandbox).set("MODEL__INPUT_PRICE", "1").set("MODEL__OUTPUT_PRICE", "10")
    }

    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.command.env(format!("REVIEWFLEET_{key}"), value);
        self
    }

    pub fn flag(mut self, name: &str, value: &str) -> Self {
        self.command.args([name, value]);
        self
    }

    pub fn speaking(self, protocol: &ProtocolVersion) -> Self {
        Self { protocol: protocol.clone(), ..self }
    }

    pub fn without_elicitation(self) -> Self {
        Self { elicits: false, ..self }
    }

    pub async fn start(mut self) -> Agent {
        let mut child =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut log, (logged, stderr)) =
            (BufReader::new(child.stderr.take().unwrap()).lines(), watch::channel(String::new()));
        tokio::spawn(async move {
            while let Some(line) = log.next_line().await.unwrap() {
                logged.send_modify(|text| text.push_str(&(line + "\n")));
            }
        });
        // The client would pass over a line that is not protocol.
        let (mut lines, (mut checked, reader)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), tokio::io::duplex(1 << 16));
        let stdout = tokio::spawn(async move {
            while let Some(line) = lines.next_line().await.unwrap() {
                assert!(serde_json::from_str::<Value>(&line).is_ok_and(|it| it["jsonrpc"] == "2.0"), "{line}");
                let _ = checked.write_all((line + "\n").as_bytes()).await;
            }
        });

        let ((seen, progress), (asked, questions)) = (watch::channel(Vec::new()), mpsc::unbounded_channel());
        let lifecycle = match self.protocol.has_initialize() {
            true => ClientLifecycleMode::Initialize,
            false => ClientLifecycleMode::Discover { preferred_versions: vec![self.protocol.clone()] },
        };
        let user = User { elicits: self.elicits, progress: seen, questions: asked };
        let client = user.serve_with_lifecycle((reader, child.stdin.take().unwrap()), lifecycle);
        let client = in_time("the server", client).await.unwrap_or_else(|error| panic!("{error}: {stderr:?}"));
        assert_eq!(client.peer_info().unwrap().protocol_version, self.protocol);
        Agent { client, progress, questions: Mutex::new(questions), stderr, stdout, child }
    }
}

pub fn request(tool: &'static str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments).unwrap())
}

#[track_caller]
pub fn assert_fails(result: CallToolResult, kind: &str, phrase: &str) {
    let error = &result.structured_content.as_ref().unwrap()["error"];
    assert!(result.is_error == Some(true) && error["kind"] == kind && error["retryable"].is_boolean(), "{result:?}");
    assert!(error["message"].as_str().unwrap().contains(phrase), "{phrase:?} is not in {error}");
}

impl Agent {
    pub async fn try_call(&self, tool: &'static str, arguments: Value) -> CallToolResult {
        in_time(tool, self.client.call_tool(request(tool, arguments))).await.unwrap()
    }

    pub async fn call(&self, tool: &'static str, arguments: Value) -> Report {
        let result = self.try_call(tool, arguments).await;
        assert_eq!(result.is_error, Some(false), "{result:?}");
        Report(result.structured_content.unwrap())
    }

    pub async fn begin(&self, tool: &'static str, arguments: Value) -> RequestHandle<RoleClient> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(request(tool, arguments)));
        self.client.send_cancellable_request(request, PeerRequestOptions::no_options()).await.unwrap()
    }

    pub async fn question(&self) -> Question {
        in_time("a question", self.questions.lock().await.recv()).await.unwrap()
    }

    pub async fn wait_for_stderr(&mut self, text: &str) {
        in_time(text, self.stderr.wait_for(|log| log.contains(text))).await.unwrap();
    }

    pub fn terminate(&self) {
        let script = format!("kill -s TERM {}", self.child.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub async fn close_stdin(&mut self) {
        self.client.close().await.unwrap();
    }

    /// Also checks that stdout held nothing but protocol.
    pub async fn exits(mut self) {
        let status = in_time("the server to exit", self.child.wait()).await.unwrap();
        assert!(status.success(), "{status}: {:?}", self.stderr);
        self.stdout.await.unwrap();
    }
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities.elicitation = self.elicits.then(ElicitationCapability::new);
        info
    }

    async fn on_progress(&self, progress: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.progress.send_modify(|seen| seen.push(progress));
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams { message, .. } = request else { panic!("{request:?}") };
        let (answer, answered) = oneshot::channel();
        self.questions.send(Question { message, answer }).ok().unwrap();
        answered.await.map_err(|_| ErrorData::internal_error("the user has gone", None))
    }
}
