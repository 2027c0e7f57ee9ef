#!/usr/bin/env bash
# Usage: install.sh TOOL...
# Installs each tool that is missing. The Makefile puts .local/conda on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

CONDA_PREFIX_DIR=$PWD/.local/conda
VENV=$PWD/.local/venv
SERVICE_POLICY=/usr/sbin/policy-rc.d

have() { command -v "$1" >/dev/null; }
fail() { echo "error: $*" >&2; exit 1; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

installed() {
  case $1 in
    cargo | rustfmt | cargo-clippy) "$1" --version ;; # rustup's proxies exist even when the tool does not
    rabbitmq-server) [[ -x ${RABBITMQ_SERVER:-/usr/lib/rabbitmq/bin/rabbitmq-server} ]] || have "$1" ;;
    chromium) have "${CHROMIUM:-$1}" ;;
    chromedriver) have "${CHROMEDRIVER:-$1}" ;;
    venv) python3 -c 'import ensurepip' ;;
    python3.12) "$CONDA_PREFIX_DIR/bin/$1" --version ;; # the one on PATH may be pyenv's proxy
    ruff | mypy) "$VENV/bin/$1" --version ;;
    gguf) "$VENV/bin/python" -c 'import gguf, ml_dtypes, safetensors' ;;
    grpcio-tools) "$VENV/bin/python" -c 'import grpc_tools' ;;
    grpc-types) "$VENV/bin/python" -c 'import mypy_protobuf' ;;
    *) have "$1" ;;
  esac >/dev/null 2>&1
}

# Debian starts a server as it installs it, and at every boot; RabbitMQ and epmd then listen on all interfaces.
# We run private copies, so start nothing, and disable the services that this installation adds.
from_apt() (
  local absent=() unit
  for unit in redis-server.service rabbitmq-server.service epmd.socket epmd.service prometheus.service; do
    [[ -e /lib/systemd/system/$unit ]] || absent+=("$unit")
  done
  if [[ ! -e $SERVICE_POLICY ]]; then
    trap 'as_root rm -f "$SERVICE_POLICY"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$SERVICE_POLICY"
  fi
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$1"
  for unit in "${absent[@]}"; do
    [[ -e /lib/systemd/system/$unit ]] || continue
    if [[ -d /run/systemd/system ]]; then
      as_root systemctl disable --now "$unit"
    elif have systemctl; then
      as_root systemctl disable "$unit"
    fi
  done
)

from_conda() {
  local verb=create
  [[ -d $CONDA_PREFIX_DIR/conda-meta ]] && verb=install
  "$1" "$verb" --yes --quiet --prefix "$CONDA_PREFIX_DIR" --override-channels --channel conda-forge "$2"
}

from_pip() {
  if [[ ! -x $VENV/bin/pip ]]; then
    need python3 venv
    python3 -m venv "$VENV"
  fi
  "$VENV/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Takes the package's name in apt, Homebrew and conda-forge; an empty name means that there is none.
from_packages() {
  local apt=$1 brew=$2 conda=$3 client
  client=$(command -v micromamba || command -v mamba || command -v conda || true)
  if [[ $apt ]] && have apt-get && { ((EUID == 0)) || { have sudo && { sudo -n true 2>/dev/null || sudo -v; }; }; }; then
    from_apt "$apt"
  elif [[ $brew ]] && have brew; then
    brew install "$brew"
  elif [[ $conda && $client ]]; then
    from_conda "$client" "$conda"
  else
    fail "no package manager here can install it. Install one of these, then run make again:" \
      "${apt:+$'\n'  $apt, with apt-get as root}" \
      "${brew:+$'\n'  $brew, with Homebrew (https://brew.sh)}" \
      "${conda:+$'\n'  micromamba (https://mamba.readthedocs.io), with which make installs it under .local/}"
  fi
}

install_tool() {
  case $1 in
    cargo) fail "install Rust with rustup (https://rustup.rs), open a new shell, and run make again" ;;
    rustfmt | cargo-clippy) rustup component add "${1#cargo-}" ;;
    cc | c++)
      have apt-get || fail "install a C and C++ compiler (on macOS: xcode-select --install), then run make again"
      from_packages build-essential '' ''
      ;;
    git | curl | jq | openssl | shellcheck) from_packages "$1" "$1" "$1" ;;
    python3) from_packages python3 python python ;;
    python3.12) from_packages '' '' python=3.12 ;;
    venv) from_packages python3-venv '' '' ;;
    npm) from_packages npm node nodejs ;;
    redis-server) from_packages redis-server redis redis-server ;;
    rabbitmq-server) from_packages rabbitmq-server rabbitmq rabbitmq-server ;;
    actionlint | buf | cargo-deny | gitea | grpcurl) from_packages '' "$1" "$1" ;;
    docker-compose | etcd) from_packages '' "$1" "$1" ;;
    helm) from_packages '' helm kubernetes-helm ;;
    kubectl) from_packages '' kubernetes-cli kubernetes-client ;;
    kube-apiserver) from_packages '' '' kubernetes-server ;;
    prometheus | promtool) from_packages prometheus prometheus '' ;;
    buildah | mmdebstrap | runc) from_packages "$1" '' '' ;;
    chromium | chromedriver)
      have apt-get || fail "install Chromium or Chrome and its chromedriver, and name them in CHROMIUM and CHROMEDRIVER"
      from_packages "${1/chromedriver/chromium-driver}" '' ''
      ;;
    llama-server) from_packages '' llama.cpp 'llama.cpp=*=cpu*' ;;
    # Linters are pinned, so that a new release cannot fail an old commit.
    ruff) from_pip ruff==0.17.8 ;;
    mypy) from_pip mypy==2.5.0 ;;
    grpc-types) from_pip mypy-protobuf==5.1.0 types-grpcio==1.85.0.20261028 types-protobuf==7.37.0.20261227 ;;
    gguf) from_pip gguf ml_dtypes safetensors ;;
    grpcio-tools) from_pip grpcio-tools ;;
    *) fail "$0 does not know how to install $1" ;;
  esac
}

need() {
  local tool
  for tool in "$@"; do
    installed "$tool" && continue
    echo "$tool is missing." >&2
    install_tool "$tool" >&2
    installed "$tool" || fail "$tool was installed, but is not on PATH"
    echo "Installed $tool." >&2
  done
}

need "$@"
