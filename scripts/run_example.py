"""Usage: run_example.py BINARY [FLAG...]

Reviews the change from examples/before to examples/after, embedded. Succeeds if a review was produced.
"""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from local_model import provide_model
from servers import LOCAL, ROOT, say, supervised

# Ship, hold or block, and incomplete.
EXIT_CODES_WITH_A_REVIEW = (0, 1, 3)


def make_repository(folder: Path) -> None:
    # None of the user's git settings: they may sign commits or run hooks.
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*words: str) -> None:
        identity = ["-c", "user.name=reviewfleet", "-c", "user.email=reviewfleet@example.com"]
        subprocess.run(["git", *identity, *words], cwd=folder, env=env, check=True)

    def commit(tree: str, message: str) -> None:
        shutil.copytree(
            ROOT / "examples" / tree, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
        )
        git("add", "--all")
        git("commit", "--quiet", "--message", message)

    folder.mkdir()
    git("init", "--quiet", "--initial-branch=main")
    commit("before", "Let customers see their orders")
    git("switch", "--quiet", "--create", "refunds")
    commit("after", "Add refunds, and search and paging for orders")


def review(command: list[str], repository: Path, settings: dict[str, str]) -> int:
    process = subprocess.Popen(command, cwd=repository, env={**os.environ, **settings})
    # A stopped review finishes its call and reports what it has, so the model must outlive it.
    # Ctrl-C reaches it from the terminal.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: process.terminate())
    return process.wait()


def main(binary: Path, flags: list[str]) -> int:
    with TemporaryDirectory(prefix="reviewfleet-example-") as temporary, supervised(LOCAL / "logs") as servers:
        repository = Path(temporary, "orders")
        make_repository(repository)
        settings, model_notice = provide_model(servers)
        # An empty journal, so that every run asks the model.
        settings["REVIEWFLEET_STATE_DIR"] = str(Path(temporary, "state"))
        say(f"\n{model_notice}\n\n$ reviewfleet review {' '.join(['--base', 'main', *flags])}")
        code = review([str(binary), "review", "--base", "main", *flags], repository, settings)
        say("")
    if code not in EXIT_CODES_WITH_A_REVIEW:
        say(f"error: no review was produced (reviewfleet ended with status {code}).")
        return 2
    say(f"{model_notice}\nexamples/README.md lists the defects in this change.")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
    except KeyboardInterrupt:
        sys.exit(130)
