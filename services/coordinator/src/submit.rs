//! Finds the review that a request means: one that runs, one to resume, or a new round.

use std::time::Duration;

use reviewfleet_review::change::Origin;
use reviewfleet_review::cost::Spend;
use reviewfleet_review::plan::{Draft, Earlier, Planned};
use reviewfleet_review::report::{Report, ReviewState};
use reviewfleet_review::{Result, digest_of, judge, uploaded};
use reviewfleet_state::{Latest, Ledger, Progress, ReviewRef, Run, Snapshot, Source, Track, compute, current_trace};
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
        let submitter = Submitter { coordinator: self, prepared, identity, content, caps, handover_ends };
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
    async fn try_once(&self, draft: &mut Option<Draft<'a>>) -> Result<Option<Accepted>> {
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
        if self.awaits_handover(&standing).await? {
            return Ok(None);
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
            None => self.begin(&standing, draft.take().map_or_else(|| compute(|| self.prepared.draft()), Ok)?).await?,
        };
        Ok(at.map(|at| Accepted { at, attached: false, finished }))
    }

    async fn run(&self, progress: Progress) -> Result<Run> {
        let place = self.coordinator.place_in_backlog(&self.prepared.scope.tenant, progress.waiting()).await?;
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

    /// Supersedes the round before, if it runs on other code or an older head, and says whether to wait for it.
    async fn awaits_handover(&self, standing: &Standing) -> Result<bool> {
        let state = &self.coordinator.state;
        let origin = &self.prepared.change.origin;
        // A change without a name is known by its content alone, so another head is no push to it.
        let is_push = |latest: &Latest| !origin.change.is_empty() && latest.origin.head != origin.head;
        let differs =
            standing.track.latest.as_ref().is_some_and(|latest| latest.content != self.content || is_push(latest));
        let Some(before) = standing.before.as_ref().filter(|before| differs && !before.progress.ended) else {
            return Ok(false);
        };
        state.supersede(&before.at).await?;
        state.wake_merger(&before.at).await;
        Ok(Instant::now() < self.handover_ends)
    }

    fn as_latest(&self, standing: &Standing, at: &ReviewRef, round: u32) -> Option<Latest> {
        let round = round.max(standing.track.latest.as_ref().map_or(0, |latest| latest.round));
        let (origin, content) = (self.prepared.change.origin.clone(), self.content.clone());
        // A commit that is dated in the future must not make every later push look like a late retry.
        let origin = Origin { head_time: origin.head_time.min(self.coordinator.state.clock.now_ms() / 1000), ..origin };
        standing.leads.then(|| Latest { id: at.id.clone(), origin, content, round })
    }

    async fn begin(&self, standing: &Standing, draft: Draft<'a>) -> Result<Option<ReviewRef>> {
        let (state, prepared) = (&self.coordinator.state, self.prepared);
        // What looks like a late retry may be a rewrite from a slow clock, so it starts from the latest findings too.
        let latest = standing.track.latest.as_ref().filter(|_| prepared.models.main.is_some());
        let outcome = match self.review(latest.map(|latest| &latest.id)).await? {
            Some(before) => Some(state.outcome(&before).await?),
            None => None,
        };
        let earlier = Earlier { outcome, ..prepared.earlier(state, &draft).await? };
        let round = standing.track.latest.as_ref().filter(|_| standing.leads).map_or(1, |latest| latest.round + 1);
        let head = prepared.head(&draft, round, state.clock.now_ms());
        let planned: Planned = compute(|| draft.plan(&head.scope.change, head.created_ms, earlier));

        let at = ReviewRef::fresh(&head.scope.tenant);
        let progress = Progress { jobs: planned.jobs.len() as u32, trace: current_trace(), ..Progress::default() };
        let run = self.run(progress).await?;
        if head.source == Source::Upload && !planned.jobs.is_empty() {
            state.store_uploaded(&at, &uploaded::passages(&prepared.change)).await?;
        }
        state.store_pictures(&at, &prepared.change.pictures).await?;
        state.store_work(&at, planned).await?;
        let latest = self.as_latest(standing, &at, round);
        if state.create(&at, &head, &run, &standing.track, latest.as_ref()).await? {
            return Ok(Some(at));
        }
        state.drop_work(&at, run.progress.jobs).await.map(|()| None)
    }
}
