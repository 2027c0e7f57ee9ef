//! The review page in headless Chromium. A browser is slow to start, so each test runs several scenes in one.

mod access;
mod browser;
mod chromedriver;
mod finding;
mod gates;
mod guards;
mod hostile;
mod publishing;
mod site;
mod triage;
mod watching;

use browser::Browser;

#[tokio::test]
async fn reviews_are_watched_and_published() {
    let browser = Browser::start().await;
    watching::two_rounds_are_followed_to_their_verdicts(&browser).await;
    watching::a_review_is_cancelled(&browser).await;
    publishing::only_what_was_previewed_is_posted(&browser).await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn findings_are_found_and_triaged() {
    let browser = Browser::start().await;
    triage::by_mouse(&browser).await;
    triage::by_keyboard(&browser).await;
    finding::among_many(&browser).await;
    gates::differences_are_approved_one_by_one(&browser).await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn hostile_text_stays_text() {
    let browser = Browser::start().await;
    hostile::on_every_view(&browser).await;
    guards::the_local_page_wants_its_key_and_its_own_name(&browser).await;
}

#[tokio::test]
async fn a_fleets_page_lets_in_only_whom_it_should() {
    let (browser, service) = tokio::join!(Browser::start(), access::Service::start());
    service.a_token_signs_in_and_out(&browser).await;
    service.a_token_reaches_only_what_it_may(&browser).await;
    service.another_origin_can_do_nothing(&browser).await;
    service.a_revoked_token_is_signed_out(&browser).await;
    assert_eq!(browser.console_errors().await, [""; 0]);
    hostile::in_an_upload(&browser, &service.fleet).await;
    guards::a_coordinator_without_a_token_serves_no_other_site(&service.fleet).await;
}
