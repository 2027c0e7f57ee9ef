"""Orders, kept in SQLite."""

from __future__ import annotations

from dataclasses import dataclass
from sqlite3 import Connection

COLUMNS = "id, customer_id, item, charge_id, total_cents, refunded_cents"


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


def list_orders(db: Connection, customer_id: int) -> list[Order]:
    query = f"SELECT {COLUMNS} FROM orders WHERE customer_id = ? ORDER BY id DESC"
    return [Order(*row) for row in db.execute(query, (customer_id,))]
