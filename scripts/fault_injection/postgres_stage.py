"""Three loaders in a group, before a PostgreSQL primary with a standby."""

from pathlib import Path

from fault_injection.databases import Databases, Server
from fault_injection.stage import HERE, Stage
from fault_injection.tampering import PostgresTap


class PostgresStage(Stage):
    loader_count = 3
    new_tap = PostgresTap

    def start_databases(self, folder: Path) -> None:
        self.databases = Databases(folder)
        self.primary.execute((HERE / "postgres.sql").read_text())

    @property
    def primary(self) -> Server:
        return self.databases.primary

    def port(self) -> int:
        return self.primary.port()

    def offsets(self) -> dict[str, int] | None:
        offsets: dict[str, int] | None = self.primary.value(
            "SELECT coalesce(json_object_agg(partition_id, committed_offset), '{}') "
            "FROM kafka_offset_summary"
        )
        return offsets

    def add_column(self, name: str) -> None:
        self.primary.execute(f"ALTER TABLE events ADD COLUMN {name} integer")

    def auditor(self) -> Server:
        return self.primary

    def gather(self) -> None:
        """They are there already."""
