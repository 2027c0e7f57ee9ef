"""What a review sends to a model that looks things up, and how well `--dry-run` foretells the bill."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from statistics import mean, median

from answers import ASKS_ON_A_LARGE_CHANGE, ASKS_ON_A_SMALL_CHANGE, Reviewer
from changes import Change, svelte
from lifelike import lifelike
from measure import Bench, run
from model import Model
from prompt_reader import Pass

EARLIER_REVIEWS = 5


def prompts(bench: Bench) -> None:
    """Prompts and price at default settings, with a model that looks things up and finds things"""
    small = [lifelike(bench.scratch, 10_000, seed) for seed in range(30)]
    measure(bench, "generated, about 10 KB", small, ASKS_ON_A_SMALL_CHANGE, most=10)
    large = [lifelike(bench.scratch, 300_000, seed) for seed in range(10)]
    measure(bench, "generated, about 300 KB", large, ASKS_ON_A_LARGE_CHANGE, most=4)
    measure(bench, "202 files of svelte", [svelte(202)], ASKS_ON_A_LARGE_CHANGE, most=None)


def measure(bench: Bench, name: str, changes: Sequence[Change], asks: float, most: float | None) -> None:
    """The reviews share a store, so each has those before it as its history. Without `most`, nothing has a target."""
    first, later, bills, findings = [], [], [], []
    with bench.model(latency=0.05, script=Reviewer(asks)) as model:
        env = environment(bench, model)
        for change in changes:
            first.append(estimate(bench, change, environment(bench, model)))
            later.append(estimate(bench, change, env))
            report = bench.review(change, env)[1]
            bills.append(report["usage"]["cost_usd"])
            findings.append(sum(not found["duplicate_of"] for found in report["findings"]))
    if not any(findings) or not model.prompt_bytes(Pass.READING_AGAIN):
        sys.exit("error: the model found or looked up nothing, so prompt_reader.py no longer fits the prompts")

    diff, sent = sum(len(change.diff()) for change in changes), model.prompt_bytes()
    bench.figure(f"{name}: prompt for a byte of diff", sent / diff, "bytes", most)
    for each in Pass:
        bench.figure(f"  {each.value}", 100 * model.prompt_bytes(each) / sent, "%")
    bench.figure("  input from the cache", 100 * sum(call.cached_bytes for call in model.calls) / sent, "%")
    bench.figure(f"  diff, the mean of {len(changes)}", diff / len(changes) / 1000, "KB")
    bench.figure("  calls", len(model.calls) / len(changes))
    bench.figure("  findings", mean(findings))
    for when, estimates, billed in (
        ("with no earlier review", first, bills),
        (f"after {EARLIER_REVIEWS} or more", later[EARLIER_REVIEWS:], bills[EARLIER_REVIEWS:]),
    ):
        if billed:
            errors = [abs(estimated / bill - 1) for estimated, bill in zip(estimates, billed)]
            bench.figure(f"  estimate {when}", mean(estimates), "$")
            bench.figure("    the bill", mean(billed), "$")
            bench.figure(f"    off by, {when}", 100 * abs(sum(estimates) / sum(billed) - 1), "%", most and 33.3)
            bench.figure("    off by, for the median review", 100 * median(errors), "%")


def environment(bench: Bench, model: Model) -> dict[str, str]:
    """The double keeps a cache only for Anthropic's protocol."""
    return bench.environment(
        model,
        model__provider="anthropic",
        model__base_url=model.url,
        model__context_window="200000",
        model__cache_read_price="0.3",
    )


def estimate(bench: Bench, change: Change, env: Mapping[str, str]) -> float:
    flags = ["--base", change.base, "--head", change.head, "--format", "json", "--dry-run"]
    ran = run([bench.binary, "review", *flags], change.repository, env)
    return float(json.loads(ran.stdout or sys.exit(f"error: {ran.stderr}"))["estimate"]["cost_usd"])
