//! `reviewfleet token` and `reviewfleet usage`.

use reviewfleet_api::{from_wire, v1};
use reviewfleet_coordinator::hash_of;
use reviewfleet_report::TenantUsage;
use reviewfleet_review::Result;
use serde_json::json;
use uuid::Uuid;

use crate::args::Format;
use crate::client::Client;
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
