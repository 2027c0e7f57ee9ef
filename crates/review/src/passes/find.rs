//! One reviewer's reading of one chunk.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use minijinja::context;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::finding::{Finding, Kind, Opinion};
use reviewfleet_domain::job::{Briefing, Chunk, ContextCode, Lane, Reviewer};
use reviewfleet_domain::partial::Overview;
use reviewfleet_domain::{json, text};
use serde_json::Value;

use super::asking::{self, NoAnswer};
use super::{Ask, Begun, anchoring, lookups};
use crate::answer::{self, Shape};
use crate::plan::room_for_code;
use crate::prompt::{self, Prompt};

const MAX_SPLITS: u8 = 2;
/// Halves of less than this would say too little to be read.
const MIN_SPLIT_BYTES: usize = 400;

/// Code to read, with the position of the chunk's piece that it belongs to.
pub type Portion = (usize, FileDiff);

#[derive(Default)]
pub struct Read {
    pub findings: Vec<(usize, Finding)>,
    pub gaps: Vec<(usize, String)>,
    pub notes: Vec<String>,
    pub flagged: Vec<(String, String)>,
    pub looked_up: Vec<FileDiff>,
    pub overview: Option<Overview>,
    pub halted: bool,
}

pub struct Finder<'a> {
    pub briefing: &'a Briefing,
    pub lane: &'a Lane,
    pub chunk: &'a Chunk,
    pub reviewer: &'a Reviewer,
    /// Headlines of what was found already.
    pub known: &'a [String],
}

impl Finder<'_> {
    pub fn prompt(&self, portions: &[Portion]) -> Prompt {
        let mut room = room_for_code(self.lane) / 10;
        let shared = context! {
            intent => self.briefing.intent,
            commits => self.chunk.commits,
            questions => text::fitting(self.chunk.leads.iter().chain(self.briefing.questions.iter().flatten()).cloned(), &mut room),
            rules => self.chunk.rules,
            related => prompt::code(self.context_code(portions).map(|context| &context.code)),
            may_flag => self.context_code(portions).any(|context| context.covered),
            checklist => self.chunk.checklist,
            memory => self.chunk.memory,
            lint => self.chunk.lint,
            history => self.chunk.history,
            code => prompt::code(portions.iter().map(|(_, diff)| diff)),
        };
        let is_second = self.lane.second_reader.as_ref() == Some(self.reviewer);
        let pieces = portions.iter().filter_map(|(piece, _)| self.chunk.pieces.get(*piece));
        let concerns: BTreeSet<_> = pieces.filter(|_| is_second).flat_map(|piece| &piece.concerns).collect();
        let summary_so_far =
            self.chunk.summary_so_far.as_ref().filter(|_| self.lane.reviewers.first() == Some(self.reviewer));
        let own = context! {
            brief => self.reviewer.brief,
            known => self.known,
            writes_summary => summary_so_far.is_some(),
            summary_so_far,
            concerns,
        };
        Prompt {
            model: self.lane.model.clone(),
            shape: if summary_so_far.is_some() { Shape::FindingsAndSummary } else { Shape::Findings },
            system: prompt::system("find", &self.lane.model, self.briefing),
            shared: Arc::from(prompt::render("find.shared", shared)),
            own: prompt::render("find.own", own),
            // Even one reviewer sends it again after a lookup, often enough to pay for the write.
            reuse_shared: true,
            reuse_own_up_to: Vec::new(),
        }
    }

    fn context_code(&self, portions: &[Portion]) -> impl Iterator<Item = &ContextCode> {
        self.chunk.context.iter().filter(|context| portions.iter().any(|(piece, _)| *piece == context.piece))
    }

    pub async fn read(&self, ask: &dyn Ask, portions: &[Portion], begun: Option<Begun>) -> Read {
        self.read_after(0, ask, portions, begun).await
    }

    fn read_after<'a>(
        &'a self,
        splits: u8,
        ask: &'a dyn Ask,
        portions: &'a [Portion],
        begun: Option<Begun>,
    ) -> BoxFuture<'a, Read> {
        async move {
            let own = portions.iter().map(|(_, diff)| diff);
            let shown: Vec<&FileDiff> = own.chain(self.context_code(portions).map(|context| &context.code)).collect();
            let mut answer = lookups::ask_with_lookups(ask, &self.prompt(portions), &shown, begun, false).await;
            let mut notes = Vec::new();
            if let (Err(NoAnswer::TooBig { why, cut_off, prompt }), true) = (&answer, splits < MAX_SPLITS) {
                let path = &portions[0].1.path;
                if let Some(halves) = halve(portions) {
                    let reads = join_all(halves.iter().map(|half| self.read_after(splits + 1, ask, half, None))).await;
                    let note = format!("The chunk at {path} was split in two: {why}.");
                    return reads.into_iter().fold(Read { notes: vec![note], ..Read::default() }, Read::and);
                }
                let (last_try, own) = (self.last_try(portions, *cut_off), &shown[..portions.len()]);
                let second = lookups::ask_with_lookups(ask, &last_try, own, None, false).await;
                match &second {
                    Ok(_) if !cut_off => notes.push(format!("{path} was read without rules or related code: {why}.")),
                    // The next run may have more room, and should then not start with the lesser prompt.
                    Err(NoAnswer::TooBig { .. }) => ask.discard(prompt),
                    _ => {}
                }
                answer = second;
            }
            let read = match answer {
                Ok((answer, looked_up)) => self.accept(&answer.value, portions, &looked_up),
                Err(no_answer) => self.no_answer(no_answer, ask, portions),
            };
            Read { notes, ..Read::default() }.and(read)
        }
        .boxed()
    }

    /// For code that cannot be split: asks for fewer words, or sends the code with nothing around it.
    fn last_try(&self, portions: &[Portion], cut_off: bool) -> Prompt {
        if cut_off {
            return asking::with_reminder(&self.prompt(portions), true);
        }
        let briefing = Briefing { intent: String::new(), questions: None, ..self.briefing.clone() };
        let chunk = Chunk { summary_so_far: self.chunk.summary_so_far.clone(), ..Chunk::default() };
        Finder { briefing: &briefing, chunk: &chunk, known: &[], ..*self }.prompt(portions)
    }

    fn accept(&self, answer: &Value, portions: &[Portion], looked_up: &[FileDiff]) -> Read {
        // A finding may sit on related code, such as a caller. It is kept with the piece that brought that code in.
        let own = portions.iter().map(|(piece, diff)| (*piece, diff));
        let related = self.context_code(portions).map(|context| (context.piece, &context.code));
        let results = looked_up.iter().map(|code| (portions[0].0, code));
        let (pieces, files): (Vec<usize>, Vec<&FileDiff>) = own.chain(related).chain(results).unzip();
        let flag = |item: &Value| (answer::prose(&item["path"], 1_000), answer::line_of_prose(&item["why"], 300));
        let (findings, malformed) = anchoring::findings(answer, self.reviewer, &files);
        let with_cause = |(at, finding): (usize, Finding)| {
            let cause = portions.iter().find(|(piece, _)| at >= portions.len() && *piece == pieces[at]);
            (pieces[at], Finding { cause: cause.map(|(_, diff)| diff.path.clone()), ..finding })
        };
        let note = format!("{} near {} could not be read.", text::counted(malformed, "finding"), files[0].path);
        Read {
            findings: findings.into_iter().map(with_cause).collect(),
            flagged: json::items(&answer["reread"]).map(flag).collect(),
            notes: (malformed > 0).then_some(note).into_iter().collect(),
            looked_up: looked_up.to_vec(),
            overview: Some(super::whole::overview(answer)).filter(|overview| !overview.summary.is_empty()),
            ..Read::default()
        }
    }

    fn no_answer(&self, no_answer: NoAnswer, ask: &dyn Ask, portions: &[Portion]) -> Read {
        let mut read = Read { halted: matches!(no_answer, NoAnswer::Halted), ..Read::default() };
        if let NoAnswer::Unreadable { prose } = &no_answer
            && !prose.trim().is_empty()
        {
            let author = self.reviewer.author.clone();
            let finding = Finding {
                title: format!("Unstructured answer from {}", author.name),
                opinion: Opinion { author, kind: Kind::Question, ..Opinion::default() },
                path: portions[0].1.path.clone(),
                body: answer::prose(&Value::from(prose.as_str()), 4_000),
                unstructured: true,
                ..Finding::default()
            };
            read.findings.push((portions[0].0, finding));
        }
        let why = no_answer.give_up(ask);
        read.gaps = portions.iter().map(|(piece, _)| (*piece, why.clone())).collect();
        read
    }
}

impl Read {
    fn and(mut self, other: Self) -> Self {
        self.findings.extend(other.findings);
        self.gaps.extend(other.gaps);
        self.notes.extend(other.notes);
        self.flagged.extend(other.flagged);
        self.looked_up.extend(other.looked_up);
        // Each half of a chunk that was split sums up only itself.
        self.overview = self.overview.into_iter().chain(other.overview).reduce(|mut first, second| {
            first.summary = format!("{} {}", first.summary, second.summary);
            first.walkthrough.extend(second.walkthrough);
            first
        });
        self.halted |= other.halted;
        self
    }
}

fn halve(portions: &[Portion]) -> Option<[Vec<Portion>; 2]> {
    let mut first = match portions {
        [(piece, diff)] if diff.size() >= MIN_SPLIT_BYTES => {
            diff.split(diff.size() * 3 / 5).into_iter().map(|part| (*piece, part)).collect()
        }
        _ => portions.to_vec(),
    };
    let total: usize = first.iter().map(|(_, diff)| diff.size()).sum();
    let mut before = 0;
    let middle = (1..first.len()).map(|at| {
        before += first[at - 1].1.size();
        (total.abs_diff(2 * before), at)
    });
    let (_, middle) = middle.min()?;
    let second = first.split_off(middle);
    Some([first, second])
}
