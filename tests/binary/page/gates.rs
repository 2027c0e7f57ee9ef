//! Approving breaking changes of an API, and changed snapshot images.

use super::Browser;
use super::site::{LocalPage, VERDICT, assert_is_read_only_and_loads_nothing, saved};
use crate::harness::Sandbox;

const ORDER: &str = "syntax = \"proto3\";\nmessage Order {\n  int64 total = 1;\n  bool paid = 2;\n}\n";
/// Before and after. Both are wider than a phone.
const WIDTHS: [u32; 2] = [400, 480];

pub async fn differences_are_approved_one_by_one(browser: &Browser) {
    let sandbox = Sandbox::new().await;
    let paint = |width| image::GrayImage::new(width, 40).save(sandbox.repo.root.join("cart.snap.png")).unwrap();
    sandbox.repo.git("switch main");
    paint(WIDTHS[0]);
    sandbox.repo.commit_to_base(&[("order.proto", ORDER), (".reviewfleet.toml", "visual.include = ['*.snap.png']\n")]);
    paint(WIDTHS[1]);
    sandbox.repo.commit(&[("order.proto", ORDER.replace("int64", "string").replace("  bool paid = 2;\n", ""))]);
    let report = sandbox.json("review").await.report(1);
    let page = LocalPage::open(browser, sandbox.bare("ui")).await;

    browser.open(&saved(&sandbox, report.id()).await).await;
    both_images_load(browser).await;
    assert_is_read_only_and_loads_nothing(browser).await;
    browser.open(&page.review(report.id())).await;
    both_images_load(browser).await;

    let steps = [
        ("api_contract", "No client reads it", 2, "block"),
        ("visual", "The cart is wider", 1, "block"),
        ("api_contract", "Nobody has paid yet", 0, "ship"),
    ];
    for (axis, reason, left, verdict) in steps {
        let difference = format!("#gate-{axis} .difference:has(.asks)");
        browser.press(&difference, "Approve…").await;
        browser.fill(&format!("{difference} [name=reason]"), reason).await;
        browser.press(&difference, "Approve").await;
        browser.sees(&format!("#gate-{axis} .difference"), reason).await;
        assert_eq!(browser.count(".difference:has(.asks)").await, left);
        assert_eq!(browser.texts(VERDICT).await, [verdict]);
        sandbox.json(&format!("show {}", report.id())).await.exits((left > 0).into()).prints(reason);
    }
}

async fn both_images_load(browser: &Browser) {
    browser.eval("document.querySelector('.pictures').scrollIntoView()").await;
    browser.wait_until("[...document.images].every((image) => image.complete)").await;
    assert_eq!(browser.each(".pictures img", "naturalWidth").await, WIDTHS.map(|width| width.to_string()));
    browser.assert_adapts().await;
}
