//! The one binary: the client commands, and the three services.

mod args;
mod backends;
mod client;
mod commands;
mod embedded;
mod gather;
mod health;
mod mcp;
mod old_mirrors;
mod output;
mod progress;
mod reload;
mod services;
mod settings;
mod signals;
mod telemetry;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use reviewfleet_domain::{Error, ErrorKind, Result};

use crate::args::{Args, Command, Format};
use crate::output::Exit;
use crate::settings::{LogFormat, Sources};

/// glibc's own keeps most of what a burst of reviews has used. This one gives it back within seconds.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> ExitCode {
    let args = Args::try_parse().unwrap_or_else(|error| {
        // A program that asked for JSON gets it, even when the rest of its command line is wrong.
        let words: Vec<_> = std::env::args_os().collect();
        if error.use_stderr() && words.join(" ".as_ref()).to_string_lossy().replace('=', " ").contains("--format json")
        {
            let text = error.to_string();
            let problem = text.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty());
            output::print_error_json(&Error::input(problem.map(str::trim).collect::<Vec<_>>().join(" ")));
        }
        error.exit()
    });
    // An MCP server's stdout is for the protocol alone.
    let format = if matches!(args.command, Command::Mcp) { Format::Text } else { args.format };
    let (role, mut log_format) = (args.command.service(), LogFormat::in_environment());
    let exit = run(args, &mut log_format).unwrap_or_else(|error| {
        match (role, log_format) {
            (Some(role), LogFormat::Json) => telemetry::log_fatal(role, &error),
            _ => output::print_error(&error, format),
        }
        Exit::NoReview
    });
    ExitCode::from(exit as u8)
}

fn run(args: Args, log_format: &mut LogFormat) -> Result<Exit> {
    let sources = Sources::read(args.config.as_deref(), args.settings())?;
    let runtime = tokio::runtime::Runtime::new().map_err(|error| Error::new(ErrorKind::Internal, error))?;
    let exit = runtime.block_on(async {
        let settings = sources.resolve()?;
        *log_format = settings.log_format;
        let role = args.command.service();
        let telemetry = telemetry::start(role, &settings)?;
        let exit = match role {
            Some(role) => services::run(role, settings).await.map(|()| Exit::Success),
            None if matches!(args.command, Command::Mcp) => mcp::run(args).await.map(|()| Exit::Success),
            None => match &args.command {
                Command::Eval(eval) => commands::eval::run(eval, &args, &settings).await,
                _ => client_command(args.command, sources, args.format).await,
            },
        };
        telemetry.flush().await;
        exit
    });
    // A thread may still be waiting for git or for stdin.
    runtime.shutdown_background();
    exit
}

async fn client_command(command: Command, sources: Sources, format: Format) -> Result<Exit> {
    match command {
        Command::Review(review) => commands::review::run(*review, sources, format).await,
        Command::Init => commands::init::run(format).map(|()| Exit::Success),
        Command::Explain { path, base } => {
            commands::explain::run(&path, base.as_deref(), sources, format).map(|()| Exit::Success)
        }
        Command::Token => commands::tenants::token(format).map(|()| Exit::Success),
        Command::Doctor => commands::doctor::run(sources, format).await,
        Command::DeadLetters { purge } => commands::dead_letters::run(&sources.resolve()?, purge, format).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "reviewfleet", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Success)
        }
        command => commands::run(command, &sources.resolve()?, format).await,
    }
}
