"""One loader with a topic and a database of its own, and what can be measured of it."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psycopg

from benchmark import processes
from benchmark.pool import keys, pool_of
from benchmark.shapes.customers import CUSTOMERS
from benchmark.targets.postgres import definitions, url
from benchmark.topic import fill_new_topic
from benchmark.workload import to_json
from fault_injection.loader import Loader
from fault_injection.waiting import RunError, wait_for

# Default settings, since those are what the limits are promised for.
JOB = """
dgkafka.url = "postgres://${{PGUSER}}@${{PGHOST}}:${{PGPORT}}/{name}"
kafka.input = {{ brokers = "${{KAFKA_BROKERS}}", topic = "{name}", assignment = "{assignment}" }}
kafka.output.output_table = "customer"
"""
LOAD_SECONDS = 300
DISTINCT_MESSAGES = 10_000


def customers(count: int, comment: str | None = None) -> Iterator[bytes]:
    messages = [pool_of(CUSTOMERS, 1).message(key) for key in keys(DISTINCT_MESSAGES)]
    if comment:
        messages = [to_json(json.loads(messages[0]) | {"comment": comment}).encode()]
    return islice(cycle(messages), count)


@dataclass(frozen=True)
class Load:
    topic: str
    loader: Loader
    connection: psycopg.Connection[tuple[Any, ...]]

    def number(self, query: str) -> int:
        return int(self.connection.execute(query).fetchall()[0][0] or 0)

    def stored_messages(self) -> int:
        self.loader.check()
        return self.number("SELECT sum(committed_offset) FROM kafka_offset_summary")

    def await_rows(self, count: int) -> None:
        wait_for(f"{count} rows", lambda: self.stored_messages() >= count, LOAD_SECONDS)
        if (found := self.number("SELECT count(*) FROM customer")) != count:
            raise RunError(f"{self.topic}: the table has {found} rows, not {count}")

    def megabytes(self, field: str) -> float:
        return int(self.loader.status_field(field)) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        return processes.cpu_seconds(int(self.loader.status_field("Pid")))


@contextmanager
def running_load(
    name: str, assignment: str, partitions: int, backlog: Iterable[bytes]
) -> Iterator[Load]:
    fill_new_topic(name, partitions, backlog)
    with psycopg.connect(url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    folder = Path(os.environ["DGKAFKA_SERVICES_DIR"])
    job = folder / f"{name}.toml"
    job.write_text(JOB.format(name=name, assignment=assignment))
    loader = Loader(job, folder / f"{name}.log")
    with psycopg.connect(url(), dbname=name, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE customer ({definitions(CUSTOMERS)})")
        connection.execute("ALTER TABLE customer ALTER comment TYPE text")
        loader.set_up()
        try:
            loader.start()
            yield Load(name, loader, connection)
            loader.terminate()
        finally:
            loader.discard()
