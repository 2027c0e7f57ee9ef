#!/usr/bin/env bash
# Usage: test_newest_servers.sh [ARGUMENT OF CARGO TEST]...
# Runs the backend's tests, or those that the arguments choose, on RabbitMQ 4.2 and Valkey.
set -euo pipefail
cd "$(dirname "$0")/.."

# A prefix of their own, so that they shadow nothing in other runs.
PREFIX=$PWD/.local/newest
export RABBITMQ_SERVER=$PREFIX/lib/rabbitmq/sbin/rabbitmq-server
export REDIS_SERVER=$PREFIX/bin/valkey-server

if [[ ! -x $RABBITMQ_SERVER || ! -x $REDIS_SERVER ]]; then
  client=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "error: these servers come from conda-forge; install micromamba (https://mamba.readthedocs.io)" >&2
    exit 1
  }
  "$client" create --yes --quiet --prefix "$PREFIX" --override-channels --channel conda-forge \
    'rabbitmq-server=4.2' valkey-server
fi

(($#)) || set -- --test backend
# RabbitMQ needs the Erlang that came with it. The rest of the prefix must not stand in for the build's tools.
PATH=$PREFIX/lib/erlang/bin:$PATH exec cargo test --workspace --locked "$@"
