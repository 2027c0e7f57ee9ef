"""Runs a program for its time and memory, and prints figures beside their targets. It reads Linux's /proc."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread

import answers
from changes import Change
from model import Model

from scripted_model import Json, Script, serving


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    wall: float
    cpu: float
    """With that of its children, such as git."""
    peak_mb: float
    """Of the process itself."""


def memory_mb(pid: int, kind: str = "VmRSS") -> float:
    with suppress(OSError):
        if found := re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0.0


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run(command: Sequence[str | Path], folder: Path, env: Mapping[str, str]) -> Run:
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        started, ended, peaks = time.monotonic(), Event(), [0.0]
        process = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

        # The kernel's own figure for a child starts at this script's peak.
        def watch() -> None:
            while not ended.wait(0.02):
                peaks.append(memory_mb(process.pid, "VmHWM"))

        Thread(target=watch, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        ended.set()
        out.seek(0)
        err.seek(0)
        return Run(process.returncode, out.read(), err.read(), wall, usage.ru_utime + usage.ru_stime, max(peaks))


@dataclass
class Bench:
    binary: Path
    scratch: Path
    misses: list[str] = field(default_factory=list)

    @contextmanager
    def model(self, latency: float, script: Script = answers.review) -> Iterator[Model]:
        model = Model(latency, script)
        with serving(self.binary, model.answer) as model.url:
            yield model

    def environment(self, model: Model, **settings: str) -> dict[str, str]:
        """A new user's, with no stored state and nothing of this shell's but PATH."""
        usual = {
            "model__provider": "openai",
            "model__name": "bench",
            "model__base_url": f"{model.url}/v1",
            "model__input_price": "3",
            "model__output_price": "15",
            "max_cost": "10000",
            "max_tokens": "1000000000",
        }
        own = {f"REVIEWFLEET_{key.upper()}": value for key, value in {**usual, **settings}.items()}
        return {"PATH": os.environ["PATH"], "HOME": tempfile.mkdtemp(dir=self.scratch), **own}

    def review(self, change: Change, env: Mapping[str, str], *flags: str) -> tuple[Run, Json]:
        """A figure counts only for a review that is complete, and has every planted defect."""
        command = [str(self.binary), "review", "--base", change.base, "--head", change.head, "--format", "json", *flags]
        ran = run(command, change.repository, env)
        report = json.loads(ran.stdout or "{}")
        planted = [found for found in report.get("findings", []) if "divides by zero" in found["title"]]
        if not report.get("complete") or len(planted) != change.defects:
            sys.exit(f"error: the review is not whole (exit {ran.code}):\n{ran.stderr[-2000:]}")
        return ran, report

    def figure(self, what: str, value: float, unit: str = "", most: float | None = None) -> None:
        shown = f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"
        target = "" if most is None else f"at most {most:g}  {'ok' if value <= most else 'MISSED'}"
        print(f"  {what:<58}{shown:>9} {unit:<6}{target}".rstrip(), flush=True)
        if most is not None and value > most:
            self.misses.append(what)
