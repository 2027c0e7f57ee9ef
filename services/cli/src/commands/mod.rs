//! Starts each command. The small ones that read or triage a review are here too.

mod bot;
mod dead_letters;
mod doctor;
pub mod eval;
mod explain;
mod gates;
mod init;
mod mcp;
mod publish;
mod review;
mod tenants;
mod ui;

use std::time::Duration;

use reviewfleet_api::{from_wire, v1};
use reviewfleet_client::{Client, Observer};
use reviewfleet_domain::report::{Report, ReportedFinding};
use reviewfleet_domain::triage::Dismissal;
use reviewfleet_domain::{Error, Result};
use reviewfleet_report::inert;
use reviewfleet_state::Clock;
use serde_json::json;

use crate::args::{Args, Command, Format, ReportFlags, Triage};
use crate::output::{self, Exit};
use crate::progress::Progress;
use crate::services::{self, Role};
use crate::settings::{Settings, Sources};
use crate::{connect, gather};

pub async fn run(args: Args, sources: Sources, settings: Settings) -> Result<Exit> {
    let (format, client) = (args.format, || connect::for_reading(&settings));
    match args.command {
        Command::Review(review) => return review::run(*review, sources, format).await,
        Command::Show { review, wait, flags } => return show(&mut client()?, &review, wait, flags, format).await,
        Command::Eval(ref eval) => return eval::run(eval, &args, &settings).await,
        Command::Doctor => return doctor::run(sources, format).await,
        Command::List { limit } => list(&mut client()?, limit.get(), format).await,
        Command::Cancel { review } => cancel(&mut client()?, &review, format).await,
        Command::Confirm(what) => triage(&mut client()?, v1::TriageAction::Confirm, what, format).await,
        Command::Dismiss(what) => triage(&mut client()?, v1::TriageAction::Dismiss, what, format).await,
        Command::Resolve(what) => triage(&mut client()?, v1::TriageAction::Resolve, what, format).await,
        Command::Reopen(what) => triage(&mut client()?, v1::TriageAction::Reopen, what, format).await,
        Command::Approve(what) => gates::approve(&mut client()?, what, format).await,
        Command::Publish(what) => publish::publish(&mut client()?, what, format).await,
        Command::Audit { limit } => tenants::audit(&mut client()?, limit, format).await,
        Command::Usage { days } => tenants::usage(&mut client()?, days, format).await,
        Command::Ui { port } => ui::serve(&mut client()?, port, format).await,
        Command::Record(what) => gates::record(&mut client()?, what, format).await,
        Command::Memory { forget } => memory(&mut client()?, forget, format).await,
        Command::Mcp => mcp::run(args).await,
        Command::Init => init::run(format),
        Command::Explain { path, base } => explain::run(&path, base.as_deref(), sources, format),
        Command::Token => tenants::token(format),
        Command::DeadLetters { purge } => dead_letters::run(&settings, purge, format).await,
        Command::Coordinator => services::run(Role::Coordinator, settings).await,
        Command::Worker => services::run(Role::Worker, settings).await,
        Command::Serve => services::run(Role::Server, settings).await,
        Command::Bot(what) => bot::run(what, &settings, format).await,
        Command::Merger => services::run(Role::Merger, settings).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut <Args as clap::CommandFactory>::command(), "reviewfleet", &mut script);
            output::print(&String::from_utf8_lossy(&script))
        }
    }
    .map(|()| Exit::Success)
}

async fn show(client: &mut Client, id: &str, wait: bool, flags: ReportFlags, format: Format) -> Result<Exit> {
    if wait && client.embedded.is_some() {
        return Err(Error::input(
            "`--wait` needs `--server`; to follow an embedded review, run the same `review` command",
        ));
    }
    if wait {
        let mut progress = Progress::new();
        client.watch(id, |event| progress.show(event)).await?;
    }
    let report = client.report(id).await?;
    let pictures = if format == Format::Html { client.pictures(&report).await? } else { Vec::new() };
    output::print_report(&report, &pictures, format, &flags).map(|()| Exit::of(&report, flags.fail_on))
}

async fn list(client: &mut Client, limit: usize, format: Format) -> Result<()> {
    let (mut reviews, mut token): (Vec<Report>, _) = (Vec::new(), Some(String::new()));
    while let Some(page_token) = token.filter(|_| reviews.len() < limit) {
        let request =
            v1::ListReviewsRequest { page_size: u32::try_from(limit - reviews.len()).unwrap_or(u32::MAX), page_token };
        let page = client.call(async |stub| stub.list_reviews(request.clone()).await).await?.into_inner();
        reviews.extend(from_wire::<Vec<Report>>(&page.reviews)?);
        token = Some(page.next_page_token).filter(|token| !token.is_empty());
    }
    output::print_as(format, &json!({ "reviews": reviews }), || {
        reviewfleet_report::list(&reviews, Clock::system().now_ms())
    })
}

async fn cancel(client: &mut Client, id: &str, format: Format) -> Result<()> {
    /// Long enough for a merger to end a review that has no call in flight.
    const MOMENT: Duration = Duration::from_secs(2);
    let was_running = client.cancel(id, false).await?;
    let ended = tokio::time::timeout(MOMENT, client.watch(id, |_| {})).await.is_ok();
    output::print_as(format, &json!({ "id": id, "was_running": was_running }), || match (was_running, ended) {
        (false, _) => format!("The review {id} had ended already.\n"),
        (true, true) => format!("The review {id} is cancelled. Running it again resumes it.\n"),
        (true, false) => format!("The review {id} ends when its calls in flight do. Running it again resumes it.\n"),
    })
}

async fn triage(client: &mut Client, action: v1::TriageAction, what: Triage, format: Format) -> Result<()> {
    let request = v1::TriageFindingRequest {
        review_id: what.review,
        finding_id: what.finding,
        action: action.into(),
        reason: what.reason.unwrap_or_default(),
    };
    let reply = client.call(async |stub| stub.triage_finding(request.clone()).await).await?.into_inner();
    let finding: ReportedFinding = from_wire(&reply.finding)?;
    let (review, verdict) = verdict_of_the_change(reply.review, reply.latest)?;
    let said = inert(&format!("{} is {}: {}", finding.id, finding.status, finding.title));
    let value =
        json!({ "finding": finding, "review": review.id, "verdict": review.verdict, "reasons": review.reasons });
    output::print_as(format, &value, || format!("{said}\n{verdict}\n"))
}

/// The round whose verdict counts, and a sentence that gives it.
fn verdict_of_the_change(named: Option<v1::Report>, latest: Option<v1::Report>) -> Result<(Report, String)> {
    let is_later = latest.is_some();
    let review: Report = from_wire(&latest.or(named))?;
    let whose = if is_later { format!(" of the latest round, {},", review.id) } else { String::new() };
    let sentence = inert(&format!("The verdict{whose} is {}: {}.", review.verdict, review.reasons.join("; ")));
    Ok((review, sentence))
}

async fn memory(client: &mut Client, forget: Option<String>, format: Format) -> Result<()> {
    let repository = gather::this_repository()?.identity();
    if let Some(finding_id) = forget {
        let request = v1::ForgetDismissalRequest { repository: repository.clone(), finding_id };
        client.call(async |stub| stub.forget_dismissal(request.clone()).await).await?;
    }
    let request = v1::ListDismissalsRequest { repository };
    let reply = client.call(async |stub| stub.list_dismissals(request.clone()).await).await?.into_inner();
    let dismissals: Vec<Dismissal> = from_wire(&reply.dismissals)?;
    output::print_as(format, &json!({ "dismissals": dismissals }), || {
        reviewfleet_report::memory(&dismissals, Clock::system().now_ms())
    })
}
