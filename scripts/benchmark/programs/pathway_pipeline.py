"""Runs a Pathway pipeline from Kafka to PostgreSQL, by the settings in the file that is named."""

import json
import sys
from pathlib import Path
from typing import Any

# It is too large for the linters' environment.
import pathway as pw  # type: ignore[import-not-found]

TIME_FORMAT = "%Y-%m-%d %H:%M:%S.%f"
TYPES = {"integer": int, "double precision": float, "jsonb": pw.Json}


def read(settings: dict[str, Any], **options: object) -> Any:
    return pw.io.kafka.read(
        settings["kafka"],
        settings["topic"],
        autocommit_duration_ms=settings["commit_ms"],
        max_backlog_size=settings["backlog"],
        **options,
    )


def from_csv(settings: dict[str, Any]) -> Any:
    lines = read(settings, format="plaintext", autogenerate_key=True)
    # It has no CSV format for Kafka, and no split of its own.
    delimiter = settings["delimiter"]
    fields = pw.udf(
        lambda batch: [line.split(delimiter) for line in batch],
        return_type=list[str],
        deterministic=True,
        max_batch_size=1024,
    )
    split = lines.select(fields=fields(pw.this.data))
    columns = {}
    for index, (name, kind, _) in enumerate(settings["columns"]):
        text = pw.this.fields[index]
        parsed = {"integer": text.str.parse_int(), "double precision": text.str.parse_float()}
        columns[name] = parsed.get(kind, text)
    return split.select(**columns)


def from_json(settings: dict[str, Any]) -> Any:
    columns = settings["columns"]
    schema = pw.schema_from_types(**{name: TYPES.get(kind, str) for name, kind, _ in columns})
    paths = {name: "/".join(["", *path]) for name, _, path in columns if path != [name]}
    rows = read(settings, format="json", schema=schema, json_field_paths=paths or None)
    times = {
        it: rows[it].dt.strptime(TIME_FORMAT) for it, kind, _ in columns if kind == "timestamp"
    }
    return rows.with_columns(**times) if times else rows


def main() -> None:
    settings = json.loads(Path(sys.argv[1]).read_text())
    rows = from_csv(settings) if settings["delimiter"] else from_json(settings)
    if settings["skips_errors"]:
        rows = rows.remove_errors()
    pw.io.postgres.write(rows, settings["postgres"], settings["table"])
    pw.run(
        monitoring_level=pw.MonitoringLevel.NONE, terminate_on_error=not settings["skips_errors"]
    )


if __name__ == "__main__":
    main()
