"""mq-bridge: COPY into PostgreSQL, and JSONEachRow into ClickHouse."""

import json
import sys
import uuid
from importlib import metadata
from typing import Any

from benchmark import topic
from benchmark.contenders import Commands, Contender, Job, Role
from benchmark.programs.clickhouse_http import DATABASE, server_url
from benchmark.targets.postgres import POSTGRES

# The fastest of 2,000 to 50,000 rows a batch and 1 to 8 tasks, on two cores.
BATCH_SIZE = 50_000
CONCURRENCY = 2
# For the least delay: one task, INSERT in place of COPY, and short fetches.
LIVE_CONCURRENCY = 1
LIVE_OPTIONS = {"fetch.wait.max.ms": "5", "socket.nagle.disable": "true"}
# Large messages go in batches of about these bytes, or the tasks would seldom overlap.
BATCH_BYTES = 16_000_000
# By default librdkafka rests for a second whenever its queue is full, which halves the rate.
CONSUMER_OPTIONS = {"fetch.queue.backoff.ms": "10"}
JSON_TYPES = {"integer": "integer", "double precision": "number"}


def sink(job: Job) -> dict[str, Any]:
    table, names = job.shape.name, job.shape.names
    if job.target is not POSTGRES:
        server = {"url": server_url(), "database": DATABASE, "compression": "none"}
        return {"clickhouse": server | {"table": table}}
    place = {"url": job.target.url, "table": table, "bulk_copy": not job.live_topic}
    if job.shape.keeps_whole_message:
        # A token cannot stand for an object.
        return {"sqlx": place | {"columns": "auto"}}
    values = ", ".join(f"${{payload:{name}}}" for name in names)
    insert = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({values})"
    return {"sqlx": place | {"insert_query": insert}}


def transform(job: Job) -> dict[str, Any]:
    columns = job.shape.columns
    if job.workload.has_bad_messages:
        # Unless it is kept out, one bad message fails its whole batch.
        types = {it.name: {"type": JSON_TYPES[it.kind]} for it in columns if it.kind in JSON_TYPES}
        return {"schema": {"type": "object", "properties": types}}
    if job.shape.is_flat:
        return {}
    return {"mapping": {column.name: ".".join(["$", *column.path]) for column in columns}}


def prepare(job: Job) -> Commands:
    source = {
        "url": topic.brokers(),
        "topic": job.topic,
        # A new group starts from the first message.
        "group_id": f"mq-bridge-{uuid.uuid4()}",
        "consumer_options": list(
            (CONSUMER_OPTIONS | LIVE_OPTIONS if job.live_topic else CONSUMER_OPTIONS).items()
        ),
    }
    # On the output, a transform runs in each of the tasks.
    middlewares = [{"transform": step}] if (step := transform(job)) else []
    batch_size = min(BATCH_SIZE, int(BATCH_BYTES / job.dataset.mean_bytes))
    route = {
        "input": {"kafka": source},
        "output": sink(job) | {"middlewares": middlewares},
        "batch_size": batch_size,
        "concurrency": LIVE_CONCURRENCY if job.live_topic else CONCURRENCY,
    }
    route_file = job.file("mq-bridge.json")
    route_file.write_text(json.dumps(route))
    return [[sys.executable, "-m", "benchmark.programs.mq_bridge_route", str(route_file)]]


def describe() -> str:
    options = ", ".join(f"{name} {value}" for name, value in CONSUMER_OPTIONS.items())
    return (
        f"mq-bridge {metadata.version('mq-bridge')}: bulk_copy, or HTTP with no compression; "
        f"batches of {BATCH_SIZE:,} or {BATCH_BYTES:,} bytes, concurrency {CONCURRENCY} "
        f"and {options}; for delay, INSERT and concurrency {LIVE_CONCURRENCY}"
    )


def obstacle(job: Job) -> str | None:
    if job.workload.compression == "zstd":
        return "its package is built without zstd for Kafka"
    return "it reads CSV only from files" if job.shape.is_csv else None


MQ_BRIDGE = Contender("mq-bridge", Role.PEER, prepare, describe, obstacle)
