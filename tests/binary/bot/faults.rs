//! Each thing is posted once, whatever befalls the process that posts it.

use reviewfleet_test_support::forge_double::{Fault, Relay};
use reviewfleet_test_support::servers::{RabbitMq, Redis};

use super::host::WRITER;
use super::project::{Project, new_address};
use super::pull::assert_says;
use crate::harness::changes::{BLOCKS, CLEAN, HOLDS};

#[tokio::test]
async fn a_bot_that_is_killed_while_it_posts_does_only_the_rest_when_it_is_back() {
    let shop = Project::new(&[]).await;
    shop.install(&[]).await;
    let (relay, mut has_posted) = (Relay::start(shop.host.gitea()).await, false);
    // Gitea takes the findings, but the bot never learns of that.
    relay.script(move |request| {
        let posts_findings = request.method == "POST" && request.path.ends_with("/reviews");
        let fault = if has_posted { Some(Fault::Hang) } else { posts_findings.then_some(Fault::LoseReply) };
        has_posted |= posts_findings;
        fault
    });
    let bot = shop.start("serve", &[("FORGES__OWN__API_URL", &relay.api_url())]).await;
    let pull = shop.open(&[("cart.py", HOLDS), ("reset.py", BLOCKS)]).await;
    pull.thread("reset.py", 1).await;
    bot.kill().await;
    assert_eq!(pull.summaries().await, []);

    let calls = shop.sandbox.calls();
    let _bot = shop.start("serve", &[]).await;
    pull.verdict_becomes("Block").await;
    assert_says(&pull.status().await, "failure Block");
    assert_eq!(pull.commented_files().await, ["cart.py", "reset.py"]);
    assert_eq!(shop.sandbox.calls(), calls);
}

#[tokio::test]
async fn two_coordinators_that_both_get_every_event_post_each_thing_once() {
    let (shop, redis, rabbitmq) = tokio::join!(Project::new(&[]), Redis::start(), RabbitMq::start());
    let (redis_url, amqp_url, other_address) = (redis.url(), rabbitmq.url(), new_address());
    let (shared, other_folder) = ([("REDIS_URL", &*redis_url), ("AMQP_URL", &amqp_url)], shop.sandbox.path("other"));
    let other = [shared, [("LISTEN", &other_address), ("STATE_DIR", other_folder.to_str().unwrap())]].concat();
    shop.install(&[]).await;
    shop.install(&[("PUBLIC_URL", &format!("http://{other_address}"))]).await;
    let _services = tokio::join!(
        shop.start("coordinator", &shared),
        shop.start("coordinator", &other),
        shop.start("merger", &shared),
        shop.start("worker", &shared),
    );

    let pull = shop.open(&[("cart.py", HOLDS), ("reset.py", BLOCKS)]).await;
    pull.verdict_becomes("Block").await;
    pull.reply(WRITER, "cart.py", "/reviewfleet dismiss It is never empty").await;
    pull.push(&[("reset.py", CLEAN)]);
    pull.verdict_becomes("Ship").await;
    pull.visited().await;
    assert_eq!(pull.commented_files().await, ["cart.py", "reset.py"]);
    assert_eq!((pull.summaries().await.len(), pull.answers().await.len()), (1, 2));
    assert_eq!(shop.audited().await, ["writer via the bot dismiss"]);
    assert_eq!(shop.sandbox.calls_paid_twice(), 0);
}
