//! A fleet's Redis and RabbitMQ, from the settings.

use std::sync::Arc;

use reviewfleet_backend::{RabbitQueue, RedisStore};
use reviewfleet_review::{Error, Result};
use reviewfleet_state::{Clock, State};

use crate::settings::Settings;

pub async fn connect(settings: &Settings) -> Result<State> {
    let needed = |key: &str, url: &Option<String>| {
        url.clone().ok_or_else(|| {
            Error::config(format!("a fleet's service needs `{key}`; set REVIEWFLEET_{}", key.to_uppercase()))
        })
    };
    let store = RedisStore::connect(&needed("redis_url", &settings.redis_url)?).map_err(Error::config)?;
    let queue = RabbitQueue::connect(&needed("amqp_url", &settings.amqp_url)?).map_err(Error::config)?;
    Ok(State::new(Arc::new(store), Arc::new(queue), Clock::system()))
}
