//! What concerns a whole tenant: `token`, `usage` and `audit`.

use reviewfleet_api::{from_wire, v1};
use reviewfleet_client::Client;
use reviewfleet_coordinator::hash_of;
use reviewfleet_domain::Result;
use reviewfleet_domain::tenant_usage::TenantUsage;
use reviewfleet_report::inert;
use serde_json::json;
use uuid::Uuid;

use crate::args::Format;
use crate::output;

pub fn token(format: Format) -> Result<()> {
    // The prefix tells a token from its hash. The rest is 244 bits from the system's random source.
    let token = format!("rf_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
    let hash = hash_of(&token);
    output::print_as(format, &json!({ "token": token, "sha256": hash }), || {
        format!("For its holder:\n  REVIEWFLEET_TOKEN={token}\nFor the tenants file:\n  sha256 = [\"{hash}\"]\n")
    })
}

pub async fn usage(client: &mut Client, days: u32, format: Format) -> Result<()> {
    let reply = client.call(async |stub| stub.get_usage(v1::GetUsageRequest { days }).await).await?.into_inner();
    let tenants: Vec<TenantUsage> = from_wire(&reply.tenants)?;
    output::print_as(format, &reply, || reviewfleet_report::usage(&tenants, days))
}

pub async fn audit(client: &mut Client, limit: usize, format: Format) -> Result<()> {
    let (mut entries, mut token) = (Vec::new(), Some(String::new()));
    while let Some(page_token) = token.filter(|_| entries.len() < limit) {
        let request =
            v1::ListAuditRequest { page_size: u32::try_from(limit - entries.len()).unwrap_or(u32::MAX), page_token };
        let page = client.call(async |stub| stub.list_audit(request.clone()).await).await?.into_inner();
        entries.extend(page.entries);
        token = Some(page.next_page_token).filter(|token| !token.is_empty());
    }
    let line = |entry: &v1::AuditEntry| {
        let at = humantime::format_rfc3339_seconds(
            std::time::UNIX_EPOCH + std::time::Duration::from_millis(entry.at_ms.unsigned_abs()),
        );
        inert(&format!("{at}  {}  {}  {}  {}", entry.by, entry.action, entry.subject, entry.detail)) + "\n"
    };
    output::print_as(format, &json!({ "entries": entries }), || match &entries[..] {
        [] => "Nobody has triaged, approved, cancelled or published anything yet. `--server` picks a server's log.\n"
            .to_owned(),
        entries => entries.iter().map(line).collect(),
    })
}
