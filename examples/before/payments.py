"""A client for the card processor."""

import json
from urllib.request import Request, urlopen

PROCESSOR_URL = "https://payments.example.com/v1"


class PaymentError(Exception):
    """The processor refused a request, or could not be reached."""


def post(path: str, body: dict[str, object]) -> str:
    request = Request(PROCESSOR_URL + path, json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        with urlopen(request, timeout=10) as response:
            return str(json.load(response)["id"])
    except OSError as error:
        raise PaymentError(path) from error


def charge(card_token: str, cents: int) -> str:
    return post("/charges", {"card": card_token, "amount": cents})
