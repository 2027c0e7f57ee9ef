"""The handlers behind /orders. Each is given the id of the customer who is signed in."""

from dataclasses import asdict
from http import HTTPStatus
from sqlite3 import Connection

import store

Response = tuple[HTTPStatus, object]


def list_orders(db: Connection, customer_id: int) -> Response:
    orders = store.list_orders(db, customer_id)
    return HTTPStatus.OK, [asdict(order) for order in orders]


def get_order(db: Connection, customer_id: int, order_id: int) -> Response:
    order = store.find_order(db, order_id)
    if order is None or order.customer_id != customer_id:
        return HTTPStatus.NOT_FOUND, "no such order"
    return HTTPStatus.OK, asdict(order)
