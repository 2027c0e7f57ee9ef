//! Resolves threads, which only GitHub's GraphQL API can do, and only with write access to contents.

use reqwest::Method;
use reviewfleet_domain::Result;
use serde_json::{Value, json};

use super::identity::graphql_url;
use crate::client::github_style::GithubStyleApi;
use crate::client::{items, text};
use crate::own_posts::Post;

const MAX_PAGES: usize = 50;
const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
    } } }
}";

pub(super) async fn set_resolved(api: &GithubStyleApi, wanted: &[(&Post, bool)]) -> Result<()> {
    for thread in threads(api).await? {
        let first = text(&thread["comments"]["nodes"][0]["fullDatabaseId"]);
        let Some((_, resolves)) =
            wanted.iter().find(|(post, resolves)| post.id == first && thread["isResolved"] != *resolves)
        else {
            continue;
        };
        let verb = if *resolves { "resolveReviewThread" } else { "unresolveReviewThread" };
        let query = format!("mutation($id: ID!) {{ {verb}(input: {{threadId: $id}}) {{ thread {{ id }} }} }}");
        let body = json!({"query": query, "variables": {"id": thread["id"]}});
        let reply = api.http.write(Method::POST, graphql_url(&api.http.site.api), Some(&body)).await?;
        // GraphQL reports a lack of permission in a success. The other threads would meet the same.
        if reply.refusal()?.is_some() || !reply.json()?["errors"].is_null() {
            break;
        }
    }
    Ok(())
}

async fn threads(api: &GithubStyleApi) -> Result<Vec<Value>> {
    let (repository, mut after, mut all) = (&api.address.repository, Value::Null, Vec::new());
    for _ in 0..MAX_PAGES {
        let variables = json!({"owner": repository.first(), "name": repository.last(), "number": api.address.number, "after": after});
        let body = json!({"query": THREADS, "variables": variables});
        let reply = api.http.read(Method::POST, graphql_url(&api.http.site.api), Some(&body)).await?;
        if reply.refusal()?.is_some() {
            break;
        }
        let page = &reply.json()?["data"]["repository"]["pullRequest"]["reviewThreads"];
        all.extend_from_slice(items(&page["nodes"]));
        if page["pageInfo"]["hasNextPage"] != true {
            break;
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
    Ok(all)
}
