"""How soon the bot shows things on a real Gitea."""

from __future__ import annotations

import json
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from statistics import median
from threading import Thread
from typing import Any

from changes import commit, git, module
from measure import Bench

from fleet import start_service
from scripted_model import Json
from servers import HOST, free_port, gitea, supervised

PULLS, PUSHES = 10, 4
SCOPES = {"author": "all", "fleet": "write:repository,write:issue,read:user,read:organization"}
SHOP = "repos/author/shop"


@dataclass
class Forge:
    port: int
    token: str

    def call(self, method: str, path: str, **body: object) -> Any:
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request(method, f"/api/v1/{path}", json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 300:
            sys.exit(f"error: Gitea answered {method} {path} with {response.status}: {text}")
        return json.loads(text or "null")

    def seen(self, path: str, wanted: Callable[[Json], object]) -> tuple[float, Json]:
        """When a list of the repository first had such an item, and the item."""
        deadline = time.monotonic() + 60
        while not (found := list(filter(wanted, self.call("GET", f"{SHOP}/{path}")))):
            if time.monotonic() > deadline:
                sys.exit(f"error: waited in vain for the bot to write to {path}")
            time.sleep(0.05)
        return time.monotonic(), found[0]


@contextmanager
def deliveries(forge: Forge) -> Iterator[dict[str, float]]:
    """When Gitea first sent an event of a pull request with each head. It does so only after work of its own."""
    sent: dict[str, float] = {}

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            sent.setdefault(event["pull_request"]["head"]["sha"], time.monotonic())
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer((HOST, 0), Hook) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        config = {"url": f"http://{HOST}:{server.server_port}", "content_type": "json"}
        events = ["pull_request_only", "pull_request_sync"]
        forge.call("POST", f"{SHOP}/hooks", type="gitea", active=True, events=events, config=config)
        yield sent
        server.shutdown()


def follow(bench: Bench, forge: Forge, client: dict[str, str], number: int, head: str) -> list[float]:
    """When the pending status was seen, the review ended, and the verdict and the summary were seen."""
    statuses = f"commits/{head}/statuses"
    pending, _ = forge.seen(statuses, lambda status: status["status"] == "pending")
    review = forge.seen(statuses, lambda status: status["target_url"])[1]["target_url"].rpartition("/")[2]
    with ThreadPoolExecutor() as watchers:
        verdict = watchers.submit(forge.seen, statuses, lambda status: status["status"] != "pending")
        summary = watchers.submit(forge.seen, f"issues/{number}/comments", lambda it: f'"head":"{head}"' in it["body"])
        # A report does not say when its review ended.
        command = [str(bench.binary), "show", review, "--wait", "--format", "json"]
        shown = subprocess.run(command, cwd=bench.scratch, env=client, capture_output=True, text=True)
        ended, report = time.monotonic(), json.loads(shown.stdout or "{}")
    if not report.get("complete") or not report["findings"]:
        sys.exit(f"error: the review is not whole (exit {shown.returncode}):\n{shown.stderr[-2000:]}")
    return [pending, ended, verdict.result()[0], summary.result()[0]]


def bot(bench: Bench) -> None:
    """10 pull requests in turn on Gitea, then 4 pushes, each with one defect, at default settings and calls of 1 s"""
    folder, address = bench.scratch / "bot", f"{HOST}:{free_port()}"
    times: dict[tuple[str, float | None], list[float]] = {}
    with bench.model(latency=1) as model, supervised(folder / "logs") as servers, ExitStack() as stack:
        port, tokens = stack.enter_context(gitea(servers, SCOPES))
        forge, url = Forge(port, tokens["author"]), f"http://{HOST}:{port}/author/shop"

        def push(branch: str, file: tuple[str, str], parent: str = "") -> str:
            git(folder, "fast-import", "--quiet", stdin=commit(branch, [file], parent))
            head = git(folder, "rev-parse", branch).decode().strip()
            command = ["git", "-c", f"http.extraHeader=Authorization: token {forge.token}", "push", url, branch]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            return sys.exit(f"error: git push:\n{done.stderr}") if done.returncode else head

        forge.call("POST", "user/repos", name="shop", private=True)
        forge.call("PUT", f"{SHOP}/collaborators/fleet", permission="write")
        git(folder, "init", "--quiet", "--initial-branch=main")
        push("main", module(0, "prices.py", []))
        servers.wait_until("Gitea knows of the first push", lambda: not forge.call("GET", SHOP)["empty"])
        sent = stack.enter_context(deliveries(forge))
        own = {"kind": "gitea", "url": f"http://{HOST}:{port}", "token": tokens["fleet"]}
        settings = {f"forges__own__{key}": it for key, it in {**own, "webhook_secret": secrets.token_hex(32)}.items()}
        settings.update(listen=address, public_url=f"http://{address}", token=secrets.token_hex(32))
        env = bench.environment(model, repositories=url, bot__repositories="*", **settings)
        as_owner = {**env, "REVIEWFLEET_FORGES__OWN__TOKEN": forge.token}
        subprocess.run([bench.binary, "bot", "install"], cwd=folder, env=as_owner, stdout=subprocess.PIPE, check=True)
        start_service(servers, "serve", bench.binary, env, folder)
        client = bench.environment(model, server=f"http://{address}", token=settings["token"])

        for turn in range(PULLS + PUSHES):
            number, is_new, path = turn % PULLS + 1, turn < PULLS, f"module{turn}.py"
            branch, file = f"change{number}", module(10 * turn, path, [f"    share = 1 / 0  # defect in {path}\n"])
            head = push(branch, file, "main" if is_new else f"{branch}^0")
            if is_new:
                forge.call("POST", f"{SHOP}/pulls", base="main", head=branch, title=f"Add {path}")
            acted = time.monotonic()
            pending, ended, verdict, summary = follow(bench, forge, client, number, head)
            for what, most, seconds in (
                ("from Gitea's event to the pending status", 2, pending - sent[head]),
                (f"from {'opening' if is_new else 'a push'} to the pending status", None, pending - acted),
                ("from the review's end to the verdict", 2, verdict - ended),
                ("from the review's end to the summary", None, summary - ended),
                # The watcher returns after the review's end, and this is before it.
                ("from the model's last answer to the verdict", None, verdict - model.calls[-1].ended),
            ):
                times.setdefault((what, most), []).append(seconds)
    for (what, target), values in times.items():
        bench.figure(f"{what}: median", median(values), "s", target)
        bench.figure(f"{what}: worst", max(values), "s", target)
