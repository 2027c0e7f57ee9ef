"""What the benchmarks' model answers to reviewfleet: it reports the planted defects, and confirms each one."""

from __future__ import annotations

import re

from scripted_model import Call, Json, Reply, json_reply

PLANTED = re.compile(r"\+ *(share = 1 / 0)  # defect in (\S+)")


def review(call: Call) -> Reply:
    if call.asks_for("questions"):
        return json_reply({"questions": ["Can a total be negative?"]})
    if call.asks_for("rulings"):
        quotes = enumerate(re.findall(r"^Quote: (.*)", call.prompt, re.MULTILINE), 1)
        rulings = [{"candidate": n, "confirmed": True, "confidence": 0.9, "quote": quote} for n, quote in quotes]
        return json_reply({"rulings": rulings})
    if call.asks_for("summary"):
        return json_reply({"summary": "It changes how prices add up.", "findings": []})
    return json_reply({"findings": [finding(quote, path) for quote, path in PLANTED.findall(call.prompt)]})


def finding(quote: str, path: str) -> Json:
    return {
        "path": path,
        "quote": quote,
        "kind": "bug",
        "priority": "P1",
        "confidence": 0.9,
        "title": f"{path} divides by zero",
        "evidence": "The divisor is the literal 0, and nothing on the way to this line returns early. " * 3,
        "body": "The `share` is worked out by dividing by zero. It should divide by the number of items.",
        "failure_scenario": "Any call raises ZeroDivisionError.",
    }
