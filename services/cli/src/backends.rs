//! The store and the queue that the settings name.

use std::sync::Arc;

use reviewfleet_backend::{LocalQueue, RabbitQueue, RedisOptions, RedisStore, SqliteStore};
use reviewfleet_domain::{Error, Result};
use reviewfleet_state::{Clock, State, user_error};

use crate::settings::{Settings, read_pem};

/// Neither server has to be there yet. A Redis that is, and that would lose paid work, is an error.
pub async fn connect(settings: &Settings) -> Result<State> {
    let (store, queue) = (redis(settings)?, rabbitmq(settings)?);
    store.check_settings().await.map_err(Error::config)?;
    Ok(State::new(Arc::new(store), Arc::new(queue), Clock::system()))
}

/// A file in `state_dir`, and a queue in this process.
pub fn on_disk(settings: &Settings, file: &str) -> Result<State> {
    let store = SqliteStore::open(&settings.state_dir()?.join(file)).map_err(user_error)?;
    Ok(State::new(Arc::new(store), Arc::new(LocalQueue::default()), Clock::system()))
}

pub fn redis(settings: &Settings) -> Result<RedisStore> {
    let options = RedisOptions {
        sentinels: settings.redis_sentinels.clone(),
        ca: read_pem("redis_ca", &settings.tls.redis_ca)?,
        may_lose_data: settings.redis_may_lose_data,
    };
    RedisStore::connect_with(needed("redis_url", &settings.redis_url)?, &options).map_err(Error::config)
}

pub fn rabbitmq(settings: &Settings) -> Result<RabbitQueue> {
    let ca = read_pem("amqp_ca", &settings.tls.amqp_ca)?;
    RabbitQueue::connect_with(needed("amqp_url", &settings.amqp_url)?, ca).map_err(Error::config)
}

fn needed<'a>(key: &str, url: &'a Option<String>) -> Result<&'a str> {
    url.as_deref()
        .ok_or_else(|| Error::config(format!("this command needs `{key}`; set REVIEWFLEET_{}", key.to_uppercase())))
}
