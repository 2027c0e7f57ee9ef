//! A pull request on a forge, reached through a relay, and reports about it.

use reviewfleet_diff::{ExcerptLine, Lines, parse};
use reviewfleet_domain::Result;
use reviewfleet_domain::finding::Priority;
use reviewfleet_domain::publication::{Publication, Receipt, Selection};
use reviewfleet_domain::report::{CodeLine, File, FileStatus, Report, ReportedFinding, ReviewState, Verdict};
use reviewfleet_domain::status::Status;
use reviewfleet_forge::{ForgeSettings, Forges, Options, Prepared, PullRequest};
use reviewfleet_test_support::forge_double::{
    APP_ID, Fault, Files, Post, Pull, Relay, Request, State, User, app_private_key,
};
use serde_json::{Value, json};

use crate::host::Host;

pub const PATH: &str = "src/pay é.py";
pub const BEFORE: &str = "def pay(user):\n    check(user)\n    log(user)\n    return done\n";
pub const AFTER: &str = "def pay(user):\n    log(user)\n    total = a + b\n    send(total)\n    return done\n";
const SUMMARY_HEADING: &str = "## Verdict";
pub const PAGE: &str = "https://review.example.com/reviews/1";
pub const OPTIONS: Options = Options {
    selection: Selection::AllOpen,
    approve_on_ship: true,
    may_approve: true,
    max_inline: 25,
    decides_status: false,
    is_latest: false,
    filter: String::new(),
    has_bot: false,
    is_advisory: false,
    overridden: None,
    worst_beside: None,
    page_url: String::new(),
};

pub struct Fixture<'a> {
    pub forge: &'a dyn Host,
    pub pull: Pull,
    pub relay: Relay,
    pub request: PullRequest,
}

impl<'a> Fixture<'a> {
    pub async fn new(forge: &'a dyn Host) -> Self {
        Self::with_files(forge, &[(PATH, BEFORE)], &[(PATH, AFTER)]).await
    }

    pub async fn with_files(forge: &'a dyn Host, base: &Files<'_>, head: &Files<'_>) -> Self {
        let (pull, relay) = (forge.open(base, head).await, Relay::start(forge).await);
        let request = forges(forge, &relay, json!({"token": forge.token(User::Reviewer)})).pull(&pull.url).unwrap();
        Self { forge, pull, relay, request }
    }

    /// Changes the credentials to those of the given settings.
    pub fn sign_in(&mut self, credentials: Value) -> Forges {
        let forges = forges(self.forge, &self.relay, credentials);
        self.request = forges.pull(&self.pull.url).unwrap();
        forges
    }

    /// A round on the present head, with a finding for each quote. The quote is its id too.
    pub fn report(&self, round: u32, verdict: Verdict, quotes: &[&str]) -> Report {
        let mut files = parse(self.pull.diff().as_bytes()).unwrap();
        reviewfleet_redact::redact(&mut files);
        let finding = |&quote: &&str| {
            let (file, anchor) =
                files.iter().find_map(|file| Some((file, Lines::of(file).find(quote, None)?))).unwrap();
            let line = |line: ExcerptLine| CodeLine {
                number: line.number,
                sign: line.kind.sign().into(),
                text: line.text,
                quoted: line.quoted,
            };
            ReportedFinding {
                id: quote.into(),
                path: file.path.clone(),
                line: Some(anchor.line),
                end_line: Some(anchor.end_line),
                title: "A defect".into(),
                body: explanation(quote),
                priority: Priority::P1,
                status: Status::Confirmed,
                excerpt: anchor.excerpt.into_iter().map(line).collect(),
                ..ReportedFinding::default()
            }
        };
        Report {
            id: format!("round-{round}"),
            state: ReviewState::AwaitingApproval,
            round,
            created_ms: round.into(),
            verdict,
            complete: verdict != Verdict::Incomplete,
            head: self.pull.head(),
            model: Some("model".into()),
            findings: quotes.iter().map(finding).collect(),
            files: vec![File { status: FileStatus::Reviewed, ..File::default() }],
            ..Report::default()
        }
    }

    pub async fn prepare_with<'b>(&'b self, report: &'b Report, options: &Options) -> Prepared<'b> {
        self.request.prepare(report, options).await.unwrap()
    }

    pub async fn prepare(&self, report: &Report) -> Publication {
        self.prepare_with(report, &OPTIONS).await.publication().clone()
    }

    pub async fn try_publish_with(&self, report: &Report, options: &Options) -> Result<Receipt> {
        self.request.prepare(report, options).await?.publish().await
    }

    pub async fn try_publish(&self, report: &Report) -> Result<Receipt> {
        self.try_publish_with(report, &OPTIONS).await
    }

    pub async fn publish_with(&self, report: &Report, options: &Options) -> Receipt {
        self.try_publish_with(report, options).await.unwrap()
    }

    pub async fn publish(&self, report: &Report) -> Receipt {
        self.publish_with(report, &OPTIONS).await
    }

    /// The methods and paths of the writes since the last call.
    pub fn take_writes(&self) -> Vec<String> {
        let writes = self.relay.take_requests().into_iter().filter(is_write);
        writes.map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    pub async fn posts(&self) -> Vec<Post> {
        self.forge.posts(&self.pull).await
    }

    /// The line of each post that sets a finding out, which is 0 for a summary.
    pub async fn lines_of(&self, quote: &str) -> Vec<i64> {
        self.lines_with(&explanation(quote)).await
    }

    pub async fn lines_with(&self, text: &str) -> Vec<i64> {
        let posts = self.posts().await.into_iter().filter(|post| post.body.contains(text));
        posts.map(|post| post.place.map_or(0, |(_, line)| line)).collect()
    }

    pub async fn comment_of(&self, quote: &str) -> String {
        self.only_post_with(&explanation(quote)).await
    }

    pub async fn summary(&self) -> String {
        self.only_post_with(SUMMARY_HEADING).await
    }

    pub async fn summaries(&self) -> usize {
        self.lines_with(SUMMARY_HEADING).await.len()
    }

    async fn only_post_with(&self, text: &str) -> String {
        let posts: Vec<_> = self.posts().await.into_iter().filter(|post| post.body.contains(text)).collect();
        let [post] = <[Post; 1]>::try_from(posts).unwrap();
        post.body
    }

    pub async fn count(&self, state: State) -> usize {
        self.posts().await.iter().filter(|post| post.state == state).count()
    }

    /// Makes the request go wrong that is the first of the chosen ones after `skipped` of them.
    pub fn fail_once(&self, chosen: fn(&Request) -> bool, skipped: usize, fault: Fault) {
        let mut seen = 0;
        self.relay.script(move |request| {
            seen += usize::from(chosen(request));
            (chosen(request) && seen == skipped + 1).then(|| fault.clone())
        });
    }
}

/// The options of a review of the whole pull request.
pub fn deciding() -> Options {
    Options { decides_status: true, page_url: PAGE.into(), ..OPTIONS }
}

pub fn app_credentials() -> Value {
    json!({"app_id": APP_ID, "app_private_key": app_private_key()})
}

/// A query of GraphQL and a request for a token are sent as a POST, but change nothing.
pub fn is_write(request: &Request) -> bool {
    let is_query = request.json()["query"].as_str().is_some_and(|query| !query.starts_with("mutation"));
    request.method != "GET" && !is_query && !request.path.ends_with("/access_tokens")
}

pub fn refusal(status: u16, message: &str) -> Fault {
    Fault::Answer { status, headers: vec![], body: json!({"message": message}).to_string() }
}

/// Plain words that only this finding's body has.
pub fn explanation(quote: &str) -> String {
    format!("Explained {} fully", quote.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
}

fn forges(forge: &dyn Host, relay: &Relay, mut settings: Value) -> Forges {
    for (key, value) in [("kind", forge.kind().into()), ("url", forge.url()), ("api_url", relay.api_url())] {
        settings[key] = json!(value);
    }
    let settings: ForgeSettings = serde_json::from_value(settings).unwrap();
    Forges::new(&[("test".to_owned(), settings)].into(), |_| None).unwrap()
}
