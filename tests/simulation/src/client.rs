//! A user of the gRPC service, who tries again as the command line does.

use std::time::Duration;

use futures::TryStreamExt;
use reviewfleet_api::v1::review_service_client::ReviewServiceClient;
use reviewfleet_api::v1::{self, Submission, WatchReviewResponse};
use reviewfleet_api::{from_status, from_wire, join_report};
use reviewfleet_backend::{Key, Store};
use reviewfleet_coordinator::{Coordinator, Options, Service};
use reviewfleet_domain::cost::AskedCaps;
use reviewfleet_domain::models::Models;
use reviewfleet_domain::report::Report;
use reviewfleet_domain::{Error, ErrorKind, Result};
use tokio::time::{sleep, timeout};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::{Request, Status};

use crate::fleet::{Role, SECOND, Sim};
use crate::provider::other_model;

pub type Stub = ReviewServiceClient<InterceptedService<Service, Bearer>>;

pub struct Bearer(&'static str);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> std::result::Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", format!("Bearer {}", self.0).parse().unwrap());
        Ok(request)
    }
}

/// A review that takes longer than this is stuck.
const DEADLINE: Duration = Duration::from_secs(120 * 60);

impl Sim {
    /// One try, at any coordinator.
    pub async fn call<T, F>(&self, call: impl FnOnce(Stub) -> F) -> Result<T>
    where
        F: Future<Output = std::result::Result<T, Status>>,
    {
        let gone = || Error::new(ErrorKind::Unavailable, "no coordinator answers");
        let connection = self.connection(Role::Coordinator).ok_or_else(gone)?;
        let models = Models { main: Some(self.world().model.clone()), named: [("other".into(), other_model())].into() };
        let ceiling = AskedCaps { max_cost: self.setup.ceiling, max_tokens: None };
        let options = Options { models, ceiling, limits: self.setup.submission_limits, ..Options::default() };
        let (access, process) = (self.world().access.clone(), &connection.process);
        let service = Coordinator::new(connection.state(), options, process.drain.clone()).into_service(access);
        let stub = Stub::new(InterceptedService::new(service, Bearer(self.token)));
        process
            .dead
            .run_until_cancelled(call(stub))
            .await
            .ok_or_else(gone)?
            .map_err(|status| from_status(status, "the simulation"))
    }

    pub async fn try_submit(&self, submission: &Submission) -> Result<String> {
        let parts = futures::stream::iter([v1::UploadReviewRequest { part: Some(submission.clone()) }]);
        let id = self.call(|mut stub| async move { stub.upload_review(parts).await }).await?.into_inner().review_id;
        self.world().last_review.clone_from(&id);
        Ok(id)
    }

    pub async fn submit(&self, submission: &Submission) -> String {
        insist(|| self.try_submit(submission)).await
    }

    /// Follows a review until it ends, or until an event is the one that is awaited.
    pub async fn watch(&self, id: &str, is_awaited: fn(&WatchReviewResponse) -> bool) -> Result<()> {
        let request = v1::WatchReviewRequest { review_id: id.to_owned(), after: 0 };
        let watch = |mut stub: Stub| async move {
            while self.setup.detached && self.is_busy().await {
                sleep(SECOND / 4).await;
            }
            let mut events = stub.watch_review(request).await?.into_inner();
            while events.message().await?.is_some_and(|event| !is_awaited(&event)) {}
            Ok(())
        };
        timeout(DEADLINE, self.call(watch)).await.expect("the review ends")
    }

    async fn is_busy(&self) -> bool {
        !self.store.record(&Key { name: "fleet:active".into(), lifetime: Duration::ZERO }).await.unwrap().is_empty()
    }

    pub async fn report(&self, id: &str) -> Report {
        let read = |mut stub: Stub| async move {
            let request = v1::StreamReportRequest { review_id: id.to_owned(), owner: String::new() };
            stub.stream_report(request).await?.into_inner().map_ok(|reply| reply.part).try_collect().await
        };
        let parts: Vec<Option<v1::Report>> = insist(|| self.call(read)).await;
        from_wire(&join_report(parts.into_iter().flatten())).unwrap()
    }

    pub async fn finish(&self, id: &str) -> Report {
        insist(|| self.watch(id, |_| false)).await;
        self.report(id).await
    }

    pub async fn review(&self, submission: &Submission) -> Report {
        if !self.setup.roles.contains(&Role::Embedded) {
            return self.finish(&self.submit(submission).await).await;
        }
        // An embedded review runs only in a process to which it was submitted.
        let run = || async {
            let id = self.try_submit(submission).await?;
            self.watch(&id, |_| false).await.map(|()| id)
        };
        self.report(&insist(run).await).await
    }

    pub async fn cancel(&self, id: &str, interrupt: bool) -> Result<bool> {
        let request = v1::CancelReviewRequest { review_id: id.to_owned(), interrupt };
        Ok(self.call(|mut stub| async move { stub.cancel_review(request).await }).await?.into_inner().was_running)
    }
}

/// A full store is waited out too, as by a user who runs the command again.
pub async fn insist<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> T {
    let tries = async {
        loop {
            match attempt().await {
                Ok(value) => return value,
                Err(error) if error.retryable || error.message.contains("is full") => sleep(SECOND).await,
                Err(error) => panic!("the service refused: {error:?}"),
            }
        }
    };
    timeout(DEADLINE, tries).await.expect("the service answers")
}

/// The number after `flag` in the advice of a review that stopped at a cap.
pub fn suggested(report: &Report, flag: &str) -> f64 {
    let message = &report.stop.as_ref().expect("the review stopped").message;
    message.split_once(flag).and_then(|(_, rest)| rest.split('`').next()?.trim().parse().ok()).expect(message)
}
