//! What a tenant's recent reviews took, which corrects the estimates of its next ones.

use reviewfleet_domain::plan::CostSample;
use reviewfleet_domain::{Result, digest};

use crate::codec::Txn;
use crate::{Snapshot, State, keys};

/// A sample replaces a random earlier one, so that the record stays small and old samples fade without being read.
pub(crate) fn record(transaction: Txn, review: &Snapshot, sample: &CostSample) -> Txn {
    let key = keys::costs(&review.at.tenant, review.info.model.as_deref().unwrap_or_default());
    let place = u8::from_str_radix(&digest([&review.at.id])[..2], 16).unwrap_or_default() % 64;
    transaction.put(key.cell(place.to_string()), sample)
}

impl State {
    pub async fn recent_costs(&self, tenant: &str, model: &str) -> Result<Vec<CostSample>> {
        self.values(keys::costs(tenant, model)).await
    }
}
