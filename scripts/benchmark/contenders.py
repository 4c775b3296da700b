"""Who is timed. Each does its untimed set-up, then gives the commands that load side by side."""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from benchmark import database, topic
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


def dgkafka_binary() -> str:
    return os.environ["DGKAFKA_BIN"]


def prepare_dgkafka(dataset: Dataset) -> Commands:
    workload = dataset.recipe.workload
    job = dataset.folder / "job.toml"
    example = workload.config.read_text()
    job.write_text(example.replace(f'topic = "{workload.name}"', f'topic = "{dataset.topic}"'))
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


DGKAFKA = Contender("dgkafka", prepare_dgkafka)
FLOOR = Contender("floor", prepare_floor)
MQ_BRIDGE = Contender("mq-bridge", prepare_mq_bridge)
DGKAFKA_BAD = Contender("dgkafka-bad", prepare_dgkafka, has_bad_messages=True)
CONTENDERS = (DGKAFKA, FLOOR, MQ_BRIDGE, DGKAFKA_BAD)
