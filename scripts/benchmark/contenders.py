"""Who is timed. Each does its untimed set-up, then gives the commands that load side by side."""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from benchmark import database, ready_arrays, topic
from benchmark.dataset import Dataset, copy_files

Commands = list[list[str]]

# The fastest of 2,000 to 50,000 rows a batch and 1 to 8 tasks, on two cores.
MQ_BRIDGE_BATCH_SIZE = 50_000
MQ_BRIDGE_CONCURRENCY = 2
# By default librdkafka rests for a second whenever its queue is full, which halves the rate.
MQ_BRIDGE_CONSUMER_OPTIONS = {"fetch.queue.backoff.ms": "10"}
MQ_BRIDGE_SETTINGS = ", ".join(
    [
        "bulk_copy",
        f"batch_size {MQ_BRIDGE_BATCH_SIZE}",
        f"concurrency {MQ_BRIDGE_CONCURRENCY}",
        *(f"{name} {value}" for name, value in MQ_BRIDGE_CONSUMER_OPTIONS.items()),
    ]
)


@dataclass(frozen=True)
class Contender:
    name: str
    prepare: Callable[[Dataset], Commands]
    has_bad_messages: bool = False
    # An action of ALTER TABLE, and a condition that every loaded row must then meet.
    table_change: str | None = None
    row_condition: str = "true"


def dgkafka_binary() -> str:
    return os.environ["DGKAFKA_BIN"]


def prepare_dgkafka(dataset: Dataset, edits: Sequence[tuple[str, str]] = ()) -> Commands:
    """Each of `edits` replaces a piece of the example job."""
    workload = dataset.recipe.workload
    job = dataset.folder / "job.toml"
    text = workload.config.read_text()
    for old, new in [(f'topic = "{workload.name}"', f'topic = "{dataset.topic}"'), *edits]:
        if text.count(old) != 1:
            raise SystemExit(f"error: {workload.config} must hold {old} once")
        text = text.replace(old, new)
    job.write_text(text)
    setup = subprocess.run([dgkafka_binary(), "setup", job], capture_output=True, text=True)
    if setup.returncode != 0:
        raise SystemExit(f"{setup.stdout}{setup.stderr}error: dgkafka setup failed")
    return [[dgkafka_binary(), "load", "--quit-at-eof", str(job)]]


def prepare_floor(dataset: Dataset) -> Commands:
    commands = []
    for path in copy_files(dataset.folder):
        quoted_path = str(path).replace("'", "''")
        copy = rf"\copy {dataset.recipe.workload.name} FROM '{quoted_path}' (FORMAT binary)"
        commands.append(["psql", "--no-psqlrc", "--command", copy, database.url()])
    return commands


def prepare_mq_bridge(dataset: Dataset) -> Commands:
    workload = dataset.recipe.workload
    names = ", ".join(column.name for column in workload.columns)
    values = ", ".join(f"${{payload:{column.json_key}}}" for column in workload.columns)
    source = {
        "url": topic.brokers(),
        "topic": dataset.topic,
        # A new group starts from the first message.
        "group_id": f"mq-bridge-{uuid.uuid4()}",
        "consumer_options": list(MQ_BRIDGE_CONSUMER_OPTIONS.items()),
    }
    sink = {
        "url": database.url(),
        "table": workload.name,
        "insert_query": f"INSERT INTO {workload.name} ({names}) VALUES ({values})",
        "bulk_copy": True,
    }
    route = {
        "input": {"kafka": source},
        "output": {"sqlx": sink},
        "batch_size": MQ_BRIDGE_BATCH_SIZE,
        "concurrency": MQ_BRIDGE_CONCURRENCY,
    }
    route_file = dataset.folder / "mq-bridge.json"
    route_file.write_text(json.dumps(route))
    return [[sys.executable, "-m", "benchmark.mq_bridge_route", str(route_file)]]


def with_output(settings: str) -> Callable[[Dataset], Commands]:
    last_setting = 'output_table = "customer"'
    return partial(prepare_dgkafka, edits=[(last_setting, f"{last_setting}\n{settings}")])


# Every message passes, so that as many rows are written as in a plain load.
RULES = """filter = "jdata->>'mktsegment' <> 'TEST'"
[[kafka.output.expectations]]
name = "has_name"
expect = "jdata->>'name' IS NOT NULL"
on_violation = "drop"
[[kafka.output.expectations]]
name = "in_credit"
expect = "(jdata->>'acctbal')::double precision >= 0"
on_violation = "warn"
[[kafka.output.mappings]]
name = "c_phone_hash"
key = "md5(jdata->>'phone')"
"""
# The loader leaves substr to the database.
NAME_IN_SQL = ("(jdata->>'name')::varchar(25)", "substr(jdata->>'name', 1, 25)")
PRIMARY_KEY = "ADD PRIMARY KEY (c_custkey)"

DGKAFKA = Contender("dgkafka", prepare_dgkafka)
FLOOR = Contender("floor", prepare_floor)
MQ_BRIDGE = Contender("mq-bridge", prepare_mq_bridge)
DGKAFKA_BAD = Contender("dgkafka-bad", prepare_dgkafka, has_bad_messages=True)
DGKAFKA_RULES = Contender(
    "dgkafka-rules",
    with_output(RULES),
    table_change="ADD c_phone_hash text",
    row_condition="c_phone_hash = md5(c_phone)",
)
DGKAFKA_SQL = Contender("dgkafka-sql", partial(prepare_dgkafka, edits=[NAME_IN_SQL]))
DGKAFKA_DEDUP = Contender(
    "dgkafka-dedup", with_output('dedup = { columns = ["c_custkey"], window = "4h" }')
)
DGKAFKA_UPSERT = Contender(
    "dgkafka-upsert",
    with_output('mode = "upsert"\nmatch_columns = ["c_custkey"]'),
    table_change=PRIMARY_KEY,
)
UPSERT_FLOOR = Contender("upsert-floor", ready_arrays.prepare, table_change=PRIMARY_KEY)
CONTENDERS = (
    DGKAFKA,
    FLOOR,
    MQ_BRIDGE,
    DGKAFKA_BAD,
    DGKAFKA_RULES,
    DGKAFKA_SQL,
    DGKAFKA_DEDUP,
    DGKAFKA_UPSERT,
    UPSERT_FLOOR,
)
