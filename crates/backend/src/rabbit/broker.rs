//! Connects to the broker, declares the queues, and explains its errors.

use std::fmt::Display;
use std::time::Duration;

use lapin::options::QueueDeclareOptions;
use lapin::protocol::{AMQPErrorKind, AMQPHardError, AMQPSoftError};
use lapin::tcp::OwnedTLSConfig;
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{Connection, ConnectionProperties, ErrorKind};

use crate::{Error, Result, Topic, endpoint};

pub(super) const DEAD_LETTERS: &str = "reviewfleet.dead";
const DEAD_LETTER_LIFETIME_MS: i64 = 14 * 24 * 60 * 60 * 1000;
/// Explicit, since the default is none in RabbitMQ 3 and 20 in RabbitMQ 4. It is generous, since every requeue and
/// every restart of a consumer counts; a job's attempts are counted in the Store.
pub(super) const DELIVERY_LIMIT: i64 = 100;
/// A silent peer is noticed after two of these.
const HEARTBEAT_SECONDS: u16 = 15;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Broker {
    uri: AMQPUri,
    ca: Option<String>,
}

impl Broker {
    pub(super) fn new(url: &str, ca: Option<String>) -> Result<Self> {
        let uri = url.parse::<AMQPUri>().ok().filter(|_| !endpoint::spills_password(url));
        let mut uri = uri.ok_or_else(|| endpoint::invalid("amqp_url", "amqp://USER:PASSWORD@HOST:5672/%2f"))?;
        if ca.is_some() && uri.scheme != AMQPScheme::AMQPS {
            return Err(Error::Refused("`tls.amqp_ca` is set, but `amqp_url` does not start with amqps://".into()));
        }
        if ca.as_ref().is_some_and(|pem| !pem.contains("-----BEGIN CERTIFICATE-----")) {
            return Err(Error::Refused("`tls.amqp_ca` holds no certificate; name the authority's PEM file".into()));
        }
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        // Without it, lapin's thread goes on dialling after we have stopped waiting.
        uri.query.connection_timeout.get_or_insert(LONGEST_WAIT.as_secs() * 1000);
        Ok(Self { uri, ca })
    }

    /// Declares the queues every time, since the broker may have come back empty. lapin sets TCP_NODELAY itself.
    pub(super) async fn connect(&self, purpose: &str) -> lapin::Result<Connection> {
        let properties = ConnectionProperties::default().with_connection_name(format!("reviewfleet {purpose}").into());
        let tls = OwnedTLSConfig { identity: None, cert_chain: self.ca.clone() };
        let runtime = lapin::runtime::default_runtime()?;
        let connection = Connection::connect_uri_with_config(self.uri.clone(), properties, tls, runtime).await?;
        let channel = connection.create_channel().await?;

        let expiring = [("x-message-ttl", AMQPValue::LongLongInt(DEAD_LETTER_LIFETIME_MS))];
        channel.queue_declare(DEAD_LETTERS.into(), QueueDeclareOptions::durable(), quorum(&expiring)).await?;
        let dead_lettering = [
            ("x-dead-letter-exchange", text("")),
            ("x-dead-letter-routing-key", text(DEAD_LETTERS)),
            ("x-dead-letter-strategy", text("at-least-once")),
            // With the default, the broker silently falls back to at-most-once.
            ("x-overflow", text("reject-publish")),
        ];
        for topic in [Topic::Jobs, Topic::Done] {
            channel.queue_declare(topic.name().into(), QueueDeclareOptions::durable(), quorum(&dead_lettering)).await?;
        }
        Ok(connection)
    }

    pub(super) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout(LONGEST_WAIT, work).await.map_err(|_| self.unavailable("it does not answer"))?
    }

    /// With a deadline, and with its error explained.
    pub(super) async fn ask<T>(&self, work: impl Future<Output = lapin::Result<T>>) -> Result<T> {
        self.in_time(async { work.await.map_err(|error| self.explain(&error)) }).await
    }

    pub(super) fn unavailable(&self, cause: impl Display) -> Error {
        Error::Unavailable(format!("{self} is unavailable: {cause}"))
    }

    pub(super) fn refused(&self, cause: impl Display, remedy: &str) -> Error {
        Error::Refused(format!("{self} refused ({cause}); {remedy}"))
    }

    pub(super) fn explain(&self, error: &lapin::Error) -> Error {
        if endpoint::is_untrusted(error) {
            return Error::Refused(format!(
                "{self} is not trusted ({error}); name its authority in `tls.amqp_ca`, and reach it by a name that \
                 its certificate holds"
            ));
        }
        let ErrorKind::ProtocolError(answer) = error.kind() else { return self.unavailable(error) };
        let remedy = match answer.kind() {
            AMQPErrorKind::Soft(AMQPSoftError::ACCESSREFUSED) | AMQPErrorKind::Hard(AMQPHardError::NOTALLOWED) => {
                "correct the user, password and virtual host in `amqp_url`, and check that user's permissions"
            }
            AMQPErrorKind::Soft(AMQPSoftError::PRECONDITIONFAILED)
                if answer.get_message().as_str().contains("inequivalent arg") =>
            {
                "delete that queue, or name another virtual host in `amqp_url`"
            }
            _ => return self.unavailable(error),
        };
        self.refused(answer.get_message(), remedy)
    }
}

impl Display for Broker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "RabbitMQ at {}:{} (`amqp_url`)", self.uri.authority.host, self.uri.authority.port)
    }
}

fn quorum(particular: &[(&str, AMQPValue)]) -> FieldTable {
    let common = [("x-queue-type", text("quorum")), ("x-delivery-limit", AMQPValue::LongLongInt(DELIVERY_LIMIT))];
    let mut arguments = FieldTable::default();
    for (name, value) in common.iter().chain(particular) {
        arguments.insert((*name).into(), value.clone());
    }
    arguments
}

pub(super) fn text(value: &str) -> AMQPValue {
    AMQPValue::LongString(value.into())
}
