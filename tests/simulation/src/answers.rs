//! What the answers to replies cost, and who can see them.

use futures::future::join_all;
use reviewfleet_api::v1::{self, AskAboutFindingResponse, Submission};
use reviewfleet_domain::report::Report;
use reviewfleet_domain::{ErrorKind, Result};
use tokio::time::sleep;

use crate::change::{LIGHT, change, on_branch, paths};
use crate::client::insist;
use crate::faults::Fault;
use crate::fleet::{SECOND, Setup, Sim};
use crate::provider::{Act, Call};
use crate::tenants::{fleet, listed, usage};

const ANSWER: &str = "An empty cart has no count.";

fn buggy() -> Submission {
    change(LIGHT, &["bug/code.py"])
}

fn is_answer(call: &Call) -> bool {
    call.pass == "answer"
}

fn request(review: &Report, reply: &str) -> v1::AskAboutFindingRequest {
    v1::AskAboutFindingRequest {
        review_id: review.id.clone(),
        finding_id: review.findings[0].id.clone(),
        thread: vec![v1::ThreadMessage { text: reply.into(), is_ours: false }],
        question_id: String::new(),
    }
}

impl Sim {
    async fn try_ask(&self, review: &Report, reply: &str) -> Result<AskAboutFindingResponse> {
        let request = request(review, reply);
        Ok(self.call(|mut stub| async move { stub.ask_about_finding(request).await }).await?.into_inner())
    }

    /// Asks until the answer is done, as the bot does.
    async fn ask(&self, review: &Report, reply: &str) -> AskAboutFindingResponse {
        for _ in 0..600 {
            let response = insist(|| self.try_ask(review, reply)).await;
            if response.is_done {
                return response;
            }
            sleep(SECOND).await;
        }
        panic!("the answer is never done");
    }
}

/// Some were answered, and a cap stopped all the others.
#[track_caller]
fn assert_capped(responses: &[AskAboutFindingResponse], cap: &str) {
    let (answered, stopped): (Vec<_>, Vec<_>) = responses.iter().partition(|response| response.answer == ANSWER);
    assert!(answered.len() >= 2 && !stopped.is_empty(), "{responses:?}");
    for stop in stopped.iter().map(|response| response.stop.as_ref().unwrap()) {
        assert!(stop.cause() == v1::StopCause::CostCap && stop.message.contains(cap), "{stop:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_question_is_paid_for_once_however_often_it_is_asked() {
    let sim = Sim::usual();
    let review = sim.review(&buggy()).await;
    let mut responses = join_all([0; 4].map(|_| sim.ask(&review, "Why?"))).await;
    responses.push(sim.ask(&review, "Why?").await);
    assert!(responses.iter().all(|response| response.answer == ANSWER && response.stop.is_none()), "{responses:?}");
    assert_eq!(sim.count(is_answer), 1);

    assert_eq!((sim.ask(&review, "How?").await.answer.as_str(), sim.count(is_answer)), (ANSWER, 2));
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn a_question_with_an_id_is_not_paid_for_again_when_its_text_is_edited() {
    let sim = Sim::usual();
    let review = sim.review(&buggy()).await;
    for reply in ["Why?", "Why so?"] {
        let request = v1::AskAboutFindingRequest { question_id: "comment 7".into(), ..request(&review, reply) };
        sim.call(|mut stub| async move { stub.ask_about_finding(request).await }).await.unwrap();
        sleep(60 * SECOND).await;
    }
    assert_eq!(sim.count(is_answer), 1);
}

#[tokio::test(start_paused = true)]
async fn answers_stay_within_what_the_review_has_left_of_its_cap() {
    let sim = Sim::usual();
    let review = sim.review(&Submission { max_cost: Some(0.5), ..buggy() }).await;
    sim.script(|_| Act::Splurge);
    let replies = paths("Why ", 10);
    assert_capped(&join_all(replies.iter().map(|reply| sim.ask(&review, reply))).await, "cap");
    assert!((0.35..=0.5).contains(&sim.bill().cost.dollars()), "{:?}", sim.bill());
    sim.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn answers_to_several_reviews_stay_within_the_daily_cap() {
    let (shop, _) = fleet(Setup::default(), "daily_cost = 0.6");
    let reviews = [shop.review(&buggy()).await, shop.review(&on_branch("b", change(LIGHT, &["bug/b.py"]))).await];
    shop.script(|_| Act::Splurge);
    let replies = paths("Why ", 10);
    let asked = replies.iter().zip(reviews.iter().cycle()).map(|(reply, review)| shop.ask(review, reply));
    assert_capped(&join_all(asked).await, "daily cap of $0.60");
    let (billed, counted) = (shop.bill().cost.dollars(), usage(&shop).await.unwrap()[0].days[0].cost_usd);
    assert!(billed <= 0.6 && (billed - counted).abs() < 1e-9, "{billed} billed, {counted} counted");
    shop.assert_clean();
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_in_no_list_and_leaves_its_review_as_it_was() {
    let (shop, _) = fleet(Setup::default(), "");
    let review = shop.review(&buggy()).await;
    assert!(!shop.try_ask(&review, "Why?").await.unwrap().is_done);
    assert_eq!(listed(&shop).await, [review.id.as_str()]);
    shop.ask(&review, "Why?").await;
    assert_eq!(listed(&shop).await, [review.id.as_str()]);
    assert_eq!(usage(&shop).await.unwrap()[0].days[0].reviews, 1);
    assert_eq!(shop.review(&buggy()).await, review);
}

#[tokio::test(start_paused = true)]
async fn neither_a_reader_nor_another_tenant_can_buy_an_answer() {
    let (shop, bank) = fleet(Setup::default(), "");
    let review = shop.review(&buggy()).await;
    for (caller, kind) in [(shop.with_token("shop-read"), ErrorKind::Permission), (bank, ErrorKind::NotFound)] {
        assert_eq!(caller.try_ask(&review, "Why?").await.unwrap_err().kind, kind);
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_dies_in_an_answer_loses_only_the_call_in_flight() {
    let sim = Sim::usual();
    let review = sim.review(&buggy()).await;
    let mut acts = [Act::Say("Let me see."), Act::KillWorker].into_iter();
    sim.script(move |_| acts.next().unwrap_or(Act::Answer));
    assert_eq!(sim.ask(&review, "Why?").await.answer, ANSWER);
    let reminded = sim.count(|call| is_answer(call) && call.prompt.contains("Your last answer"));
    assert_eq!((sim.count(is_answer), reminded, sim.leftovers()), (3, 2, Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn crashes_all_through_an_answer_pay_again_only_for_a_call_in_flight() {
    for step in (1..).step_by(7) {
        let sim = Sim::start(Setup { latency: SECOND / 10, ..Setup::default() });
        let review = sim.review(&buggy()).await;
        let at = sim.world().steps + step;
        sim.world().schedule.insert(at, Fault::Kill);
        assert_eq!(sim.ask(&review, "Why?").await.answer, ANSWER, "step {step}");
        let (forfeited, has_struck) = {
            let world = sim.world();
            (world.forfeited, world.schedule.is_empty())
        };
        assert!(sim.repeats() <= forfeited, "step {step}");
        if !has_struck {
            assert!(step > 20, "an answer has more steps than {step}");
            break;
        }
    }
}
