//! Finds the review that a request means: one that runs, one to resume, or a new round.

use std::time::Duration;

use reviewfleet_review::change::Origin;
use reviewfleet_review::cost::Spend;
use reviewfleet_review::plan::{Draft, Earlier};
use reviewfleet_review::report::{Report, ReviewState};
use reviewfleet_review::{Result, digest_of, judge, uploaded};
use reviewfleet_state::{
    Head, Latest, Ledger, Place, Progress, ReviewRef, Run, Snapshot, Source, Track, Work, compute, current_trace,
};
use tokio::time::Instant;

use crate::prepare::Prepared;
use crate::{Coordinator, reports};

/// How long a new round waits for the started chunks of the one that it supersedes, so as not to pay for them again.
const LONGEST_HANDOVER: Duration = Duration::from_secs(5 * 60);

pub struct Accepted {
    pub at: ReviewRef,
    pub attached: bool,
    pub finished: bool,
}

/// One request, through however many races it loses.
struct Submitter<'a> {
    coordinator: &'a Coordinator,
    prepared: &'a Prepared,
    identity: String,
    content: String,
    caps: Spend,
    handover_ends: Instant,
    /// It has ended a round, so a backlog that has filled since must not leave the change with no review.
    has_superseded: bool,
}

/// Where a request stands among the rounds of its change.
struct Standing {
    track: Track,
    /// The latest round, if this request comes after it.
    before: Option<Snapshot>,
    /// Whether it becomes the latest. A late retry of an older head does not, nor does a run without a model.
    leads: bool,
}

impl Coordinator {
    pub(crate) async fn submit(&self, prepared: &Prepared) -> Result<Accepted> {
        let draft = compute(|| prepared.draft())?;
        let (identity, content) = compute(|| (draft.identity(), digest_of(&prepared.change.files)));
        // Its report says how to set a model, which that of `--no-model` does not.
        let identity = if prepared.lacks_model { format!("{identity}:unconfigured") } else { identity };
        let (caps, handover_ends) = (prepared.caps(&draft)?, Instant::now() + LONGEST_HANDOVER);
        let mut submitter =
            Submitter { coordinator: self, prepared, identity, content, caps, handover_ends, has_superseded: false };
        let mut draft = Some(draft);
        loop {
            let moved = self.state.advanced();
            if let Some(accepted) = submitter.try_once(&mut draft).await? {
                self.library.adopt(&accepted.at);
                self.state.wake_merger(&accepted.at).await;
                return Ok(accepted);
            }
            self.pause(moved).await?;
        }
    }

    pub(crate) async fn dry_run(&self, prepared: &Prepared) -> Result<Report> {
        let draft = compute(|| prepared.draft())?;
        let (caps, now_ms) = (prepared.caps(&draft)?, self.state.clock.now_ms());
        let head = prepared.head(&draft, 0, now_ms);
        let earlier = prepared.earlier(&self.state, &draft).await?;
        let said = self.state.said(&head.scope, &head.origin.head).await?;
        let header = reports::header(String::new(), ReviewState::Planned, &head, &Ledger::default(), caps);
        Ok(compute(|| {
            let outcome = judge::fold(draft.plan(&head.scope.change, now_ms, earlier).plan, [].into());
            reports::judged(header, &head, outcome, &said)
        }))
    }
}

impl<'a> Submitter<'a> {
    /// `None` when something has to end first, or another request was quicker.
    async fn try_once(&mut self, draft: &mut Option<Draft<'a>>) -> Result<Option<Accepted>> {
        let state = &self.coordinator.state;
        let standing = self.standing().await?;
        let same = self.same_review(&standing.track).await?;
        if let Some(review) = same.as_ref().filter(|review| !review.progress.ended) {
            if review.is_winding_down() {
                state.wake_merger(&review.at).await;
                return state.check_writable().await.map(|()| None);
            }
            return Ok(state.lower_caps(review, self.caps).await?.then(|| Accepted {
                at: review.at.clone(),
                attached: true,
                finished: false,
            }));
        }
        if let Some(before) = self.round_to_supersede(&standing) {
            if !self.has_superseded {
                self.check_room_to_replace(&before.at, &standing, same.as_ref(), draft).await?;
            }
            state.supersede(&before.at).await?;
            self.has_superseded = true;
            state.wake_merger(&before.at).await;
            if Instant::now() < self.handover_ends {
                return Ok(None);
            }
        }

        let finished = same.as_ref().is_some_and(|review| !review.progress.is_resumable());
        let at = match same {
            Some(review) => {
                let run = match review.progress.is_resumable() {
                    true => Some(self.run(review.progress.resumed(current_trace())).await?),
                    false => None,
                };
                let latest = self.as_latest(&standing, &review.at, review.head.round);
                state.revisit(&review, run.as_ref(), &standing.track, latest.as_ref()).await?.then_some(review.at)
            }
            None => self.begin(&standing, draft).await?,
        };
        Ok(at.map(|at| Accepted { at, attached: false, finished }))
    }

    async fn run(&self, progress: Progress) -> Result<Run> {
        let (tenant, jobs) = (&self.prepared.scope.tenant, progress.waiting());
        let place = match self.has_superseded {
            true => Some(Place::promised(tenant, jobs)),
            false => self.coordinator.place_in_backlog(tenant, jobs, None).await?,
        };
        Ok(Run { caps: self.caps, progress, place })
    }

    async fn standing(&self) -> Result<Standing> {
        let Prepared { change, scope, models, .. } = self.prepared;
        let track = self.coordinator.state.track(scope, &self.identity).await?;
        let is_late = track.latest.as_ref().is_some_and(|latest| change.origin.is_older_than(&latest.origin));
        let leads = !is_late && models.main.is_some();
        let before = self.review(track.latest.as_ref().filter(|_| leads).map(|latest| &latest.id)).await?;
        Ok(Standing { track, before, leads })
    }

    async fn review(&self, id: Option<&String>) -> Result<Option<Snapshot>> {
        let Some(id) = id else { return Ok(None) };
        self.coordinator.state.snapshot(&ReviewRef { tenant: self.prepared.scope.tenant.clone(), id: id.clone() }).await
    }

    /// The review that an equal request began, if it can still serve this one.
    async fn same_review(&self, track: &Track) -> Result<Option<Snapshot>> {
        let Some(review) = self.review(track.same.as_deref()).await? else { return Ok(None) };
        let is_finished = review.progress.ended && !review.progress.is_resumable();
        let is_stale = self.prepared.full && (is_finished || !review.head.full);
        let has_expired = !is_finished && self.coordinator.state.steps(&review.at).await?.is_none();
        Ok((!is_stale && !has_expired).then_some(review))
    }

    /// The round before, if it runs on other code or an older head.
    fn round_to_supersede<'s>(&self, standing: &'s Standing) -> Option<&'s Snapshot> {
        let origin = &self.prepared.change.origin;
        // A change without a name is known by its content alone, so another head is no push to it.
        let is_push = |latest: &Latest| !origin.change.is_empty() && latest.origin.head != origin.head;
        let differs =
            standing.track.latest.as_ref().is_some_and(|latest| latest.content != self.content || is_push(latest));
        standing.before.as_ref().filter(|before| differs && !before.progress.ended)
    }

    /// A push that is refused must leave the round before it running.
    async fn check_room_to_replace(
        &self,
        before: &ReviewRef,
        standing: &Standing,
        same: Option<&Snapshot>,
        draft: &mut Option<Draft<'a>>,
    ) -> Result<()> {
        let coordinator = self.coordinator;
        // The plan depends on what the round before still reads, so one is made now only if room is short.
        if let (None, Some(draft)) = (same, &*draft) {
            let most_jobs = draft.coverage_keys().len() as u64 + 1;
            let ample_bytes = compute(|| Work::ample_bytes_for(&self.prepared.change));
            if coordinator.has_room(most_jobs, ample_bytes, before).await? {
                return Ok(());
            }
        }
        let jobs = match same {
            Some(review) if review.progress.is_resumable() => review.progress.resumed(current_trace()).waiting(),
            Some(_) => 0,
            None => self.plan(standing, draft).await?.1.planned.jobs.len() as u64,
        };
        coordinator.place_in_backlog(&before.tenant, jobs, Some(before)).await.map(drop)
    }

    fn as_latest(&self, standing: &Standing, at: &ReviewRef, round: u32) -> Option<Latest> {
        let round = round.max(standing.track.latest.as_ref().map_or(0, |latest| latest.round));
        let (origin, content) = (self.prepared.change.origin.clone(), self.content.clone());
        // A commit that is dated in the future must not make every later push look like a late retry.
        let origin = Origin { head_time: origin.head_time.min(self.coordinator.state.clock.now_ms() / 1000), ..origin };
        standing.leads.then(|| Latest { id: at.id.clone(), origin, content, round })
    }

    /// Fails if the store has no room for the work.
    async fn plan(&self, standing: &Standing, draft: &mut Option<Draft<'a>>) -> Result<(Head, Work<'a>)> {
        let (state, prepared) = (&self.coordinator.state, self.prepared);
        let draft = draft.take().map_or_else(|| compute(|| prepared.draft()), Ok)?;
        // What looks like a late retry may be a rewrite from a slow clock, so it starts from the latest findings too.
        let latest = standing.track.latest.as_ref().filter(|_| prepared.models.main.is_some());
        let outcome = match self.review(latest.map(|latest| &latest.id)).await? {
            Some(before) => Some(state.outcome(&before).await?),
            None => None,
        };
        let earlier = Earlier { outcome, ..prepared.earlier(state, &draft).await? };
        let round = standing.track.latest.as_ref().filter(|_| standing.leads).map_or(1, |latest| latest.round + 1);
        let head = prepared.head(&draft, round, state.clock.now_ms());
        let planned = compute(|| draft.plan(&head.scope.change, head.created_ms, earlier));
        let has_lookups = head.source == Source::Upload && !planned.jobs.is_empty();
        let uploaded = has_lookups.then(|| compute(|| uploaded::passages(&prepared.change)));
        let work = Work { planned, uploaded, pictures: &prepared.change.pictures };
        if self.coordinator.options.limits.is_some() {
            self.coordinator.check_memory(compute(|| work.bytes())).await?;
        }
        Ok((head, work))
    }

    async fn begin(&self, standing: &Standing, draft: &mut Option<Draft<'a>>) -> Result<Option<ReviewRef>> {
        let state = &self.coordinator.state;
        let (head, work) = self.plan(standing, draft).await?;
        let (at, jobs, pictures) =
            (ReviewRef::fresh(&head.scope.tenant), work.planned.jobs.len() as u32, work.pictures);
        let run = self.run(Progress { jobs, trace: current_trace(), ..Progress::default() }).await?;
        let latest = self.as_latest(standing, &at, head.round);
        let created = async {
            state.store_work(&at, work).await?;
            state.create(&at, &head, &run, &standing.track, latest.as_ref()).await
        };
        let created = created.await;
        if created != Ok(true)
            && let Err(error) = state.drop_work(&at, jobs, pictures).await
        {
            tracing::warn!("cannot drop the work of a review that never began, so it stays until it expires: {error}");
        }
        Ok(created?.then_some(at))
    }
}
