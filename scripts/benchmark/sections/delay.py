"""The time from produce to visible in PostgreSQL, at a steady rate.

A row is visible from the first snapshot that holds its transaction. Snapshots are taken about every
millisecond and read no table. The commit's own time would leave out the wait for the disk.
"""

import time
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from statistics import median, quantiles

from benchmark import topic
from benchmark.contenders import Contender, Job, Role, pathway
from benchmark.contenders.dgkafka import DGKAFKA, ONE_WRITER
from benchmark.contenders.floor import FLOOR, LIVE_FLOOR
from benchmark.loader import Loader, running
from benchmark.measure import START_SECONDS, verify
from benchmark.options import Options
from benchmark.pool import FIRST_KEY
from benchmark.report import Report, verdict
from benchmark.targets.postgres import POSTGRES
from benchmark.workloads import NARROW

RATE = 10_000
# The first part is not counted, which lets a JVM compile.
WARM_UP_SHARE = 0.4
STEADY = replace(NARROW, name="steady", messages=10 * RATE)
MOST_SHARE_OF_PEER = 0.5
TICK_SECONDS = 0.001
# A group may be dealt out again after its first rows.
SETTLE_SECONDS = 0.5
# Its best interval depends on how quickly the disk syncs.
QUICKER_PATHWAY = replace(
    pathway.PATHWAY, name="pathway-2ms", prepare=partial(pathway.prepare, prompt_commit_ms=2)
)


@dataclass(frozen=True)
class Snapshot:
    taken: float
    text: str

    def holds(self, transaction: int) -> bool:
        _, next_id, in_progress = self.text.split(":")
        return transaction < int(next_id) and str(transaction) not in in_progress.split(",")


class Feed:
    """Produces the messages, noting when, and takes snapshots in between."""

    def __init__(self, job: Job, loader: Loader) -> None:
        self._job, self._loader = job, loader
        self._producer = topic.new_producer(linger_ms=0)
        self._messages = list(job.dataset.messages())
        self.sent: list[float] = []
        self.snapshots: list[Snapshot] = []

    def _send_up_to(self, count: int) -> None:
        for index in range(len(self.sent), min(count, len(self._messages))):
            self.sent.append(time.time())
            partition = index % self._job.workload.partitions
            self._producer.produce(self._job.topic, self._messages[index], partition=partition)
        self._producer.poll(0)

    def _tick(self) -> None:
        text = POSTGRES.value("SELECT pg_current_snapshot()::text")
        self.snapshots.append(Snapshot(time.time(), text))
        time.sleep(TICK_SECONDS)

    def _await_rows(self) -> None:
        deadline = time.time() + START_SECONDS
        while (rows := POSTGRES.row_count(self._job.shape.name)) < len(self.sent):
            if time.time() > deadline or not self._loader.is_running():
                raise self._loader.failure(f"stalled at {rows} of {len(self.sent)} rows")
            for _ in range(100):
                self._tick()
        self._tick()

    def run(self) -> None:
        first = self._job.workload.partitions
        self._send_up_to(first)
        self._await_rows()
        time.sleep(SETTLE_SECONDS)
        started = time.time()
        while len(self.sent) < len(self._messages):
            self._send_up_to(first + int((time.time() - started) * RATE))
            self._tick()
        # Counting rows would hold up the last of them.
        for _ in range(200):
            self._tick()
        self._await_rows()


def delays(contender: Contender, job: Job) -> list[float]:
    POSTGRES.clear()
    POSTGRES.create_table(job.workload)
    commands = contender.prepare(job)
    POSTGRES.settle()
    with running(commands, job, contender.name) as (loader,):
        feed = Feed(job, loader)
        feed.run()
    verify(contender, job, loader)

    first_counted = FIRST_KEY + int(job.workload.messages * WARM_UP_SHARE)
    found = []
    for transaction, committed, keys in POSTGRES.connection.execute(
        f"SELECT xmin::text::bigint, pg_xact_commit_timestamp(xmin), array_agg({job.shape.key}) "
        f"FROM {job.shape.name} WHERE {job.shape.key} >= {first_counted} GROUP BY xmin"
    ):
        # A subtransaction can look visible early, so the search starts at the commit.
        start = bisect_left(feed.snapshots, committed.timestamp(), key=lambda it: it.taken)
        later = (feed.snapshots[index] for index in range(start, len(feed.snapshots)))
        visible = next(snapshot.taken for snapshot in later if snapshot.holds(transaction))
        found += [visible - feed.sent[key - FIRST_KEY] for key in keys]
    return found


def run(options: Options, report: Report) -> None:
    if POSTGRES not in options.targets:
        return
    steady = Job(options.dataset(STEADY), POSTGRES)
    runs: dict[Contender, list[tuple[float, float, float]]] = defaultdict(list)
    contenders = [it for it in options.contenders if it.reads_kafka and not it.obstacle(steady)]
    contenders += [QUICKER_PATHWAY] if pathway.PATHWAY in contenders else []
    contenders += [ONE_WRITER] if DGKAFKA in contenders else []
    contenders += [LIVE_FLOOR] if FLOOR in options.contenders else []
    for contender in contenders * options.runs:
        with topic.temporary_topic(STEADY.partitions) as name, report.attempt(contender, steady):
            found = delays(contender, replace(steady, live_topic=name))
            cuts = quantiles(found, n=100)
            runs[contender].append((cuts[49], cuts[98], max(found)))
    POSTGRES.clear()

    percentiles = {
        contender: [median(figure) for figure in zip(*found, strict=True)]
        for contender, found in runs.items()
    }
    peers = [p99 for it, (_, p99, _) in percentiles.items() if it.role is Role.PEER]
    rows = []
    for contender, figures in percentiles.items():
        judged = "", "", ""
        if contender.role is not Role.PEER and peers:
            share = figures[1] / min(peers)
            is_met = share <= MOST_SHARE_OF_PEER
            target = f"at most {MOST_SHARE_OF_PEER}x", verdict(is_met)
            judged = f"{share:.2f}x", *(target if contender is DGKAFKA else ("", ""))
        rows.append((contender.name, *(f"{seconds * 1000:.1f}" for seconds in figures), *judged))
    report.table(
        f"Milliseconds from produce to visible in PostgreSQL, at {RATE:,} messages a second. "
        f"Each figure is the median of {options.runs} runs.",
        ("Contender", "Median", "p99", "Most", "Of the best peer's p99", "Target", "Verdict"),
        rows,
    )
