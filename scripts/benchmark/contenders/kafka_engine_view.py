"""The Kafka engine with a real materialized view, in the last embedded ClickHouse that feeds one.

That is a server of its own. When it has all the rows, it hands them to the target to be verified.
"""

import json
import shutil
import uuid

from benchmark.contenders import Commands, Contender, Job, Role, installed, kafka_engine, pinned
from benchmark.contenders.kafka_engine import CONSUMERS, reading
from benchmark.targets.clickhouse import create_statement
from benchmark.workloads import NARROW

BLOCK_ROWS = 131_072
POLL_ROWS = 16_384
# Short, since the last block waits for it.
FLUSH_MS = 500
# By default librdkafka rests for a second whenever its queue is full.
CONFIG = """<clickhouse><kafka><consumer>
<fetch_queue_backoff_ms>10</fetch_queue_backoff_ms>
<heartbeat_interval_ms>100</heartbeat_interval_ms>
</consumer></kafka></clickhouse>"""


def prepare(job: Job) -> Commands:
    data, config = job.file("engine-view.data"), job.file("engine-view.xml")
    shutil.rmtree(data, ignore_errors=True)
    config.write_text(CONFIG)
    how, table = reading(job), job.shape.name
    options = (
        f"kafka_num_consumers = {CONSUMERS}, kafka_thread_per_consumer = 1, "
        f"kafka_max_block_size = {BLOCK_ROWS}, kafka_poll_max_batch_size = {POLL_ROWS}, "
        f"kafka_flush_interval_ms = {FLUSH_MS}"
    )
    settings = {
        "address": f"{data}?config-file={config}",
        "statements": [
            create_statement(job.workload),
            how.create(job, "queue", f"engine-{uuid.uuid4()}", options),
            f"CREATE MATERIALIZED VIEW feed TO {table} AS {how.select('queue')}",
        ],
        "table": table,
        "rows": len(job.dataset.good_keys),
        "end_file": str(job.file("engine-view.end")),
    }
    settings_file = job.file("engine-view.json")
    settings_file.write_text(json.dumps(settings))
    program = [str(installed("engine_view")), "-m", "benchmark.programs.engine_with_view"]
    return [[*program, str(settings_file)]]


def describe() -> str:
    return (
        f"kafka-engine-view: chdb {pinned('engine_view', 'chdb-core')} with a materialized view; "
        f"{CONSUMERS} consumers with a thread each, RawBLOB and JSONExtract, blocks of "
        f"{BLOCK_ROWS:,} rows or {FLUSH_MS} ms. Its memory and CPU include its server's"
    )


def obstacle(job: Job) -> str | None:
    if job.workload.name != NARROW.name:
        return "it is there to check kafka-engine on narrow rows"
    return kafka_engine.obstacle(job)


KAFKA_ENGINE_VIEW = Contender(
    "kafka-engine-view",
    Role.PEER,
    prepare,
    describe,
    obstacle,
    last_commit=lambda job: float(job.file("engine-view.end").read_text()),
)
