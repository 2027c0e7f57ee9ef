SHELL := /bin/bash
BINARY := $(or $(CARGO_TARGET_DIR),target)/release/reviewfleet
DEBUG_BINARY := $(or $(CARGO_TARGET_DIR),target)/debug/reviewfleet
VENV := .local/venv/bin
STUBS := .local/stubs
FUZZ_SECONDS := 180
TEST_TOOLS := cargo cc git redis-server rabbitmq-server grpcurl buf gitea jq grpcio-tools chromium chromedriver
DEPLOY_TOOLS := cargo cc git python3 openssl redis-server rabbitmq-server \
	helm kubectl kube-apiserver etcd prometheus promtool docker-compose buildah runc mmdebstrap
LINT_TOOLS := cargo cc rustfmt cargo-clippy cargo-deny buf shellcheck actionlint ruff mypy gguf grpcio-tools grpc-types

# What scripts/install.sh takes from conda-forge comes last, so it shadows nothing of yours.
export PATH := $(PATH):$(CURDIR)/.local/conda/lib/rabbitmq/sbin:$(CURDIR)/.local/conda/bin

.PHONY: help run fleet test test-newest lint deploy-check bench build package fuzz audit tools

help:
	@echo 'make run     review the bundled example change (ARGS="--level thorough" adds flags)'
	@echo 'make fleet   start Redis, RabbitMQ, a coordinator, a merger and two workers on loopback'
	@echo 'make test    run every test, against private Redis, RabbitMQ and Gitea servers'
	@echo 'make lint    check the Rust, its dependencies, the protobuf, the scripts and the examples'
	@echo 'make audit   look the dependencies up in the RustSec database (needs the network)'
	@echo 'make fuzz    fuzz each parser for FUZZ_SECONDS=$(FUZZ_SECONDS) (ARGS="diff agent" picks some)'
	@echo 'make bench   measure speed and cost against a loopback model (ARGS="small page" picks some)'
	@echo 'make build   build $(BINARY)'
	@echo 'make package write a release archive and its checksum to dist/'
	@echo 'make test-newest'
	@echo '             run the backend suite on Valkey and RabbitMQ 4.2'
	@echo 'make deploy-check'
	@echo '             check the chart, the archive, the image, the Compose file, the alerts and the dashboard'
	@echo
	@echo 'Each installs what it lacks. run and fleet use ANTHROPIC_API_KEY or OPENAI_API_KEY, and'
	@echo 'with neither a local model, which LOCAL_MODEL chooses: a GGUF file, its URL, or "small".'

build:
	@scripts/install.sh cargo cc
	cargo build --release --locked

package: build
	@scripts/install.sh python3
	scripts/package.sh "$(BINARY)" dist

run: build
	@scripts/install.sh git python3
	@exec python3 scripts/run_example.py "$(BINARY)" $(ARGS)

fleet: build
	@scripts/install.sh git python3 redis-server rabbitmq-server
	@exec python3 scripts/fleet.py "$(BINARY)"

# Installs all that `test`, `deploy-check` and `lint` need.
tools:
	@scripts/install.sh $(TEST_TOOLS) $(DEPLOY_TOOLS) $(LINT_TOOLS)

test:
	@scripts/install.sh $(TEST_TOOLS)
	cargo test --workspace --locked

# The model double is optimized too, since it shares the cores with what is measured.
bench: build
	@scripts/install.sh git python3 redis-server rabbitmq-server gitea chromedriver
	cargo build --release --locked --workspace --example model_double
	PYTHONPATH=scripts python3 bench/run.py "$(BINARY)" $(ARGS)

fuzz:
	@scripts/install.sh cargo cc c++
	fuzz/run.sh $(FUZZ_SECONDS) $(ARGS)

audit:
	@scripts/install.sh cargo git cargo-deny
	cargo deny --locked check advisories

test-newest:
	scripts/test_newest_servers.sh

# It uses the debug binary and the model double of `make test`, so after that it compiles nothing.
deploy-check:
	@scripts/install.sh $(DEPLOY_TOOLS)
	cargo test --workspace --locked --no-run
	PYTHONPATH=scripts python3 tests/deploy/check.py "$(DEBUG_BINARY)" $(ARGS)

lint:
	@scripts/install.sh $(LINT_TOOLS)
	cargo fmt --all --check
	rustfmt --edition 2024 --check fuzz/targets/*.rs
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo deny --locked check licenses sources bans
	python3 scripts/check_layers.py
	buf lint
	shellcheck scripts/*.sh fuzz/run.sh .ci/run examples/ci/*.sh
	actionlint examples/ci/github.yml
	$(VENV)/ruff format --no-cache --config scripts/ruff.toml --check scripts examples tests/deploy bench
	$(VENV)/ruff check --no-cache --config scripts/ruff.toml scripts examples tests/deploy bench
	for folder in scripts examples/before examples/after tests/deploy bench; do \
		MYPYPATH=scripts $(VENV)/mypy --strict --cache-dir ".local/mypy/$$folder" "$$folder" || exit; \
	done
	mkdir -p $(STUBS)
	PATH="$(CURDIR)/$(VENV):$$PATH" python -m grpc_tools.protoc -I proto \
		--mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS) proto/reviewfleet/v1/*.proto
	MYPYPATH=$(STUBS) $(VENV)/mypy --strict --cache-dir .local/mypy/examples/grpc examples/grpc
