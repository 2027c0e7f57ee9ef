//! The options of a publication, and its preview.

use reviewfleet_domain::publication::{Event, Override, Publication, Selection, Standing};
use reviewfleet_domain::text::counted;

use crate::marker;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub selection: Selection,
    pub approve_on_ship: bool,
    pub max_inline: usize,
    /// False for an upload to a fleet, whose diff may not be that of the commit it names.
    pub may_approve: bool,
    /// The review is of this whole pull request, read from git itself and under the base's own policy.
    pub decides_status: bool,
    /// It is the change's latest round. That can be older than another, if a push was undone.
    pub is_latest: bool,
    /// Names the review's path filter. Each filter has a summary of its own. Empty for a review of all paths.
    pub filter: String,
    /// The bot follows the pull request. Its status is then the only gate, since a request for changes cannot always be
    /// withdrawn.
    pub has_bot: bool,
    pub is_advisory: bool,
    pub overridden: Option<Override>,
    /// The worst of the other pull requests with the same head.
    pub worst_beside: Option<Standing>,
    /// The address of the review's page, or empty.
    pub page_url: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            approve_on_ship: false,
            max_inline: 25,
            may_approve: false,
            decides_status: false,
            is_latest: false,
            filter: String::new(),
            has_bot: false,
            is_advisory: false,
            overridden: None,
            worst_beside: None,
            page_url: String::new(),
        }
    }
}

/// Everything that would be posted, safe on a terminal and in CI logs.
pub fn preview(publication: &Publication) -> String {
    let Publication { pull_request, commit, summary, comments, .. } = publication;
    let mut lines = vec![match publication.event {
        _ if publication.is_done => format!("This round is on {pull_request} already, so nothing would be posted."),
        Event::Comment => format!("Comment on {pull_request} at {commit:.12}"),
        Event::RequestChanges => format!("Request changes on {pull_request} at {commit:.12}"),
        Event::Approve => format!("Approve {pull_request} at {commit:.12}"),
    }];
    lines.push(format!(
        "  {} inline, {} in the summary, {} posted before",
        counted(comments.len(), "finding"),
        publication.in_summary.len(),
        publication.posted_before.len()
    ));
    lines.extend(
        publication
            .status
            .iter()
            .map(|status| format!("  Sets the status to {}: {}", status.state, status.description)),
    );
    for (verb, findings) in [("Closes", &publication.closed), ("Reopens", &publication.reopened)] {
        lines.extend((!findings.is_empty()).then(|| format!("  {verb} the threads of {}", findings.join(", "))));
    }
    lines.extend(publication.withdraws_request.then(|| "  Withdraws the earlier request for changes".to_owned()));
    lines.extend(publication.withdraws_approval.then(|| "  Withdraws the earlier approval".to_owned()));
    lines.extend(publication.notes.iter().map(|note| format!("  Note: {note}")));

    let parts = summary.iter().zip(1..).map(|(body, part)| match summary.len() {
        1 => ("Summary".to_owned(), body),
        parts => (format!("Summary, part {part} of {parts}"), body),
    });
    let inline = comments.iter().map(|comment| (format!("On {}:{}", comment.path, comment.line), &comment.body));
    for (heading, body) in parts.chain(inline) {
        lines.extend([String::new(), heading]);
        // The bar keeps a body from passing for a line of ours.
        lines.extend(marker::visible(body).lines().map(|line| format!("  | {}", line.replace('\t', "    "))));
    }
    lines.iter().map(|line| reviewfleet_report::inert(line.trim_end()) + "\n").collect()
}
