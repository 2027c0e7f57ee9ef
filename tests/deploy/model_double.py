"""A script for the model double that wants a key, and finds one defect in the example change."""

from __future__ import annotations

import secrets
from threading import Event

from scripted_model import Call, Reply, json_reply

QUOTE = 'log.warning("could not refund charge %s", charge_id)'
FINDING = {
    "path": "payments.py",
    "line": 34,
    "quote": QUOTE,
    "title": "A failed refund is swallowed",
    "body": "The caller takes the refund for done.",
    "kind": "bug",
    "priority": "P1",
    "confidence": 0.9,
    "failure_scenario": "The processor refuses, and the customer gets no money.",
}


class ModelDouble:
    def __init__(self) -> None:
        self.url = ""
        self.key = secrets.token_hex(16)
        # Each X-Team header that a call has had.
        self.teams: set[str] = set()
        # Calls wait while this is clear.
        self.answering = Event()
        self.answering.set()

    def answer(self, call: Call) -> Reply:
        if call.headers.get("authorization") != f"Bearer {self.key}":
            return Reply("wrong key", status=401)
        if "x-team" in call.headers:
            self.teams.add(call.headers["x-team"])
        self.answering.wait()
        if call.asks_for("questions"):
            return json_reply({"questions": ["Can a refund fail?"]})
        if call.asks_for("rulings"):
            return json_reply({"rulings": [{"candidate": 1, "confirmed": True, "confidence": 0.9, "quote": QUOTE}]})
        if call.asks_for("summary"):
            return json_reply({"summary": "It adds refunds.", "findings": []})
        return json_reply({"findings": [FINDING]})
