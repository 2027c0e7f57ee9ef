"""Running other programs, and failing with what they said."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from servers import HOST

Json = Any

# None of the caller's settings, keys, clusters or engines.
BARE_ENV = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
TIMEOUT_SECONDS = 300


def require(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(f"error: {otherwise}")


def attempt(
    *command: str | Path, env: Mapping[str, str] = {}, stdin: str = "", cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, env={**BARE_ENV, **env}, input=stdin, cwd=cwd, text=True, capture_output=True, timeout=TIMEOUT_SECONDS
    )


def output(result: subprocess.CompletedProcess[str]) -> str:
    require(result.returncode == 0, f"{shlex.join(map(str, result.args))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def run(*command: str | Path, env: Mapping[str, str] = {}, stdin: str = "", cwd: Path | None = None) -> str:
    return output(attempt(*command, env=env, stdin=stdin, cwd=cwd))


def require_refusal(result: subprocess.CompletedProcess[str], naming: str) -> None:
    said = result.stdout + result.stderr
    command = shlex.join(map(str, result.args))
    require(result.returncode != 0 and naming in said, f"{command} should fail, naming {naming}:\n{said[-2000:]}")


def get_json(port: int, path: str) -> Json:
    """Gives None unless the status is 200."""
    with closing(HTTPConnection(HOST, port, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else None


def write_json(file: Path, value: Json) -> Path:
    """It will do for YAML too."""
    file.write_text(json.dumps(value))
    return file
