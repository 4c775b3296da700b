"""The output table, as the benchmark prepares, watches and verifies it."""

import os
from datetime import datetime
from typing import Any

import psycopg

from benchmark.binary_copy import row_hash_sql
from benchmark.dataset import Contents
from benchmark.workload import Workload


def url() -> str:
    return "postgres://{PGUSER}@{PGHOST}:{PGPORT}/postgres".format_map(os.environ)


class Database:
    def __init__(self, workload: Workload) -> None:
        self._connection = psycopg.connect(url(), autocommit=True)
        self._columns = workload.columns
        self._table = workload.name
        self._reject_table = f"{workload.name}_rejects"

    def _row(self, query: str) -> tuple[Any, ...]:
        return self._connection.execute(query).fetchall()[0]

    def setting(self, name: str) -> str:
        return str(self._row(f"SHOW {name}")[0])

    def reset(self, change: str | None = None) -> None:
        """Leaves an empty output table and nothing else, so no stored offsets either."""
        columns = ", ".join(f"{column.name} {column.sql_type}" for column in self._columns)
        self._connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        # Autovacuum would strike at random, and only contenders that commit as they go.
        self._connection.execute(
            f"CREATE TABLE {self._table} ({columns}) WITH (autovacuum_enabled = false)"
        )
        if change:
            self._connection.execute(f"ALTER TABLE {self._table} {change}")

    def checkpoint(self) -> None:
        self._connection.execute("CHECKPOINT")

    def table_size_now(self) -> tuple[int, datetime]:
        """Bytes, which include uncommitted rows and cost no scan, and the server's clock."""
        size, now = self._row(f"SELECT pg_relation_size('{self._table}'), clock_timestamp()")
        return size, now

    def row_count(self) -> int:
        return int(self._row(f"SELECT count(*) FROM {self._table}")[0])

    def contents(self, condition: str = "true") -> Contents:
        """A row that fails `condition` is left out of the checksum."""
        total = f"sum({row_hash_sql(self._columns)}) FILTER (WHERE {condition})"
        rows, checksum = self._row(f"SELECT count(*), coalesce({total}, 0) FROM {self._table}")
        (has_rejects,) = self._row(f"SELECT to_regclass('{self._reject_table}') IS NOT NULL")
        rejects = self._row(f"SELECT count(*) FROM {self._reject_table}")[0] if has_rejects else 0
        return Contents(rows, rejects, int(checksum))

    def last_commit(self) -> datetime:
        committed: datetime = self._row(
            f"SELECT max(pg_xact_commit_timestamp(xmin)) FROM {self._table}"
        )[0]
        return committed
