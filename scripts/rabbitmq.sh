#!/bin/sh
# Usage: rabbitmq.sh [ARGUMENT OF RABBITMQCTL]...
# Runs a private RabbitMQ, with its files in the current folder. Tests, benchmarks and `make fleet` all use it.
# With arguments, it runs rabbitmqctl on the broker of that folder. To stop the broker, end its whole process group.
#
# ERL_EPMD_PORT and RABBITMQ_DIST_PORT are two free ports. MORE_CONFIG holds lines of rabbitmq.conf, which must give the
# broker a listener on loopback. RABBITMQ_SERVER names another program than the installed one.
set -eu
umask 077

# The script that Debian puts on PATH switches to the system's user and folders, so its real one comes first.
server=$(PATH=/usr/lib/rabbitmq/bin:$PATH && command -v "${RABBITMQ_SERVER:-rabbitmq-server}") || {
  echo "error: ${RABBITMQ_SERVER:-rabbitmq-server} is missing; \`make test\` installs rabbitmq-server" >&2
  exit 1
}

# The check of the Helm chart passes the chart's own values for these. Our lines are then read beside its file.
export HOME="${HOME:-$PWD}"
export RABBITMQ_NODENAME="${RABBITMQ_NODENAME:-reviewfleet@localhost}"
[ -z "${RABBITMQ_CONFIG_FILE:-}" ] || export RABBITMQ_CONFIG_FILES="$PWD/rabbitmq.conf"
export RABBITMQ_CONFIG_FILE="${RABBITMQ_CONFIG_FILE:-$PWD/rabbitmq.conf}"
export RABBITMQ_ENABLED_PLUGINS_FILE="${RABBITMQ_ENABLED_PLUGINS_FILE:-$PWD/plugins}"
export RABBITMQ_MNESIA_BASE="${RABBITMQ_MNESIA_BASE:-$PWD/data}"
export RABBITMQ_LOG_BASE="${RABBITMQ_LOG_BASE:-$PWD/log}"

export LANG=C.UTF-8 RABBITMQ_LOGS=- RABBITMQ_CONF_ENV_FILE=/dev/null
export ERL_EPMD_ADDRESS=127.0.0.1 ERL_FLAGS='-kernel inet_dist_use_interface {127,0,0,1}'
# Idle schedulers would spin, and starve everything else on a small machine.
export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='-start_epmd false +sbwt none +sbwtdcpu none +sbwtdio none'

[ $# = 0 ] || exec "$(dirname "$server")/rabbitmqctl" "$@"

echo '[].' >plugins
printf '%s\n' "${MORE_CONFIG:?}" >rabbitmq.conf

# Left to itself, Erlang starts its port mapper as a daemon that outlives the broker.
epmd -port "${ERL_EPMD_PORT:?}" &
until epmd -names >/dev/null 2>&1; do
  kill -0 $!
  sleep 0.05
done
exec "$server"
