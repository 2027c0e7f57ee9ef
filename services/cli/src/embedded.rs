//! The same three services in this process, over SQLite and an in-process queue.

use reviewfleet_coordinator::{Access, CodeSources, Coordinator, Options, Service};
use reviewfleet_domain::Result;
use reviewfleet_merger::Mode;
use reviewfleet_state::State;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::settings::Settings;

pub struct Embedded {
    state: State,
    settings: Settings,
    worker: Option<JoinHandle<()>>,
    drain: CancellationToken,
    /// Stops the other services when this is dropped, since the process may go on.
    _services: DropGuard,
}

impl Embedded {
    pub fn open(settings: &Settings) -> Result<State> {
        crate::backends::on_disk(settings, "state.sqlite")
    }

    /// Starts no worker: only a command that reviews may call a model.
    pub fn start(settings: &Settings, (options, mut sources): (Options, CodeSources)) -> Result<(Self, Service)> {
        let state = Self::open(settings)?;
        sources.is_embedded = true;
        let end = CancellationToken::new();
        tokio::spawn(reviewfleet_merger::run(state.clone(), Mode::Embedded, end.clone()));
        let access = Access::Open(std::env::var("USER").unwrap_or_else(|_| "you".into()));
        let coordinator = Coordinator::new(state.clone(), options, end.clone())
            .with_library(sources)
            .with_run_locks(settings.state_dir()?.join("running"));
        tokio::spawn(coordinator.clone().answer_lookups());
        let service = coordinator.into_service(access);
        let (settings, drain) = (settings.clone(), end.child_token());
        Ok((Self { state, settings, worker: None, drain, _services: end.drop_guard() }, service))
    }
}

#[async_trait::async_trait]
impl reviewfleet_client::EmbeddedServices for Embedded {
    fn start_worker(&mut self) -> Result<()> {
        let options = self.settings.worker_options()?;
        self.worker = Some(tokio::spawn(reviewfleet_worker::run(self.state.clone(), options, self.drain.clone())));
        Ok(())
    }

    async fn drain(&mut self) {
        self.drain.cancel();
        if let Some(worker) = self.worker.take() {
            let _ = worker.await;
        }
    }
}
