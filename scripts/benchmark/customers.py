"""Narrow rows: customers in the style of TPC-H, about 250 bytes each as JSON."""

import string
from collections.abc import Iterator
from random import Random

from benchmark.workload import CONFIGS, Column, Row, Workload

SEGMENTS = ("AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY")
WORDS = (
    "accounts", "across", "after", "among", "bold", "carefully", "deposits", "even", "express",
    "final", "furiously", "ideas", "instructions", "packages", "pending", "quickly", "regular",
    "requests", "silent", "sleep", "special", "the", "unusual", "wake",
)  # fmt: skip


def customer_rows(random: Random, count: int) -> Iterator[Row]:
    # Cutting pieces from long texts is many times faster than drawing each character.
    letters = "".join(random.choices(string.ascii_letters + string.digits + " ,", k=1_000_000))
    prose = " ".join(random.choices(WORDS, k=200_000))

    def between(low: int, high: int) -> int:
        return low + int(random.random() * (high - low + 1))

    def piece(text: str, shortest: int, longest: int) -> str:
        start = between(0, len(text) - longest)
        return text[start : start + between(shortest, longest)]

    for key in range(1, count + 1):
        nation = between(0, 24)
        yield (
            key,
            f"Customer#{key:09}",
            piece(letters, 10, 40),
            nation,
            f"{nation + 10}-{between(100, 999)}-{between(100, 999)}-{between(1000, 9999)}",
            between(-99_999, 999_999) / 100,
            SEGMENTS[between(0, len(SEGMENTS) - 1)],
            piece(prose, 29, 116),
        )


CUSTOMERS = Workload(
    name="customer",
    config=CONFIGS / "customer.toml",
    columns=(
        Column("c_custkey", "integer", "custkey"),
        Column("c_name", "varchar(25)", "name"),
        Column("c_address", "varchar(40)", "address"),
        Column("c_nationkey", "integer", "nationkey"),
        Column("c_phone", "varchar(15)", "phone"),
        Column("c_acctbal", "double precision", "acctbal"),
        Column("c_mktsegment", "varchar(10)", "mktsegment"),
        Column("c_comment", "varchar(117)", "comment"),
    ),
    partitions=4,
    rows=customer_rows,
)
