"""The floor for upserts: a client that has only to send arrays that are already encoded."""

import pickle
import sys
from pathlib import Path

import psycopg
from psycopg import pq

from benchmark import database
from benchmark.dataset import Dataset, copy_files

BATCH_ROWS = 20_000


def prepare(dataset: Dataset) -> list[list[str]]:
    files = [path.with_suffix(".arrays") for path in copy_files(dataset.folder)]
    for rows, arrays in zip(copy_files(dataset.folder), files, strict=True):
        if not arrays.exists():
            encode(dataset, rows, arrays)
    workload = dataset.recipe.workload
    key, *others = (column.name for column in workload.columns)
    parameters = (
        f"unnest(${number}::{column.sql_type.partition('(')[0]}[])"
        for number, column in enumerate(workload.columns, start=1)
    )
    upsert = (
        f"INSERT INTO {workload.name} SELECT {', '.join(parameters)} ON CONFLICT ({key}) "
        f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in others)}"
    )
    return [[sys.executable, "-m", "benchmark.ready_arrays", upsert, str(path)] for path in files]


def encode(dataset: Dataset, rows: Path, arrays: Path) -> None:
    """Has the server turn a COPY file into batches of one binary array for each column."""
    workload = dataset.recipe.workload
    encoded = ", ".join(f"array_send(array_agg({column.name}))" for column in workload.columns)
    unfinished = arrays.with_suffix(".unfinished")
    with psycopg.connect(database.url()) as connection, unfinished.open("wb") as output:
        connection.execute(f"CREATE TEMPORARY TABLE staged AS TABLE {workload.name} WITH NO DATA")
        with connection.cursor().copy("COPY staged FROM STDIN (FORMAT binary)") as copy:
            copy.write(rows.read_bytes())
        batches = (
            f"SELECT {encoded} FROM (SELECT *, row_number() OVER () / {BATCH_ROWS} AS batch "
            "FROM staged) numbered GROUP BY batch ORDER BY batch"
        )
        for batch in connection.cursor(binary=True).stream(batches):
            pickle.dump(batch, output)
    unfinished.rename(arrays)


def send(upsert: str, arrays: Path) -> None:
    with psycopg.connect(database.url(), autocommit=True) as connection, arrays.open("rb") as file:
        while file.peek():
            batch = pickle.load(file)
            formats = [pq.Format.BINARY] * len(batch)
            result = connection.pgconn.exec_params(upsert.encode(), batch, param_formats=formats)
            if result.status != pq.ExecStatus.COMMAND_OK:
                raise SystemExit(result.get_error_message())


if __name__ == "__main__":
    send(sys.argv[1], Path(sys.argv[2]))
