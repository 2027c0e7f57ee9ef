//! `reviewfleet usage`.

use std::collections::BTreeMap;

use reviewfleet_domain::tenant_usage::{DayOfUse, TenantUsage};

use crate::page::{Page, Prefix, span};
use crate::style::{LINK, PLAIN, QUIET, STRONG};
use crate::units::{counted, dollars, number, tokens};

/// A table for each tenant, with the most expensive repository first.
pub fn usage(tenants: &[TenantUsage], days: u32) -> String {
    let mut page = Page::new(usize::MAX);
    for tenant in tenants {
        let caps = [tenant.daily_cost.map(dollars), tenant.daily_tokens.map(|cap| format!("{} tokens", tokens(cap)))];
        let caps = caps.into_iter().flatten().map(|cap| span(QUIET, format!("at most {cap} a day")));
        let period = span(QUIET, format!("the last {}", counted(days.into(), "day")));
        page.gap();
        page.facts(&Prefix::new(STRONG, "Tenant"), [span(STRONG, &tenant.name), period].into_iter().chain(caps));

        let mut repositories: BTreeMap<&str, Vec<&DayOfUse>> = BTreeMap::new();
        tenant.days.iter().for_each(|day| repositories.entry(&day.repository).or_default().push(day));
        let cost = |days: &[&DayOfUse]| days.iter().fold(0.0, |sum, day| sum + day.cost_usd);
        let mut rows: Vec<_> = repositories.into_iter().collect();
        rows.sort_by(|a, b| cost(&b.1).total_cmp(&cost(&a.1)));
        let cells = |name, days: &[&DayOfUse]| {
            let sum = |of: fn(&DayOfUse) -> u64| days.iter().map(|day| of(day)).sum();
            let (reviews, calls) = (number(sum(|day| day.reviews)), number(sum(|day| day.calls)));
            let (used, cost) = (tokens(sum(|day| day.charged_tokens)), dollars(cost(days)));
            [name, span(PLAIN, reviews), span(PLAIN, calls), span(PLAIN, used), span(PLAIN, cost)]
        };
        let name = |name: &str| if name.is_empty() { span(QUIET, "(none named)") } else { span(LINK, name) };
        let rows = rows.iter().map(|(repository, days)| cells(name(repository), days));
        let total = cells(span(STRONG, "all"), &tenant.days.iter().collect::<Vec<_>>());
        let rows = rows.chain([total]).map(|cells| (Prefix::new(PLAIN, " "), cells));
        page.table(["REPOSITORY", "REVIEWS", "CALLS", "TOKENS", "COST"], rows);
    }
    page.finish()
}
