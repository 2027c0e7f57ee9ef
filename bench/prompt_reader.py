"""Reads reviewfleet's prompts: which pass a call belongs to, and the code and the claims in it."""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from scripted_model import Call

LOOKED_UP = "# What you looked up\n"
CLAIM = re.compile(r"^candidate-(\d+):? *(.*)\n(?:Quote: )?(.*)", re.MULTILINE)
NUMBERED = re.compile(r" *(\d+) ([ +])(.*)")


class Pass(Enum):
    QUESTIONS = "questions"
    READING = "first readings"
    READING_AGAIN = "their lookup turns"
    VERIFYING = "verification"
    VERIFYING_AGAIN = "its lookup turns"
    SYNTHESIS = "synthesis"


class Line(NamedTuple):
    path: str
    number: int
    added: bool
    text: str


Passage = tuple[Line, ...]


def pass_of(call: Call) -> Pass:
    if call.asks_for("questions"):
        return Pass.QUESTIONS
    if call.asks_for("rulings"):
        # What the reviewer looked up may come before the claims, under the same heading.
        return Pass.VERIFYING_AGAIN if LOOKED_UP in call.prompt.partition("\ncandidate-1")[2] else Pass.VERIFYING
    # The reader of a change of one chunk may write the summary too.
    if call.asks_for("duplicates") or (call.asks_for("summary") and not call.asks_for("lookups")):
        return Pass.SYNTHESIS
    return Pass.READING_AGAIN if LOOKED_UP in call.prompt else Pass.READING


def claims(prompt: str) -> dict[int, tuple[str, str]]:
    """The title and the quote of each candidate."""
    return {int(number): (title, quote) for number, title, quote in CLAIM.findall(prompt)}


def passages(text: str) -> list[Passage]:
    """Each run of consecutive lines, without those that were removed."""
    path = ""
    runs: list[list[Line]] = []
    for row in text.split("\n"):
        if row.startswith("=== "):
            path = row.split()[1]
        elif path and (match := NUMBERED.match(row)):
            line = Line(path, int(match[1]), match[2] == "+", match[3])
            if not runs or (runs[-1][-1].path, runs[-1][-1].number + 1) != (path, line.number):
                runs.append([])
            runs[-1].append(line)
    return [tuple(run) for run in runs]


def under_review(prompt: str) -> list[Passage]:
    """The passages that have added lines, which leaves out the related code."""
    return [run for run in passages(prompt.split("# The code to review\n")[-1]) if any(line.added for line in run)]
