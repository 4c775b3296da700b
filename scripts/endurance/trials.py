"""Each trial runs a load to its last row, and gives figures with their limits."""

import string
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from statistics import median

from confluent_kafka import Producer

from benchmark.topic import brokers
from endurance.load import customers, running_load
from fault_injection.waiting import RunError, pause, wait_for

MEMORY_MEGABYTES = 300
# Well over the limit in bytes, so a loader that read it all ahead would fail.
BACKLOG = 2_000_000
LOCK_SECONDS = 60
IDLE_SECONDS = 60
BOOKKEEPING_BYTES = """SELECT pg_total_relation_size('kafka_offset_summary')
    + pg_total_relation_size('kafka_offset_summary_counters')
    + pg_total_relation_size('customer_rejects')"""


@dataclass(frozen=True)
class Settings:
    minutes: int
    rate: int
    assignment: str


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    limit: float
    unit: str

    @property
    def is_met(self) -> bool:
        return self.value < self.limit


def peak_memory(circumstance: str, megabytes: float) -> Figure:
    return Figure(f"Peak memory, {circumstance}", megabytes, MEMORY_MEGABYTES, "MB")


def many_partitions(settings: Settings) -> list[Figure]:
    with running_load("partitions", settings.assignment, 1000, customers(BACKLOG)) as load:
        load.await_rows(BACKLOG)
        return [peak_memory("1,000 partitions", load.megabytes("VmHWM"))]


def large_messages(settings: Settings) -> list[Figure]:
    partitions, count = 64, 1024
    comment = "".join(Random(1).choices(string.ascii_letters, k=900_000))
    with running_load("large", settings.assignment, partitions, customers(count, comment)) as load:
        load.await_rows(count)
        return [peak_memory("900 kB messages in 64 partitions", load.megabytes("VmHWM"))]


def locked_table(settings: Settings) -> list[Figure]:
    with running_load("locked", settings.assignment, 16, customers(BACKLOG)) as load:
        wait_for("the first commit", load.stored_messages)
        with load.connection.transaction():
            load.connection.execute("LOCK customer")
            if load.stored_messages() > BACKLOG / 2:
                raise RunError("the lock came too late to leave a backlog")
            pause(LOCK_SECONDS)
        load.await_rows(BACKLOG)
        return [peak_memory("table locked for a minute", load.megabytes("VmHWM"))]


def idle(settings: Settings) -> list[Figure]:
    partitions, count = 16, 1000
    with running_load("idle", settings.assignment, partitions, customers(count)) as load:
        load.await_rows(count)
        before = load.cpu_seconds()
        pause(IDLE_SECONDS)
        share = (load.cpu_seconds() - before) / IDLE_SECONDS
        return [Figure(f"CPU, idle on {partitions} partitions", share * 100, 1, "% of a core")]


def steady(settings: Settings) -> list[Figure]:
    seconds, memory, bookkeeping = settings.minutes * 60, [], []
    count = seconds * settings.rate
    messages = customers(count)
    with running_load("steady", settings.assignment, 16, []) as load:
        producer = Producer(
            {"bootstrap.servers": brokers(), "enable.idempotence": True, "log_level": 3}
        )
        started = time.monotonic()
        for second in range(1, seconds + 1):
            for message in islice(messages, settings.rate):
                producer.produce(load.topic, message)
            producer.flush()
            pause(started + second - time.monotonic())
            memory.append(load.megabytes("VmRSS"))
            bookkeeping.append(load.number(BOOKKEEPING_BYTES) / 1000)
        load.await_rows(count)
        circumstance = f"{settings.minutes} min at {settings.rate:,} messages a second"
        return [
            peak_memory(circumstance, load.megabytes("VmHWM")),
            Figure("Memory growth, second to last quarter", growth(memory), 3, "MB"),
            Figure("Bookkeeping tables at their largest", max(bookkeeping), 1000, "kB"),
            Figure("Bookkeeping growth, second to last quarter", growth(bookkeeping), 50, "kB"),
        ]


def growth(samples: Sequence[float]) -> float:
    """The first quarter is for warming up."""
    quarter = len(samples) // 4
    return median(samples[-quarter:]) - median(samples[quarter : 2 * quarter])


# The 1,000 partitions come last, because they go on burdening the broker.
TRIALS: dict[str, Callable[[Settings], list[Figure]]] = {
    "idle": idle,
    "steady": steady,
    "locked": locked_table,
    "large": large_messages,
    "partitions": many_partitions,
}
