#!/bin/sh
# Usage: redis.sh PORT [--sentinel]
# Runs a private Redis on loopback, with its files in the current folder. Tests, benchmarks and `make fleet` all use it.
# MORE_CONFIG holds more lines of redis.conf, and REDIS_SERVER names another program than the installed one.
set -eu
umask 077

port=${1:?usage: redis.sh PORT [--sentinel]}
shift
server=$(command -v "${REDIS_SERVER:-redis-server}") || {
  echo "error: ${REDIS_SERVER:-redis-server} is missing; \`make test\` installs redis-server" >&2
  exit 1
}

# Redis records a failover in this file, so a restart must keep it.
if [ ! -e redis.conf ]; then
  {
    printf '%s\n' 'bind 127.0.0.1' "port $port"
    [ "${1:-}" = --sentinel ] || printf '%s\n' 'appendonly yes' 'appendfsync always' 'maxmemory-policy noeviction'
    printf '%s\n' "${MORE_CONFIG:-}"
  } >redis.conf
fi
exec "$server" "$PWD/redis.conf" "$@"
