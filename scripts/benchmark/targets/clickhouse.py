"""ClickHouse on this machine, and rows in its RowBinary and Native formats."""

import os
import struct
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmark.dataset import Dataset, kept
from benchmark.pool import Pool, keys
from benchmark.programs.clickhouse_http import DATABASE, last_insert, post, server_url
from benchmark.targets import Target
from benchmark.workload import Row, Shape, Workload

FLOOR_INSERT_ROWS = 250_000
EPOCH = datetime(1970, 1, 1)


def encode_string(text: str) -> bytes:
    data, length = text.encode(), bytearray()
    rest = len(data)
    while rest >= 0x80:
        length.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*length, rest]) + data


def encode_time(time: datetime) -> bytes:
    return struct.pack("<q", (time - EPOCH) // timedelta(microseconds=1))


TYPES: dict[str, tuple[str, Callable[[Any], bytes]]] = {
    "integer": ("Int32", struct.Struct("<i").pack),
    "double precision": ("Float64", struct.Struct("<d").pack),
    "timestamp": ("DateTime64(6, 'UTC')", encode_time),
    "text": ("String", encode_string),
    "varchar": ("String", encode_string),
    "jsonb": ("String", encode_string),
}


def definitions(shape: Shape) -> str:
    return ", ".join(f"{column.name} {TYPES[column.kind][0]}" for column in shape.columns)


def create_statement(workload: Workload) -> str:
    shape = workload.shape
    order = shape.key if workload.has_primary_key else "tuple()"
    return f"CREATE TABLE {shape.name} ({definitions(shape)}) ENGINE MergeTree ORDER BY {order}"


def hash_sql(shape: Shape) -> str:
    key = shape.key
    values = (
        f"arraySort(arrayFilter(it -> it != ('{key}', toString({key})), "
        f"JSONExtractKeysAndValuesRaw({it.name}))), JSONHas({it.name}, '{key}')"
        if it.is_whole_message
        else it.name
        for it in shape.columns[1:]
    )
    return f"cityHash64({', '.join(values)})"


class ClickHouse(Target):
    name = "clickhouse"
    title = "ClickHouse"
    shows_uncommitted_size = False

    @property
    def url(self) -> str:
        return f"{server_url()}/{DATABASE}"

    def version(self) -> str:
        return f"ClickHouse {post('SELECT version()', database='default').decode().strip()}"

    def clear(self) -> None:
        post(f"DROP DATABASE IF EXISTS {DATABASE} SYNC", database="default")
        post(f"CREATE DATABASE {DATABASE}", database="default")

    def create_table(self, workload: Workload) -> None:
        post(create_statement(workload))

    def execute(self, statement: str) -> None:
        post(statement)

    def numbers(self, query: str) -> list[int]:
        return [int(value) for value in post(f"{query} FORMAT TSV").split()]

    def settle(self) -> None:
        os.sync()

    def size(self, table: str) -> int:
        return self.row_count(table)

    def last_commit(self, table: str) -> float:
        return last_insert(post, table)

    def _stage(self, pool: Pool, wanted: Iterable[int]) -> None:
        encoders = [TYPES[column.kind][1] for column in pool.shape.columns]

        def encode_rest(rest: Row) -> bytes:
            return b"".join(encode(value) for encode, value in zip(encoders[1:], rest, strict=True))

        post(f"CREATE OR REPLACE TABLE staged ({definitions(pool.shape)}) ENGINE Memory")
        rows = b"".join(pool.encoded_rows(wanted, encoders[0], encode_rest))
        post("INSERT INTO staged FORMAT RowBinary", rows)

    def floor_files(self, dataset: Dataset) -> list[list[Path]]:
        def write(wanted: Iterable[int], path: Path) -> None:
            self._stage(dataset.pool, wanted)
            path.write_bytes(post("SELECT * FROM staged FORMAT Native"))
            post("DROP TABLE staged SYNC")

        return [
            [
                kept(
                    dataset.folder / f"rows-{index}-{start}.native",
                    partial(write, share[start : start + FLOOR_INSERT_ROWS]),
                )
                for start in range(0, len(share), FLOOR_INSERT_ROWS)
            ]
            for index, share in enumerate(dataset.floor_shares())
        ]

    def checksum_sql(self, shape: Shape) -> str:
        return f"sum(toUInt64({shape.key}) * {hash_sql(shape)})"

    def hash_pool(self, pool: Pool) -> list[int]:
        shape = pool.shape
        self._stage(pool, keys(shape.pool_size))
        order = f"{shape.key} % {shape.pool_size}"
        return self.numbers(f"SELECT {hash_sql(shape)} FROM staged ORDER BY {order}")


CLICKHOUSE = ClickHouse()
