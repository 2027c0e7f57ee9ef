//! Makes a submission safe to keep, and settles its policy, models and caps.

use reviewfleet_api::{Submission, v1};
use reviewfleet_review::change::{Gathered, Origin, Scope};
use reviewfleet_review::cost::{AskedCaps, Models, Spend};
use reviewfleet_review::plan::{Draft, Earlier};
use reviewfleet_review::policy::{POLICY_FILE, Policy};
use reviewfleet_review::report::Degradation;
use reviewfleet_review::{Error, Result, text};
use reviewfleet_source::{Checkout, Range, is_commit_id};
use reviewfleet_state::{Head, Source, State};

use crate::{Library, Options};

const MAX_NAME_BYTES: usize = 1_000;
const MAX_POLICY_BYTES: usize = 200_000;
const MAX_LIST_ITEMS: usize = 1_000;
const NO_MODEL: &str = "No model is configured, so only the checks that need none ran. Set ANTHROPIC_API_KEY or \
    OPENAI_API_KEY, or `model.provider`, `model.name` and `model.base_url` for a server of your own.";

pub struct Prepared {
    pub change: Gathered,
    pub scope: Scope,
    pub policy: Policy,
    pub models: Models,
    pub full: bool,
    source: Source,
    caps: AskedCaps,
    ceiling: AskedCaps,
    pub lacks_model: bool,
}

impl Prepared {
    pub fn new(tenant: &str, wire: v1::Submission, options: &Options, library: &Library) -> Result<Self> {
        let Submission { mut change, policy: asked, caps, full, no_model, range } = wire.try_into()?;
        check_limits(&change, &asked)?;
        let checkout = range.map(|range| gather(&range, &mut change, library)).transpose()?;
        let base = change.base_files.get(POLICY_FILE).map_or("", String::as_str);
        let policy = options
            .policy
            .overlaid(Policy::keys_in(POLICY_FILE, base)?)?
            .overlaid(Policy::keys_in("policy", &asked)?)?;
        let source = match (checkout, &library.checkout) {
            (Some(checkout), _) => {
                checkout.complete(&mut change, &policy, library.cache.as_deref()).map(|_| Source::Mirror)?
            }
            (None, Some(_)) => Source::Checkout,
            (None, None) => Source::Upload,
        };
        if change.facts.is_empty() {
            change.comparisons = reviewfleet_source::gates_without_repository(&change, &policy)?;
        }
        reviewfleet_source::redact_change(&mut change);
        Ok(Self {
            source,
            scope: change.scope(tenant),
            models: if no_model { Models::default() } else { options.models.clone() },
            lacks_model: !no_model && options.models.main.is_none(),
            ceiling: options.ceiling,
            change,
            policy,
            full,
            caps,
        })
    }

    pub fn draft(&self) -> Result<Draft<'_>> {
        Draft::new(&self.change, &self.policy, &self.models)
    }

    pub fn caps(&self, draft: &Draft) -> Result<Spend> {
        self.caps.under(self.ceiling, draft.models())
    }

    pub fn head(&self, draft: &Draft, round: u32, created_ms: i64) -> Head {
        Head {
            scope: self.scope.clone(),
            origin: Origin { ancestors: Vec::new(), ..self.change.origin.clone() },
            title: text::one_line(&self.change.title, 200),
            source: self.source,
            round,
            created_ms,
            policy: self.policy.clone(),
            model: self.models.main.as_ref().map(|model| model.name.clone()),
            priced: draft.models().all(|model| model.prices.is_some()),
            full: self.full,
            degradations: self.lacks_model.then(|| Degradation::new("model", NO_MODEL)).into_iter().collect(),
        }
    }

    /// All that earlier rounds left, but for the last one's outcome.
    pub async fn earlier(&self, state: &State, draft: &Draft<'_>) -> Result<Earlier> {
        let scope = &self.scope;
        let (triage, memory) = futures::try_join!(state.triage(scope), state.memory(&scope.tenant, &scope.repository))?;
        let mut earlier = Earlier { triage, memory, ..Earlier::default() };
        if !self.full {
            earlier.coverage = state.coverage(scope, &draft.coverage_keys()).await?;
            earlier.questions = state.questions(scope).await?;
        }
        Ok(earlier)
    }
}

/// Replaces all that a caller could claim of the repository with what the mirror says.
fn gather(range: &v1::GitRange, change: &mut Gathered, library: &Library) -> Result<Checkout> {
    if !change.files.is_empty() || range.head.is_empty() {
        return Err(Error::input("a `range` needs a `head`, and takes no patch beside it"));
    }
    let base = if range.base.is_empty() { "HEAD" } else { &range.base };
    let (repository, [base, head]) = library.mirrors.fetch(&range.repository, [base, &range.head])?;
    let found = repository.compare(&Range::Commits { base: Some(base), head: Some(head) })?;
    let (checkout, gathered) = Checkout::of_comparison(repository, found);

    let said = std::mem::replace(change, gathered);
    let branch = if is_commit_id(&range.head) { "" } else { range.head.trim_start_matches("refs/heads/") };
    change.origin.change = if said.origin.change.is_empty() { branch.to_owned() } else { said.origin.change };
    change.origin.repository = reviewfleet_source::normalize_url(&range.repository);
    if !said.title.is_empty() {
        (change.title, change.description) = (said.title, said.description);
    }
    (change.labels, change.paths, change.lint, change.first_hand) = (said.labels, said.paths, said.lint, true);
    change.base_files = checkout.steering_files()?;
    Ok(checkout)
}

fn check_limits(change: &Gathered, policy: &str) -> Result<()> {
    let Origin { repository, change: name, base, head, ancestors, .. } = &change.origin;
    let kinds = change.credentials.iter().map(|credential| &credential.kind);
    let facts = change.facts.iter().flat_map(|facts| facts.untested.iter().chain([&facts.mark]));
    let mut names =
        [repository, name, base, head].into_iter().chain(ancestors).chain(&change.paths).chain(kinds).chain(facts);
    if names.any(|name| name.len() > MAX_NAME_BYTES) {
        Err(Error::input(format!("a name or a pattern in the submission is longer than {MAX_NAME_BYTES} bytes")))
    } else if ancestors.len().max(change.paths.len()) > MAX_LIST_ITEMS {
        Err(Error::input(format!("a submission may have {MAX_LIST_ITEMS} path patterns, and as many ancestors")))
    } else if policy.len().max(change.base_files.get(POLICY_FILE).map_or(0, String::len)) > MAX_POLICY_BYTES {
        Err(Error::input(format!("the policy is longer than {MAX_POLICY_BYTES} bytes")))
    } else {
        Ok(())
    }
}
