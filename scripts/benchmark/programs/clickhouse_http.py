"""Statements to the ClickHouse that CLICKHOUSE_URL names."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, urlencode

from clickhouse_front import client

DATABASE = "bench"
TIMEOUT_SECONDS = 300


def server_url() -> str:
    return os.environ["CLICKHOUSE_URL"]


def request_target(statement: str, database: str = DATABASE) -> str:
    parameters = urlencode({"database": database, "query": statement}, quote_via=quote)
    return f"/?{parameters}"


def post(statement: str, data: bytes = b"", database: str = DATABASE) -> bytes:
    return client.post(server_url() + request_target(statement, database), data, TIMEOUT_SECONDS)


def last_insert(query: Callable[[str], bytes], table: str) -> float:
    """An insert ends by renaming its part's folder. Merged parts stay for some minutes."""
    inserted = f"database = currentDatabase() AND table = '{table}' AND level = 0"
    paths = query(f"SELECT path FROM system.parts WHERE {inserted}").decode()
    return max(Path(path).stat().st_ctime for path in paths.splitlines())
