//! What another site, or another user of the machine, could ask of a page on loopback.

use axum::Router;
use axum::response::Html;
use reqwest::header::{CONTENT_TYPE, COOKIE, HOST, SET_COOKIE};
use reviewfleet_test_support::servers::free_port;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::Browser;
use super::site::{LocalPage, http};
use crate::harness::Sandbox;
use crate::harness::changes::{HOLDS, patch};
use crate::harness::fleet::Fleet;

/// Only ever sent as a header. It stands for a name that its owner has pointed at loopback.
const FOREIGN_HOST: &str = "rebound.invalid";

/// Cookies know no ports, so the browser sends them with this form.
pub async fn post_from_another_origin(browser: &Browser, action: &str) {
    let fields = "<input name=action value=dismiss><input name=reason value=Forged><button>Send</button>";
    let form = Html(format!("<form method=post action='{action}'>{fields}</form>"));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let site = axum::serve(listener, Router::new().fallback(async move || form));
    let _server = AbortOnDropHandle::new(tokio::spawn(site.into_future()));
    browser.open(&url).await;
    browser.press("form", "Send").await;
    browser.sees("body", "did not come from this site").await;
}

pub async fn the_local_page_wants_its_key_and_its_own_name(browser: &Browser) {
    let sandbox = Sandbox::new().await;
    sandbox.repo.commit(&[("cart.py", HOLDS)]);
    let report = sandbox.json("review").await.report(1);
    let page = LocalPage::open(browser, sandbox.bare("ui")).await;
    assert_eq!(browser.url().await, format!("{}/", page.origin), "the key leaves the address bar");
    let review = page.review(report.id());
    let dismiss = format!("{review}/triage?finding={}", report.finding_in("cart.py"));
    post_from_another_origin(browser, &dismiss).await;

    let client = http().build().unwrap();
    let welcome = client.get(&page.url_with_key).send().await.unwrap();
    let cookie = welcome.headers()[SET_COOKIE].to_str().unwrap().split(';').next().unwrap();
    let foreign = page.origin.replace("http://127.0.0.1", FOREIGN_HOST);
    let own_form = client.post(&dismiss).header("origin", &page.origin).body("action=dismiss&reason=Forged");
    let cases = [
        (client.get(&review).header(COOKIE, cookie), 200),
        (client.get(&review), 403),
        (client.get(format!("{review}/live")), 403),
        (client.get(format!("{review}?key=")), 403),
        (client.get(&review).header(COOKIE, format!("{cookie}0")), 403),
        (own_form.header(CONTENT_TYPE, "application/x-www-form-urlencoded"), 403),
        (client.get(&review).header(COOKIE, cookie).header(HOST, &foreign), 421),
        (client.get(&page.url_with_key).header(HOST, &foreign), 421),
    ];
    for (at, (request, status)) in cases.into_iter().enumerate() {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status, "case {at}");
        assert!(response.headers()["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'"));
    }
    assert_eq!(sandbox.json(&format!("show {}", report.id())).await.report(1).findings(), report.findings());
}

pub async fn a_coordinator_without_a_token_serves_no_other_site(fleet: &Fleet) {
    let address = format!("127.0.0.1:{}", free_port());
    let mut coordinator = (fleet.sandbox.run("coordinator"))
        .env("REVIEWFLEET_REDIS_URL", fleet.redis.url())
        .env("REVIEWFLEET_AMQP_URL", fleet.rabbitmq.url())
        .env("REVIEWFLEET_LISTEN", &address)
        .env("REVIEWFLEET_HTTP_LISTEN", "127.0.0.1:0")
        .start();
    coordinator.wait_for_stderr("has started").await;
    let (origin, client) = (format!("http://{address}"), http().build().unwrap());
    assert_eq!(client.get(&origin).send().await.unwrap().status(), 200);
    assert_eq!(client.get(&origin).header(HOST, FOREIGN_HOST).send().await.unwrap().status(), 421);

    let list = format!("list --server {origin} --format json");
    let reviews = async || fleet.sandbox.bare(&list).await.report(0).rows("reviews", &["id"]).len();
    let (before, http2) = (reviews().await, http().http2_prior_knowledge().build().unwrap());
    let submit = |client: &reqwest::Client, kind| {
        let url = format!("{origin}/reviewfleet.v1.ReviewService/SubmitReview");
        client.post(url).header(CONTENT_TYPE, kind).body(framed_submission())
    };
    let cases = [
        (submit(&client, "text/plain").header("sec-fetch-site", "cross-site"), 403),
        (submit(&http2, "text/plain").header("sec-fetch-site", "cross-site"), 403),
        (submit(&client, "application/grpc").header("sec-fetch-site", "same-origin").header(HOST, FOREIGN_HOST), 421),
    ];
    for (at, (request, status)) in cases.into_iter().enumerate() {
        assert_eq!(request.send().await.unwrap().status(), status, "case {at}");
    }
    assert_eq!(reviews().await, before);
    // The same bytes are taken from a real client.
    submit(&http2, "application/grpc").send().await.unwrap().bytes().await.unwrap();
    assert_eq!(reviews().await, before + 1);
}

/// A gRPC frame with a patch, which is the first field of the request's first field.
fn framed_submission() -> Vec<u8> {
    let first_field = |bytes: &[u8]| [&[0x0a, i8::try_from(bytes.len()).unwrap().cast_unsigned()], bytes].concat();
    let message = first_field(&first_field(patch(&[("forged.py", "x = 1\n")]).as_bytes()));
    [&[0][..], &u32::try_from(message.len()).unwrap().to_be_bytes(), &message].concat()
}
