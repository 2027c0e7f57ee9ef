//! The review page in headless Chromium.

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

/// Makes a test of each function, with a browser of its own that must log no error.
macro_rules! in_a_browser {
    ($($file:ident::$test:ident),* $(,)?) => {$(
        #[tokio::test]
        async fn $test() {
            let browser = Browser::start().await;
            $file::$test(&browser).await;
            assert_eq!(browser.console_errors().await, [""; 0]);
        }
    )*};
}

in_a_browser!(
    watching::two_rounds_are_followed_to_their_verdicts,
    watching::a_review_is_cancelled,
    publishing::only_what_was_previewed_is_posted,
    triage::findings_are_triaged_by_mouse,
    triage::findings_are_triaged_by_keyboard,
    finding::one_finding_is_found_among_many,
    gates::differences_are_approved_one_by_one,
);

#[tokio::test]
async fn hostile_text_stays_text() {
    hostile::on_every_view(&Browser::start().await).await;
}

#[tokio::test]
async fn the_local_page_wants_its_key_and_its_own_name() {
    guards::the_local_page_wants_its_key_and_its_own_name(&Browser::start().await).await;
}

/// The steps share a fleet and a browser's cookies, and a token that one of them revokes stays revoked.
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
