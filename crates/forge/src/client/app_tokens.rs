//! Reuses a GitHub App's tokens, each of which lasts an hour and is valid for one repository.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use reviewfleet_domain::Result;
use secrecy::SecretString;
use tokio::sync::Mutex;
use url::Url;

/// An operation may take ten minutes, and GitHub still lets an App sign in whose clock is nine minutes behind.
const MIN_TIME_LEFT: Duration = Duration::from_secs(20 * 60);

pub(crate) struct AppToken {
    pub secret: SecretString,
    pub expires: SystemTime,
}

impl AppToken {
    fn is_usable(&self) -> bool {
        self.expires > SystemTime::now() + MIN_TIME_LEFT
    }
}

/// The tokens by the URL of their repository. A forge has one App, so the URL also determines the permissions.
#[derive(Default)]
pub(crate) struct AppTokens(parking_lot::Mutex<HashMap<Url, Arc<Mutex<Option<AppToken>>>>>);

impl AppTokens {
    /// Callers for one repository wait for a single `mint`, and do not hold up those for another.
    pub async fn get(&self, repository: Url, mint: impl Future<Output = Result<AppToken>>) -> Result<SecretString> {
        let slot = {
            let mut slots = self.0.lock();
            let is_usable = |token: &Option<AppToken>| token.as_ref().is_some_and(AppToken::is_usable);
            // This drops the tokens that are near their end, unless another caller is using the slot.
            slots.retain(|_, slot| Arc::get_mut(slot).is_none_or(|token| is_usable(token.get_mut())));
            slots.entry(repository).or_default().clone()
        };
        let mut slot = slot.lock().await;
        let token = match slot.take().filter(AppToken::is_usable) {
            Some(token) => token,
            None => mint.await?,
        };
        Ok(slot.insert(token).secret.clone())
    }

    pub fn forget(&self, repository: &Url) {
        self.0.lock().remove(repository);
    }
}
