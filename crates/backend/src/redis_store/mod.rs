//! The Store in Redis 7 or Valkey: one hash for each record.

mod settings;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncCommands, AsyncConnectionConfig, Client, ErrorKind, IntoConnectionInfo, RedisError, RedisResult, Script,
    ScriptInvocation, ToRedisArgs,
};
use tokio::time::timeout;

use crate::link::{Link, OutageLog};
use crate::{Cell, Commit, Error, Guard, Key, Record, Result, Store, Transaction, Write};

const LONGEST_CONNECT: Duration = Duration::from_secs(3);
/// Time enough for values of tens of MB. Only a silent server uses it up: a closed connection fails at once.
const LONGEST_REPLY: Duration = Duration::from_secs(15);

pub struct RedisStore {
    client: Client,
    link: Link<MultiplexedConnection>,
    inspected: AtomicBool,
    get: Script,
    commit: Script,
    /// Apart, since a full Redis answers reads throughout.
    reading: OutageLog,
    writing: OutageLog,
}

impl RedisStore {
    /// Only checks the URL. Each call connects if it has to.
    pub fn connect(url: &str) -> Result<Self> {
        // The parser's message may quote the URL, and with it the password.
        let client = url
            .into_connection_info()
            .and_then(|info| Client::open(info.set_tcp_settings(TcpSettings::default().set_nodelay(true))))
            .map_err(|_| {
                Error::Refused("`redis_url` is not valid; write it as redis://:PASSWORD@HOST:6379/0".into())
            })?;
        Ok(Self {
            client,
            link: Link::new(),
            inspected: AtomicBool::new(false),
            get: Script::new(include_str!("get.lua")),
            commit: Script::new(include_str!("commit.lua")),
            reading: OutageLog::new("reading from Redis"),
            writing: OutageLog::new("writing to Redis"),
        })
    }

    async fn open(&self) -> Result<MultiplexedConnection> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(Some(LONGEST_REPLY));
        let connecting = self.client.get_multiplexed_async_connection_with_config(&config);
        let mut connection = connecting.await.map_err(|error| self.explain(&error))?;
        if !self.inspected.swap(true, Ordering::Relaxed) {
            settings::warn_of_risks(&mut connection).await;
        }
        Ok(connection)
    }

    /// Sends a request once. Whether it is safe to send again is for the caller to know.
    async fn call<T, F>(&self, request: impl FnOnce(MultiplexedConnection) -> F) -> Result<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let connection = timeout(LONGEST_CONNECT, self.link.get_or_open(self.open()))
            .await
            .map_err(|_| self.unavailable(&"it does not answer"))??;
        request(MultiplexedConnection::clone(&connection)).await.map_err(|error| {
            // After a failover, a new connection may reach the new primary.
            if matches!(error.code(), None | Some("READONLY" | "MASTERDOWN" | "NOAUTH")) {
                self.link.forget(&connection);
            }
            self.explain(&error)
        })
    }

    fn unavailable(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::Unavailable(format!("Redis at {} (`redis_url`) is unavailable: {cause}", self.address()))
    }

    fn explain(&self, error: &RedisError) -> Error {
        let code = if error.kind() == ErrorKind::AuthenticationFailed { Some("WRONGPASS") } else { error.code() };
        let remedy = match code {
            _ if error.to_string().contains("max number of clients") => return self.unavailable(error),
            None | Some("LOADING" | "BUSY" | "MASTERDOWN" | "NOREPLICAS" | "NOSCRIPT") => {
                return self.unavailable(error);
            }
            Some("OOM") => "it is out of memory, so raise its `maxmemory`",
            Some("MISCONF") => "it cannot save, so free some space on its disk and read its log",
            Some("READONLY") => "it is a replica, so point `redis_url` at the primary",
            Some("WRONGPASS" | "NOAUTH") => "correct the user and password in `redis_url`",
            Some("NOPERM") => "let the user in `redis_url` run scripts and hash commands on the keys `reviewfleet:*`",
            Some("NOTACOUNTER" | "WRONGTYPE") => "let nothing else write to the keys `reviewfleet:*`",
            Some(_) => "`redis_url` must name a database of Redis 7 or later, or of Valkey, that is not a cluster",
        };
        Error::Refused(format!("Redis at {} refused ({error}); {remedy}", self.address()))
    }

    fn address(&self) -> &redis::ConnectionAddr {
        self.client.get_connection_info().addr()
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn get(&self, cells: &[Cell]) -> Result<Vec<Option<Vec<u8>>>> {
        let values = self.call(async |mut connection| match cells {
            [first, rest @ ..] if rest.iter().all(|cell| cell.key.name == first.key.name) => {
                let fields: Vec<&str> = cells.iter().map(|cell| cell.field.as_str()).collect();
                redis::cmd("HMGET").arg(hash(&first.key)).arg(fields).query_async(&mut connection).await
            }
            _ => {
                let mut script = self.get.prepare_invoke();
                for cell in cells {
                    script.key(hash(&cell.key)).arg(&cell.field);
                }
                script.invoke_async(&mut connection).await
            }
        });
        self.reading.note(values.await)
    }

    async fn record(&self, key: &Key) -> Result<Record> {
        self.reading.note(self.call(async |mut connection| connection.hgetall(hash(key)).await).await)
    }

    async fn commit(&self, transaction: &Transaction) -> Result<Commit> {
        let mut script = self.commit.prepare_invoke();
        for guard in &transaction.guards {
            match guard {
                Guard::Is(cell, Some(value)) => step(&mut script, "is", cell, value),
                Guard::Is(cell, None) => step(&mut script, "absent", cell, ""),
                Guard::AtMost(cell, most) => step(&mut script, "at-most", cell, most),
            }
        }
        for write in &transaction.writes {
            match write {
                Write::Put(cell, value) => step(&mut script, "put", cell, value),
                Write::Add(cell, amount) => step(&mut script, "add", cell, amount),
                Write::Remove(cell) => step(&mut script, "remove", cell, ""),
                Write::Keep(key) => step(&mut script, "keep", &key.cell(""), ""),
            }
        }
        let reply = self.call(async |mut connection| script.invoke_async::<i64>(&mut connection).await).await;
        Ok(usize::try_from(self.writing.note(reply)?).map_or(Commit::Applied, Commit::Blocked))
    }
}

fn hash(key: &Key) -> String {
    format!("reviewfleet:{}", key.name)
}

/// The layout is described in commit.lua.
fn step(script: &mut ScriptInvocation<'_>, verb: &str, cell: &Cell, operand: impl ToRedisArgs) {
    script.key(hash(&cell.key)).arg(verb).arg(&cell.field).arg(operand).arg(cell.key.lifetime_millis());
}
