//! Stored values that cannot be read. Each is named in the log, and then costs only itself.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use reviewfleet_backend::{Cell, Guard, Key, Record, Transaction, Write};
use reviewfleet_domain::Result;
use reviewfleet_domain::cost::Spend;
use serde::de::DeserializeOwned;

use crate::codec::{self, Txn};
use crate::{Claim, State, UsageCounts, keys, user_error};

/// `None` if the value is damaged. A newer format is no damage, and stays an error.
pub(crate) fn intact<T: DeserializeOwned>(cell: &Cell, bytes: &[u8]) -> Result<Option<T>> {
    match codec::decode(bytes) {
        Ok(value) => Ok(Some(value)),
        Err(error) if codec::is_newer(bytes) => Err(error),
        Err(_) => {
            report(cell);
            Ok(None)
        }
    }
}

/// The same for a value that may be absent.
pub(crate) fn intact_if_any<T: DeserializeOwned>(cell: &Cell, bytes: Option<&Vec<u8>>) -> Result<Option<T>> {
    bytes.map_or(Ok(None), |bytes| intact(cell, bytes))
}

/// The fields of a record that are not damaged, in their order.
pub(crate) fn intact_fields<T: DeserializeOwned>(key: &Key, record: Record) -> Result<Vec<(String, T)>> {
    let read = |(field, bytes): (String, Vec<u8>)| Ok(intact(&key.cell(&field), &bytes)?.map(|value| (field, value)));
    record.into_iter().filter_map(|field| read(field).transpose()).collect()
}

/// Names a cell once, since the same record is read again and again. Its bytes may be code, so they are not logged.
pub(crate) fn report(cell: &Cell) {
    const REMEMBERED: usize = 1_000;
    static NAMED: Mutex<BTreeSet<(String, String)>> = Mutex::new(BTreeSet::new());
    let mut named = NAMED.lock();
    if named.len() >= REMEMBERED {
        named.clear();
    }
    if named.insert((cell.key.name.clone(), cell.field.clone())) {
        tracing::warn!(
            "the field `{}` of the stored record `{}` is damaged, and is not used",
            cell.field,
            cell.key.name
        );
    }
}

impl State {
    /// A damaged claim would keep its request from being made, and its reservation from being freed. It no longer says
    /// what it holds, so whatever the intact claims do not account for is charged. A race leaves it for the next turn.
    pub(crate) async fn release_damaged_claims(&self) -> Result<()> {
        let record = self.record(&keys::claims()).await?;
        let (mut transaction, mut claims, mut is_damaged) = (Txn::new(), Vec::<Claim>::new(), false);
        for (field, bytes) in record.iter().filter(|(field, _)| field.starts_with("claim:")) {
            let cell = keys::claims().cell(field);
            transaction = transaction.guard(Guard::Is(cell.clone(), Some(bytes.clone())));
            match intact(&cell, bytes) {
                Ok(Some(claim)) => claims.push(claim),
                Ok(None) => (transaction, is_damaged) = (transaction.remove(cell), true),
                // A newer release is at work, and what its claims hold cannot be counted here.
                Err(_) => return Ok(()),
            }
        }
        if !is_damaged {
            return Ok(());
        }
        for (field, bytes) in record.iter().filter(|(field, _)| field.starts_with("in_flight:")) {
            let cell = keys::claims().cell(field);
            let count = claims.iter().filter(|claim| claim.in_flight() == cell).count() as i64;
            transaction = transaction.guard(Guard::Is(cell.clone(), Some(bytes.clone()))).set_counter(cell, count);
        }
        for review in self.active().await? {
            let (key, record) = (keys::review(&review), self.record(&keys::review(&review)).await?);
            let UsageCounts { held, spent, .. } = UsageCounts::read(&record);
            let reserved: Spend = claims.iter().filter(|claim| claim.review == review).map(|it| it.reserved).sum();
            let lost_tokens = held.tokens - spent.tokens - reserved.tokens;
            if lost_tokens > 0 {
                let as_seen = |field: &str| Guard::Is(key.cell(field), record.get(field).cloned());
                transaction = transaction
                    .guard(as_seen("held_tokens"))
                    .guard(as_seen("spent_tokens"))
                    .add(key.cell("spent_cost"), held.cost.0 - spent.cost.0 - reserved.cost.0)
                    .add(key.cell("spent_tokens"), lost_tokens)
                    .add(key.cell("unmetered_calls"), 1);
            }
        }
        self.write(transaction).await
    }

    /// Gives a number to each counter of a refused transaction that holds none, and says whether there was one.
    pub(crate) async fn repair_counters(&self, refused: &Transaction) -> Result<bool> {
        let guarded = refused.guards.iter().filter_map(|guard| match guard {
            Guard::AtMost(cell, _) => Some(cell),
            Guard::Is(..) => None,
        });
        let added =
            refused.writes.iter().filter_map(|write| if let Write::Add(cell, _) = write { Some(cell) } else { None });
        let cells: Vec<Cell> = guarded.chain(added).cloned().collect();
        let mut any = false;
        for (cell, bytes) in cells.iter().zip(self.get(&cells).await?) {
            if bytes.as_ref().is_some_and(|bytes| codec::number(bytes).is_none()) {
                report(cell);
                let repair = Txn::new().guard(Guard::Is(cell.clone(), bytes));
                let repair = repair.set_counter(cell.clone(), self.true_count(cell).await?);
                self.store.commit(&repair.0).await.map_err(user_error).map(drop)?;
                any = true;
            }
        }
        Ok(any)
    }

    /// What is spent and what is held differ by the calls in flight, so either gives the other, and a cap still holds.
    /// Every other counter starts again from zero.
    async fn true_count(&self, cell: &Cell) -> Result<i64> {
        let (twin, sign, part): (&str, i64, fn(Spend) -> i64) = match cell.field.as_str() {
            "held_cost" => ("spent_cost", 1, |spend| spend.cost.0),
            "held_tokens" => ("spent_tokens", 1, |spend| spend.tokens),
            "spent_cost" => ("held_cost", -1, |spend| spend.cost.0),
            "spent_tokens" => ("held_tokens", -1, |spend| spend.tokens),
            _ => return Ok(0),
        };
        let claims = self.claims().await?;
        let own =
            claims.iter().filter(|claim| [&keys::review(&claim.review), claim.account().key()].contains(&&cell.key));
        let reserved: i64 = own.map(|claim| part(claim.reserved)).sum();
        Ok((codec::counter(self.bytes(&cell.key.cell(twin)).await?.as_ref()) + sign * reserved).max(0))
    }
}
