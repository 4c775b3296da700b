"""PostgreSQL 14 or later, and rows in its binary COPY format."""

import os
import struct
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import psycopg

from benchmark.dataset import Dataset, kept
from benchmark.pool import Pool, keys
from benchmark.targets import Target
from benchmark.workload import Row, Shape, Workload

SETTINGS_SHOWN = ("fsync", "synchronous_commit", "shared_buffers", "max_wal_size")
EPOCH = datetime(2000, 1, 1)
ENCODERS: dict[str, Callable[[Any], bytes]] = {
    "integer": struct.Struct(">i").pack,
    "double precision": struct.Struct(">d").pack,
    "timestamp": lambda time: struct.pack(">q", (time - EPOCH) // timedelta(microseconds=1)),
    "text": str.encode,
    "varchar": str.encode,
    "jsonb": lambda text: b"\x01" + text.encode(),
}


def url() -> str:
    return "postgres://{PGUSER}@{PGHOST}:{PGPORT}/postgres".format_map(os.environ)


def definitions(shape: Shape) -> str:
    return ", ".join(f"{column.name} {column.sql_type}" for column in shape.columns)


def copy_data(pool: Pool, wanted: Iterable[int]) -> Iterator[bytes]:
    columns = pool.shape.columns

    def encode_rest(rest: Row) -> bytes:
        fields = (ENCODERS[it.kind](value) for it, value in zip(columns[1:], rest, strict=True))
        return b"".join(struct.pack(">i", len(field)) + field for field in fields)

    yield b"PGCOPY\n\xff\r\n\0" + bytes(8)
    encode_key = partial(struct.Struct(">hii").pack, len(columns), 4)
    yield from pool.encoded_rows(wanted, encode_key, encode_rest)
    yield b"\xff\xff"


def hash_sql(shape: Shape) -> str:
    key = shape.key
    values = (
        f"{it.name} - '{key}', {it.name}->>'{key}' = {key}::text"
        if it.is_whole_message
        else it.name
        for it in shape.columns[1:]
    )
    return f"hash_record(ROW({', '.join(values)}))"


class Postgres(Target):
    name = "postgres"
    title = "PostgreSQL"
    shows_uncommitted_size = True

    @cached_property
    def connection(self) -> psycopg.Connection[tuple[Any, ...]]:
        # Tables come and go, so a prepared statement would only be planned again.
        return psycopg.connect(url(), autocommit=True, prepare_threshold=None)

    @property
    def url(self) -> str:
        return url()

    def value(self, query: str) -> Any:
        return self.connection.execute(query).fetchall()[0][0]

    def version(self) -> str:
        settings = ", ".join(f"{name} {self.value(f'SHOW {name}')}" for name in SETTINGS_SHOWN)
        return f"PostgreSQL {self.value('SHOW server_version')}: {settings}"

    def clear(self) -> None:
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def create_table(self, workload: Workload) -> None:
        shape = workload.shape
        key = f", PRIMARY KEY ({shape.key})" if workload.has_primary_key else ""
        # Autovacuum would strike at random, and only contenders that commit as they go.
        self.execute(
            f"CREATE TABLE {shape.name} ({definitions(shape)}{key}) "
            "WITH (autovacuum_enabled = false)"
        )

    def execute(self, statement: str) -> None:
        self.connection.execute(statement)

    def numbers(self, query: str) -> list[int]:
        return [int(value) for row in self.connection.execute(query).fetchall() for value in row]

    def settle(self) -> None:
        self.execute("CHECKPOINT")
        os.sync()

    def size(self, table: str) -> int:
        return int(self.value(f"SELECT pg_relation_size('{table}')"))

    def last_commit(self, table: str) -> float:
        # The few transactions are looked up, not the many rows.
        transactions = f"SELECT xmin AS id FROM {table} GROUP BY 1"
        newest = self.value(f"SELECT max(pg_xact_commit_timestamp(id)) FROM ({transactions}) it")
        return float(newest.timestamp())

    def floor_files(self, dataset: Dataset) -> list[list[Path]]:
        def write(share: Iterable[int], path: Path) -> None:
            with path.open("wb") as file:
                file.writelines(copy_data(dataset.pool, share))

        return [
            [kept(dataset.folder / f"rows-{index}.copy", partial(write, share))]
            for index, share in enumerate(dataset.floor_shares())
        ]

    def checksum_sql(self, shape: Shape) -> str:
        return f"coalesce(sum({shape.key}::bigint * {hash_sql(shape)}), 0)"

    def hash_pool(self, pool: Pool) -> list[int]:
        shape = pool.shape
        with self.connection.transaction(force_rollback=True):
            self.execute(f"CREATE TEMPORARY TABLE pool ({definitions(shape)})")
            with self.connection.cursor().copy("COPY pool FROM STDIN (FORMAT binary)") as copy:
                copy.write(b"".join(copy_data(pool, keys(shape.pool_size))))
            order = f"{shape.key} % {shape.pool_size}"
            return self.numbers(f"SELECT {hash_sql(shape)} FROM pool ORDER BY {order}")


POSTGRES = Postgres()
