//! The bot in one process, against the doubles of GitHub and GitLab.

use reviewfleet_test_support::forge_double::{
    APP_ID, APP_LOGIN, Forge, ForgeDouble, Happening, PipelineKind, Post, Pull, Status, User, app_private_key,
};
use reviewfleet_test_support::servers::free_port;

use crate::harness::changes::{BLOCKS, CLEAN};
use crate::harness::{Run, Running, Sandbox, until};

const SECRET: &str = "a-secret-of-the-hook";
/// The line of the defect in [`BLOCKS`].
const PLACE: (&str, i64) = ("reset.py", 2);

struct Team {
    sandbox: Sandbox,
    forge: ForgeDouble,
    address: String,
    credentials: Vec<(&'static str, String)>,
    bot: Option<Running>,
}

impl Team {
    async fn on(forge: ForgeDouble, credentials: Vec<(&'static str, String)>) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        Self { sandbox: Sandbox::new().await, forge, address, credentials, bot: None }
    }

    /// No sweep follows the first, so only webhooks wake the bot.
    fn run(&self, line: &str) -> Run {
        let run = (self.sandbox.run(line).in_folder(self.sandbox.path("")))
            .env("REVIEWFLEET_LISTEN", &self.address)
            .env("REVIEWFLEET_HTTP_LISTEN", format!("127.0.0.1:{}", free_port()))
            .env("REVIEWFLEET_PUBLIC_URL", format!("http://{}", self.address))
            .env("REVIEWFLEET_TOKEN", "a-token-that-signs-in-to-the-page")
            .env("REVIEWFLEET_REPOSITORIES", format!(r#"["{}/author/*"]"#, self.forge.url()))
            .env("REVIEWFLEET_BOT__REPOSITORIES", r#"["*"]"#)
            .env("REVIEWFLEET_BOT__QUIET_SECONDS", "0")
            .env("REVIEWFLEET_BOT__SWEEP_SECONDS", "86400")
            .env("REVIEWFLEET_FORGES__OWN__KIND", self.forge.kind())
            .env("REVIEWFLEET_FORGES__OWN__URL", self.forge.url());
        let set =
            |run: Run, (name, value): &(&str, String)| run.env(&format!("REVIEWFLEET_FORGES__OWN__{name}"), value);
        self.credentials.iter().fold(run, set)
    }

    async fn serve(&mut self) {
        let bot = self.run("serve").start();
        self.bot.insert(bot).wait_for_stderr("has started").await;
    }

    async fn open(&self) -> Pull {
        self.forge.open(&[("README.md", "A shop.\n")], &[(PLACE.0, BLOCKS)]).await
    }

    async fn tell(&self, pull: &Pull, happening: Happening) {
        assert_eq!(self.forge.deliver(pull, happening).await, [202], "{happening:?}");
    }

    async fn wait_for_status(&self, pull: &Pull, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        until(what, async || self.forge.statuses(pull).last().is_some_and(&holds)).await;
        self.forge.statuses(pull).pop().unwrap()
    }

    /// The summary is written last. Returns all posts once it has these words.
    async fn wait_for_summary(&self, pull: &Pull, words: &str) -> Vec<Post> {
        let is_it = |post: &Post| post.body.contains("## Verdict") && post.body.contains(words);
        until(words, async || self.forge.posts(pull).await.iter().any(is_it)).await;
        let posts = self.forge.posts(pull).await;
        assert_eq!(posts.iter().filter(|post| post.body.contains("## Verdict")).count(), 1);
        posts
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if let Some(bot) = self.bot.as_ref().filter(|_| std::thread::panicking()) {
            eprintln!("{}", bot.stderr());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_github_app_blocks_takes_a_dismissal_passes_the_merge_group_and_runs_again() {
    let credentials =
        vec![("APP_ID", APP_ID.into()), ("APP_PRIVATE_KEY", app_private_key()), ("WEBHOOK_SECRET", SECRET.into())];
    let mut team = Team::on(ForgeDouble::github().await, credentials).await;
    let hook_url = format!("http://{}/hooks/own", team.address);
    team.forge.change_app(|app| (app.hook_url, app.webhook_secret) = (hook_url, SECRET.into()));
    team.serve().await;

    team.sandbox.model.hold();
    let (github, pull) = (&team.forge, team.open().await);
    team.tell(&pull, Happening::Opened).await;
    team.wait_for_status(&pull, "a running check", |check| check.state == "in_progress").await;
    team.sandbox.model.release();
    let posts = team.wait_for_summary(&pull, "Block").await;
    assert!(posts.iter().all(|post| post.author == APP_LOGIN));
    let [check] = github.statuses(&pull).try_into().unwrap();
    assert_eq!((check.is_check, &*check.state, check.commit), (true, "failure", pull.head()));
    assert!(check.url.starts_with(&format!("http://{}/reviews/", team.address)), "{}", check.url);

    let (calls, command) = (team.sandbox.calls(), "/reviewfleet dismiss It only runs in tests");
    team.tell(&pull, Happening::Posted(github.say_on_line(&pull, User::Author.name(), PLACE, command))).await;
    let posts = team.wait_for_summary(&pull, "Ship").await;
    assert!(
        posts.iter().any(|post| post.place.is_some() && post.body.contains("**Dismissed** by author")),
        "{posts:?}"
    );
    assert_eq!(github.newest_status(&pull, &pull.head()).unwrap().state, "success");
    assert_eq!(github.thumbs(&pull), [command]);

    let group = github.enqueue(&pull);
    team.tell(&pull, Happening::Enqueued).await;
    team.wait_for_status(&pull, "the group to pass", |check| check.commit == group && check.state == "success").await;
    assert_eq!(team.sandbox.calls(), calls);

    team.tell(&pull, Happening::SuiteRerun).await;
    let has_run_again = async || {
        let of_head: Vec<_> = github.statuses(&pull).into_iter().filter(|check| check.commit == pull.head()).collect();
        of_head.len() == 2 && of_head[1].state == "success"
    };
    until("a second check of the head", has_run_again).await;
    assert_eq!((team.sandbox.calls(), github.posts(&pull).await.len()), (calls, posts.len()));
}

#[tokio::test(flavor = "multi_thread")]
async fn on_gitlab_the_status_is_in_the_merge_requests_pipeline_from_opening_to_a_fix() {
    let gitlab = ForgeDouble::gitlab().await;
    let credentials = vec![("TOKEN", gitlab.token(User::Reviewer)), ("WEBHOOK_SECRET", SECRET.into())];
    let mut team = Team::on(gitlab, credentials).await;
    team.forge.open(&[("README.md", "An older project.\n")], &[]).await;
    let install = team.run("bot install").env("REVIEWFLEET_FORGES__OWN__TOKEN", team.forge.token(User::Author));
    install.await.exits(0).prints(&format!("Registered the webhook on {}/author\n", team.forge.url()));
    team.serve().await;
    let (gitlab, pull) = (&team.forge, team.open().await);

    let first = gitlab.run_pipeline(&pull, PipelineKind::MergedResults);
    team.tell(&pull, Happening::Opened).await;
    team.wait_for_summary(&pull, "Block").await;
    let has_failed = |status: &Status| status.state == "failed" && status.pipeline == Some(first);
    team.wait_for_status(&pull, "a failed job", has_failed).await;
    assert_eq!(gitlab.head_pipeline(&pull), Some((first, PipelineKind::MergedResults)));

    // The pipeline of the fix starts only after its review has ended, and its event names no merge request.
    gitlab.push(&pull, &[(PLACE.0, CLEAN)]).await;
    team.tell(&pull, Happening::Pushed).await;
    team.wait_for_summary(&pull, "Fixed since the last push (1)").await;
    assert_eq!(gitlab.resolved_threads(&pull), [(PLACE.0.to_owned(), PLACE.1)]);
    let second = gitlab.run_pipeline(&pull, PipelineKind::Branch);
    team.tell(&pull, Happening::PipelineStarted).await;
    let status = team.wait_for_status(&pull, "the new pipeline's job", |status| status.pipeline == Some(second)).await;
    assert_eq!((&*status.state, gitlab.head_pipeline(&pull).unwrap().0), ("success", second));
}

#[tokio::test(flavor = "multi_thread")]
async fn bot_install_creates_an_app_whose_settings_run_the_bot() {
    let mut team = Team::on(ForgeDouble::github().await, Vec::new()).await;
    let mut install = team.run("bot install --org shop --save app.toml --format json").start();
    install.wait_for_stderr("press its button: ").await;
    let start = install.stderr().split_whitespace().find(|word| word.starts_with("http://127.")).unwrap().to_owned();

    let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let page = browser.get(&start).send().await.unwrap().text().await.unwrap();
    let attribute = |name: &str| {
        let value = page.split_once(&format!(" {name}=\"")).unwrap().1.split('"').next().unwrap();
        value.replace("&quot;", "\"").replace("&amp;", "&")
    };
    let action = attribute("action");
    assert!(action.starts_with(&format!("{}/organizations/shop/settings/apps/new?", team.forge.url())), "{action}");
    let stray = format!("{}/created?code=other&state=other", start.rsplit_once('/').unwrap().0);
    assert_eq!(browser.get(stray).send().await.unwrap().status(), 400);
    let form =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("manifest", &attribute("value")).finish();
    let back = browser.post(action).body(form).send().await.unwrap().text().await.unwrap();
    assert!(back.contains("Go back to the terminal"), "{back}");

    let output = install.finish().await.exits(0);
    assert_eq!(output.value()["app_id"], APP_ID);
    assert!(!format!("{output:?}").contains("PRIVATE"), "the key goes only to the file");
    let (saved, settings) = (team.sandbox.path("app.toml"), team.sandbox.path("settings.toml"));
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&saved.metadata().unwrap()) & 0o777, 0o600);
    std::fs::write(&settings, [&settings, &saved].map(|path| std::fs::read_to_string(path).unwrap()).concat()).unwrap();

    team.serve().await;
    let pull = team.open().await;
    team.tell(&pull, Happening::Opened).await;
    assert!(team.wait_for_status(&pull, "a failure", |check| check.state == "failure").await.is_check);
}
