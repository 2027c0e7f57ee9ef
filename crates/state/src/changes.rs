//! What outlives a round: a change's track of rounds, its coverage and triage, and a repository's memory.

use std::collections::HashMap;

use reviewfleet_backend::{Cell, Guard};
use reviewfleet_review::Result;
use reviewfleet_review::change::{Origin, Scope};
use reviewfleet_review::finding::Finding;
use reviewfleet_review::triage::{Dismissal, Event};
use serde::{Deserialize, Serialize};

use crate::codec::{self, Txn};
use crate::{State, Stored, keys};

/// Older dismissals are forgotten.
const MAX_MEMORY: usize = 200;

/// The newest round of a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latest {
    pub id: String,
    pub origin: Origin,
    /// A hash of the diff.
    pub content: String,
    pub round: u32,
}

/// A change's rounds, as one request found them.
pub struct Track {
    pub latest: Option<Stored<Latest>>,
    /// The id of the review that an equal request began.
    pub same: Option<Stored<String>>,
    cells: [Cell; 2],
}

impl Track {
    pub(crate) fn moved(&self, id: &str, latest: Option<&Latest>) -> Txn {
        let [latest_cell, same_cell] = self.cells.clone();
        let unmoved = Txn::new()
            .if_still(latest_cell.clone(), self.latest.as_ref())
            .if_still(same_cell.clone(), self.same.as_ref());
        match latest {
            Some(latest) => unmoved.put(same_cell, &id).put(latest_cell, latest),
            None => unmoved.put(same_cell, &id),
        }
    }
}

impl State {
    pub async fn track(&self, scope: &Scope, identity: &str) -> Result<Track> {
        let cells = ["latest".to_owned(), format!("request:{identity}")].map(|field| keys::track(scope).cell(field));
        let mut values = self.get(&cells).await?.into_iter();
        let (latest, same) = (values.next().flatten(), values.next().flatten());
        Ok(Track { latest: latest.map(Stored::read).transpose()?, same: same.map(Stored::read).transpose()?, cells })
    }

    /// The findings of those pieces that are covered.
    pub async fn coverage(&self, scope: &Scope, pieces: &[&str]) -> Result<HashMap<String, Vec<Finding>>> {
        let key = keys::coverage(scope);
        let values = self.get(&pieces.iter().map(|piece| key.cell(*piece)).collect::<Vec<_>>()).await?;
        let covered = pieces.iter().zip(values).filter_map(|(piece, bytes)| Some((piece, bytes?)));
        covered.map(|(piece, bytes)| Ok(((*piece).to_owned(), codec::decode(&bytes)?))).collect()
    }

    pub async fn questions(&self, scope: &Scope) -> Result<Option<Vec<String>>> {
        self.read(keys::coverage(scope).cell("questions")).await
    }

    /// The oldest first.
    pub async fn triage(&self, scope: &Scope) -> Result<Vec<Event>> {
        self.record(&keys::triage(scope)).await?.values().map(|bytes| codec::decode(bytes)).collect()
    }

    /// Appends to a log that had `seen` events, and remembers or forgets dismissals with it.
    pub async fn append_triage(
        &self,
        scope: &Scope,
        seen: usize,
        event: &Event,
        dismissal: Option<&Dismissal>,
        forgotten: &[String],
    ) -> Result<bool> {
        let (cell, memory) =
            (keys::triage(scope).cell(format!("{seen:010}")), keys::memory(&scope.tenant, &scope.repository));
        let mut transaction = Txn::new().guard(Guard::Is(cell.clone(), None)).put(cell, event);
        transaction = forgotten.iter().fold(transaction, |transaction, id| transaction.remove(memory.cell(id)));
        if let Some(dismissal) = dismissal {
            let oldest = self.memory(&scope.tenant, &scope.repository).await?.into_iter().skip(MAX_MEMORY - 1);
            transaction = oldest.fold(transaction, |transaction, old| transaction.remove(memory.cell(old.id)));
            transaction = transaction.put(memory.cell(&dismissal.id), dismissal);
        }
        self.applies(transaction).await
    }

    /// The newest first.
    pub async fn memory(&self, tenant: &str, repository: &str) -> Result<Vec<Dismissal>> {
        let record = self.record(&keys::memory(tenant, repository)).await?;
        let mut memory: Vec<Dismissal> = record.values().map(|bytes| codec::decode(bytes)).collect::<Result<_>>()?;
        memory.sort_by_key(|dismissal| std::cmp::Reverse(dismissal.at_ms));
        Ok(memory)
    }

    pub async fn forget(&self, tenant: &str, repository: &str, id: &str) -> Result<()> {
        self.applies(Txn::new().remove(keys::memory(tenant, repository).cell(id))).await.map(drop)
    }
}
