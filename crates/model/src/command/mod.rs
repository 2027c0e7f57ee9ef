//! A model behind the operator's own program: the prompt goes to its stdin, and its stdout is the answer.

mod envelope;
mod process;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use tokio::process::Command;

use self::envelope::Envelope;
use crate::failure::Secrets;
use crate::{Begun, Charge, Completion, Endpoint, Failure, FailureKind, Finish, Model, Request, schema};

/// Shorter values are switches such as `1`, and hiding those would only garble a message.
const SHORTEST_SECRET: usize = 8;

pub(crate) struct Program {
    name: String,
    arguments: Vec<String>,
    environment: Vec<(String, OsString)>,
    secrets: Secrets,
    timeout: Duration,
    bounded_schema: bool,
}

impl Program {
    pub(crate) fn new(endpoint: &Endpoint) -> Result<Self, Failure> {
        let Some((name, arguments)) = endpoint.command.split_first() else {
            return Err(Failure::config("the command provider needs model.command: a program and its arguments"));
        };
        if endpoint.command_env.iter().any(|name| name.contains('=')) {
            return Err(Failure::config("model.command_env takes names; set their values in the environment"));
        }
        let environment: Vec<(String, OsString)> =
            endpoint.command_env.iter().filter_map(|name| Some((name.clone(), std::env::var_os(name)?))).collect();
        let values = environment.iter().map(|(_, value)| value.to_string_lossy().trim().to_owned());
        let secrets = values.filter(|value| value.len() >= SHORTEST_SECRET).chain(endpoint.key().map(str::to_owned));
        Ok(Self {
            name: name.clone(),
            arguments: arguments.to_vec(),
            secrets: Secrets::new(secrets),
            environment,
            timeout: endpoint.timeout,
            bounded_schema: endpoint.bounded_schema,
        })
    }

    /// Searches our own `PATH` and folder, since the program starts with neither.
    fn locate(&self) -> Result<PathBuf, Failure> {
        which::which(&self.name).ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            Failure::config(format!("cannot find a program {:?} to run; check model.command and PATH", self.name))
        })
    }

    fn interpret(&self, output: process::Output) -> Result<Completion, Failure> {
        match Envelope::parse(&output.stdout) {
            Some(envelope) if envelope.is_error() => Err(envelope.failure(&self.secrets)),
            _ if !output.status.success() => {
                let stderr = self.secrets.tail(&output.stderr);
                Err(Failure::interrupted(format!("model.command failed ({}): {stderr}", output.status)))
            }
            Some(envelope) => Ok(envelope.completion()),
            None => Ok(Completion { text: output.stdout, finish: Finish::Complete, usage: None }),
        }
    }
}

#[async_trait]
impl Model for Program {
    async fn complete(&self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure> {
        let schema = schema::outgoing(request.schema, self.bounded_schema).to_string();
        // The schema lies beside the working folder, which stays empty.
        let scratch = tempfile::Builder::new().prefix("reviewfleet-").tempdir().map_err(no_scratch)?;
        let (folder, schema_file) = (scratch.path().join("work"), scratch.path().join("schema.json"));
        tokio::fs::create_dir(&folder).await.map_err(no_scratch)?;
        tokio::fs::write(&schema_file, &schema).await.map_err(no_scratch)?;

        let values =
            [("{model}", request.model), ("{schema}", &schema), ("{schema_file}", &schema_file.to_string_lossy())];
        let mut command = Command::new(self.locate()?);
        command.args(self.arguments.iter().map(|argument| fill(argument, &values)));
        command.current_dir(folder).env_clear().envs(self.environment.iter().cloned());

        let Request { system, shared, own, .. } = request;
        let prompt = format!(
            "{system}\n\n{shared}{own}\n\nAnswer with one JSON object that fits this JSON Schema, and nothing else:\n\
             {schema}\n"
        );
        let output = tokio::time::timeout(self.timeout, process::run(command, &prompt, begun)).await;
        self.interpret(output.map_err(|_| Failure::timed_out(self.timeout))??)
    }
}

/// Replaces placeholders, without searching the values for more of them.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let Some(((placeholder, value), others)) = values.split_first() else { return template.to_owned() };
    template.split(placeholder).map(|part| fill(part, others)).collect::<Vec<_>>().join(value)
}

fn no_scratch(error: std::io::Error) -> Failure {
    let message = format!("cannot make a folder for model.command; check TMPDIR: {}", error.kind());
    Failure::new(FailureKind::Transient, Charge::Nothing, message)
}
