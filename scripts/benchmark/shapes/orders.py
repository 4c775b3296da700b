"""Nested orders: large ones of which eight fields are read, and small ones that are kept whole."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from random import Random
from typing import Any

from benchmark.shapes.prose import WORDS, Prose
from benchmark.workload import KEY_MARK, Column, Sample, Shape, to_json

# They make a message of about 10 kB.
MANY_LINES = 48
# The last three lie behind the lines, so that no reader can stop early.
COLUMNS = (
    Column("order_id", "integer"),
    Column("buyer_id", "integer", ("buyer", "id")),
    Column("buyer_name", "text", ("buyer", "name")),
    Column("city", "text", ("buyer", "place", "city")),
    Column("channel", "text"),
    Column("total", "double precision", ("payment", "amount", "total")),
    Column("method", "text", ("payment", "method")),
    Column("status", "text"),
)


def orders(random: Random, lines: int) -> Iterator[dict[str, Any]]:
    """The keys of inner objects are in order, so a loader that sorts them changes nothing."""
    prose, between = Prose(random), random.randint

    def line() -> dict[str, Any]:
        return {
            "count": between(1, 20),
            "gift": random.random() < 0.1,
            "note": prose.piece(30, 90),
            "product": {"name": prose.piece(10, 30), "sku": between(1, 999_999)},
            "tags": random.sample(WORDS, 3),
            "unit_cents": between(100, 99_999),
        }

    while True:
        yield {
            "order_id": KEY_MARK,
            "buyer": {
                "id": between(1, 999_999),
                "name": prose.piece(8, 24),
                "place": {"city": random.choice(WORDS), "street": prose.piece(10, 30)},
            },
            "channel": random.choice(("app", "shop", "web")),
            "lines": [line() for _ in range(lines)],
            "payment": {
                "amount": {"currency": "EUR", "total": between(100, 999_999) / 100},
                "method": random.choice(("card", "cash", "transfer")),
            },
            "status": random.choice(("new", "paid", "sent")),
        }


def picked(random: Random) -> Iterator[Sample]:
    for order in orders(random, MANY_LINES):
        values: list[Any] = [reduce(getitem, column.path, order) for column in COLUMNS]
        yield to_json(order), tuple(values)


def whole(random: Random) -> Iterator[Sample]:
    for message in map(to_json, orders(random, lines=1)):
        yield message, (KEY_MARK, message)


NESTED_ORDERS = Shape("orders", COLUMNS, picked, pool_size=2_003)
WHOLE_ORDERS = Shape("documents", (COLUMNS[0], Column("document", "jsonb")), whole)
