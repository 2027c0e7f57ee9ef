//! The Store in Redis 7 or Valkey: one hash for each record.

mod notifications;
mod replication;
mod sentinels;
mod server;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, InfoDict, RedisResult, Script, ScriptInvocation, ToRedisArgs};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use self::replication::Replication;
use self::sentinels::Sentinels;
use self::server::{Kind, Server, unless_hidden};
use self::settings::Risks;
use crate::link::{Link, OutageLog};
use crate::{Cell, Commit, Error, Guard, Key, Listener, Listeners, Memory, Record, Result, Store, Transaction, Write};

const PREFIX: &str = "reviewfleet:";
const LONGEST_CONNECT: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub struct RedisOptions {
    /// Their URLs. With any, the host in the store's URL is the master's name.
    pub sentinels: Vec<String>,
    /// The PEM of the authorities to trust instead of the system's.
    pub ca: Option<String>,
    /// Use a server even if its settings can lose paid work.
    pub may_lose_data: bool,
}

pub struct RedisStore {
    /// The server in the URL. With Sentinels, its host is the master's name and not an address.
    named: Server,
    sentinels: Option<Arc<Sentinels>>,
    may_lose_data: bool,
    has_warned: AtomicBool,
    link: Link<Session>,
    listeners: Listeners,
    get: Script,
    commit: Script,
    /// The same script for a transaction that only removes, which a full Redis must still take.
    free: Script,
    /// Reads and writes have a log each, because a full Redis still answers reads.
    reading: OutageLog,
    writing: OutageLog,
}

/// A connection to the server that takes the writes.
struct Session {
    server: Server,
    connection: MultiplexedConnection,
    risks: Risks,
    /// Set only when Sentinels are used.
    replication: Option<Arc<Replication>>,
    /// It ends with the session, so that after a failover the notifications come from the new master.
    _relay: AbortOnDropHandle<()>,
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(replication) = &self.replication {
            replication.left.cancel();
        }
    }
}

impl RedisStore {
    pub fn connect(url: &str) -> Result<Self> {
        Self::connect_with(url, &RedisOptions::default())
    }

    /// Only checks the URLs and the certificates. Each call connects if it has to.
    pub fn connect_with(url: &str, options: &RedisOptions) -> Result<Self> {
        let ca = options.ca.as_deref();
        let sentinels = options.sentinels.iter().map(|url| Server::new(Kind::Sentinel, url, ca));
        let sentinels = sentinels.collect::<Result<Vec<_>>>()?;
        let named = Server::new(if sentinels.is_empty() { Kind::Fixed } else { Kind::Elected }, url, ca)?;
        if ca.is_some() && !named.has_tls() && !sentinels.iter().any(Server::has_tls) {
            return Err(Error::Refused("`tls.redis_ca` is set, but `redis_url` does not start with rediss://".into()));
        }
        Ok(Self {
            sentinels: if sentinels.is_empty() { None } else { Some(Sentinels::new(named.host()?, sentinels).into()) },
            named,
            may_lose_data: options.may_lose_data,
            has_warned: AtomicBool::new(false),
            link: Link::new(),
            listeners: Listeners::default(),
            get: Script::new(include_str!("get.lua")),
            commit: Script::new(include_str!("commit.lua")),
            free: Script::new(&include_str!("commit.lua").replacen("#!lua", "#!lua flags=allow-oom", 1)),
            reading: OutageLog::new("reading from Redis"),
            writing: OutageLog::new("writing to Redis"),
        })
    }

    /// Fails only if the server answers now and its settings can lose paid work. One that cannot be reached is judged
    /// when it can, as it is on every new connection.
    pub async fn check_settings(&self) -> Result<()> {
        match timeout(LONGEST_CONNECT, self.open()).await {
            Ok(Ok(session)) => self.judge(&session),
            _ => Ok(()),
        }
    }

    async fn open(&self) -> Result<Session> {
        let (server, election) = match &self.sentinels {
            None => (self.named.clone(), None),
            Some(sentinels) => {
                let view = sentinels.view().await?;
                let server = self.named.moved_to(&view.address)?;
                if view.is_being_replaced {
                    return Err(server.unavailable("the Sentinels are replacing it"));
                }
                (server, Some((sentinels.clone(), view)))
            }
        };
        let mut connection = server.dial().await?;
        let risks = settings::inspect(&server, &mut connection).await?;
        let _relay = AbortOnDropHandle::new(tokio::spawn(notifications::relay(server.clone(), self.listeners.clone())));
        let mut session =
            Session { server: server.clone(), connection: connection.clone(), risks, replication: None, _relay };
        if let Some((sentinels, view)) = election {
            session.replication = Some(Replication::begin(server, connection, sentinels, view).await?);
        }
        Ok(session)
    }

    fn judge(&self, Session { server, risks, .. }: &Session) -> Result<()> {
        let (unmet, unknown) = (risks.unmet.join(" and "), risks.unknown.join(" and "));
        if !unmet.is_empty() && !self.may_lose_data {
            return Err(Error::Refused(format!(
                "{server} can lose paid answers and forget what was spent; give it {unmet}, or accept that with \
                 `redis_may_lose_data = true`"
            )));
        }
        if *risks != Risks::default() && !self.has_warned.swap(true, Ordering::Relaxed) {
            if !unmet.is_empty() {
                tracing::warn!("{server} can lose paid answers and forget what was spent, since it lacks {unmet}");
            }
            if !unknown.is_empty() {
                tracing::warn!("{server} hides some of its settings; make sure that it has {unknown}");
            }
        }
        Ok(())
    }

    async fn session(&self) -> Result<Arc<Session>> {
        self.link.forget_if(|session| session.replication.as_ref().is_some_and(|it| it.left.is_cancelled()));
        let opening = self.link.get_or_open(async {
            let session = self.open().await?;
            self.judge(&session).map(|()| session)
        });
        timeout(LONGEST_CONNECT, opening).await.map_err(|_| self.named.unavailable("it does not answer"))?
    }

    async fn call<T, F>(&self, request: impl FnOnce(MultiplexedConnection) -> F) -> Result<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        self.call_on(&self.session().await?, request).await
    }

    /// Sends a request once. Whether it is safe to send again is for the caller to know.
    async fn call_on<T, F>(&self, session: &Arc<Session>, request: impl FnOnce(MultiplexedConnection) -> F) -> Result<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let request = request(session.connection.clone());
        let reply = match &session.replication {
            Some(replication) => replication.unless_left(request).await?,
            None => request.await,
        };
        reply.map_err(|error| {
            // After a failover, a new connection may reach the new primary.
            if matches!(error.code(), None | Some("READONLY" | "MASTERDOWN" | "NOAUTH")) {
                self.link.forget(session);
            }
            session.server.explain(&error)
        })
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
        let writes = &transaction.writes;
        let only_frees = !writes.is_empty() && writes.iter().all(|write| matches!(write, Write::Remove(_)));
        let mut script = if only_frees { &self.free } else { &self.commit }.prepare_invoke();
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
        let reply = async {
            let session = self.session().await?;
            let reply: i64 =
                self.call_on(&session, async |mut connection| script.invoke_async(&mut connection).await).await?;
            // A blocked commit waits too, since what blocked it may be its own first try.
            if let Some(replication) = &session.replication {
                replication.confirm().await?;
            }
            Ok(reply)
        };
        Ok(usize::try_from(self.writing.note(reply.await)?).map_or(Commit::Applied, Commit::Blocked))
    }

    fn listen(&self, keys: &[Key]) -> Listener {
        self.listeners.listen(keys)
    }

    async fn memory(&self) -> Result<Option<Memory>> {
        let info = self.call(async |mut connection| {
            unless_hidden(redis::cmd("INFO").arg("memory").query_async::<InfoDict>(&mut connection).await)
        });
        Ok(self.reading.note(info.await)?.as_ref().and_then(settings::memory))
    }
}

fn hash(key: &Key) -> String {
    format!("{PREFIX}{}", key.name)
}

/// The layout is described in commit.lua.
fn step(script: &mut ScriptInvocation<'_>, verb: &str, cell: &Cell, operand: impl ToRedisArgs) {
    script.key(hash(&cell.key)).arg(verb).arg(&cell.field).arg(operand).arg(cell.key.lifetime_millis());
}
