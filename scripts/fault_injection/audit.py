"""Compares the database with a pass over the topic that owes nothing to the loader."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from fault_injection.cluster import TOPIC
from fault_injection.stage import Stage
from fault_injection.waiting import DEADLINE_SECONDS, RunError, happens_within

STORED_TWICE = "stored more than once"
EXAMPLES = 3

# The server's own reading of a message says which values its row must have.
FINDINGS = f"""
WITH stored AS (
    SELECT kafka_partition, kafka_offset, events AS loaded, NULL::bytea AS rejected FROM events
    UNION ALL
    SELECT partition_id::integer, message_offset::bigint, NULL, coalesce(payload, '')
    FROM events_rejects
), judged AS (
    SELECT kafka_partition, kafka_offset, CASE
        WHEN fate IS NULL THEN 'stored, but aborted or never sent'
        WHEN stored.kafka_offset IS NULL THEN CASE WHEN fate <> 'tombstone' THEN 'missing' END
        WHEN fate = 'tombstone' THEN 'stored, but a tombstone'
        WHEN (fate = 'rejected') <> (rejected IS NOT NULL) THEN 'in the wrong table'
        WHEN fate = 'rejected' THEN CASE WHEN rejected <> payload THEN 'wrong payload' END
        WHEN loaded IS DISTINCT FROM jsonb_populate_record(NULL::events,
            convert_from(payload, 'UTF8')::jsonb || jsonb_build_object(
                'kafka_partition', kafka_partition, 'kafka_offset', kafka_offset)
        ) THEN 'wrong values'
    END AS finding
    FROM committed FULL JOIN stored USING (kafka_partition, kafka_offset)
    UNION ALL
    SELECT kafka_partition, kafka_offset, '{STORED_TWICE}' FROM (
        SELECT kafka_partition, kafka_offset FROM events
        UNION ALL SELECT partition_id::integer, message_offset::bigint FROM events_rejects
    ) places GROUP BY 1, 2 HAVING count(*) > 1
)
SELECT finding, count(*),
    (array_agg(format('partition %s offset %s', kafka_partition, kafka_offset)))[1:{EXAMPLES}]
FROM judged WHERE finding IS NOT NULL GROUP BY finding
"""

# Named as the loader's counters are.
TOTALS = """
SELECT jsonb_build_object(
    'read', count(*),
    'loaded', count(*) FILTER (WHERE fate = 'loaded'),
    'rejected', count(*) FILTER (WHERE fate = 'rejected'),
    'tombstones', count(*) FILTER (WHERE fate = 'tombstone'),
    'dropped', 0,
    'bytes', sum(length(payload))
) FROM committed
"""


@dataclass(frozen=True)
class Verdict:
    totals: dict[str, int]
    # What is wrong, and the details of each.
    findings: dict[str, str]


def committed_messages(stage: Stage) -> Iterator[Message]:
    settings: dict[str, Any] = {
        **stage.cluster.client_settings,
        "group.id": "audit",
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "fetch.queue.backoff.ms": 10,
    }
    consumer = Consumer(settings)
    unfinished = set(range(stage.partition_count))
    consumer.assign([TopicPartition(TOPIC, number, OFFSET_BEGINNING) for number in unfinished])
    count, last_news = 0, time.monotonic()
    # The end of a partition can come early, while the last commit marker is on its way.
    while unfinished or count < stage.producer.committed:
        for message in consumer.consume(10_000, 0.2):
            if (error := message.error()) is None:
                count, last_news = count + 1, time.monotonic()
                yield message
            elif error.code() == KafkaError._PARTITION_EOF:
                unfinished -= {message.partition()}
        if time.monotonic() - last_news > DEADLINE_SECONDS:
            break
    consumer.close()
    if unfinished or count != stage.producer.committed:
        raise RunError(f"Kafka gives {count} of {stage.producer.committed} committed messages")


def record_topic(stage: Stage) -> dict[str, int]:
    """Gives the offset after each partition's last message."""
    with stage.auditor().connect() as connection:
        connection.execute(
            "CREATE UNLOGGED TABLE committed "
            "(kafka_partition integer, kafka_offset bigint, fate text, payload bytea)"
        )
        with connection.cursor().copy("COPY committed FROM STDIN (FORMAT binary)") as copy:
            # The key is text already.
            copy.set_types(["integer", "bigint", "bytea", "bytea"])
            for it in committed_messages(stage):
                copy.write_row((it.partition(), it.offset(), it.key(), it.value()))
        ends = "SELECT kafka_partition::text, max(kafka_offset) + 1 FROM committed GROUP BY 1"
        return dict(connection.execute(ends).fetchall())


def await_end_of_load(stage: Stage, ends: dict[str, int]) -> None:
    def behind() -> list[str]:
        stage.check_loaders()
        offsets = stage.offsets() or {}
        return [
            f"partition {partition} is at {offsets.get(partition)} of {end}"
            for partition, end in ends.items()
            if offsets.get(partition, 0) < end
        ]

    if not happens_within(DEADLINE_SECONDS, lambda: not behind()):
        raise RunError(f"the load has stalled: {', '.join(behind())}")


def judge(stage: Stage) -> Verdict:
    stage.gather()
    with stage.auditor().connect() as connection:
        connection.execute("SET work_mem = '256MB'; SET jit = off; ANALYZE")
        findings = {
            finding: f"{count:,} messages, such as {', '.join(examples)}"
            for finding, count, examples in connection.execute(FINDINGS)
        }
        totals: dict[str, int] = connection.execute(TOTALS).fetchall()[0][0]
        sums = "SELECT name, sum(value) FROM kafka_offset_summary_counters GROUP BY name"
        counters = {name: int(value) for name, value in connection.execute(sums)}
    for name, total in totals.items():
        if (counter := counters.get(name, 0)) != total:
            findings[f"wrong counter '{name}'"] = f"{counter:,}, not {total:,}"
    return Verdict(totals, findings)
