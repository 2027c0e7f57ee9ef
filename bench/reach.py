"""Which files of a change reached the model, judged from the prompts alone and by one rule for every tool."""

from __future__ import annotations

import re
from collections.abc import Iterable

from changes import Change, git

# Some tools put a line number before the sign.
CHANGED_LINE = re.compile(rb"[ \d]*[+-](.*)")
WORD = re.compile(rb"[^\s\"'`<>:,]+")


def changed_lines(change: Change) -> dict[bytes, set[bytes]]:
    """By path. Blank lines do not count, and a file that has no others (binary, empty, renamed) is left out."""
    diff = git(change.repository, "-c", "core.quotePath=false", "diff", "--no-prefix", f"{change.base}...{change.head}")
    files = {}
    for section in diff.split(b"\ndiff --git "):
        header, _, hunks = section.partition(b"\n@@ ")
        if lines := {line[1:].strip() for line in hunks.split(b"\n")[1:] if line.startswith((b"+", b"-"))} - {b""}:
            old, new = (line[4:].rstrip(b"\t") for line in header.split(b"\n")[-2:])
            files[old if new == b"/dev/null" else new] = lines
    return files


def files_reached(files: dict[bytes, set[bytes]], prompts: Iterable[bytes]) -> set[bytes]:
    """A file counts if one of its changed lines follows its name, before another file is named."""
    names = {prefix + path: path for path in files for prefix in (b"", b"a/", b"b/")}
    reached = set()
    for prompt in prompts:
        current = None
        for line in prompt.split(b"\n"):
            if current and (changed := CHANGED_LINE.match(line)) and changed[1].strip() in files[current]:
                reached.add(current)
            elif named := [names[word] for word in WORD.findall(line) if word in names]:
                current = named[-1]
    return reached
