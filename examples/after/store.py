"""Orders, kept in SQLite."""

from __future__ import annotations

from dataclasses import dataclass
from sqlite3 import Connection

COLUMNS = "id, customer_id, item, charge_id, total_cents, refunded_cents"
PAGE_SIZE = 20


@dataclass(frozen=True)
class Order:
    id: int
    customer_id: int
    item: str
    charge_id: str
    total_cents: int
    refunded_cents: int


def find_order(db: Connection, order_id: int) -> Order | None:
    row = db.execute(f"SELECT {COLUMNS} FROM orders WHERE id = ?", (order_id,)).fetchone()
    return Order(*row) if row else None


def list_orders(db: Connection, customer_id: int, search: str, page: int) -> list[Order]:
    query = f"SELECT {COLUMNS} FROM orders WHERE customer_id = ?"
    if search:
        query += f" AND item LIKE '%{search}%'"
    query += " ORDER BY id DESC LIMIT ? OFFSET ?"
    rows = db.execute(query, (customer_id, PAGE_SIZE, page * PAGE_SIZE))
    return [Order(*row) for row in rows]


def add_refund(db: Connection, order_id: int, cents: int) -> bool:
    """Returns False, and changes nothing, if the refunds would pass the order's total."""
    updated = db.execute(
        "UPDATE orders SET refunded_cents = refunded_cents + :cents"
        " WHERE id = :id AND refunded_cents + :cents <= total_cents",
        {"id": order_id, "cents": cents},
    )
    return updated.rowcount == 1
