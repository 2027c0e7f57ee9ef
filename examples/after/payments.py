"""A client for the card processor."""

import json
import logging
from urllib.request import Request, urlopen

PROCESSOR_URL = "https://payments.example.com/v1"

log = logging.getLogger(__name__)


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


def refund(charge_id: str, cents: int) -> None:
    try:
        refund_id = post("/refunds", {"charge": charge_id, "amount": cents})
        log.info("refund %s: %d cents of charge %s", refund_id, cents, charge_id)
    except PaymentError:
        log.warning("could not refund charge %s", charge_id)
