//! The page as `reviewfleet ui` serves it and as `--format html` saves it.

use super::Browser;
use crate::harness::{Run, Running, Sandbox};

pub const VERDICT: &str = ".decision .verdict";

pub struct LocalPage {
    /// As it was printed, with the key.
    pub url_with_key: String,
    pub origin: String,
    _process: Running,
}

impl LocalPage {
    /// Leaves the browser on the list of reviews.
    pub async fn open(browser: &Browser, ui: Run) -> Self {
        let mut process = ui.start();
        let url_with_key = process.first_line().await;
        browser.open(&url_with_key).await;
        browser.sees("h1", "Reviews").await;
        Self { origin: url_with_key.split_once("/?").unwrap().0.to_owned(), url_with_key, _process: process }
    }

    pub fn review(&self, id: &str) -> String {
        format!("{}/reviews/{id}", self.origin)
    }
}

/// Saves a review as one file, and returns its URL.
pub async fn saved(sandbox: &Sandbox, id: &str) -> String {
    let (output, path) = (sandbox.run(&format!("show {id} --format html")).await, sandbox.path("review.html"));
    assert_ne!(output.code, Some(2), "{output:?}");
    std::fs::write(&path, output.stdout).unwrap();
    format!("file://{}", path.display())
}

pub async fn assert_is_read_only_and_loads_nothing(browser: &Browser) {
    let outward =
        "form[method], form[action], button, [src]:not([src^='data:']), link:not([href^='data:']), a[href^='/']";
    let found = browser.eval(&format!("[...document.querySelectorAll({outward:?})].map((one) => one.outerHTML)")).await;
    let loaded = browser.eval("performance.getEntriesByType('resource').map((one) => one.name)").await;
    assert_eq!([found, loaded], [serde_json::json!([]), serde_json::json!([])]);
}

pub fn card(finding: &str) -> String {
    format!("#f-{finding}")
}

pub fn http() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none())
}
