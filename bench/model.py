"""The benchmarks' model: it takes a fixed time for each answer, and records the size and the time of each call."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field

from prompt_reader import Pass, pass_of

from scripted_model import Call, Reply, Script

# As the double counts them.
BYTES_A_TOKEN = 4


@dataclass
class AnsweredCall:
    kind: Pass
    prompt_bytes: int
    cached_bytes: int
    started: float
    ended: float


@dataclass
class Model:
    latency: float
    script: Script
    url: str = ""
    calls: list[AnsweredCall] = field(default_factory=list)

    def answer(self, call: Call) -> Reply:
        started = time.monotonic()
        reply = self.script(call)
        time.sleep(max(0.0, started + self.latency - time.monotonic()))
        cached_bytes = call.cached_tokens * BYTES_A_TOKEN
        self.calls.append(AnsweredCall(pass_of(call), call.prompt_bytes, cached_bytes, started, time.monotonic()))
        return reply

    def prompt_bytes(self, kind: Pass | None = None) -> int:
        return sum(call.prompt_bytes for call in self.calls if kind in (None, call.kind))

    def least_time(self, slots: int, serial_steps: int) -> float:
        """What the model alone needs for these calls, with every slot busy but for the steps that must wait."""
        return (math.ceil(len(self.calls) / slots) + serial_steps) * self.latency

    def busy_time(self) -> float:
        """For how long at least one call was in flight."""
        busy = reached = 0.0
        for call in sorted(self.calls, key=lambda call: call.started):
            busy += max(0.0, call.ended - max(call.started, reached))
            reached = max(reached, call.ended)
        return busy
