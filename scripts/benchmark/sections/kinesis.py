"""Times a load from Kinesis against a bare GetRecords loop under the same limits.

Both clocks stop when every shard has given an empty page. The load's also counts the start of its
process and its last commit.
"""

import sys
import time
from statistics import median

from benchmark import stream
from benchmark.contenders import Job, RunError
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.loader import running
from benchmark.measure import END_POLL_SECONDS, verify
from benchmark.options import Options
from benchmark.report import TARGET_HEADER, Report, at_least, thousands
from benchmark.shapes.ticks import TICKS
from benchmark.workload import Workload

# With smaller messages or more shards, the emulator would set the pace and not the limits.
STREAMED = Workload("kinesis", TICKS, 160_000, partitions=2)
LEAST_SHARE = 0.9
STALLED_SECONDS = 600


def time_bare_loop(name: str, messages: int) -> float:
    started = time.monotonic()
    if (count := stream.drain(name)) != messages:
        raise RunError(f"the bare loop got {count} of {messages} records")
    return time.monotonic() - started


def time_load(job: Job) -> float:
    job.target.clear()
    job.target.create_table(job.workload)
    commands = DGKAFKA.prepare(job)
    job.target.settle()
    started = time.monotonic()
    with running(commands, job, DGKAFKA.name) as (loader,):
        while loader.is_running():
            if time.monotonic() > started + STALLED_SECONDS:
                raise loader.failure("stalled")
            time.sleep(END_POLL_SECONDS)
        seconds = time.monotonic() - started
    verify(DGKAFKA, job, loader)
    job.target.clear()
    return seconds


def run(options: Options, report: Report) -> None:
    dataset = options.dataset(STREAMED)
    messages, shards = dataset.workload.messages, dataset.workload.partitions
    bare: list[float] = []
    loads: dict[str, list[float]] = {target.title: [] for target in options.targets}
    with stream.filled_stream(shards, dataset.messages()) as name:
        for number in range(1, options.runs + 1):
            bare.append(time_bare_loop(name, messages))
            for target in options.targets:
                loads[target.title].append(time_load(Job(dataset, target, stream=name)))
            times = ", ".join(f"{title} {runs[-1]:.2f} s" for title, runs in loads.items())
            print(f"Run {number}: bare loop {bare[-1]:.2f} s, {times}", file=sys.stderr)
    baseline, lines = messages / median(bare), []
    for title, runs in loads.items():
        rate = messages / median(runs)
        rates = f"Into {title}, {thousands(rate)} against {thousands(baseline)} k records/s"
        lines.append(at_least(rates, rate / baseline, LEAST_SHARE))
    allowed = shards * stream.BYTES_A_SECOND / dataset.mean_bytes
    report.table(
        f"{messages:,} wide records from {shards} shards of kinesalite, against a bare "
        f"GetRecords loop; the shards' limits allow {thousands(allowed)} k records/s; "
        f"median of {options.runs}, rows verified.",
        TARGET_HEADER,
        lines,
    )
