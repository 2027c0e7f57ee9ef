//! The passes that look at the whole change: the questions before the chunks, and the synthesis after them.

use std::sync::Arc;

use minijinja::context;
use reviewfleet_diff::FileDiff;
use reviewfleet_domain::finding::{Author, Finding, Priority, Role};
use reviewfleet_domain::job::{Briefing, Chunk, Reviewer, Sample, SynthesisTask};
use reviewfleet_domain::models::ModelSpec;
use reviewfleet_domain::partial::{Overview, Partial, Reading, Synthesis};
use reviewfleet_domain::{json, text};
use serde_json::Value;

use super::asking::{self, NoAnswer};
use super::verify::Verifier;
use super::{Ask, anchoring};
use crate::answer::{self, Shape};
use crate::prompt::{self, Prompt};
use crate::wording;

const MAX_QUESTIONS: usize = 10;
const MAX_POINTS: usize = 8;
const MAX_LISTED_FINDINGS: usize = 80;

pub async fn questions(ask: &dyn Ask, briefing: &Briefing, model: &ModelSpec, sample: &Sample) -> Partial {
    let mut partial = Partial::default();
    match asking::ask_unsplittable(ask, &questions_prompt(briefing, model, sample)).await {
        Ok(answer) => partial.questions = Some(answer::sentences(&answer.value["questions"], MAX_QUESTIONS)),
        Err(NoAnswer::Halted) => partial.halted = true,
        Err(no_answer) => {
            partial.note("questions", format!("The reviewers had no questions to go by: {}.", no_answer.give_up(ask)))
        }
    }
    partial
}

pub fn questions_prompt(briefing: &Briefing, model: &ModelSpec, sample: &Sample) -> Prompt {
    let system = prompt::render("questions.system", context! { max_questions => MAX_QUESTIONS });
    about(sample, briefing, model, Shape::Questions, system, String::new())
}

pub async fn synthesis(ask: &dyn Ask, briefing: &Briefing, model: &ModelSpec, task: &SynthesisTask) -> Partial {
    let mut partial = Partial::default();
    let answer = match asking::ask_unsplittable(ask, &synthesis_prompt(briefing, model, task)).await {
        Ok(answer) => answer.value,
        Err(NoAnswer::Halted) => return Partial { halted: true, ..partial },
        Err(no_answer) => {
            let why = no_answer.give_up(ask);
            partial.note("synthesis", format!("There is no summary, and no search for defects across chunks: {why}."));
            return Partial { degraded: true, ..partial };
        }
    };

    let code: Vec<&FileDiff> = task.sample.files.iter().collect();
    let author = Author::new("synthesis", Role::Informed);
    let (found, malformed) =
        anchoring::findings(&answer, &Reviewer { author, brief: String::new(), ceiling: Priority::P0 }, &code);
    if malformed > 0 {
        partial.note("synthesis", format!("{} could not be read.", text::counted(malformed, "finding")));
    }
    let found = found.into_iter().map(|(_, finding)| finding);
    let mut findings: Vec<Finding> = found.filter(|finding| !wording::repeats(finding, &task.known)).collect();
    let serious = findings.iter_mut().filter(|finding| finding.priority().is_serious()).collect();
    Verifier {
        model: briefing.verifier.as_ref().unwrap_or(model),
        briefing,
        code: &code,
        chunk: &Chunk::default(),
        looked_up: &[],
        earlier: false,
    }
    .verify(ask, serious, &mut partial)
    .await;

    let insight = |item: &Value| {
        let cohort = task.cohorts.get(answer::position(&item["cohort"])?)?;
        Some((cohort.key.clone(), answer::line_of_prose(&item["insight"], 600)))
    };
    let listed = listed(task, model);
    let group = |item: &Value| {
        let members = json::items(&item["numbers"]).filter_map(|number| listed.get(answer::position(number)?));
        members.map(|(finding, _)| finding.fingerprint()).collect()
    };
    let overview =
        Overview { insights: json::items(&answer["insights"]).filter_map(insight).collect(), ..overview(&answer) };
    let duplicates = json::items(&answer["duplicates"]).map(group).collect();
    for (path, key) in &task.keys {
        let findings: Vec<Finding> = findings.extract_if(.., |finding| finding.path == *path).collect();
        partial.readings.extend((!findings.is_empty()).then(|| Reading { key: key.clone(), findings, gap: None }));
    }
    Partial { synthesis: Some(Synthesis { overview, findings, duplicates }), ..partial }
}

pub fn synthesis_prompt(briefing: &Briefing, model: &ModelSpec, task: &SynthesisTask) -> Prompt {
    fn numbered(lines: impl Iterator<Item = String>) -> Vec<String> {
        (1..).zip(lines).map(|(number, line)| format!("{number}. {line}")).collect()
    }
    let cohorts = task.cohorts.iter().map(|cohort| cohort.description.clone());
    let cohorts = text::fitting(cohorts, &mut (prompt::free_room(model) / 6));
    let own = context! {
        earlier_summary => text::whole_sentences(&task.earlier_summary, prompt::free_room(model) / 10),
        cohorts => numbered(cohorts.into_iter()),
        known => numbered(listed(task, model).into_iter().map(|(_, text)| text)),
    };
    let system =
        prompt::render("synthesis.system", context! { max_points => MAX_POINTS, language => briefing.language });
    about(&task.sample, briefing, model, Shape::Synthesis, system, prompt::render("synthesis.own", own))
}

/// The findings that the synthesis is shown, each with its text. The first have their bodies and their code, and those
/// for which there is no such room a headline.
fn listed<'a>(task: &'a SynthesisTask, model: &ModelSpec) -> Vec<(&'a Finding, String)> {
    let live = || task.known.iter().filter(|finding| finding.is_live()).take(MAX_LISTED_FINDINGS);
    let headlines = text::fitting(live().map(Finding::headline), &mut (prompt::free_room(model) / 8));
    let details = |finding: &Finding| {
        let lines = finding.anchor.iter().flat_map(|anchor| &anchor.excerpt);
        let code: String = lines.map(|line| format!("\n{} {}{}", line.number, line.kind.sign(), line.text)).collect();
        format!("\n{}{code}", text::whole_sentences(&finding.body, 800))
    };
    let details = text::fitting(live().map(details), &mut (prompt::free_room(model) / 6));
    let details = details.into_iter().chain(std::iter::repeat(String::new()));
    live().zip(headlines.into_iter().zip(details).map(|(headline, details)| headline + &details)).collect()
}

pub fn overview(answer: &Value) -> Overview {
    let walkthrough = answer::sentences(&answer["walkthrough"], MAX_POINTS);
    Overview { summary: answer::prose(&answer["summary"], 1_500), walkthrough, ..Overview::default() }
}

fn about(sample: &Sample, briefing: &Briefing, model: &ModelSpec, shape: Shape, system: String, own: String) -> Prompt {
    let shared = context! {
        intent => briefing.intent,
        commits => sample.commits,
        excerpted => sample.excerpted,
        shown_files => sample.files.len(),
        total_files => sample.total_files,
        code => prompt::code(&sample.files),
    };
    let shared = Arc::from(prompt::render("sample", shared));
    Prompt { model: model.clone(), shape, system, shared, own, reuse_shared: false, reuse_own_up_to: Vec::new() }
}
