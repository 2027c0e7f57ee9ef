//! What tenants have spent.

use std::time::{Duration, UNIX_EPOCH};

use reviewfleet_api::v1::{self, TenantUsage};
use reviewfleet_domain::Result;
use reviewfleet_state::DayOfUse;

use crate::Coordinator;
use crate::access::Caller;

impl Coordinator {
    pub(crate) async fn usage(&self, caller: &Caller, days: u32) -> Result<Vec<TenantUsage>> {
        let tenants = match &caller.overseen {
            Some(all) => all.iter().collect(),
            None => caller.check_sees_whole_tenant().map(|()| vec![(&caller.tenant, &caller.daily_cap)])?,
        };
        let mut usage = Vec::new();
        for (name, cap) in tenants {
            let days = self.state.usage(name, days).await?.into_iter().map(row).collect();
            usage.push(TenantUsage {
                name: name.clone(),
                daily_cost: cap.max_cost,
                daily_tokens: cap.max_tokens,
                days,
            });
        }
        Ok(usage)
    }
}

fn row(DayOfUse { began_ms, repository, reviews, usage }: DayOfUse) -> v1::DayOfUse {
    let began = humantime::format_rfc3339(UNIX_EPOCH + Duration::from_millis(began_ms.unsigned_abs())).to_string();
    v1::DayOfUse {
        day: began.split('T').take(1).collect(),
        repository,
        reviews: reviews.unsigned_abs(),
        calls: usage.calls.unsigned_abs(),
        input_tokens: usage.input_tokens.unsigned_abs(),
        cached_tokens: usage.cached_tokens.unsigned_abs(),
        output_tokens: usage.output_tokens.unsigned_abs(),
        charged_tokens: usage.spent.tokens.unsigned_abs(),
        cost_usd: usage.spent.cost.dollars(),
    }
}
