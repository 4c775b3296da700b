"""Kafka Connect in standalone mode, with Debezium's JDBC sink."""

import os
import uuid
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from benchmark import topic
from benchmark.contenders import SCRIPTS, Commands, Contender, Job, Role, installed
from benchmark.targets.postgres import POSTGRES
from benchmark.workload import Column, Fields, nested_fields, to_json

TASKS = 2
BATCH_SIZE = 10_000
JAVA = ["java", "-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", "-Djava.net.preferIPv4Stack=true"]
TYPES = {"integer": "int32", "double precision": "double"}
TRANSFORMS = "org.apache.kafka.connect.transforms"


def schema(field: Column | Fields) -> dict[str, Any]:
    """The messages carry none, so the converter is given one."""
    if isinstance(field, Column):
        return {"type": TYPES.get(field.kind, "string")}
    return {"type": "struct", "fields": [schema(it) | {"field": key} for key, it in field.items()]}


def transforms(job: Job) -> dict[str, object]:
    if job.shape.is_flat:
        return {}
    renames = (f"{'.'.join(it.nested)}:{it.name}" for it in job.shape.columns if it.nested)
    return {
        "transforms": "flatten,rename",
        "transforms.flatten.type": f"{TRANSFORMS}.Flatten$Value",
        "transforms.rename.type": f"{TRANSFORMS}.ReplaceField$Value",
        "transforms.rename.renames": ",".join(renames),
    }


def write_properties(job: Job, name: str, properties: Mapping[str, object]) -> str:
    path = job.file(f"connect-{name}.properties")
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    return str(path)


def prepare(job: Job) -> Commands:
    worker = {
        "bootstrap.servers": topic.brokers(),
        "listeners": "http://127.0.0.1:0",
        "plugin.discovery": "service_load",
        "offset.storage.file.filename": job.file("connect.offsets"),
        "key.converter": "org.apache.kafka.connect.storage.StringConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schema.content": to_json(schema(nested_fields(job.shape.columns))),
        "consumer.max.poll.records": BATCH_SIZE,
        "consumer.max.partition.fetch.bytes": 8_000_000,
        # So that the second task gets its partitions at once.
        "consumer.heartbeat.interval.ms": 100,
    }
    url = "jdbc:postgresql://{PGHOST}:{PGPORT}/postgres".format_map(os.environ)
    kinds = {column.kind for column in job.shape.columns}
    connector = {
        # A new name is a new group, which starts from the first message.
        "name": f"sink-{uuid.uuid4()}",
        "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
        "tasks.max": TASKS,
        "topics": job.topic,
        "connection.url": f"{url}?reWriteBatchedInserts=true&stringtype=unspecified",
        "connection.username": os.environ["PGUSER"],
        "connection.password": "unused",
        "collection.name.format": job.shape.name,
        "batch.size": BATCH_SIZE,
        # An array of text cannot fill a column of times, while a parameter with no type can.
        "dialect.postgres.unnest.insert.enabled": "timestamp" not in kinds,
    }
    return [
        [
            *JAVA,
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            *("-cp", f"{installed('connect')}/*", "org.apache.kafka.connect.cli.ConnectStandalone"),
            write_properties(job, "worker", worker),
            write_properties(job, "sink", connector | transforms(job)),
        ]
    ]


def describe() -> str:
    pom = ElementTree.parse(SCRIPTS / "requirements" / "connect.pom.xml")
    kafka, debezium = (pom.findtext(f"properties/{it}.version") for it in ("kafka", "debezium"))
    return (
        f"Kafka Connect {kafka} with Debezium's JDBC sink {debezium}: {TASKS} tasks, "
        f"batches of {BATCH_SIZE:,} through unnest, {' '.join(JAVA[1:4])}"
    )


def obstacle(job: Job) -> str | None:
    if job.target is not POSTGRES:
        return "Debezium's sink has no dialect for ClickHouse"
    if job.workload.has_bad_messages:
        return "its JSON converter stores 0 for a word where an integer belongs"
    if job.shape.is_csv:
        return "it has no converter for CSV"
    if job.shape.keeps_whole_message:
        return "its converters give the message or its fields, but not both"
    return None


KAFKA_CONNECT = Contender("kafka-connect", Role.PEER, prepare, describe, obstacle, is_slow=True)
