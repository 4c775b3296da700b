"""The floor for upserts: a client that has only to send arrays that are already encoded."""

import pickle
import sys
from functools import partial
from pathlib import Path

from benchmark.contenders import Commands, Contender, Job, Role
from benchmark.dataset import kept
from benchmark.targets.postgres import POSTGRES, definitions
from benchmark.workload import Shape

BATCH_ROWS = 20_000


def encode(shape: Shape, rows: Path, arrays: Path) -> None:
    """Has the server turn a COPY file into batches of one binary array for each column."""
    encoded = ", ".join(f"array_send(array_agg({name}))" for name in shape.names)
    connection = POSTGRES.connection
    with connection.transaction(force_rollback=True), arrays.open("wb") as output:
        connection.execute(f"CREATE TEMPORARY TABLE staged ({definitions(shape)})")
        with connection.cursor().copy("COPY staged FROM STDIN (FORMAT binary)") as copy:
            copy.write(rows.read_bytes())
        batches = (
            f"SELECT {encoded} FROM (SELECT *, row_number() OVER () / {BATCH_ROWS} AS batch "
            "FROM staged) numbered GROUP BY batch ORDER BY batch"
        )
        for batch in connection.cursor(binary=True).stream(batches):
            pickle.dump(batch, output)


def prepare(job: Job) -> Commands:
    shape = job.shape
    parameters = (f"unnest(${n}::{it.kind}[])" for n, it in enumerate(shape.columns, start=1))
    upsert = (
        f"INSERT INTO {shape.name} SELECT {', '.join(parameters)} ON CONFLICT ({shape.key}) "
        f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in shape.names[1:])}"
    )
    files = (
        kept(rows.with_suffix(".arrays"), partial(encode, shape, rows))
        for (rows,) in POSTGRES.floor_files(job.dataset)
    )
    program = [sys.executable, "-m", "benchmark.programs.send_arrays", POSTGRES.url, upsert]
    return [[*program, str(path)] for path in files]


UPSERT_FLOOR = Contender("upsert-floor", Role.FLOOR, prepare, reads_kafka=False)
