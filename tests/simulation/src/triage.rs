//! Triage, and the memory of dismissals.

use reviewfleet_api::v1::{self, TriageAction};
use reviewfleet_domain::report::Verdict;
use reviewfleet_domain::status::Status;
use reviewfleet_domain::{ErrorKind, Result};

use crate::change::{LIGHT, change, on_branch, pushed};
use crate::fleet::Sim;

const REASON: &str = "Carts are never empty here";

impl Sim {
    async fn triage(&self, review: &str, finding: &str, action: TriageAction, reason: &str) -> Result<()> {
        let (review_id, finding_id, reason) = (review.into(), finding.into(), reason.into());
        let request = v1::TriageFindingRequest { review_id, finding_id, action: action.into(), reason };
        self.call(|mut stub| async move { stub.triage_finding(request).await }).await.map(drop)
    }

    async fn dismissals(&self) -> Vec<String> {
        let request = v1::ListDismissalsRequest { repository: "example.test/shop".into() };
        let listed = self.call(|mut stub| async move { stub.list_dismissals(request).await }).await.unwrap();
        listed.into_inner().dismissals.into_iter().map(|dismissal| dismissal.id).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_dismissal_is_recorded_once_holds_for_its_change_and_can_be_reopened() {
    let sim = Sim::usual();
    let first = sim.review(&change(LIGHT, &["shop/bug.py"])).await;
    let (id, steps) = (&first.findings[0].id, first.findings[0].history.len());
    assert_eq!(sim.triage(&first.id, id, TriageAction::Dismiss, " ").await.unwrap_err().kind, ErrorKind::Input);

    sim.world().odds.lost_reply = 1.0;
    assert!(sim.triage(&first.id, id, TriageAction::Dismiss, REASON).await.unwrap_err().retryable);
    sim.world().odds.lost_reply = 0.0;
    sim.triage(&first.id, id, TriageAction::Dismiss, REASON).await.unwrap();
    let dismissed = sim.report(&first.id).await;
    assert_eq!((dismissed.verdict, dismissed.findings[0].history.len()), (Verdict::Ship, steps + 1));

    let second = sim.review(&pushed(2, change(LIGHT, &["cart/code.py", "shop/bug.py"]))).await;
    assert_eq!(
        (second.verdict, &second.findings[0].id, second.findings[0].status),
        (Verdict::Ship, id, Status::Dismissed)
    );
    sim.triage(&second.id, id, TriageAction::Reopen, "").await.unwrap();
    assert_eq!((sim.report(&second.id).await.verdict, sim.dismissals().await), (Verdict::Hold, Vec::new()));
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn two_people_who_triage_at_once_are_both_heard() {
    let sim = Sim::usual();
    let report = sim.review(&change(LIGHT, &["cart/bug.py", "shop/bug.py"])).await;
    let dismiss = |at: usize| sim.triage(&report.id, &report.findings[at].id, TriageAction::Dismiss, REASON);
    futures::try_join!(dismiss(0), dismiss(1)).unwrap();
    assert_eq!((sim.report(&report.id).await.verdict, sim.dismissals().await.len()), (Verdict::Ship, 2));
}

#[tokio::test(start_paused = true)]
async fn other_changes_are_told_of_a_dismissal_until_it_is_forgotten() {
    let sim = Sim::usual();
    let first = sim.review(&change(LIGHT, &["shop/bug.py"])).await;
    let id = first.findings[0].id.clone();
    sim.triage(&first.id, &id, TriageAction::Dismiss, REASON).await.unwrap();
    assert_eq!(sim.dismissals().await, [id.as_str()]);

    let was_told = |path| sim.count(|call| call.reads(path) && call.prompt.contains(REASON)) > 0;
    let other = sim.review(&on_branch("other", change(LIGHT, &["shop/bug2.py"]))).await;
    assert_eq!((was_told("shop/bug2.py"), other.verdict), (true, Verdict::Hold));

    let request = v1::ForgetDismissalRequest { repository: "example.test/shop".into(), finding_id: id };
    sim.call(|mut stub| async move { stub.forget_dismissal(request).await }).await.unwrap();
    assert!(sim.review(&on_branch("third", change(LIGHT, &["shop/bug3.py"]))).await.complete);
    assert!(!was_told("shop/bug3.py"));
    assert_eq!(sim.report(&first.id).await.verdict, Verdict::Ship);
}
