//! Puts findings before a verifier that tries to refute them.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use minijinja::context;
use reviewfleet_diff::{FileDiff, LineKind, Lines};
use reviewfleet_domain::finding::Finding;
use reviewfleet_domain::job::{Briefing, Chunk};
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::partial::{Fix, Partial};
use reviewfleet_domain::status::{Confirmation, Move};
use reviewfleet_domain::{json, text};

use super::asking::NoAnswer;
use super::evidence::Evidence;
use super::{Ask, lookups};
use crate::answer::{self, Ruling, Shape};
use crate::prompt::{self, Prompt};
use crate::wording;

const BATCH: usize = 8;
/// Anything shorter is found in any code.
const MIN_EVIDENCE_CHARS: usize = 4;

pub struct Verifier<'a> {
    pub model: &'a ModelSpec,
    pub briefing: &'a Briefing,
    pub code: &'a [&'a FileDiff],
    /// For its rules and its related code.
    pub chunk: &'a Chunk,
    /// What the reviewers looked up.
    pub looked_up: &'a [FileDiff],
    /// The findings were made on an earlier version of the code.
    pub earlier: bool,
}

enum Outcome {
    Ruled(Ruling),
    Failed(String),
    Halted,
}

impl Verifier<'_> {
    /// Reports of one defect in different words are verified once.
    pub async fn verify(&self, ask: &dyn Ask, mut findings: Vec<&mut Finding>, partial: &mut Partial) {
        let all: Vec<&Finding> = findings.iter().map(|finding| &**finding).collect();
        let leaders = wording::leaders(&all);
        let mut rulings: Vec<Option<Ruling>> = vec![None; all.len()];
        let first: Vec<usize> = (0..all.len()).filter(|&at| leaders[at] == at).collect();
        self.rule_on(ask, &all, &first, &mut rulings, partial).await;
        // Two defects may only sound alike, so a refutation of one must not remove the other unread.
        let is_refuted =
            |at: usize| rulings[at].as_ref().is_some_and(|ruling| ruling.evidence_in.is_some() || ruling.same_before);
        let (again, followers): (Vec<usize>, Vec<usize>) =
            (0..all.len()).filter(|&at| leaders[at] != at).partition(|&at| is_refuted(leaders[at]));
        followers.into_iter().for_each(|at| rulings[at] = rulings[leaders[at]].clone());
        self.rule_on(ask, &all, &again, &mut rulings, partial).await;
        findings.iter_mut().zip(rulings).for_each(|(finding, ruling)| apply(finding, ruling));
    }

    async fn rule_on(
        &self,
        ask: &dyn Ask,
        all: &[&Finding],
        chosen: &[usize],
        rulings: &mut [Option<Ruling>],
        partial: &mut Partial,
    ) {
        let findings: Vec<&Finding> = chosen.iter().map(|&at| all[at]).collect();
        chosen.iter().zip(self.rulings(ask, &findings, partial).await).for_each(|(&at, ruling)| rulings[at] = ruling);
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

    /// A refutation counts only if its quote is real code, and `same_before` only if that code is not new.
    fn checked(&self, mut ruling: Ruling, looked_up: &[FileDiff]) -> Ruling {
        ruling.same_before &= self.was_there_before(&ruling.quote, looked_up);
        let mut code = self
            .code
            .iter()
            .copied()
            .chain(self.chunk.context.iter().map(|context| &context.code))
            .chain(self.looked_up)
            .chain(looked_up);
        if !ruling.confirmed && ruling.quote.chars().filter(|c| !c.is_whitespace()).count() >= MIN_EVIDENCE_CHARS {
            ruling.evidence_in =
                code.find(|file| Lines::of(file).find(&ruling.quote, None).is_some()).map(|file| file.path.clone());
        }
        ruling
    }

    fn was_there_before(&self, quote: &str, looked_up: &[FileDiff]) -> bool {
        let first = quote.lines().map(str::trim).find(|line| line.len() >= MIN_EVIDENCE_CHARS);
        let has = |file: &FileDiff, kind: LineKind| {
            first.is_some_and(|first| file.numbered().any(|line| line.kind == kind && line.text.contains(first)))
        };
        let is_in_diff = |kind| self.code.iter().any(|file| has(file, kind));
        // Related code and lookups show added lines without their sign.
        let mut around = self.chunk.context.iter().map(|context| &context.code).chain(self.looked_up).chain(looked_up);
        is_in_diff(LineKind::Removed)
            || (!is_in_diff(LineKind::Added)
                && (is_in_diff(LineKind::Context) || around.any(|file| has(file, LineKind::Context))))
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
            let prompt = |batch| self.prompt(batch, &self.evidence(batch, self.code));
            let fits = |&size: &usize| prompt(&findings[..size]).bytes() <= prompt::room(self.model);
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
            let evidence = self.evidence(batch, &code);
            let prompt = self.prompt(batch, &evidence);
            let own_code = |batch: &[&Finding]| -> Vec<&FileDiff> {
                let is_own = |file: &&FileDiff| batch.iter().any(|finding| finding.path == file.path);
                let own: Vec<&FileDiff> = code.iter().copied().filter(is_own).collect();
                if own.is_empty() { code.clone() } else { own }
            };
            let can_shrink = batch.len() > 1 || own_code(batch).len() < code.len();
            match lookups::ask_with_lookups(ask, &prompt, &evidence.all_code(), None, !can_shrink).await {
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

    fn evidence(&self, batch: &[&Finding], code: &[&FileDiff]) -> Evidence<'_> {
        match self.earlier {
            // A fix can be anywhere in what has changed.
            true => Evidence::whole(code, self.chunk),
            false => Evidence::for_claims(batch, code, self.chunk, self.looked_up, prompt::free_room(self.model)),
        }
    }

    fn prompt(&self, batch: &[&Finding], evidence: &Evidence) -> Prompt {
        let candidate = |finding: &&Finding| {
            context! {
                title => finding.title,
                quote => text::clip(&finding.quote, 600),
                place => std::iter::once(finding.place()).chain(finding.other_places.iter().map(|other| format!("{}:{}", other.path, other.anchor.line))).collect::<Vec<_>>().join(", "),
                body => text::whole_sentences(&finding.body, 2_000),
                failure_scenario => text::whole_sentences(&finding.failure_scenario, 1_200),
            }
        };
        let candidates: Vec<_> = batch.iter().map(candidate).collect();
        let shared = context! {
            intent => self.briefing.intent,
            commits => self.chunk.commits,
            rules => evidence.rules,
            related => prompt::code(evidence.related.iter().copied()),
            may_flag => false,
            looked_up => prompt::code(&evidence.looked_up),
            code => prompt::code(&evidence.code),
        };
        Prompt {
            model: self.model.clone(),
            shape: Shape::Rulings,
            system: prompt::system("verify", self.model, self.briefing),
            shared: Arc::from(prompt::render("verify.shared", shared)),
            own: prompt::render("verify.own", context! { candidates, earlier => self.earlier }),
            // A lookup sends it again, often enough to pay for the write.
            reuse_shared: true,
            reuse_own_up_to: Vec::new(),
        }
    }
}

fn apply(finding: &mut Finding, ruling: Option<Ruling>) {
    let Some(ruling) = ruling else { return finding.notes.push("It has not been verified.".into()) };
    let moved = match &ruling.evidence_in {
        _ if ruling.confirmed => Confirmation::by_verifier(finding).record(&ruling.evidence).is_ok(),
        Some(_) => finding.standing.make(Move::Refute, &evidence(&ruling)).is_ok(),
        None => false,
    };
    if !moved {
        return finding.notes.push("The verifier doubted it, but quoted no code against it.".into());
    }
    for opinion in std::iter::once(&mut finding.opinion).chain(&mut finding.seconds) {
        opinion.confidence = ruling.confidence.unwrap_or(opinion.confidence);
    }
    if ruling.confirmed && ruling.same_before {
        finding.demote("the verifier found that the code did the same before this change");
    }
    // The author writes the description, so it must not be able to lower a finding.
    if ruling.confirmed && ruling.said_to_be_meant {
        finding.notes.push("The description says that this behaviour is meant.".into());
    }
}

fn evidence(ruling: &Ruling) -> String {
    format!("{} See `{}`.", ruling.evidence, text::one_line(&ruling.quote, 200)).trim_start().to_owned()
}
