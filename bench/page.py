"""How long the review page takes to open, in headless Chromium."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from changes import generated
from measure import Bench

from scripted_model import Json
from servers import HOST, ROOT, answers_ok, free_port, listening, supervised

CHROMEDRIVER = ROOT / "scripts/chromedriver.sh"
FLAGS = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# From the start of the navigation until the first frame after loading has been drawn.
UNTIL_DRAWN = "requestAnimationFrame(() => setTimeout(() => arguments[0]([performance.now(), document.title])))"


def drive(url: str, body: Json) -> Any:
    with build_opener(ProxyHandler({})).open(Request(url, json.dumps(body).encode())) as reply:
        return json.load(reply)["value"]


def page(bench: Bench) -> None:
    """Opening a review of 10,000 files with 1,000 findings, the median of 5"""
    with bench.model(latency=0) as model:
        change, env = generated(bench.scratch, 10_000, 1_000), bench.environment(model)
        report = bench.review(change, env)[1]
    file, logs = bench.scratch / "review.html", Path(tempfile.mkdtemp(dir=bench.scratch))
    show = [str(bench.binary), "show", report["id"], "--format", "html"]
    file.write_bytes(subprocess.run(show, env=env, capture_output=True).stdout)
    with supervised(logs) as servers:
        port, driver = free_port(), free_port()
        ui = [str(bench.binary), "ui", "--port", str(port)]
        servers.start("ui", ui, lambda: listening(port) and "Ctrl-C" in (logs / "ui.log").read_text(), env)
        servers.start("chromedriver", [CHROMEDRIVER, str(driver)], lambda: answers_ok(driver, "/status"), cwd=logs)
        options = {"goog:chromeOptions": {"args": FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)}}
        sessions = f"http://{HOST}:{driver}/session"
        session = f"{sessions}/{drive(sessions, {'capabilities': {'alwaysMatch': options}})['sessionId']}"
        drive(f"{session}/url", {"url": (logs / "ui.log").read_text().split()[0]})

        def opened(url: str) -> float:
            drive(f"{session}/url", {"url": "about:blank"})
            drive(f"{session}/url", {"url": url})
            milliseconds, title = drive(f"{session}/execute/async", {"script": UNTIL_DRAWN, "args": []})
            if report["title"] not in title:
                raise SystemExit(f"error: {url} shows {title}, and not the review")
            return float(milliseconds)

        served = f"http://{HOST}:{port}/reviews/{report['id']}"
        for name, url in ("findings", served), ("coverage", f"{served}/coverage"), ("the saved file", file.as_uri()):
            bench.figure(name, median(opened(url) for _ in range(5)), "ms", 1000)
