"""One loader before ClickHouse. What it stores is copied to PostgreSQL, for the same audit."""

import json
from contextlib import suppress
from pathlib import Path

from clickhouse_front.client import post
from fault_injection import servers
from fault_injection.databases import Server
from fault_injection.proxy import LOOPBACK
from fault_injection.stage import HERE, Stage
from fault_injection.tampering import ClickHouseTap
from fault_injection.waiting import DEADLINE_SECONDS

BOOKS = """
CREATE TABLE events_rejects (partition_id text, message_offset numeric, payload bytea);
CREATE TABLE kafka_offset_summary_counters (name text, value bigint)
"""
# What the audit reads of each table.
COLUMNS = {
    "events": "*",
    "events_rejects": r"partition_id, message_offset, '\\x' || hex(payload)",
    "kafka_offset_summary_counters": "name, value",
}


class ClickHouseStage(Stage):
    loader_count = 1
    new_tap = ClickHouseTap

    def start_databases(self, folder: Path) -> None:
        self._folder = folder / "clickhouse"
        self._folder.mkdir()
        self.start_server()
        self.query((HERE / "clickhouse.sql").read_text())
        self._auditor = Server(folder / "postgres-1")
        self._auditor.start()
        self._auditor.execute((HERE / "postgres.sql").read_text() + BOOKS)

    def start_server(self) -> None:
        servers.call("clickhouse_start", self._folder)

    def stop_server(self) -> None:
        servers.call("clickhouse_stop", self._folder)

    def query(self, sql: str) -> bytes:
        url = f"http://{LOOPBACK}:{self.port()}/?date_time_output_format=iso"
        return post(url, sql.encode(), DEADLINE_SECONDS)

    def port(self) -> int:
        return int((self._folder / "http.port").read_text() or 0)

    def offsets(self) -> dict[str, int] | None:
        with suppress(OSError):
            sql = "SELECT partition_id, committed_offset FROM kafka_offset_summary FINAL"
            rows = json.loads(self.query(f"{sql} FORMAT JSONCompact"))["data"]
            return {partition: int(offset) for partition, offset in rows}
        return None

    def add_column(self, name: str) -> None:
        self.query(f"ALTER TABLE events ADD COLUMN {name} Nullable(Int32)")
        self._auditor.execute(f"ALTER TABLE events ADD COLUMN {name} integer")

    def auditor(self) -> Server:
        return self._auditor

    def gather(self) -> None:
        with self._auditor.connect() as connection:
            for table, columns in COLUMNS.items():
                with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    copy.write(self.query(f"SELECT {columns} FROM {table} FORMAT TabSeparated"))
