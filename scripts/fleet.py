"""Usage: fleet.py BINARY

Runs a fleet on loopback until it is interrupted. Its state is under .local/fleet.
"""

from __future__ import annotations

import fcntl
import os
import secrets
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from local_model import provide_model
from servers import HOST, LOCAL, ROOT, Servers, answers_ok, free_port, listening, say, supervised

STATE = LOCAL / "fleet"
LOGS = STATE / "logs"
CLIENT_ENV = STATE / "env"
REDIS = ROOT / "scripts/redis.sh"
RABBITMQ = ROOT / "scripts/rabbitmq.sh"
SERVICES = ("coordinator", "merger", "worker-1", "worker-2")


def server_env(*config_lines: str) -> dict[str, str]:
    """For REDIS and RABBITMQ. Of the user's variables, only those that find the programs are kept."""
    kept = {name: os.environ[name] for name in ("PATH", "REDIS_SERVER", "RABBITMQ_SERVER") if name in os.environ}
    ports = {"ERL_EPMD_PORT": str(free_port()), "RABBITMQ_DIST_PORT": str(free_port())}
    return {**kept, **ports, "MORE_CONFIG": "\n".join(config_lines)}


def start_redis(servers: Servers, state: Path) -> str:
    home = state / "redis"
    home.mkdir(exist_ok=True)
    # It holds the port and the password of the last run.
    (home / "redis.conf").unlink(missing_ok=True)
    port, password = free_port(), secrets.token_hex(16)
    servers.start("redis", [REDIS, str(port)], lambda: listening(port), server_env(f"requirepass {password}"), home)
    return f"redis://:{password}@{HOST}:{port}"


def start_rabbitmq(servers: Servers, state: Path) -> str:
    # Only an empty broker takes a new password. Nothing is lost: the merger publishes jobs again from Redis.
    home = state / "rabbitmq"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    port, password = free_port(), secrets.token_hex(16)
    env = server_env(f"listeners.tcp.1 = {HOST}:{port}", "default_user = reviewfleet", f"default_pass = {password}")
    servers.start("rabbitmq", [RABBITMQ], lambda: listening(port), env, home)
    return f"amqp://reviewfleet:{password}@{HOST}:{port}/%2f"


def start_service(servers: Servers, name: str, binary: Path, env: dict[str, str], state: Path) -> None:
    """The name begins with the role, as in worker-1."""
    port = free_port()
    env = {**env, "REVIEWFLEET_HTTP_LISTEN": f"{HOST}:{port}", "REVIEWFLEET_STATE_DIR": str(state / name)}
    servers.start(name, [binary, name.split("-")[0]], lambda: answers_ok(port, "/readyz"), env, cwd=state)


def usage(address: str, model_notice: str) -> str:
    header = "'authorization: Bearer ${REVIEWFLEET_TOKEN}'"
    return f"""
The fleet is ready. In another terminal, in any git checkout:

  source {shlex.quote(str(CLIENT_ENV))}
  reviewfleet review --server http://{address}

To explore the API with grpcurl:

  grpcurl -plaintext -expand-headers -H {header} {address} describe reviewfleet.v1.ReviewService

{model_notice}
Logs are in {LOGS}. Reviews are kept for the next start; delete {STATE} to forget them.
Ctrl-C stops everything."""


def run_fleet(binary: Path) -> None:
    with supervised(LOGS) as servers:
        settings, model_notice = provide_model(servers)
        address, token = f"{HOST}:{free_port()}", secrets.token_hex(32)
        settings["REVIEWFLEET_REDIS_URL"] = start_redis(servers, STATE)
        settings["REVIEWFLEET_AMQP_URL"] = start_rabbitmq(servers, STATE)
        settings["REVIEWFLEET_LISTEN"] = address
        settings["REVIEWFLEET_TOKEN"] = token
        for name in SERVICES:
            start_service(servers, name, binary, {**os.environ, **settings}, STATE)
        path = f'{shlex.quote(str(binary.parent))}:"$PATH":{shlex.quote(str(LOCAL / "conda/bin"))}'
        CLIENT_ENV.touch(mode=0o600)
        CLIENT_ENV.write_text(f"export REVIEWFLEET_TOKEN={token}\nexport PATH={path}\n")
        say(usage(address, model_notice))
        servers.watch()


def main(binary: Path) -> None:
    STATE.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (STATE / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit("error: this checkout's fleet is already running. Stop it with Ctrl-C in its terminal.")
        try:
            with suppress(KeyboardInterrupt):
                run_fleet(binary)
        finally:
            CLIENT_ENV.unlink(missing_ok=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
