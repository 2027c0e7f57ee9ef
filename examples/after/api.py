"""The handlers behind /orders. Each is given the id of the customer who is signed in."""

from dataclasses import asdict
from http import HTTPStatus
from sqlite3 import Connection

import payments
import store

Response = tuple[HTTPStatus, object]


def list_orders(db: Connection, customer_id: int, search: str = "", page: int = 1) -> Response:
    if page < 1:
        return HTTPStatus.BAD_REQUEST, "page must be 1 or more"
    orders = store.list_orders(db, customer_id, search, page)
    return HTTPStatus.OK, [asdict(order) for order in orders]


def get_order(db: Connection, customer_id: int, order_id: int) -> Response:
    order = store.find_order(db, order_id)
    if order is None or order.customer_id != customer_id:
        return HTTPStatus.NOT_FOUND, "no such order"
    return HTTPStatus.OK, asdict(order)


def refund_order(db: Connection, customer_id: int, order_id: int, cents: int) -> Response:
    if cents <= 0:
        return HTTPStatus.BAD_REQUEST, "the amount must be positive"
    order = store.find_order(db, order_id)
    if order is None:
        return HTTPStatus.NOT_FOUND, "no such order"
    try:
        with db:
            if not store.add_refund(db, order.id, cents):
                return HTTPStatus.CONFLICT, "the amount is more than is left to refund"
            payments.refund(order.charge_id, cents)
    except payments.PaymentError:
        return HTTPStatus.BAD_GATEWAY, "the refund failed; try again later"
    return HTTPStatus.OK, {"order": order.id, "refunded_cents": cents}
