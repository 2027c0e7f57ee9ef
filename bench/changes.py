"""The changes that are reviewed: generated ones of any size, and two real ranges of sveltejs/svelte."""

from __future__ import annotations

import os
import random
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from servers import LOCAL

SVELTE_URL = os.environ.get("SVELTE_URL", "https://github.com/sveltejs/svelte.git")
SVELTE_HEAD = "15720b16a5ef"
SVELTE_BASES = {202: "3ed9db4ba78f", 1978: "0672e4822317"}


@dataclass(frozen=True)
class Change:
    repository: Path
    base: str
    head: str
    defects: int = 0

    def diff(self) -> bytes:
        return git(self.repository, "diff", f"{self.base}...{self.head}")


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(["git", *arguments], cwd=folder, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def module(number: int, path: str, added: Iterable[str]) -> tuple[str, str]:
    """One Python file. Each but the first of its package calls the one before it."""
    caller = f"from package{number // 10}.module{number - 1} import price_{number - 1}\n" if number % 10 else ""
    constants = "".join(f"RATE_{number}_{line} = {line}\n" for line in range(12))
    start = f"    total = price_{number - 1}(total)\n" if caller else "    total = abs(total)\n"
    return path, f"{caller}{constants}\n\ndef price_{number}(total):\n{start}{''.join(added)}    return total\n"


def commit(branch: str, files: Iterable[tuple[str, str]], parent: str = "") -> bytes:
    """In the format of git fast-import."""
    head = f"commit refs/heads/{branch}\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 12\nTune prices\n"
    edits = (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files)
    return (head + (f"from refs/heads/{parent}\n" if parent else "") + "".join(edits)).encode()


@cache
def generated(scratch: Path, files: int, defects: int = 0, seed: int = 0) -> Change:
    """Every file gains 20 lines that are like no others."""
    folder, pick = scratch / f"generated-{files}-{defects}-{seed}", random.Random(seed).randrange
    folder.mkdir()
    paths = [f"package{number // 10}/module{number}.py" for number in range(files)]
    faulty = set(random.Random(seed).sample(paths, defects))

    def added(path: str) -> list[str]:
        lines = [f"    step_{line} = total * {pick(2, 9999)} + {pick(999999)} - extra\n" for line in range(20)]
        return [*lines, f"    share = 1 / 0  # defect in {path}\n"] if path in faulty else lines

    before = commit("main", (module(number, path, []) for number, path in enumerate(paths)))
    after = commit("work", (module(number, path, added(path)) for number, path in enumerate(paths)), "main")
    git(folder, "init", "--quiet", "--initial-branch=work")
    git(folder, "fast-import", "--quiet", stdin=before + after)
    return Change(folder, "main", "work", defects)


def svelte(files: int) -> Change:
    """It is cloned once, from SVELTE_URL."""
    folder = LOCAL / "bench/svelte"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        git(folder.parent, "clone", "--quiet", "--no-checkout", SVELTE_URL, folder.name)
    git(folder, "checkout", "--quiet", "--force", "--detach", SVELTE_HEAD)
    return Change(folder, SVELTE_BASES[files], SVELTE_HEAD)
