"""Runs one statement on a connection of its own, so that no setting outlives its request."""

import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Condition
from typing import Any

from chdb import _chdb  # type: ignore[import-not-found]

from .errors import ServerError

# The embedded engine's defaults, where they differ from a server's.
SERVER_DEFAULTS = {"implicit_select": "0", "allow_introspection_functions": "0"}
# An INSERT up to its data. A keyword in quotes is not one.
INSERT_HEAD = re.compile(
    rb"""\s*(INSERT\s(?:'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`|"(?:[^"\\]|\\.)*+"|(?!\bVALUES\b)[^'`"])*?)"""
    rb"\bFORMAT\s+(\w+)[ \t]*\r?\n?",
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class Statement:
    id: str
    # The text, and the data of an INSERT after it, cut anywhere past the format's name.
    pieces: list[bytes]
    database: str
    format: str
    # With the query's parameters, whose names start with `param_`.
    settings: dict[str, str]


@dataclass
class Result:
    data: bytes
    summary: dict[str, str]


def quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


class Engine:
    def __init__(self, data: Path, config: Path) -> None:
        _chdb.set_signal_handlers_enabled(False)
        self.address = f"{data}?config-file={config}"
        # The engine, with its merges and Kafka consumers, lives as long as one connection does.
        self.anchor = _chdb.connect(self.address)
        self.version = self.anchor.query("SELECT version()", "RawBLOB").bytes().decode()
        self.timezone = self.anchor.query("SELECT timezone()", "RawBLOB").bytes().decode()
        # A test may write settings here, to stand for a user's profile.
        self.profile = data.parent / "profile.json"
        self.running: set[str] = set()
        self.is_open = True
        self.lock = Condition()

    def close(self) -> None:
        """Lets running statements end, as a server does. Later ones wait for the exit."""
        with self.lock:
            self.is_open = False
            self.lock.wait_for(lambda: not self.running)
        self.anchor.close()

    @contextmanager
    def only_one(self, query_id: str) -> Iterator[None]:
        with self.lock:
            self.lock.wait_for(lambda: self.is_open)
            if query_id in self.running:
                message = f"Query with id = {query_id} is already running"
                raise ServerError.of(216, "QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING", message)
            self.running.add(query_id)
        try:
            yield
        finally:
            with self.lock:
                self.running.remove(query_id)
                self.lock.notify_all()

    def run(self, statement: Statement) -> Result:
        with self.only_one(statement.id), closing(_chdb.connect(self.address)) as connection:
            try:
                connection.query(f"USE {quoted(statement.database, '`')}")
                profile = json.loads(self.profile.read_text()) if self.profile.exists() else {}
                settings = (SERVER_DEFAULTS | profile | statement.settings).items()
                pairs = (quoted(name, "`") + " = " + quoted(value, "'") for name, value in settings)
                connection.query(f"SET {', '.join(pairs)}")
                result = execute(connection, statement)
                if result.has_error():
                    raise ServerError(result.error_message())
            except RuntimeError as error:
                raise ServerError(str(error)) from error
            except UnicodeDecodeError as error:
                # The engine's message quotes a value that is not UTF-8.
                raise ServerError(error.object.decode(errors="replace")) from error
            counts = {
                "read_rows": result.storage_rows_read(),
                "read_bytes": result.storage_bytes_read(),
                "written_rows": result.rows_written(),
                "written_bytes": result.bytes_written(),
            }
            return Result(result.bytes(), {name: str(count) for name, count in counts.items()})


def execute(connection: Any, statement: Statement) -> Any:
    first, *rest = statement.pieces
    if not INSERT_HEAD.match(first):
        first, rest = b"".join(statement.pieces), []
    if head := INSERT_HEAD.match(first):
        insert = connection.send_insert(head[1], head[2])
        for piece in filter(None, [first[head.end() :], *rest]):
            connection.insert_append(insert, piece)
        return connection.insert_done(insert)
    if not first.strip():
        raise ServerError.of(62, "SYNTAX_ERROR", "Empty query")
    if b";" in first and connection.classify_query(first)["statement_count"] > 1:
        raise ServerError.of(62, "SYNTAX_ERROR", "Syntax error (Multi-statements are not allowed)")
    return connection.query(first, statement.format)
