"""Runs an upsert once for each batch of encoded arrays in a file. Takes URL, upsert and file."""

import pickle
import sys
from pathlib import Path

import psycopg
from psycopg import pq


def send(url: str, upsert: str, arrays: Path) -> None:
    with psycopg.connect(url, autocommit=True) as connection, arrays.open("rb") as file:
        while file.peek():
            batch = pickle.load(file)
            formats = [pq.Format.BINARY] * len(batch)
            result = connection.pgconn.exec_params(upsert.encode(), batch, param_formats=formats)
            if result.status != pq.ExecStatus.COMMAND_OK:
                raise SystemExit(result.get_error_message())


if __name__ == "__main__":
    send(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
