"""reviewfleet beside other reviewers, on the same real changes and against the same model."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from answers import review
from changes import SVELTE_BASES, Change, git, svelte
from chart import Bar, Panel, Section, draw
from embedded import ONE_REVIEWER
from measure import Bench, Run
from model import Model
from reach import changed_lines, files_reached
from tools import OPEN_CODE_REVIEW, TOOLS, Tool

from scripted_model import Call, Reply, Script
from servers import HOST, LOCAL

LATENCY = 1
CHART = LOCAL / "bench/peers.svg"
OURS = {"reviewfleet": (), "reviewfleet, one reviewer": ONE_REVIEWER}
COLUMNS = ("Files read", "Calls", "Prompt / diff bytes", "Wall s", "CPU s", "Peak MB")
FILES, CALLS, BYTES, WALL, CPU, MEMORY = COLUMNS

Row = dict[str, float]


@dataclass
class Trial:
    """One tool's turn: a checkout that no other has touched, and a model that keeps what it is sent."""

    change: Change
    model: Model
    prompts: list[bytes]

    def row(self, ran: Run) -> Row:
        files = len(files_reached(changed_lines(self.change), self.prompts))
        ratio = self.model.prompt_bytes() / len(self.change.diff())
        return dict(zip(COLUMNS, (files, len(self.model.calls), ratio, ran.wall, ran.cpu, ran.peak_mb)))


@contextmanager
def trial(bench: Bench, change: Change, answer: Script) -> Iterator[Trial]:
    prompts = []

    def recording(call: Call) -> Reply:
        prompts.append(call.prompt.encode())
        return answer(call)

    with tempfile.TemporaryDirectory(dir=bench.scratch) as name, bench.model(LATENCY, recording) as model:
        folder = Path(name)
        git(folder, "-c", "init.defaultBranch=main", "clone", "--quiet", "--shared", "-n", str(change.repository), ".")
        git(folder, "branch", "before", change.base)
        git(folder, "checkout", "--quiet", "-b", "after", change.head)
        yield Trial(Change(folder, "before", "after"), model, prompts)


def our_row(bench: Bench, change: Change, flags: tuple[str, ...]) -> Row:
    with trial(bench, change, review) as turn:
        return turn.row(bench.review(turn.change, bench.environment(turn.model), *flags)[0])


def peer_row(bench: Bench, change: Change, tool: Tool) -> Row:
    folder = tool.install()
    with trial(bench, change, tool.answer) as turn:
        # The model is also the proxy, and refuses what is meant for any other host.
        proxy = {"HTTP_PROXY": turn.model.url, "HTTPS_PROXY": turn.model.url, "NO_PROXY": HOST}
        env = {"PATH": os.environ["PATH"], "HOME": tempfile.mkdtemp(dir=bench.scratch), **proxy}
        ran, succeeded = tool.review(folder, turn.change, turn.model.url, env)
        row = turn.row(ran)
    if not succeeded or not row[FILES]:
        output = f"{ran.stdout[-2000:]}\n{ran.stderr[-2000:]}"
        sys.exit(f"error: {tool.name} did not review the change (exit {ran.code}):\n{output}")
    return row


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.{2 if value < 1 else 1}f}"


def print_line(name: str, cells: list[str]) -> None:
    print(f"  {name:<26}" + "".join(f"{cell:>{len(column) + 3}}" for cell, column in zip(cells, COLUMNS)), flush=True)


def compare(bench: Bench, change: Change) -> dict[str, Row]:
    rows = {}

    def add(name: str, row: Row) -> None:
        rows[name] = row
        print_line(name, [shown(row[column]) for column in COLUMNS])

    print_line("", list(COLUMNS))
    for name, flags in OURS.items():
        add(name, our_row(bench, change, flags))
    for tool in TOOLS:
        add(tool.name, peer_row(bench, change, tool))
    return rows


def print_wins(rows: dict[str, Row]) -> None:
    ours = rows["reviewfleet"]
    for tool in TOOLS:
        row = rows[tool.name]
        won = [each for each in COLUMNS if (row[each] > ours[each] if each == FILES else row[each] < ours[each])]
        wins = "; ".join(f"{each} ({shown(row[each])} against {shown(ours[each])})" for each in won)
        print(f"  {tool.name} beats reviewfleet's defaults in: {wins or 'nothing'}")


def section(title: str, rows: dict[str, Row]) -> Section:
    def panel(column: str) -> Panel:
        return Panel(column, [Bar(row[column], shown(row[column])) for row in rows.values()])

    return Section(title, list(rows), [panel(column) for column in (FILES, BYTES, WALL, CPU, MEMORY)], len(OURS))


def peers(bench: Bench) -> None:
    """Two ranges of svelte, each tool at its default settings, with a model that finds nothing in 1 s"""
    for tool in TOOLS:
        tool.install()
    results, sections = {}, []
    for files in SVELTE_BASES:
        change = svelte(files)
        title = f"{files:,} files of svelte, {len(changed_lines(change)):,} of them with changed lines"
        print(f"  {title}")
        results[files] = rows = compare(bench, change)
        print_wins(rows)
        sections.append(section(title, rows))
    larger = results[max(results)]
    for column, name, most in (BYTES, "prompt bytes", 0.5), (CPU, "CPU", 0.25):
        ratio = larger["reviewfleet"][column] / larger[OPEN_CODE_REVIEW.name][column]
        bench.figure(f"{max(results):,} files: {name}, against open-code-review's", ratio, "times", most)
    versions = ", ".join(f"{tool.name} {tool.version}" for tool in TOOLS)
    note = f"Default settings, and a model that finds nothing in {LATENCY} s. {versions}."
    CHART.write_text(draw(sections, f"Shorter is better, except for files read. {note}"))
    print(f"  The chart is in {CHART}")
