"""Statements to the ClickHouse that CLICKHOUSE_URL names."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import ProxyHandler, build_opener

DATABASE = "bench"
TIMEOUT_SECONDS = 300


class StatementError(Exception):
    pass


def server_url() -> str:
    return os.environ["CLICKHOUSE_URL"]


def request_target(statement: str, database: str = DATABASE) -> str:
    parameters = urlencode({"database": database, "query": statement}, quote_via=quote)
    return f"/?{parameters}"


def post(statement: str, data: bytes = b"", database: str = DATABASE) -> bytes:
    url = server_url() + request_target(statement, database)
    direct = build_opener(ProxyHandler({}))
    try:
        with direct.open(url, data, TIMEOUT_SECONDS) as reply:
            return bytes(reply.read())
    except HTTPError as error:
        raise StatementError(f"{statement[:200]}: {error.read().decode()}") from None


def last_insert(query: Callable[[str], bytes], table: str) -> float:
    """An insert ends by renaming its part's folder. Merged parts stay for some minutes."""
    inserted = f"database = currentDatabase() AND table = '{table}' AND level = 0"
    paths = query(f"SELECT path FROM system.parts WHERE {inserted}").decode()
    return max(Path(path).stat().st_ctime for path in paths.splitlines())
