//! Reading what people say, and answering it.

use reviewfleet_domain::report::Verdict::Block;
use reviewfleet_forge::{Message, Role};
use reviewfleet_test_support::forge_double::{Fault, State, User};

use crate::fixture::{Fixture, is_write, refusal};
use crate::host::Host;

/// Returns the author's reply on line 4, and then a comment on no line.
async fn talk(forge: &dyn Host) -> (Fixture<'_>, [Message; 2]) {
    let fixture = Fixture::new(forge).await;
    fixture.publish(&fixture.report(1, Block, &["log(user)", "send(total)"])).await;
    forge.author_replies(&fixture.pull, 4, "Why?").await;
    forge.author_says(&fixture.pull, "Try /reviewfleet help").await;
    let messages = fixture.request.conversation().await.unwrap().try_into().unwrap();
    (fixture, messages)
}

pub async fn the_conversation_has_what_people_said_and_where(forge: &dyn Host) {
    let (fixture, [reply, comment]) = talk(forge).await;
    assert_eq!((&*reply.text, &reply.findings[..]), ("Why?", &["send(total)".to_owned()][..]));
    assert_eq!((&*comment.text, &*comment.thread, comment.findings.len()), ("Try /reviewfleet help", "", 0));
    for message in [&reply, &comment] {
        assert_eq!(message.author.name, User::Author.name());
        assert!(message.created_ms > 0 && !message.is_ours && !message.is_edited, "{message:?}");
    }
    assert_eq!(fixture.request.is_bot(&reply.author).await, Ok(false));
    assert_eq!(fixture.request.role_of(&reply.author).await, Ok(Role::Maintainer));
}

pub async fn a_message_is_answered_exactly_once(forge: &dyn Host) {
    let (fixture, messages) = talk(forge).await;
    for (message, answer, line) in [(&messages[0], "In the thread", 4), (&messages[1], "Below", 0)] {
        for fault in [Fault::LoseRequest, Fault::LoseReply] {
            fixture.fail_once(is_write, 0, fault);
            assert!(fixture.request.answer(message, answer).await.unwrap_err().retryable);
        }
        fixture.request.answer(message, answer).await.unwrap();
        assert_eq!(fixture.lines_with(answer).await, [line]);
        let conversation = fixture.request.conversation().await.unwrap();
        let ours = conversation.iter().find(|message| message.text.starts_with(answer)).unwrap();
        assert_eq!((ours.is_ours, &ours.thread, &ours.findings), (true, &message.thread, &message.findings));
    }
    assert_eq!(fixture.count(State::RequestsChanges).await, 1, "an answer leaves the decision alone");
}

pub async fn an_answer_that_its_thread_refuses_goes_below(forge: &dyn Host) {
    let (fixture, [reply, _]) = talk(forge).await;
    fixture.fail_once(is_write, 0, refusal(422, "The line is gone"));
    for _ in 0..2 {
        fixture.request.answer(&reply, "Because of this").await.unwrap();
    }
    assert_eq!(fixture.lines_with("Because of this").await, [0]);
}

pub async fn a_message_gets_one_thumb(forge: &dyn Host) {
    let (fixture, [_, comment]) = talk(forge).await;
    for _ in 0..2 {
        fixture.request.acknowledge(&comment).await.unwrap();
    }
    assert_eq!(forge.with_thumbs(&fixture.pull).await, [comment.text]);
}
