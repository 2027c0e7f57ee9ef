"""Reviews the example change, as a user would."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from model_double import FINDING
from tools import attempt, require

REVIEW = ("review", "--base", "main", "--format", "json")


@dataclass
class Client:
    binary: Path
    repository: Path
    settings: Mapping[str, object]

    def using(self, **settings: object) -> Client:
        return replace(self, settings={**self.settings, **settings})

    def attempt(self, *words: str) -> subprocess.CompletedProcess[str]:
        env = {f"REVIEWFLEET_{key.upper()}": str(value) for key, value in self.settings.items()}
        return attempt(self.binary, *words, env={**env, "HOME": str(self.repository.parent)}, cwd=self.repository)

    def review(self) -> None:
        require_finding(self.attempt(*REVIEW))


def require_finding(review: subprocess.CompletedProcess[str]) -> None:
    # 1 is the status of a complete review that holds the change.
    require(review.returncode == 1 and review.stdout, f"the review ended with {review.returncode}:\n{review.stderr}")
    titles = [finding["title"] for finding in json.loads(review.stdout)["findings"]]
    require(titles == [FINDING["title"]], f"the review found {titles}")
