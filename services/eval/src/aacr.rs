//! Reads the dataset of AACR-Bench (github.com/alibaba/aacr-bench).

use reviewfleet_domain::paths::file_name;
use serde::Deserialize;

use crate::{Case, Change, Label, LineSpan, Set, Subject};

const LABELLED: &str = "In AACR-Bench's format. That benchmark's labels are review comments by people and by models, \
    which its annotators checked.";

#[derive(Deserialize)]
struct PullRequest {
    #[serde(rename = "githubPrUrl")]
    url: String,
    /// Despite its name, this is the base.
    source_commit: String,
    target_commit: String,
    comments: Vec<Comment>,
}

#[derive(Deserialize)]
struct Comment {
    note: String,
    path: String,
    side: String,
    from_line: u32,
    to_line: u32,
}

pub fn parse(name: &str, content: &str) -> Result<Set, String> {
    // Nothing within the two files tells them apart.
    if file_name(name) == "negative_samples.json" {
        return Err("negative samples are not defects to find; use positive_samples.json".into());
    }
    let pulls: Vec<PullRequest> =
        serde_json::from_str(content).map_err(|error| format!("it is not in AACR-Bench's format: {error}"))?;
    let cases = pulls.into_iter().zip(1_usize..).map(|(pull, n)| case(pull).map_err(|why| format!("entry {n}: {why}")));
    let cases = cases.collect::<Result<_, _>>()?;
    Ok(Set { name: name.to_owned(), labelled: LABELLED.into(), exhaustive: false, cases })
}

fn case(pull: PullRequest) -> Result<Case, String> {
    let parts = pull.url.strip_prefix("https://github.com/").and_then(|rest| rest.split_once("/pull/"));
    let (repository, number) = parts
        .filter(|(repository, number)| repository.split('/').count() == 2 && number.parse::<u64>().is_ok())
        .ok_or("`githubPrUrl` must be like https://github.com/OWNER/NAME/pull/NUMBER")?;
    let url = format!("https://github.com/{repository}");
    let change = Change::between(&url, &pull.source_commit, &pull.target_commit)?;
    let label = |Comment { note, path, side, from_line, to_line }| {
        // The dataset has a range that runs backwards.
        let (first, last) = (from_line.min(to_line), from_line.max(to_line));
        let place = LineSpan { path, first, last, removed: side.eq_ignore_ascii_case("left") };
        Label { places: vec![place], note, subject: Subject::Note }
    };
    let labels = pull.comments.into_iter().map(label).collect();
    Ok(Case { id: format!("{repository}#{number}"), title: String::new(), change, labels })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Address;

    fn dataset(url: &str) -> String {
        let comment = json!({"note": "n", "path": "a.c", "side": "left", "from_line": 9, "to_line": 7, "context": ""});
        let (base, head) = ("a".repeat(40), "b".repeat(40));
        json!([{"githubPrUrl": url, "source_commit": base, "target_commit": head, "comments": [comment]}]).to_string()
    }

    #[test]
    fn a_pull_request_is_a_case() {
        let content = format!("\u{feff}{}\r\n", dataset("https://github.com/shop/app/pull/7"));
        let case = Set::parse("samples", &content).unwrap().cases.remove(0);
        let repository = Address::Url("https://github.com/shop/app".into());
        assert_eq!(case.change, Change::Commits { repository, base: "a".repeat(40), head: "b".repeat(40) });
        assert_eq!([case.id, case.labels[0].places[0].to_string()], ["shop/app#7", "a.c:7-9 (old)"]);
    }

    #[test]
    fn negative_samples_are_refused() {
        let content = dataset("https://github.com/shop/app/pull/7");
        assert!(Set::parse("dataset/negative_samples.json", &content).is_err());
    }

    #[test]
    fn any_other_url_is_refused() {
        let urls = [
            "https://git.example/shop/app/pull/7",
            "https://github.com/../app/pull/7",
            "https://github.com/a/b/pull/x",
        ];
        for url in urls {
            assert!(Set::parse("samples.json", &dataset(url)).unwrap_err().message.contains("entry 1"), "{url}");
        }
    }
}
