//! A model behind the operator's own program: the prompt goes to its stdin, and its stdout is the answer.

mod claude_code;
mod codex;
mod process;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::process::Command;

use crate::failure::SecretFilter;
use crate::{
    Begun, Charge, Completion, Effort, Endpoint, Failure, FailureKind, Finish, Model, Provider, Request, schema,
};

pub(crate) const PROVIDER: Provider = Provider {
    name: "command",
    variables: &[],
    default_model: |own| own.command.first().map(String::as_str),
    unused_keys: &["headers", "region", "project"],
    is_regional: |_| false,
    connect: |endpoint| Ok(Arc::new(Program::new(endpoint)?)),
};

/// What an argument can ask for, by its name in braces.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Placeholder {
    Model,
    Schema,
    SchemaFile,
    Effort,
    MaxOutputTokens,
    MaxCost,
}

impl Placeholder {
    fn written(self) -> String {
        format!("{{{self}}}")
    }

    pub fn is_in(self, command: &[String]) -> bool {
        command.iter().skip(1).any(|argument| argument.contains(&self.written()))
    }
}

struct Program {
    name: String,
    arguments: Vec<String>,
    environment: Vec<(String, OsString)>,
    model: String,
    effort: Option<Effort>,
    secrets: SecretFilter,
    timeout: Duration,
    bounded_schema: bool,
}

impl Program {
    fn new(endpoint: &Endpoint) -> Result<Self, Failure> {
        let own = &endpoint.settings;
        let Some((name, arguments)) = own.command.split_first() else {
            return Err(Failure::config("the command provider needs model.command: a program and its arguments"));
        };
        if own.command_env.iter().any(|name| name.contains('=')) {
            return Err(Failure::config("model.command_env takes names; set their values in the environment"));
        }
        if own.effort.is_some() != Placeholder::Effort.is_in(&own.command) {
            return Err(Failure::config(
                "model.effort reaches a program as {effort} in model.command; set both or neither",
            ));
        }
        let environment: Vec<(String, OsString)> =
            own.command_env.iter().filter_map(|name| Some((name.clone(), std::env::var_os(name)?))).collect();
        let values = environment.iter().map(|(_, value)| value.to_string_lossy().trim().to_owned());
        Ok(Self {
            name: name.clone(),
            arguments: arguments.to_vec(),
            secrets: SecretFilter::new(endpoint.key().map(str::to_owned)).and(values),
            model: endpoint.name.clone(),
            effort: own.effort,
            environment,
            timeout: endpoint.timeout,
            bounded_schema: own.bounded_schema,
        })
    }

    /// Searches our own `PATH` and folder, since the program starts with neither.
    fn locate(&self) -> Result<PathBuf, Failure> {
        which::which(&self.name).ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            Failure::config(format!("cannot find a program {:?} to run; check model.command and PATH", self.name))
        })
    }

    fn interpret(&self, output: process::Output) -> Result<Completion, Failure> {
        let reported =
            [claude_code::outcome, codex::outcome].iter().find_map(|read| read(&output.stdout, &self.secrets));
        match reported {
            Some(Err(failure)) => Err(failure),
            _ if !output.status.success() => {
                let stderr = self.secrets.tail(&output.stderr);
                Err(Failure::interrupted(format!("model.command failed ({}): {stderr}", output.status)))
            }
            Some(completion) => completion,
            None => Ok(Completion { text: output.stdout, finish: Finish::Complete, usage: None }),
        }
    }
}

#[async_trait]
impl Model for Program {
    async fn complete(&self, request: &Request<'_>, begun: Begun<'_>) -> Result<Completion, Failure> {
        let schema = schema::outgoing(request.schema, self.bounded_schema);
        // The schema lies beside the working folder, which stays empty.
        let scratch = tempfile::Builder::new().prefix("reviewfleet-").tempdir().map_err(no_temporary_folder)?;
        let (folder, schema_file) = (scratch.path().join("work"), scratch.path().join("schema.json"));
        tokio::fs::create_dir(&folder).await.map_err(no_temporary_folder)?;
        tokio::fs::write(&schema_file, schema.to_string()).await.map_err(no_temporary_folder)?;

        // A model without prices is free, and no amount would ever stop it.
        let max_cost = request.max_cost.unwrap_or(1_000_000.0);
        let values = [
            (Placeholder::Model, self.model.clone()),
            (Placeholder::Schema, schema.to_string()),
            (Placeholder::SchemaFile, schema_file.to_string_lossy().into_owned()),
            (Placeholder::Effort, self.effort.map(|effort| effort.to_string()).unwrap_or_default()),
            (Placeholder::MaxOutputTokens, request.max_output_tokens.to_string()),
            (Placeholder::MaxCost, format!("{max_cost:.6}")),
        ];
        let mut command = Command::new(self.locate()?);
        command.args(self.arguments.iter().map(|argument| fill(argument, &values)));
        command.current_dir(folder).env_clear().envs(self.environment.iter().cloned());

        let prompt = format!("{}\n\n{}\n\n{}", request.system, request.user_text(), schema::as_instruction(&schema));
        let output = tokio::time::timeout(self.timeout, process::run(command, &prompt, begun)).await;
        self.interpret(output.map_err(|_| Failure::timed_out(self.timeout))??)
    }
}

/// Replaces placeholders, without searching the values for more of them.
fn fill(template: &str, values: &[(Placeholder, String)]) -> String {
    let Some(((placeholder, value), others)) = values.split_first() else { return template.to_owned() };
    template.split(&placeholder.written()).map(|part| fill(part, others)).collect::<Vec<_>>().join(value)
}

fn no_temporary_folder(error: std::io::Error) -> Failure {
    let message = format!("cannot make a folder for model.command; check TMPDIR: {}", error.kind());
    Failure::new(FailureKind::Transient, Charge::Nothing, message)
}
