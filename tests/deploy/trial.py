"""Runs what a trial install renders, and reviews a change through it while Prometheus watches."""

from __future__ import annotations

import hashlib
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from certificates import Certificates
from chart import SERVICES
from client import Client
from cluster import Cluster, Release
from model_double import ModelDouble
from monitoring import Prometheus
from pods import Node, substitute
from tools import Json, attempt, get_json, output, require, require_refusal

from fleet import RABBITMQ, server_env
from servers import HOST, Servers, free_port


def model_settings(model: ModelDouble) -> Json:
    return {"provider": "openai", "name": "double", "base_url": model.url, "input_price": 2, "output_price": 10.5}


def tenant(token: str) -> Json:
    ci = {"sha256": [hashlib.sha256(token.encode()).hexdigest()], "permissions": ["read", "review"]}
    return {"repositories": ["*"], "daily_cost": 200, "daily_tokens": 500_000_000, "tokens": {"ci": ci}}


class Trial:
    """Its RabbitMQ is slow to start, so the later checks use it too, and it has a port with TLS for them."""

    def __init__(self, cluster: Cluster, model: ModelDouble, folder: Path) -> None:
        self._folder = folder
        self._model = model
        self._values = {
            "fullnameOverride": "trial",
            "settings": {"model": model_settings(model)},
            "worker": {"autoscaling": {"enabled": True}},
            "serviceMonitor": {"enabled": True},
            "prometheusRule": {"enabled": True},
        }
        self._release = Release(cluster, "trial")
        self._release.add_secret("reviewfleet-model", {"api-key": model.key})
        output(self._release.with_values("install", self._values))
        self._node = Node(self._release, folder)
        self.secrets = self._node.resources.secret("trial")
        self.amqp_port, self.amqps_port = self._node.port("rabbitmq", "amqp"), free_port()

    def start_rabbitmq(self, servers: Servers, tls: Certificates) -> None:
        env = server_env(
            f"listeners.ssl.1 = {HOST}:{self.amqps_port}",
            "ssl_options.verify = verify_none",
            f"ssl_options.certfile = {tls.certificate}",
            f"ssl_options.keyfile = {tls.key}",
        )
        self._node.start(servers, "rabbitmq", RABBITMQ, more_env=env)

    def check(self, servers: Servers, client: Client) -> None:
        node = self._node
        node.start(servers, "redis", "redis-server", ["--bind", HOST])
        require_refusal(attempt("redis-cli", "-e", "-p", str(node.port("redis", "redis")), "ping"), "NOAUTH")
        services = [node.start(servers, service, client.binary) for service in SERVICES]
        prometheus = Prometheus(servers, node, self._folder / "prometheus")

        client = client.using(server=f"http://{node.addresses()['trial-coordinator:7420']}")
        output(client.using(token=self.secrets["token"]).attempt("list"))
        shop = self._add_tenant(servers, client)

        servers.wait_until("all are scraped", lambda: prometheus.has_had("count(reviewfleet_ready == 1) == 3"))
        self._model.answering.clear()
        with ThreadPoolExecutor() as pool:
            review = pool.submit(shop.review)
            try:
                servers.wait_until("KEDA would see a backlog", lambda: review.done() or self._backlog())
                servers.wait_until(
                    "the running review is scraped",
                    lambda: review.done() or prometheus.has_had("reviewfleet_daily_cap_ratio"),
                )
            finally:
                self._model.answering.set()
            review.result()

        # A histogram has no rate until it grows after its first scrape.
        servers.wait_until("a job is scraped", lambda: prometheus.has_had("messaging_process_duration_seconds_count"))
        shop.using(level="thorough").review()

        with suppress(SystemExit):
            servers.wait_until("every query has data", lambda: not prometheus.unanswered(), seconds=20)
        unanswered = prometheus.unanswered()
        require(not unanswered, "\n  ".join(["the services export nothing for:", *unanswered]))

        for service in services:
            log = service.log.read_text()
            require(log.startswith("{"), f"{service.log} is not JSON")
            require(
                not any(secret in log for secret in [*self.secrets.values(), self._model.key]), f"{service.log} leaks"
            )

    def _add_tenant(self, servers: Servers, client: Client) -> Client:
        token = secrets.token_hex(32)
        shop = client.using(token=token)
        require_refusal(shop.attempt("list"), "token")
        output(self._release.with_values("upgrade", {**self._values, "tenants": {"shop": tenant(token)}}))
        self._node.refresh()
        servers.wait_until("the running coordinator knows the new tenant", lambda: not shop.attempt("list").returncode)
        return shop

    def _backlog(self) -> int:
        """As KEDA's metrics-api scaler reads it."""
        (scaler,) = self._node.resources.of_kind("ScaledObject")
        workers = self._node.resources.workloads()["worker"]["metadata"]["name"]
        require(scaler["spec"]["scaleTargetRef"]["name"] == workers, "KEDA would not scale the workers")
        (trigger,) = (trigger["metadata"] for trigger in scaler["spec"]["triggers"])
        url = urlsplit(substitute(trigger["url"], self._node.addresses()))
        require(url.hostname == HOST, f"{trigger['url']} leads to no Service")
        answer = get_json(url.port or 80, url.path)
        return int(answer[trigger["valueLocation"]]) if answer else 0
