"""Times one load by the database's own clock, the same way for every contender.

The clock starts when the table's file first grows, which shows even an uncommitted row. It
stops at the commit time of the last row, which the server records. So neither start-up nor
shutdown counts, and nothing scans the table while rows arrive.
"""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime

from benchmark.contenders import Contender
from benchmark.database import Database
from benchmark.dataset import Dataset
from benchmark.loader import Loader

FIRST_ROW_POLL_SECONDS = 0.002
PROGRESS_POLL_SECONDS = 0.25
QUIET_SECONDS = 2
STALLED_SECONDS = 60


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    cpu_seconds: float


def measure(contender: Contender, dataset: Dataset, database: Database) -> Measurement:
    database.reset(contender.table_change)
    commands = contender.prepare(dataset)
    # Nobody pays for writing out what came before.
    database.checkpoint()
    os.sync()

    with ExitStack() as stack:
        loaders = []
        for index, command in enumerate(commands):
            loaders.append(Loader(command, dataset.folder / f"{contender.name}-{index}.log"))
            stack.callback(loaders[-1].kill)
        first_row = await_first_row(loaders, database)
        await_last_row(loaders, database, dataset.expected.rows)
        usages = [loader.finish() for loader in loaders]

    found = database.contents(contender.row_condition)
    if found != dataset.expected:
        raise loaders[0].failure(f"left {found}, not {dataset.expected}")
    seconds = (database.last_commit() - first_row).total_seconds()
    if seconds <= FIRST_ROW_POLL_SECONDS:
        raise SystemExit(f"error: {contender.name} was too quick to time; raise --messages")
    return Measurement(
        seconds,
        sum(usage.peak_bytes for usage in usages),
        sum(usage.cpu_seconds for usage in usages),
    )


def any_running(loaders: Sequence[Loader]) -> bool:
    return any(loader.is_running() for loader in loaders)


def await_first_row(loaders: Sequence[Loader], database: Database) -> datetime:
    deadline = time.monotonic() + STALLED_SECONDS
    while time.monotonic() < deadline:
        size, now = database.table_size_now()
        if size > 0 or not any_running(loaders):
            return now
        time.sleep(FIRST_ROW_POLL_SECONDS)
    raise loaders[0].failure(f"wrote no row in {STALLED_SECONDS} seconds")


def await_last_row(loaders: Sequence[Loader], database: Database, rows: int) -> None:
    """Returns when the loaders have ended or, as some never do, when all rows are there."""
    last_size, last_growth = 0, time.monotonic()
    while any_running(loaders):
        time.sleep(PROGRESS_POLL_SECONDS)
        size, _ = database.table_size_now()
        if size != last_size:
            last_size, last_growth = size, time.monotonic()
        quiet_for = time.monotonic() - last_growth
        if quiet_for > QUIET_SECONDS and database.row_count() >= rows:
            return
        if quiet_for > STALLED_SECONDS:
            raise loaders[0].failure(f"stalled at {database.row_count()} of {rows} rows")
