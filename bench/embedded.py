"""What a review costs in one process."""

from __future__ import annotations

from statistics import mean, median

from changes import generated
from measure import Bench, Run

ONE_REVIEWER = ("--level", "light", "--depth", "1")


def large(bench: Bench) -> None:
    """10,000 files at the default level and depth, with 64 calls of 2 s at once"""
    with bench.model(latency=2) as model:
        ran, _ = bench.review(generated(bench.scratch, 10_000, 100), bench.environment(model, concurrency="64"))
    # The last verification and the synthesis come last.
    bench.figure("time, against the model's own", ran.wall / model.least_time(64, serial_steps=2), "times", 1.15)
    bench.figure("CPU, git included", ran.cpu, "s", 15)
    bench.figure("memory", ran.peak_mb, "MB", 300)


def small(bench: Bench) -> None:
    """10 files at default settings, the median of 9 runs"""
    added, repeated = [], []
    for seed in range(9):
        with bench.model(latency=0.2) as model:
            change, env = generated(bench.scratch, 10, 1, seed), bench.environment(model)
            added.append(bench.review(change, env)[0].wall - model.busy_time())
            repeated.append(bench.review(change, env)[0].wall)
    bench.figure("time added to the model's", 1000 * median(added), "ms", 150)
    bench.figure("the same review again", 1000 * median(repeated), "ms", 200)


def growth(bench: Bench) -> None:
    """Whole reviews at default settings, with a model that answers at once, the mean over 50,000 files"""
    runs: dict[int, list[Run]] = {files: [] for files in (5_000, 10_000, 25_000, 50_000)}
    # A short run can fall within one fast or slow spell of the machine. So each size does equal work, spread evenly.
    turns = sorted(((repeat + 0.5) * files, files) for files in runs for repeat in range(50_000 // files))
    for _, files in turns:
        with bench.model(latency=0) as model:
            change = generated(bench.scratch, files, files // 100)
            runs[files].append(bench.review(change, bench.environment(model))[0])
    time = {files: mean(ran.wall for ran in runs[files]) for files in runs}
    memory = {files: mean(ran.peak_mb for ran in runs[files]) for files in runs}
    for files in runs:
        bench.figure(f"{files:,} files: time", time[files], "s")
        bench.figure(f"{files:,} files: CPU", mean(ran.cpu for ran in runs[files]), "s")
        bench.figure(f"{files:,} files: memory", memory[files], "MB")
    for name, cost in ("time", time), ("memory", memory):
        bench.figure(f"{name} for each file, at 50,000 against 10,000", cost[50_000] / cost[10_000] / 5, "times", 1.2)
