//! Puts findings before a verifier that tries to refute them.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use minijinja::context;
use reviewfleet_diff::{FileDiff, Lines};
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::job::Chunk;
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::partial::{Fix, Partial};
use reviewfleet_domain::status::{Confirmation, Move};
use reviewfleet_domain::{json, text};

use super::asking::NoAnswer;
use super::{Ask, lookups};
use crate::answer::{self, Ruling, Shape};
use crate::prompt::{self, Prompt};

const BATCH: usize = 8;
/// Anything shorter is found in any code.
const MIN_EVIDENCE_CHARS: usize = 4;

pub struct Verifier<'a> {
    pub model: &'a ModelSpec,
    pub intent: &'a str,
    pub code: &'a [&'a FileDiff],
    /// For its rules and its related code.
    pub chunk: &'a Chunk,
    /// The findings were made on an earlier version of the code.
    pub earlier: bool,
}

enum Outcome {
    Ruled(Ruling),
    Failed(String),
    Halted,
}

impl Verifier<'_> {
    pub async fn verify(&self, ask: &dyn Ask, findings: Vec<&mut Finding>, partial: &mut Partial) {
        let rulings = self.rulings(ask, &findings.iter().map(|finding| &**finding).collect::<Vec<_>>(), partial).await;
        for (finding, ruling) in findings.into_iter().zip(rulings) {
            let moved = match &ruling {
                Some(ruling) if ruling.confirmed => Confirmation::by_verifier(finding).record(&ruling.evidence).is_ok(),
                Some(ruling) if ruling.evidence_in.is_some() => {
                    finding.standing.make(Move::Refute, &evidence(ruling)).is_ok()
                }
                _ => false,
            };
            match ruling {
                Some(Ruling { confidence: Some(confidence), .. }) if moved => {
                    for opinion in std::iter::once(&mut finding.opinion).chain(&mut finding.seconds) {
                        opinion.confidence = confidence;
                    }
                }
                Some(_) if moved => {}
                Some(_) => finding.notes.push("The verifier doubted it, but quoted no code against it.".into()),
                None => finding.notes.push("It has not been verified.".into()),
            }
        }
    }

    /// Records those of the earlier findings that the code now refutes.
    pub async fn recheck(&self, ask: &dyn Ask, earlier: &[&(String, Finding)], partial: &mut Partial) {
        let rulings = self.rulings(ask, &earlier.iter().map(|(_, finding)| finding).collect::<Vec<_>>(), partial).await;
        for ((id, _), ruling) in earlier.iter().zip(rulings) {
            if let Some((ruling, path)) = ruling.as_ref().and_then(|ruling| Some((ruling, ruling.evidence_in.clone()?)))
            {
                partial.fixed.insert(id.clone(), Fix { path, quote: ruling.quote.clone(), why: evidence(ruling) });
            }
        }
    }

    /// A refutation counts only if its quote is real code.
    fn checked(&self, mut ruling: Ruling, looked_up: &[FileDiff]) -> Ruling {
        let mut code =
            self.code.iter().copied().chain(self.chunk.context.iter().map(|context| &context.code)).chain(looked_up);
        if !ruling.confirmed && ruling.quote.chars().filter(|c| !c.is_whitespace()).count() >= MIN_EVIDENCE_CHARS {
            ruling.evidence_in =
                code.find(|file| Lines::of(file).find(&ruling.quote, None).is_some()).map(|file| file.path.clone());
        }
        ruling
    }

    async fn rulings(&self, ask: &dyn Ask, findings: &[&Finding], partial: &mut Partial) -> Vec<Option<Ruling>> {
        let batches = self.batches(findings).into_iter().map(|batch| self.rule(ask, batch, self.code.to_vec()));
        let (mut rulings, mut failures) = (Vec::new(), Vec::new());
        for outcome in join_all(batches).await.into_iter().flatten() {
            rulings.push(match outcome {
                Outcome::Ruled(ruling) => Some(ruling),
                Outcome::Failed(why) => {
                    failures.push(why);
                    None
                }
                Outcome::Halted => {
                    partial.halted = true;
                    None
                }
            });
        }
        if let Some(why) = failures.first() {
            let count = text::counted(failures.len(), "finding");
            partial.note("verification", format!("{count} near {} went unverified: {why}.", findings[0].path));
            partial.degraded = true;
        }
        rulings
    }

    /// Each batch is as large as fits beside the code.
    fn batches<'f>(&self, mut findings: &'f [&'f Finding]) -> Vec<&'f [&'f Finding]> {
        let mut batches = Vec::new();
        while !findings.is_empty() {
            let fits = |&size: &usize| self.prompt(&findings[..size], self.code).bytes() <= prompt::room(self.model);
            let (batch, rest) = findings.split_at((2..=findings.len().min(BATCH)).rev().find(fits).unwrap_or(1));
            batches.push(batch);
            findings = rest;
        }
        batches
    }

    /// A batch that proves too big is halved, and then shown only the files that it is about.
    fn rule<'a>(
        &'a self,
        ask: &'a dyn Ask,
        batch: &'a [&Finding],
        code: Vec<&'a FileDiff>,
    ) -> BoxFuture<'a, Vec<Outcome>> {
        async move {
            let prompt = self.prompt(batch, &code);
            let own_code = |batch: &[&Finding]| -> Vec<&FileDiff> {
                let is_own = |file: &&FileDiff| batch.iter().any(|finding| finding.path == file.path);
                let own: Vec<&FileDiff> = code.iter().copied().filter(is_own).collect();
                if own.is_empty() { code.clone() } else { own }
            };
            let can_shrink = batch.len() > 1 || own_code(batch).len() < code.len();
            match lookups::ask_with_lookups(ask, &prompt, None, !can_shrink).await {
                Ok((answer, looked_up)) => {
                    let mut rulings: Vec<Ruling> =
                        json::items(&answer.value["rulings"]).filter_map(answer::ruling).collect();
                    let outcome = |candidate| match rulings.iter().position(|ruling| ruling.candidate == candidate) {
                        Some(at) => Outcome::Ruled(self.checked(rulings.remove(at), &looked_up)),
                        None => {
                            ask.discard(&answer.prompt);
                            Outcome::Failed("the verifier gave no ruling".into())
                        }
                    };
                    (0..batch.len()).map(outcome).collect()
                }
                Err(NoAnswer::TooBig { .. }) if can_shrink => {
                    let halves = batch.chunks(batch.len().div_ceil(2)).map(|half| self.rule(ask, half, own_code(half)));
                    join_all(halves).await.into_iter().flatten().collect()
                }
                Err(NoAnswer::Halted) => batch.iter().map(|_| Outcome::Halted).collect(),
                Err(no_answer) => {
                    let why = no_answer.give_up(ask);
                    batch.iter().map(|_| Outcome::Failed(why.clone())).collect()
                }
            }
        }
        .boxed()
    }

    fn prompt(&self, batch: &[&Finding], code: &[&FileDiff]) -> Prompt {
        let candidate = |finding: &&Finding| {
            context! {
                title => finding.title,
                quote => text::clip(&finding.quote, 600),
                place => finding.place(),
                body => text::one_line(&finding.body, 1_200),
                failure_scenario => text::one_line(&finding.failure_scenario, 800),
            }
        };
        let candidates: Vec<_> = batch.iter().map(candidate).collect();
        let is_shown = |piece: usize| {
            self.chunk.pieces.get(piece).is_some_and(|piece| code.iter().any(|file| file.path == piece.diff.path))
        };
        let shared = context! {
            intent => self.intent,
            rules => self.chunk.rules,
            related => prompt::code(self.chunk.context.iter().filter(|context| is_shown(context.piece)).map(|context| &context.code)),
            may_flag => false,
            code => prompt::code(code.iter().copied()),
        };
        Prompt {
            model: self.model.clone(),
            shape: Shape::Rulings,
            system: prompt::render("verify.system", context! {}),
            shared: Arc::from(prompt::render("verify.shared", shared)),
            own: prompt::render("verify.own", context! { candidates, earlier => self.earlier }),
            // A lookup sends it again, and most verifications look something up.
            reuse_shared: true,
            reuse_own_up_to: Vec::new(),
        }
    }
}

fn evidence(ruling: &Ruling) -> String {
    format!("{} See `{}`.", ruling.evidence, text::one_line(&ruling.quote, 200)).trim_start().to_owned()
}
