"""ClickHouse's own Kafka engine, with a thread for each consumer.

From 26.3 on, an embedded ClickHouse never feeds a materialized view from Kafka, since that waits
for a server's start-up to end. So each thread repeats the view's INSERT ... SELECT as a statement.
"""

import sys
import uuid
from dataclasses import dataclass

from benchmark import topic
from benchmark.contenders import Commands, Contender, Job, Role
from benchmark.targets.clickhouse import CLICKHOUSE, TYPES, definitions
from benchmark.workload import CSV_DELIMITER, Column, Fields, nested_fields

# Its manual allows one for each core.
CONSUMERS = 2
BLOCK_ROWS = 262_144
POLL_MS = 100
RAW = "kafka_format = 'RawBLOB'"


@dataclass(frozen=True)
class Reading:
    """A Kafka table's columns and format, and the query that turns them into rows."""

    columns: str
    format: str
    selected: str = "*"
    condition: str = "true"

    def create(self, job: Job, table: str, group: str, settings: str) -> str:
        return (
            f"CREATE TABLE {table} ({self.columns}) ENGINE Kafka SETTINGS {self.format}, "
            f"kafka_broker_list = '{topic.brokers()}', kafka_topic_list = '{job.topic}', "
            f"kafka_group_name = '{group}', kafka_poll_timeout_ms = {POLL_MS}, {settings}"
        )

    def select(self, table: str) -> str:
        return f"SELECT {self.selected} FROM {table} WHERE {self.condition}"


def tuple_type(field: Column | Fields, nullable: list[str]) -> str:
    if isinstance(field, Column):
        plain = TYPES[field.kind][0]
        return f"Nullable({plain})" if field.name in nullable else plain
    return f"Tuple({', '.join(f'{key} {tuple_type(it, nullable)}' for key, it in field.items())})"


def reading(job: Job) -> Reading:
    """JSONExtract over a block of raw messages takes a third less CPU than JSONEachRow."""
    shape = job.shape
    if shape.is_csv:
        options = f"format_csv_delimiter = '{CSV_DELIMITER}', input_format_csv_detect_header = 0"
        return Reading(definitions(shape), f"kafka_format = 'CSV', {options}")
    if shape.keeps_whole_message:
        key = f"JSONExtractInt(message, '{shape.key}') AS {shape.key}"
        return Reading("message String", RAW, f"{key}, message AS {shape.names[1]}")
    # What it cannot read would otherwise be stored as 0.
    checked = [shape.key, job.dataset.pool.spoilt_column] if job.workload.has_bad_messages else []
    fields = tuple_type(nested_fields(shape.columns), checked).replace("'", "''")
    document = f"JSONExtract(message, '{fields}')"
    selected = (
        "tupleElement(" * len(it.path)
        + document
        + "".join(f", '{key}')" for key in it.path)
        + f" AS {it.name}"
        for it in shape.columns
    )
    condition = " AND ".join(f"{name} IS NOT NULL" for name in checked)
    return Reading("message String", RAW, ", ".join(selected), condition or "true")


def prepare(job: Job) -> Commands:
    # A new group starts from the first message.
    how, group = reading(job), f"engine-{uuid.uuid4()}"
    sizes = f"kafka_max_block_size = {BLOCK_ROWS}, kafka_poll_max_batch_size = {BLOCK_ROWS}"
    tables = [f"queue_{index}" for index in range(min(CONSUMERS, job.workload.partitions))]
    for table in tables:
        job.target.execute(how.create(job, table, group, f"{sizes}, kafka_commit_on_select = 1"))
    inserts = (
        f"INSERT INTO {job.shape.name} {how.select(table)} "
        "SETTINGS stream_like_engine_allow_direct_select = 1"
        for table in tables
    )
    return [[sys.executable, "-m", "benchmark.programs.repeat_statements", *inserts]]


def describe() -> str:
    return (
        f"kafka-engine: {CONSUMERS} consumers with a thread each, RawBLOB and JSONExtract, "
        "a block for each fetch of up to 32 MB, drained by INSERT ... SELECT"
    )


def obstacle(job: Job) -> str | None:
    return None if job.target is CLICKHOUSE else "it is part of ClickHouse"


KAFKA_ENGINE = Contender(
    "kafka-engine", Role.PEER, prepare, describe, obstacle, runs_in_server=True
)
