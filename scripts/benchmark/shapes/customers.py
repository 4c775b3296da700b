"""Narrow rows: customers in the style of TPC-H, about 250 bytes each as JSON."""

import string
from collections.abc import Iterator
from random import Random

from benchmark.shapes.prose import Prose
from benchmark.workload import CSV_DELIMITER, KEY_MARK, Column, Row, Sample, Shape, to_json

SEGMENTS = ("AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY")
COLUMNS = (
    Column("custkey", "integer"),
    Column("name", "varchar(25)"),
    Column("address", "varchar(40)"),
    Column("nationkey", "integer"),
    Column("phone", "varchar(15)"),
    Column("acctbal", "double precision"),
    Column("mktsegment", "varchar(10)"),
    Column("comment", "varchar(117)"),
)


def rows(random: Random) -> Iterator[Row]:
    letters = Prose(random, string.ascii_letters + string.digits + " ,", between="")
    prose, between = Prose(random), random.randint
    while True:
        nation = between(0, 24)
        yield (
            KEY_MARK,
            f"Customer#{between(1, 4_000_000):09}",
            # ClickHouse's CSV trims spaces from a field without quotes.
            letters.piece(10, 40).strip(),
            nation,
            f"{nation + 10}-{between(100, 999)}-{between(100, 999)}-{between(1000, 9999)}",
            between(-99_999, 999_999) / 100,
            random.choice(SEGMENTS),
            prose.piece(29, 116).strip(),
        )


def as_json(random: Random) -> Iterator[Sample]:
    for row in rows(random):
        yield to_json(dict(zip(CUSTOMERS.names, row, strict=True))), row


def as_csv(random: Random) -> Iterator[Sample]:
    for row in rows(random):
        yield CSV_DELIMITER.join(map(str, row)), row


CUSTOMERS = Shape("customer", COLUMNS, as_json)
CSV_CUSTOMERS = Shape("customer_csv", COLUMNS, as_csv, is_csv=True, is_matched_by_name=True)
