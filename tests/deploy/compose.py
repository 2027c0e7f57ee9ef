"""Reads the Compose file with Compose itself, then runs its commands with its variables, on loopback."""

from __future__ import annotations

import json
import os
import secrets
from pathlib import Path

from chart import SERVICES
from client import Client
from model_double import ModelDouble
from pods import substitute
from tools import BARE_ENV, Json, attempt, require, require_refusal, run

from servers import HOST, ROOT, Servers, free_port

SECRETS = ("FLEET_TOKEN", "REDIS_PASSWORD", "RABBITMQ_PASSWORD", "MODEL_API_KEY")


def read(folder: Path, variables: dict[str, str]) -> Json:
    # In another project folder, so that the files of a real fleet in deploy/ are not read.
    place: list[str | Path] = ["--file", ROOT / "deploy/compose.yaml", "--project-directory", folder]
    command: list[str | Path] = ["docker-compose", *place, "--env-file", os.devnull, "config", "--format", "json"]
    for missing in SECRETS:
        require_refusal(attempt(*command, env={key: variables[key] for key in variables if key != missing}), missing)
    return json.loads(run(*command, env=variables))["services"]


def check(servers: Servers, folder: Path, model: ModelDouble, client: Client, amqp_port: int, password: str) -> None:
    """Takes the port and the password of a running RabbitMQ."""
    folder.mkdir()
    token = secrets.token_hex(32)
    variables = dict(zip(SECRETS, (token, secrets.token_hex(32), password, model.key)))
    services = read(folder, {**variables, "MODEL_PROVIDER": "openai", "MODEL_NAME": "m", "MODEL_BASE_URL": model.url})

    hosts = {port.get("host_ip") for service in services.values() for port in service.get("ports", [])}
    require(hosts == {HOST}, f"Compose publishes ports on {hosts}")
    for secret, user in ((model.key, "worker"), (token, "coordinator")):
        users = [name for name, service in services.items() if secret in json.dumps(service)]
        require(users == [user], f"{users} have what only the {user} may have")

    redis_port, grpc_port = free_port(), free_port()
    shared = {
        "redis:6379": f"{HOST}:{redis_port}",
        "rabbitmq:5672": f"{HOST}:{amqp_port}",
        "6379": str(redis_port),
        "7420": str(grpc_port),
        "0.0.0.0": HOST,
        "/data": str(folder),
    }

    def start(name: str, before: list[str], after: list[str]) -> None:
        service, local = services[name], {**shared, "7421": str(free_port())}
        env = {**BARE_ENV, "HOME": str(folder)}
        env.update({key: substitute(value, local) for key, value in service["environment"].items()})
        command = [*before, *(substitute(word, local) for word in service["command"]), *after]
        health = [substitute(word, local) for word in service["healthcheck"]["test"][1:]]
        servers.start(f"compose-{name}", command, lambda: not attempt(*health, env=env).returncode, env)

    start("redis", [], ["--bind", HOST])
    for name in SERVICES:
        start(name, [str(client.binary)], [])
    client.using(server=f"http://{HOST}:{grpc_port}", token=token).review()
