"""A PostgreSQL primary and its streaming standby, which can change places."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg

from fault_injection import servers
from fault_injection.proxy import LOOPBACK
from fault_injection.waiting import wait_for


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()

    def port(self) -> int:
        return int((self.folder / "server.port").read_text() or 0)

    def start(self) -> None:
        servers.call("postgres_start", self.folder)

    def shut_down(self) -> None:
        servers.call("postgres_stop", self.folder)

    def crash(self) -> None:
        """Ends every process with no checkpoint, so the next start must recover from the log."""
        servers.call("terminate", self.folder, "QUIT")

    def connect(self) -> psycopg.Connection[tuple[Any, ...]]:
        return psycopg.connect(host=LOOPBACK, port=self.port(), user="postgres", autocommit=True)

    def execute(self, statements: str) -> None:
        with self.connect() as connection:
            connection.execute(statements)

    def value(self, query: str) -> Any:
        """None while the server is down."""
        with suppress(psycopg.OperationalError), self.connect() as connection:
            return connection.execute(query).fetchall()[0][0]
        return None

    def configure(self, name: str, value: str) -> None:
        self.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        self.execute("SELECT pg_reload_conf()")


class Databases:
    def __init__(self, parent: Path) -> None:
        self.primary, self.standby = Server(parent / "postgres-1"), Server(parent / "postgres-2")
        self.primary.start()
        # A restart must not recycle what the standby has yet to fetch.
        self.primary.configure("wal_keep_size", "512MB")
        self.primary.configure("wal_retrieve_retry_interval", "200ms")
        self._rebuild_standby()

    def cut_off_standby(self) -> None:
        """Leaves it with all that was committed before this call, and nothing after."""
        written = self.primary.value("SELECT pg_current_wal_flush_lsn()")
        caught_up = f"SELECT pg_last_wal_replay_lsn() >= '{written}'"
        wait_for("the standby to catch up", lambda: self.standby.value(caught_up))
        self.standby.configure("primary_conninfo", "")
        is_cut_off = "SELECT count(*) = 0 FROM pg_stat_wal_receiver"
        wait_for("the standby to stop streaming", lambda: self.standby.value(is_cut_off))

    def fail_over(self) -> None:
        self.primary.crash()
        # Loaders meet the standby while it is still read-only, as behind a real address.
        self.primary, self.standby = self.standby, self.primary
        self.primary.execute("SELECT pg_promote()")
        self._rebuild_standby()

    def _rebuild_standby(self) -> None:
        servers.call("standby_start", self.standby.folder, self.primary.folder)
        wait_for("the standby", lambda: self.standby.value("SELECT pg_is_in_recovery()"))
