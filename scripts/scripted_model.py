"""Serves the model double of tests/support, and lets a Python function choose its answers.

The double speaks the vendors' protocols. tests/support/src/model_double/relay.rs describes the lines that pass between.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Lock, Thread
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    prompt: str
    """The text of all its messages."""
    prompt_bytes: int
    cached_tokens: int
    """What Anthropic's cache would serve."""
    headers: dict[str, str]
    schema: Json | None
    has_tools: bool

    def asks_for(self, field: str) -> bool:
        return field in (self.schema or {}).get("properties", {})


@dataclass
class Reply:
    text: str
    tool: str | None = None
    """If a tool is called, the text holds its arguments."""
    status: int = 200


def json_reply(answer: object) -> Reply:
    return Reply(json.dumps(answer))


Script = Callable[[Call], Reply]


@contextmanager
def serving(binary: Path, script: Script) -> Iterator[str]:
    """Gives the URL of the double that was built beside this reviewfleet. The script has a thread for each call."""
    program = binary.parent / "examples/model_double"
    if not program.exists():
        sys.exit(f"error: {program} is missing; `make bench` and `make deploy-check` build it")
    # In a session of its own it misses the terminal's Ctrl-C. It ends when its input closes.
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as double:
        assert double.stdin and double.stdout
        calls, replies, writing = double.stdout, double.stdin, Lock()

        def answer(number: int, call: Call) -> None:
            reply = Reply("the script failed", status=400)
            try:
                reply = script(call)
            finally:
                with writing:
                    if not replies.closed:
                        replies.write(f"{json.dumps({'id': number, **asdict(reply)})}\n".encode())
                        replies.flush()

        def read() -> None:
            while (line := calls.readline()).endswith(b"\n"):
                about = json.loads(line)
                number, prompt = about.pop("id"), calls.read(about["prompt_bytes"]).decode(errors="replace")
                Thread(target=answer, args=(number, Call(prompt, **about)), daemon=True).start()

        url, reader = calls.readline().decode().strip(), Thread(target=read)
        if not url:
            sys.exit(f"error: {program} did not start")
        reader.start()
        try:
            yield url
        finally:
            with writing:
                replies.close()
            reader.join()
