"""Tries the alerts and the dashboard on a real Prometheus, which scrapes as the chart's ServiceMonitor says."""

from __future__ import annotations

import json
import re
import time
from pathlib import Path
from urllib.parse import urlencode

from cluster import selects
from pods import Node
from tools import BARE_ENV, Json, get_json, require, run, write_json

from servers import HOST, ROOT, Servers, answers_ok, free_port

RULES = ROOT / "deploy/prometheus/alerts.yml"
RULE_TESTS = ROOT / "deploy/prometheus/alerts_test.yml"
DASHBOARD = ROOT / "deploy/grafana/dashboard.json"
MANUAL = ROOT / "docs/fleet/operations.md"
VARIABLES = {"$namespace": ".*", "$tenant": ".*", "$__rate_interval": "1m", "$__range": "1h"}
GROUPING = re.compile(r"\bby \([^)]*\)")
SELECTOR = re.compile(r"\b((?:reviewfleet|gen_ai|messaging)_\w+(?:\{[^}]*\})?)")


def check_rules() -> None:
    run("promtool", "check", "rules", "--lint-fatal", RULES)
    run("promtool", "test", "rules", RULE_TESTS)
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    for file in (RULE_TESTS, MANUAL):
        named = set(re.findall(r"\bReviewfleet[A-Z]\w+", file.read_text()))
        require(named == alerts, f"{file} and the alerts differ in {sorted(named ^ alerts)}")


def scrape_config(node: Node) -> Json:
    (monitor,) = node.resources.of_kind("ServiceMonitor")
    (endpoint,) = monitor["spec"]["endpoints"]
    services = node.resources.of_kind("Service")
    (service,) = (item for item in services if selects(monitor["spec"]["selector"], item["metadata"]["labels"]))

    def target(component: str, port: int) -> Json:
        labels = node.resources.templates()[component]["metadata"]["labels"]
        discovered = {"__meta_kubernetes_pod_label_" + re.sub(r"\W", "_", key): labels[key] for key in labels}
        return {"targets": [f"{HOST}:{port}"], "labels": {"namespace": service["metadata"]["namespace"], **discovered}}

    def in_snake_case(fields: Json) -> Json:
        return {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in fields.items()}

    return {
        "job_name": "discovered",
        "scrape_interval": "500ms",
        "metrics_path": endpoint["path"],
        "relabel_configs": [in_snake_case(step) for step in endpoint["relabelings"]],
        "static_configs": [target(*pod) for pod in node.behind(service, endpoint["port"]).items()],
    }


class Prometheus:
    def __init__(self, servers: Servers, node: Node, folder: Path) -> None:
        folder.mkdir()
        self._port, self._started = free_port(), time.time()
        (rule,) = node.resources.of_kind("PrometheusRule")
        rules = write_json(folder / "rules.yml", rule["spec"])
        config = write_json(
            folder / "config.yml", {"rule_files": [str(rules)], "scrape_configs": [scrape_config(node)]}
        )
        flags = [
            f"--config.file={config}",
            f"--storage.tsdb.path={folder}",
            f"--web.listen-address={HOST}:{self._port}",
        ]
        servers.start("prometheus", ["prometheus", *flags], lambda: answers_ok(self._port, "/-/ready"), BARE_ENV)

    def has_had(self, query: str) -> bool:
        """Whether the query gave a number at any time since the start."""
        fields = {"query": query, "start": self._started, "end": time.time(), "step": 0.25}
        answer = get_json(self._port, f"/api/v1/query_range?{urlencode(fields)}")
        require(answer, f"Prometheus refuses {query}")
        return any(value != "NaN" for series in answer["data"]["result"] for _, value in series["values"])

    def unanswered(self) -> list[str]:
        """The dashboard's queries that show nothing, and its or the alerts' selectors that match no series."""
        dashboard = json.loads(DASHBOARD.read_text())
        panels = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
        variables = [variable["query"] for variable in dashboard["templating"]["list"]]
        groups = get_json(self._port, "/api/v1/rules")["data"]["groups"]
        alerts = [rule["query"] for group in groups for rule in group["rules"]]
        require(panels and alerts, "there are no panels or no alerts")
        everything = GROUPING.sub("", " ".join([*panels, *variables, *alerts]))
        queries = {*panels, *SELECTOR.findall(everything)}
        filled = (re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], query) for query in sorted(queries))
        return [query for query in filled if not self.has_had(query)]
