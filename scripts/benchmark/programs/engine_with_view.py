"""Runs an embedded ClickHouse until its table is full, by the settings in the named file."""

import json
import os
import sys
import time
from pathlib import Path

from chdb import _chdb  # type: ignore[import-not-found]

from benchmark.programs.clickhouse_http import last_insert, post

POLL_SECONDS = 0.25


def main() -> None:
    settings = json.loads(Path(sys.argv[1]).read_text())
    connection, table = _chdb.connect(settings["address"]), settings["table"]

    def query(statement: str, output_format: str = "TSV") -> bytes:
        return bytes(connection.query(statement, output_format).bytes())

    for statement in ("CREATE DATABASE own", "USE own", *settings["statements"]):
        query(statement)
    while int(query(f"SELECT count() FROM {table}")) < settings["rows"]:
        time.sleep(POLL_SECONDS)
    Path(settings["end_file"]).write_text(str(last_insert(query, table)))
    post(f"INSERT INTO {table} FORMAT Native", query(f"SELECT * FROM {table}", "Native"))
    # Its consumers take long to close.
    os._exit(0)


if __name__ == "__main__":
    main()
