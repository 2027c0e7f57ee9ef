//! Has the model answer the replies in the threads of findings.

use std::time::Duration;

use reviewfleet_api::v1;
use reviewfleet_domain::{ErrorKind, Result};
use reviewfleet_forge::Message;
use reviewfleet_report::markdown;
use reviewfleet_state::OpenQuestion;

use crate::next_step::RECHECK;
use crate::reviews::reply_of;
use crate::visit::Visit;

const MAX_MESSAGES_SHOWN: usize = 30;
const FOOTER: &str = "_An automated answer. To set the finding aside, reply `/reviewfleet dismiss REASON`._";

impl Visit<'_> {
    pub async fn take_question(&mut self, message: &Message) -> Result<()> {
        let (taken, most) = (self.followed.questions_taken, self.policy.max_answers);
        if taken < most {
            self.followed.questions.push(OpenQuestion { message: message.id.clone(), review: None });
        } else if taken == most && most > 0 {
            let limit =
                "I have given as many answers as one pull request gets, and will give no more. Commands still work.";
            self.pull.answer(message, limit).await?;
        }
        self.followed.questions_taken = taken.saturating_add(1);
        Ok(())
    }

    /// One is answered at a time. Returns when to look again, if one is still open.
    pub async fn answer_questions(&mut self, messages: &[Message]) -> Result<Option<Duration>> {
        while let Some(OpenQuestion { message: id, review }) = self.followed.questions.first().cloned() {
            // A reply that has been deleted needs no answer.
            if let Some(at) = messages.iter().position(|message| message.id == id) {
                let Some(answer) = self.ask_model(review, &messages[..=at]).await? else { return Ok(Some(RECHECK)) };
                self.pull.answer(&messages[at], &answer).await?;
            }
            self.followed.questions.remove(0);
            self.save().await?;
        }
        Ok(None)
    }

    /// The Markdown that answers the last of the messages. `None` while it is not ready.
    async fn ask_model(&mut self, asked_of: Option<String>, messages: &[Message]) -> Result<Option<String>> {
        let Some(question) = messages.last() else { return Ok(None) };
        let review_id = match (asked_of, &self.review) {
            (Some(id), _) => id,
            (None, Some(review)) if review.state.is_running() => return Ok(None),
            (None, Some(review)) => review.id.clone(),
            (None, None) => {
                return Ok(Some("The review has expired. Comment `/reviewfleet review` for a new one.".to_owned()));
            }
        };
        self.followed.questions[0].review = Some(review_id.clone());
        self.save().await?;

        let in_thread =
            messages.iter().rev().filter(|message| message.thread == question.thread).take(MAX_MESSAGES_SHOWN);
        let mut thread: Vec<_> =
            in_thread.map(|it| v1::ThreadMessage { text: it.text.clone(), is_ours: it.is_ours }).collect();
        thread.reverse();
        let request = v1::AskAboutFindingRequest {
            review_id,
            finding_id: question.findings.first().cloned().unwrap_or_default(),
            thread,
            question_id: question.id.clone(),
        };
        let mut reviews = self.bot.reviews(&self.pull, Some(&question.author.name))?;
        let why_not = match reply_of(reviews.stub.ask_about_finding(request).await) {
            Ok(reply) if !reply.is_done => return Ok(None),
            Ok(reply) if !reply.answer.trim().is_empty() => {
                return Ok(Some(format!("{}\n\n{FOOTER}", markdown::prose(&reply.answer))));
            }
            Ok(reply) => match reply.stop.map(|stop| stop.cause()) {
                Some(v1::StopCause::CostCap | v1::StopCause::TokenCap) => "the budget is used up",
                _ => "the model gave no answer",
            },
            Err(error) if error.kind == ErrorKind::NotFound => "the latest review no longer has this finding",
            Err(error) if error.kind == ErrorKind::Input => "the review is incomplete",
            Err(error) => return Err(error),
        };
        Ok(Some(format!("I cannot answer, because {why_not}.")))
    }
}
